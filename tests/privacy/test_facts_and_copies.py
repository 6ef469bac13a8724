"""Facts and copies of Claude Code's memory follow the session that wrote them. `forget` names what does not."""

from pathlib import Path

import pytest

from tests.machines import converge, everything_in
from tests.privacy.test_forgetting import has_wombat
from tests.records.keeping import all_told, briefing_without_service, catch_up, edit, keep, read, working
from tests.support import snapshot, write
from tests.talks import Talk
from vault_hook.claude_memory import find_memory_folder
from vault_sync.vault.facts import read_current_facts

SUBJECT = "Which queue do we use, and what of the wombat merger?"


@pytest.fixture
def folder(home, api):
    return Path(find_memory_folder(str(api)).path)


def write_memory(talk, folder, name, text):
    write(folder, {name: text})
    talk.tool("Write", {"file_path": str(folder / name), "content": text})


def current_facts(memory):
    return {key: fact.value for key, fact in read_current_facts(read(memory, "facts.md")).items()}


def two_sessions(memory, api, folder):
    first = working(api, memory)
    first.call("record_fact", key="queue", value="Redis")
    first.call("record_fact", key="editor", value="vim")
    write_memory(first, folder, "style.md", "Commit subjects are short.")
    first.end()
    talk = working(api, memory)
    talk.call("record_fact", key="queue", value="the wombat's")
    talk.call("record_fact", key="wombat merger", value="in May")
    write_memory(talk, folder, "wombat.md", "The wombat merger closes in May.")
    talk.end()
    return talk


def test_forgetting_erases_them_from_the_vault_the_state_and_git(machine, api, folder):
    talk = two_sessions(laptop := machine(remote=None), api, folder)
    laptop.sync()
    assert "memory/wombat" in laptop.call("forget", session=talk.session).text
    write_memory(talk, folder, "more.md", "More of the wombat.")  # Its window is still open.
    talk.prompt("Go on.")
    working(api, laptop).end()
    laptop.call("import_memory", file=str(folder), cwd=str(api))
    laptop.sync()
    assert not has_wombat(laptop.vault) and not has_wombat(laptop.app.vault_paths.state)
    assert "wombat" not in everything_in(laptop.vault)
    assert current_facts(laptop) == {"editor": "vim"} and "subjects are short" in laptop.search("commit subjects")


def test_another_machine_forgets_them_too_and_restores_none(machine, api, folder):
    laptop, desk = machine(), machine()
    talk = two_sessions(laptop, api, folder)
    converge(laptop, desk)
    desk.call("record_fact", key="shell", value="zsh")
    desk.call("forget", session=talk.session)
    converge(desk, laptop)
    laptop.app.memory.eraser.erase_forgotten_sessions()
    for each in (laptop, desk):
        for version in each.call("history", note="facts.md").data["versions"][::-1]:
            each.call("history", note="facts.md", restore=version["version"])
            assert not has_wombat(each.vault)
        catch_up(each)
        assert not has_wombat(each.app.vault_paths.state)


def test_they_are_hidden_and_shown_with_the_note(start, api, folder):
    path = (talk := two_sessions(memory := start(), api, folder)).path()
    for _ in range(2):
        edit(memory, "---\n", "---\nprivate: true\n", path)
        assert "wombat" not in all_told(api, memory, SUBJECT) and current_facts(memory) == {"editor": "vim"}
        edit(memory, "private: true\n", "", path)
        assert current_facts(memory) == {"editor": "vim", "queue": "the wombat's", "wombat merger": "in May"}
        assert "closes in May" in memory.search("wombat merger closes") and "in May (" not in talk.note()


@pytest.mark.parametrize("by", ["history", "an editor"])
def test_an_old_version_of_the_facts_brings_back_none_of_a_hidden_session(machine, api, folder, by):
    path = two_sessions(laptop := machine(remote=None), api, folder).path()
    old, version = laptop.read("facts.md"), laptop.call("history", note="facts.md").data["versions"][0]["version"]
    edit(laptop, "---\n", "---\nprivate: true\n", path)
    if by == "history":
        laptop.call("history", note="facts.md", restore=version)
    else:
        laptop.save({"facts.md": old})
        catch_up(laptop)
    assert "wombat" not in laptop.read("facts.md") + all_told(api, laptop, SUBJECT)
    edit(laptop, "private: true\n", "", path)
    assert laptop.read("facts.md").count("in May") == 1


@pytest.mark.parametrize("is_copied_first", [True, False])
def test_an_imported_sessions_memory_file_never_reaches_the_first_push(machine, api, folder, is_copied_first):
    laptop, talk = machine(remote=None), Talk(api).exchange("Note what we know of the merger, please.")
    write_memory(talk, folder, "deal.md", "The wombat merger closes in May.")
    write(folder, {"style.md": "Commit subjects are short."})
    laptop.call("import_transcript", file=str(talk.file), session=talk.session, cwd=str(api))
    if is_copied_first:
        laptop.call("import_memory", file=str(folder), cwd=str(api))
    laptop.sync()
    laptop.call("forget", session=talk.session)
    laptop.call("import_memory", file=str(folder), cwd=str(api))
    laptop.sync()
    assert "wombat" not in everything_in(laptop.vault) and "subjects are short" in everything_in(laptop.vault)


def test_forget_names_claudes_notes_an_edited_copy_and_the_teams_file(start, vault, api, folder):
    talk = two_sessions(memory := start(), api, folder)
    talk.call("write_note", path="wiki/Deal.md", content="The wombat merger.")
    keep(talk, "decision", "The wombat merger closes in May.")
    memory.call("write_note", path="wiki/Other.md", content="Not of that session.")
    memory.call("share", project="api", _cwd=str(api))
    catch_up(memory)
    (vault / "wiki/Deal.md").rename(vault / "wiki/Merger.md")
    (copy,) = (file.relative_to(vault).as_posix() for file in vault.glob("**/memory/wombat*"))
    edit(memory, "in May.", "in May. My own remark.", copy)
    forgotten = memory.call("forget", session=talk.session)
    assert forgotten.data["staying"] == ["wiki/Merger.md", copy] and "`vault-sync share api`" in forgotten.text


def test_a_fact_is_not_briefed_if_its_session_is_hidden_while_the_service_is_down(start, vault_paths, api, folder):
    path = two_sessions(memory := start(), api, folder).path()
    catch_up(memory)
    memory.app.close()
    assert "wombat merger: in May" in briefing_without_service(api, vault_paths)
    edit(memory, "---\n", "---\nprivate: true\n", path, settle=False)
    told = briefing_without_service(api, vault_paths)
    assert "wombat" not in told and "editor: vim" in told


def test_what_a_hidden_session_goes_on_to_write_is_never_copied(start, vault, api, folder):
    talk = two_sessions(memory := start(), api, folder)
    edit(memory, "---\n", "---\nprivate: true\n", talk.path())
    write_memory(talk, folder, "more.md", "The quokka is sold too.")
    talk.end()
    memory.app.memory.store.update(talk.session, state="closed")
    working(api, memory).end()
    assert "quokka" not in str(snapshot(vault))
