"""Following Claude Code's own memory."""

import json
import os
import re
import shutil
import time
from functools import partial

import pytest

from tests.machines import converge
from tests.records.keeping import catch_up
from tests.support import snapshot, stored_in, write
from tests.talks import Talk
from vault_hook.claude_memory import find_memory_folder
from vault_sync import settings
from vault_sync.notes.keys import update_properties
from vault_sync.vault.stored_values import short_id

EMOJI = "Commit subjects never contain emoji, because the release tool chokes on them."
STYLE = f"---\nname: Style\ndescription: How commits are worded\nmetadata:\n  type: feedback\n---\n{EMOJI}\n"
FILES = {"MEMORY.md": "# Memory\n- [Style](style.md) — wording of commits\n- Staging is slow.\n", "style.md": STYLE}
PROMPT = "May commit subjects contain emoji for the release tool?"


@pytest.fixture
def folder(home, api):
    return home / ".claude/projects" / re.sub(r"[^A-Za-z0-9]", "-", str(api)) / "memory"


def session(cwd, memory, folder=None, files=None):
    """A session of Claude Code that writes these memory files, and deletes those whose text is None."""
    talk = Talk(cwd, memory)
    talk.context()
    talk.user("Please note how we word commits.")
    time.sleep(0.02)  # A file's time is coarser than the clock.
    for name, text in (files or {}).items():
        (folder / name).unlink() if text is None else write(folder, {name: text})
    talk.end()
    time.sleep(0.02)
    return talk


def codex(cwd, memory):
    talk = Talk(cwd, memory)
    talk.hook = partial(talk.hook, agent="Codex")  # as its events are restated
    return talk


def copy_of(vault, name="style"):
    (path,) = vault.glob(f"**/memory/{name} (*).md")
    return path


def everything(memory, api):
    catch_up(memory)
    return "\n".join([codex(api, memory).context(), codex(api, memory).prompt(PROMPT), memory.search(PROMPT)])


def test_new_changed_and_deleted_files_are_followed_and_never_written(start, api, vault, folder):
    session(api, memory := start(), folder, FILES)
    assert EMOJI in memory.search(PROMPT, project="api")
    assert {path.name: data.decode() for path, data in snapshot(folder).items()} == FILES
    session(api, memory, folder, {"style.md": STYLE.replace("never contain", "start with"), "sub/db.md": "Use zram."})
    assert "start with emoji" in (told := everything(memory, api)) and "never contain" not in told and "zram" in told
    session(api, memory, folder, {"style.md": None, "MEMORY.md": "- Staging is fast.\n"})
    assert "emoji" not in (told := everything(memory, api)) and "slow" not in told and "Staging is fast" in told
    session(api, memory, folder, FILES)
    assert EMOJI in everything(memory, api)
    shutil.rmtree(folder)
    session(api, memory)
    assert not list(vault.glob("**/memory/*")) and not folder.exists()


def test_codex_is_told_and_the_claude_code_that_loaded_it_is_not(start, api, web, folder, monkeypatch):
    session(api, memory := start(), folder, FILES)
    told = codex(api, memory).context()
    assert f"- Style — wording of commits {EMOJI}" in told and "- Staging is slow." in told
    assert EMOJI in codex(api, memory).prompt(PROMPT)
    for talk in (Talk(api, memory), codex(web, memory)):
        assert not re.search("emoji|Staging", talk.context() + talk.prompt(PROMPT))
    assert "Staging" not in memory.call("briefing", project=str(api)).text
    monkeypatch.setenv("CLAUDE_CODE_DISABLE_AUTO_MEMORY", "1")
    assert EMOJI in Talk(api, memory).context()


def test_two_machines_with_the_same_path_hear_each_other_and_delete_only_their_own(machine, api, folder):
    one, two = machine(), machine()
    two.app.memory.hook_state.write("", "machine.json", {"id": "another"})
    session(api, one, folder, FILES)
    shutil.rmtree(folder)
    session(api, two, folder, {"MEMORY.md": "- The laptop has no GPU.\n- Staging is slow.\n"})
    converge(one, two)
    catch_up(two)
    told = (talk := Talk(api, two)).context()
    assert EMOJI in told and "GPU" not in told and "Staging" not in told and EMOJI in talk.prompt(PROMPT)
    session(api, two, folder, {"MEMORY.md": None})
    converge(two, one)
    assert one.files() == two.files() and "GPU" not in str(one.files()) and EMOJI in str(one.files())
    assert not any("conflict" in path for path in one.files())


@pytest.mark.parametrize("file", ["user", ".claude/settings.json", ".claude/settings.local.json"])
def test_the_setting_moves_the_folder(start, api, web, home, file):
    setting = json.dumps({"autoMemoryDirectory": "~/my memory"})
    write(home, {".claude/settings.json": setting}) if file == "user" else write(api, {file: setting})
    session(api, memory := start(), home / "my memory", FILES)
    session(web, memory)
    assert EMOJI in codex(api, memory).context() and EMOJI not in Talk(api, memory).context()
    assert (EMOJI in codex(web, memory).context()) is (file == "user")


@pytest.mark.parametrize("target", ["the repository", "documents", "the vault"])
def test_a_repository_cannot_have_any_folder_copied(start, api, home, vault, target):
    folder = {"the repository": api / "docs", "documents": home / "Documents", "the vault": vault / "memory"}[target]
    write(folder, {"diary.md": "Dear diary."} | ({} if target == "documents" else FILES))
    write(api, {".claude/settings.json": json.dumps({"autoMemoryDirectory": str(folder)})})
    session(api, start())
    assert not list(vault.glob("**/*(Claude Code*"))


def test_the_folder_is_named_as_claude_code_names_it(home):
    def name(path):
        return os.path.basename(os.path.dirname(find_memory_folder(path).path))

    assert name("/no/my shöp_😀.x") == "-no-my-sh-p----x"
    assert len(name("/no/" + "a" * 300).rpartition("-")[0]) == 200


def test_a_copy_is_redacted_and_its_properties_do_nothing(start, api, vault, vault_paths, folder):
    talk = Talk(api, memory := start())
    talk.context()
    talk.user("The host is <private>zqhost7</private>.")
    text = "---\nlayer: L1\nstatus: rule\n---\nDeploy to zqhost7 only.\n- zqhost7\n\n"
    text += "DB_PASSWORD=zq7hunter2x <private>zqown</private>\n"
    write(folder, {"deploy.md": text, "diary.md": "---\nprivate: true\n---\nzqdiary"})
    write(folder, {"MEMORY.md": "- [zqdiary](diary.md)\n"})
    talk.end()
    memory.app.memory.store.close_all()
    session(api, memory, folder, {"deploy.md": f"{text}Never on Fridays.\n"})
    copy = copy_of(vault, "deploy").read_text()
    assert "Deploy to [private] only" in copy and "Fridays" in copy and "layer" not in copy and "status" not in copy
    assert not any(re.search(rb"zq(host|7hunter|own|diary)", data) for data in stored_in(vault, vault_paths.state))


@pytest.mark.parametrize("act", ["delete", "private", "ignore", "edit"])
def test_a_copy_that_the_person_hid_deleted_or_edited_stays_so(start, api, vault, vault_paths, folder, act):
    session(api, memory := start({".vault-sync-ignore": "hidden/\n"}), folder, FILES)
    copy = copy_of(vault)
    (vault / "hidden").mkdir()
    {
        "delete": copy.unlink,
        "private": lambda: copy.write_text(update_properties(copy.read_text(), {"private": "true"})),
        "ignore": lambda: copy.rename(vault / "hidden/x.md"),
        "edit": lambda: copy.write_text(copy.read_text().rpartition("---\n")[0] + "---\nMine.\n"),
    }[act]()
    assert not re.search("emoji|wording", everything(memory, api))
    start.stop()
    shutil.rmtree(vault_paths.state)
    memory, changing = start(), re.compile(r"^sessions|MEMORY \(")
    before = {path: data for path, data in snapshot(vault).items() if not changing.search(str(path))}
    for text in (f"{STYLE}More.\n", None, STYLE):
        session(
            api, memory, folder, {"MEMORY.md": FILES["MEMORY.md"] if text else "- Staging is slow.", "style.md": text}
        )
        assert not re.search("emoji|wording", everything(memory, api))
    assert before.items() <= snapshot(vault).items()


def test_what_is_written_in_a_pause_is_never_copied(start, api, vault, folder):
    session(api, memory := start(), folder, FILES)
    memory.call("pause")
    index = f"{FILES['MEMORY.md']}- [zqtitle](zqname.md)\n- zqline\n"
    session(
        api, memory, folder, {"style.md": f"{STYLE}zqadded\n", "zqname.md": "```sh\nzqtext\n```", "MEMORY.md": index}
    )
    assert memory.call("import_memory", file=str(folder), cwd=str(api)).data["result"] == "excluded"
    memory.call("resume")
    time.sleep(1)  # A session's steps have their times in whole seconds.
    session(api, memory, folder, {"style.md": f"{STYLE}zqadded\nAfterwards.\n", "MEMORY.md": f"{index}- Later.\n"})
    assert "Afterwards" in (stored := str(snapshot(vault))) and "Later" in stored and EMOJI in stored
    assert not re.search("zq(title|name|line|added|text)", stored)


def test_a_session_that_was_paused_copies_nothing_after_the_pause(start, api, vault, folder):
    (talk := Talk(api, memory := start())).context()
    memory.call("pause")
    talk.user("This is about zqtext.")
    memory.call("resume")
    time.sleep(1)
    write(folder, {"a.md": "zqtext"})
    talk.end()
    session(api, memory, folder, FILES)
    assert EMOJI in str(snapshot(vault)) and "zqtext" not in str(snapshot(vault))


@pytest.mark.parametrize("is_one_folder", [False, True])
def test_an_excluded_project_copies_nothing_even_through_another(start, api, web, vault, home, folder, is_one_folder):
    if is_one_folder:
        write(home, {".claude/settings.json": json.dumps({"autoMemoryDirectory": str(folder)})})
    session(web, memory := start())
    settings.save(vault, exclude_projects="api")
    memory.status()
    session(api, memory, folder, FILES)
    assert memory.call("import_memory", file=str(folder), cwd=str(api)).data["result"] == "excluded"
    session(web, memory, folder, {"web.md": "The web uses htmx."})
    assert not re.search("emoji|Staging", stored := str(snapshot(vault))) and ("htmx" in stored) is is_one_folder


def test_copies_from_an_earlier_release_are_taken_over(start, api, vault, folder):
    def imported(body):
        return update_properties(body, {"origin": short_id(folder.parent.name), "imported": short_id(*body.split())})

    edited = imported("Old.\n") + "Mine.\n"
    old = {"style": imported("Stale.\n"), "gone": imported("Stale.\n"), "db": edited}
    memory = start({f"projects/api/memory/{name}.md": text for name, text in old.items()})
    session(api, memory, folder, FILES | {"db.md": "zqnew"})
    assert EMOJI in (stored := str(snapshot(vault))) and not re.search("Stale|zqnew", stored) and "Mine" in stored


@pytest.mark.survives("memory files")
def test_an_unreadable_file_is_reported_and_keeps_its_copy(start, api, folder):
    session(api, memory := start(), folder, FILES)
    session(api, memory, folder, {"style.md": "x" * 1_000_001, "db.md": "Use zram.".encode("utf-16")})
    assert EMOJI in (told := everything(memory, api)) and "zram" in told and "is not all copied" in told
