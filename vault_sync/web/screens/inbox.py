"""The inbox: what awaits the user's judgement."""

from vault_hook.triggers import find_trigger_problem
from vault_sync.errors import InputError, VaultSyncError
from vault_sync.operations.backup import Backup, finish_backup
from vault_sync.operations.mistakes import CurateAction, TryRule
from vault_sync.operations.ui import Answer, AnswerItem, InboxItem, ShowInbox, quote_start
from vault_sync.operations.upkeep import IndexStatus, Status
from vault_sync.web.visit import Notice, Screen, Visit, make_address

# The button that says yes to an item, and the notice that follows. A promotion has a screen of its own.
_ACCEPTING = {
    CurateAction.CONFIRM: ("Confirm", "Confirmed {}. Claude is told of it from now on."),
    CurateAction.CLOSE: ("Close it", "Closed {}."),
    CurateAction.MERGE: ("Merge them", "Merged into {}."),
    CurateAction.SUPERSEDE: ("Replace it", "{} now supersedes the other page."),
}
_HELD_SHOWN = 10


def show_inbox(visit: Visit) -> Screen:
    """Return the screen with the review's items, the conflicts and the files held out of the backup."""
    status, inbox = (
        visit.send_request(IndexStatus()),
        visit.send_request(ShowInbox(conflict=visit["conflict"], page=visit.page)),
    )
    held, is_first_page = _group_held_files(status), 1 in (visit.page, inbox.pages)
    values = {
        "inbox": inbox,
        "held": dict(list(held.items())[:_HELD_SHOWN]) if is_first_page else {},
        "held_versions": {each.path: each.version for each in status.backup.held},
        "total": inbox.total + len(held) + len(status.backup.conflicts),
        "labels": {action: label for action, (label, _) in _ACCEPTING.items()},
    }
    return Screen("inbox.html", values)


def show_rule(visit: Visit) -> Screen:
    """Show what an entry would have stopped as a hard rule. The form starts with the note's own triggers and action."""
    if not (visit["item"] and (found := visit.send_request(ShowInbox(visit["item"])).items)):
        raise InputError("That item has left the inbox.")
    item, trial = found[0], None
    triggers = visit["trigger"].strip() if visit["tried"] else ", ".join(item.triggers)
    # `TryRule` would take a mistyped trigger for the name of an entry.
    problem = find_trigger_problem(triggers) if triggers else ""
    try:
        trial = visit.send_request(TryRule(triggers, project=item.project)) if triggers and not problem else None
    except InputError as error:
        problem = str(error)
    denies = bool(visit["deny"]) if visit["tried"] else item.denies
    return Screen(
        "rule.html", {"item": item, "triggers": triggers, "denies": denies, "trial": trial, "problem": problem}
    )


def answer_item(visit: Visit) -> Notice:
    """Accept, reword or dismiss the inbox item that the form names."""

    def describe_answer(item: InboxItem) -> str:
        if visit["answer"] == Answer.REWORD:
            is_waiting = item.review.action is CurateAction.CONFIRM
            reminder = " It still needs Confirm before Claude is briefed on it." if is_waiting else ""
            return f"Saved as {quote_start(visit['words'])}.{reminder}"
        if visit["answer"] == Answer.ACCEPT and item.review.action in _ACCEPTING:
            return _ACCEPTING[item.review.action][1].format(quote_start(item.name))
        return f"Dismissed {quote_start(item.name)}. It will not be offered again."

    if visit["answer"] not in (Answer.ACCEPT, Answer.REWORD, Answer.DISMISS):
        raise InputError("An item can be accepted, reworded or dismissed.")
    return visit.make_change(
        AnswerItem(visit["item"], visit["version"], Answer(visit["answer"]), visit["words"]), describe_answer
    )


def make_rule(visit: Visit) -> Notice:
    """Make a notebook entry a hard rule with the form's triggers. After an error, go back to the form."""
    trigger, denies = visit["trigger"].strip(), bool(visit["deny"])
    effect = "It has no trigger, so it stops no call."
    if trigger:
        effect = f"A call that meets `{trigger}` is {'refused' if denies else 'put to you'}."
    try:
        return visit.make_change(
            AnswerItem(visit["item"], visit["version"], Answer.MAKE_RULE, trigger, denies),
            lambda item: f"{quote_start(item.lesson)} is a hard rule now. {effect}",
        )
    except VaultSyncError as error:  # Back to the form, as it was filled in.
        form = make_address("/inbox/rule", item=visit["item"], tried=1, trigger=trigger, deny=denies)
        return Notice(str(error), is_refusal=True, screen=form)


def allow_held_file(visit: Visit) -> Notice:
    """Let a file that was held for a likely secret into the backup, if it is still as it was shown."""
    if not visit["seen"]:
        raise InputError("That file has changed meanwhile, so nothing was done.")
    status = finish_backup(visit.transport, Backup(allow=visit["path"], allow_version=visit["seen"]))
    if any(each.path == visit["path"] for each in status.held):
        return Notice(status.advice, is_refusal=True)
    return Notice(f"{visit['path']} is {'in the backup' if status.remote else 'committed on this machine'} now.")


def _group_held_files(status: Status) -> dict[str, list[str]]:
    """Return the reasons for which each file is held out of the backup."""
    held: dict[str, list[str]] = {}
    for each in status.backup.held:
        held.setdefault(each.path, []).append(f"Line {each.line} {each.reason}" if each.line else each.reason)
    return held
