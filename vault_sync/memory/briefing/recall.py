"""Finds what to add to a user's prompt: the records that it concerns, and one note that is clearly relevant."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice, takewhile

from vault_hook.where import locate_checkout, name_superprojects
from vault_sync.index.lookup import find_superseded_notes
from vault_sync.index.vectors import VectorIndex
from vault_sync.memory.briefing.remarks import Remarks
from vault_sync.memory.records.search import RecordSearch, format_record
from vault_sync.memory.records.store import RecordStore
from vault_sync.memory.sessions.memory_copies import list_copies
from vault_sync.memory.sessions.store import Memo
from vault_sync.memory.transcripts.steps import remove_pasted
from vault_sync.operations.hooks import RecalledItem
from vault_sync.operations.records import Record
from vault_sync.search.filters import Filters
from vault_sync.search.recall import recall
from vault_sync.search.reply import Result, render_result
from vault_sync.tokens import estimate_reply_tokens
from vault_sync.vault.layers import Layer

RECALL_TOKENS = 370  # with its frame, 400
_MAX_RECORDS, _MIN_FOR_A_NOTE = 3, 120
_CLOSE_TO_A_MISTAKE = 0.25  # in meaning, given a word in common


@dataclass(frozen=True)
class Recalled:
    """The text to add to a prompt, and the records and passages that it is made of."""

    text: str
    items: tuple[RecalledItem, ...]

    @property
    def paths(self) -> tuple[str, ...]:
        """The notes that it comes from."""
        return tuple(item.path for item in self.items if item.path)


@dataclass(frozen=True)
class PromptRecall:
    """Finds the records and passages to add to a user's prompt."""

    records: RecordStore
    search: RecordSearch
    remarks: Remarks
    vectors: Callable[[], VectorIndex | None]

    def recall_for_prompt(
        self,
        prompt: str,
        *,
        session: str,
        project: str,
        cwd: str,
        told: Collection[str],
        was_compacted: bool,
        loaded: str = "",
    ) -> Recalled:
        """Return the records and passages to add to a prompt.

        `told` has the ids of the records that are in the session's context. `loaded` is the origin of the memory files
        that the client has loaded by itself.
        """
        if prompt.startswith("/"):
            prompt = prompt.partition(" ")[2]
        concerned = self._find_records(remove_pasted(prompt) or prompt, project, cwd)
        found = list(islice(self.records.visible(concerned), _MAX_RECORDS))
        lines = _fit_into_budget([format_record(record) for record in found], RECALL_TOKENS)
        tokens_left = RECALL_TOKENS - estimate_reply_tokens("\n".join(lines))
        results = self._recall_notes(prompt, session, project, cwd, loaded, tokens_left)
        own = self.records.sessions.copies_of(session)
        # A record that Claude has already is repeated only before a session's words, which it may overrule.
        items = [
            _describe_record(record, line)
            for record, line in zip(found, lines, strict=False)
            if results or not (record.id in told or (record.session in own and not was_compacted))
        ]
        texts = [item.text for item in items]
        for result in results:
            # A remark is left out, since it quotes another note, which may become private on its own.
            quoted = "\n".join(passage.text for passage in result.passages)
            texts.append(render_result(result))
            items.append(
                RecalledItem(result.path, quoted, "it matches the prompt clearly", estimate_reply_tokens(texts[-1]))
            )
        return Recalled("\n".join(texts), tuple(items))

    def _find_records(self, prompt: str, project: str, cwd: str) -> Iterator[Record]:
        """Yield the records that the prompt concerns, the closest first.

        A task resembles what went wrong more than the rule against it, so a mistake is compared by its whole account.
        """
        outer = (
            name_superprojects(locate_checkout(cwd), self.records.projects.map_repositories_to_names()) if cwd else []
        )
        scopes = dict.fromkeys(scope for name in (project, *outer) for scope in self.records.scopes(name))
        standing = self.records.team.combine(self.records.standing(scopes), project, cwd)
        accounts = self.records.describe_mistakes()
        mistakes = {record.path: record for record in standing if record.path in accounts}
        compared = [replace(each, text=accounts[each.path]) if each.path in mistakes else each for each in standing]
        for match in self.search.match_query(compared, prompt):
            mistake = mistakes.get(match.record.path)
            if match.is_clear or (mistake and match.words >= 1 and (match.closeness or 0) >= _CLOSE_TO_A_MISTAKE):
                yield mistake or match.record

    def _recall_notes(
        self, prompt: str, session: str, project: str, cwd: str, loaded: str, tokens: int
    ) -> list[Result]:
        """Return passages of the note that clearly matches the prompt, and note that the session has now had them."""
        if tokens < _MIN_FOR_A_NOTE:
            return []
        sessions = self.records.sessions
        filters = Filters(without=self._list_excluded_notes(session, project, loaded), favoured=project)
        may_show, remark_on = sessions.finder.privacy_filter(), partial(self.remarks.on, cwd=cwd)
        results = recall(sessions.notes.catalog, self.vectors(), prompt, filters, tokens, may_show, remark_on)
        given = sessions.store.memos(session, Memo.RECALLED) if results else {}

        def is_new_and_current(result: Result) -> bool:
            """Whether the session has not had these lines yet, and they state no record that has ended."""
            is_told = not _list_line_numbers(result).isdisjoint(given.get(result.path, "").split())
            return not (is_told or self.remarks.quotes_ended_record(result))

        # Stop at the first result that is left out, or an earlier session after it would pass for the latest.
        for result in (results := list(takewhile(is_new_and_current, results))):
            numbers = " ".join([given.get(result.path, ""), *_list_line_numbers(result)])
            sessions.store.remember(session, Memo.RECALLED, result.path, numbers)
        return results

    def _list_excluded_notes(self, session: str, project: str, loaded: str) -> tuple[str, ...]:
        """Return the paths of notes that are never added to this session's prompts.

        Facts and lessons are told in other ways, and other projects' sessions are found only by a search.
        """
        sessions = self.records.sessions
        catalog, own = sessions.notes.catalog, sessions.store.find(session)

        def list_always_excluded() -> tuple[str, ...]:
            wanted = {*catalog.notes(Layer.SESSION, project), *catalog.notes(Layer.SESSION, "")}
            others = (path for path in catalog.notes(Layer.SESSION) if path not in wanted)
            held = {
                path for each in (project, "") for path, _, origin in list_copies(catalog, each) if origin != loaded
            }
            copies = (path for path, *_ in list_copies(catalog) if path not in held)
            return (
                *catalog.notes(Layer.MISTAKES),
                *catalog.notes(Layer.FACTS),
                *others,
                *copies,
                *find_superseded_notes(catalog),
            )

        always = catalog.cached(("not recalled", project, loaded), list_always_excluded)
        return (*always, *sessions.copies_of(session), own.path if own else "")


def _fit_into_budget(lines: Sequence[str], tokens: int) -> list[str]:
    """Return as many of the first lines as fit into `tokens`."""
    count = max(count for count in range(len(lines) + 1) if estimate_reply_tokens("\n".join(lines[:count])) <= tokens)
    return list(lines[:count])


def _describe_record(record: Record, line: str) -> RecalledItem:
    """Return a recalled record as an item for the log of what the session was told."""
    return RecalledItem(
        record.path, line, "the prompt concerns this record", estimate_reply_tokens(line), record.id, record.session
    )


def _list_line_numbers(result: Result) -> set[str]:
    """Return the numbers, as strings, of all the lines that a result's passages quote."""
    return {str(line) for passage in result.passages for line in range(passage.first_line, passage.last_line + 1)}
