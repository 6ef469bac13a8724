"""What `forget` erases, what it must leave, and what it says of both. Also pauses, which outlast the state folder."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.machines import converge, everything_in, git
from tests.records.keeping import all_told, catch_up, keep, read, texts, working
from tests.records.test_following import hide
from tests.support import snapshot, write
from tests.talks import Talk
from vault_sync import settings
from vault_sync.backup.git import Repository
from vault_sync.backup.repositories import give_consent
from vault_sync.errors import InputError, NoteError

ERROR = "ModuleNotFoundError: No module named 'yaml'"


def delicate_session(memory, api):
    talk = working(api, memory, "Look into the wombat merger, since its prices round wrongly.")
    keep(talk, "decision", "The wombat merger closes in May.")
    keep(talk, "lesson", "The wombat merger overflows the ledger.")
    talk.exchange("Tell me more of the wombat merger.", "The wombat merger is secret.").end()
    return talk


def later_session(memory, api):
    talk = working(api, memory)
    keep(talk, "rule", "Be brief.")
    talk.exchange("Go on with the rounding, please.", "It rounds well now.").end()
    return talk


def has_wombat(folder):
    return [str(path) for path, data in snapshot(folder).items() if "wombat" in f"{path}{data}".lower()]


@pytest.mark.parametrize("first", ["nothing", "renamed", "hidden", "deleted"])
def test_before_the_first_push_a_forgotten_session_leaves_gits_history(machine, remote, api, first):
    laptop = machine({".vault-sync-ignore": "attic/\n", 'wiki/A "b".md': "First.\n"}, remote=None)
    talk = delicate_session(laptop, api)
    laptop.sync()
    laptop.save({'wiki/A "b".md': "Second.\n"})
    later_session(laptop, api)
    if first == "renamed":
        (laptop.vault / talk.path()).rename(laptop.vault / "The wombat talk.md")
    elif first == "hidden":
        hide(laptop.vault, talk.path(), "ignored")
    elif first == "deleted":
        (laptop.vault / talk.path()).unlink()
    catch_up(laptop)
    laptop.sync()
    versions = laptop.git("log", "--format=%an %ad %T", "--", 'wiki/A "b".md').splitlines()

    forgotten = laptop.call("forget", session=talk.session)
    assert not forgotten.data["in_git_history"] and "none of git's commits" in forgotten.text
    assert "wombat" not in everything_in(laptop.vault).lower() and not has_wombat(laptop.app.vault_paths.state)
    kept = laptop.git("log", "--format=%an %ad %T", "--", 'wiki/A "b".md').splitlines()
    assert [line[:-40] for line in kept] == [line[:-40] for line in versions] and "First." in everything_in(
        laptop.vault
    )
    assert (
        texts(laptop) == ["Be brief."]
        and laptop.git("status", "--porcelain") == laptop.git("fsck", "--no-dangling") == ""
    )
    settings.save(laptop.vault, backup_remote=str(remote))
    laptop.sync()
    assert "Be brief." in everything_in(remote) and "wombat" not in everything_in(remote).lower()


def test_a_forget_that_was_cut_short_is_finished_before_the_first_push(machine, remote, api):
    talk = delicate_session(laptop := machine(remote=None), api)
    laptop.sync()
    laptop.app.memory.eraser.forget(talk.session)
    assert "wombat" in everything_in(laptop.vault)
    settings.save(laptop.vault, backup_remote=str(remote))
    laptop.sync()
    assert "wombat" not in everything_in(remote) and laptop.git("rev-parse", "HEAD") == git(remote, "rev-parse", "main")


@pytest.mark.parametrize("why", ["synced with a remote", "did not make this", "commits, branches or tags", "or tags"])
def test_any_other_history_is_left_as_it_is_and_forget_says_so(machine, remote, api, tmp_path, why):
    if why == "did not make this":
        git(tmp_path, "init", "own")
        give_consent(Repository(tmp_path / "own", tmp_path / "own/.git"))
    laptop = machine(name="own", remote=remote if "synced" in why else None)
    talk = delicate_session(laptop, api)
    laptop.sync()
    if why.startswith(("commits", "or")):
        laptop.git(*(("commit", "--allow-empty", "-m", "Mine") if why.startswith("commits") else ("tag", "mine")))
    head = laptop.git("rev-parse", "HEAD")
    forgotten = laptop.call("forget", session=talk.session)
    assert forgotten.data["in_git_history"] and why in forgotten.text and "git filter-repo" in forgotten.text
    assert laptop.git("merge-base", head, "HEAD") == head


def test_another_machine_keeps_nothing_of_a_forgotten_session(machine, api):
    laptop, desk = machine(), machine()
    talk = delicate_session(laptop, api)
    converge(laptop, desk)
    catch_up(desk)
    assert "wombat" in all_told(api, desk, "When does the wombat merger close?").lower()
    later_session(desk, api)
    converge(desk, laptop)
    laptop.call("forget", session=talk.session)
    converge(laptop, desk)
    catch_up(desk)
    desk.app.memory.eraser.erase_forgotten_sessions()
    assert not has_wombat(desk.vault) and not has_wombat(desk.app.vault_paths.state)
    desk.call("undo")
    assert texts(desk) == []


def test_forget_names_the_persons_note_that_links_to_the_session(start, vault, api):
    talk = delicate_session(memory := start(), api)
    write(vault, {"wiki/Mine.md": (mine := f"See [[{talk.path()[:-3]}]].\n")})
    catch_up(memory)
    assert "wiki/Mine.md" in memory.call("forget", session=talk.session).text and read(memory, "wiki/Mine.md") == mine


def meet_mistake(memory, api, word, day):
    talk = Talk(api, memory, time=f"2031-04-0{day}T09:00:00Z")
    talk.user("Please run the report again, it failed yesterday.")
    talk.bash(f"python {word}.py", f"Traceback in {word}\n{ERROR}")
    talk.bash(f"uv add {word}" if day == 1 else f"apt install {word}")
    talk.bash(f"python {word}.py")
    talk.call(
        "record_mistake", title="Logged a key", problem=f"The {word} saw it.", fix=f"Ask a {word}.", rule="Never log."
    )
    talk.end()
    return talk


@pytest.mark.parametrize("how", ["forgotten", "private"])
@pytest.mark.parametrize("which", [0, 1])
def test_a_shared_notebook_entry_keeps_only_the_other_sessions_words(start, vault, api, how, which):
    memory, words = start(), ["numbat", "numbat"]
    words[which] = "wombat"
    talk = [meet_mistake(memory, api, word, day) for day, word in enumerate(words, 1)][which]

    def notebook():
        entries = (file.read_text("utf-8") for file in sorted(vault.glob("**/mistakes/*.md")))
        return "".join(text for text in entries if "private: true" not in text)

    path, before = talk.path(), notebook()
    assert before.count("## Occurrences") == 2 and "The wombat saw it" in before and "Ask a wombat" in before
    if how == "forgotten":
        assert len(memory.call("forget", session=talk.session).data["staying"]) == 2
    else:
        hide(vault, path, how)
    catch_up(memory)
    assert "wombat" not in notebook() and "The numbat saw it" in notebook() and ERROR in notebook()
    if how == "private":
        write(vault, {path: read(memory, path).replace("private: true\n", "")})
        catch_up(memory)
        assert set(before.split("\n")) <= set(notebook().split("\n"))


@pytest.mark.parametrize("of_project", [False, True])
def test_a_pause_outlasts_the_state_folder(start, vault, vault_paths, api, web, of_project):
    memory = start()
    memory.call("pause", project=str(api) if of_project else "")
    paused = Talk(api).exchange("Plan the wombat merger with me.", "It is planned.").exchange("And then? Go on.")
    assert not [path for path, data in snapshot(vault).items() if b"api" in data and "pauses" in str(path)]
    start.stop()
    shutil.rmtree(vault_paths.state)
    memory = start()
    memory.app.memory.pauses.mend_copies()
    assert "remember" not in Talk(api, memory).context()
    assert ("remember" in Talk(web, memory).context()) == of_project
    assert memory.call("resume", project=str(api) if of_project else "").data["ended"]
    start.stop()
    shutil.rmtree(vault_paths.state)
    memory = start()
    imported = memory.call("import_transcript", file=str(paused.file), session=paused.session, cwd=str(api))
    assert imported.data["result"] == "excluded" and not has_wombat(vault)
    assert "remember" in Talk(api, memory).context()


def test_another_machines_pause_keeps_out_its_sessions_and_not_this_machines(machine, api):
    laptop, desk = machine(), machine()
    laptop.call("pause")
    paused = Talk(api).exchange("Plan the wombat merger with me.", "It is planned.").exchange("And then? Go on.")
    converge(laptop, desk)
    desk.call("import_transcript", file=str(paused.file), session=paused.session, cwd=str(api))
    assert later_session(desk, api).path() and not has_wombat(desk.vault)


@pytest.mark.parametrize("link", ["sessions/2026/About the wombat", "About the wombat"])
def test_a_link_of_ours_does_not_show_the_name_that_the_user_gave_to_a_hidden_session(start, vault, link):
    hidden, later = "sessions/2026/About the wombat.md", "sessions/2026/Later.md"
    memory = start({hidden: "Secret.", later: f"- Previous session: [[{link}|previous]]\n"})
    assert "wombat" in memory.call("read_note", path=later).text
    write(vault, {hidden: "---\nprivate: true\n---\nSecret."})
    memory.settle()
    assert "wombat" not in memory.call("read_note", path=later).data["text"]


def test_a_session_that_was_renamed_a_moment_before_leaves_gits_history_too(machine, api):
    laptop = machine(remote=None)
    talk = delicate_session(laptop, api)
    laptop.sync()
    (laptop.vault / talk.path()).rename(laptop.vault / "sessions/The wombat talk.md")
    line = "- The wombat merger · [[sessions/The wombat talk|2026-01-01]] ^0123abcd\n"
    with laptop.app.writer.change("vault-sync", "Update the page") as change:
        change.revise("projects/api/api.md", lambda text: text.replace("## Recent work\n", "## Recent work\n" + line))
    laptop.settle()
    laptop.call("forget", session=talk.session)
    assert "wombat" not in everything_in(laptop.vault).lower()


def test_restoring_an_old_version_brings_back_nothing_of_a_forgotten_session(machine, api):
    laptop = machine()
    talk = delicate_session(laptop, api)
    later_session(laptop, api)
    catch_up(laptop)
    laptop.sync()
    (lesson,) = (path for path in laptop.files() if path.startswith("mistakes/"))
    latest = {
        path: laptop.call("history", note=path).data["versions"][0]["version"]
        for path in ("projects/api/api.md", lesson, talk.path())
    }
    laptop.call("forget", session=talk.session)
    laptop.call("history", note="projects/api/api.md", restore=latest.pop("projects/api/api.md"))
    for path, version in latest.items():
        with pytest.raises(InputError, match="belongs to a forgotten session"):
            laptop.call("history", note=path, restore=version)
    assert texts(laptop) == ["Be brief."] and "wombat" not in str(laptop.files()).lower()


def test_a_hidden_note_loses_its_link_to_a_session_that_another_machine_forgot(machine, api):
    laptop, desk = machine(), machine()
    talk = delicate_session(laptop, api)
    converge(laptop, desk)
    catch_up(desk)
    later = later_session(desk, api).path()
    desk.save({later: desk.read(later).replace("---\n", "---\nprivate: true\n", 1)})
    catch_up(desk)
    laptop.call("forget", session=talk.session)
    converge(laptop, desk)
    catch_up(desk)
    desk.app.memory.eraser.erase_forgotten_sessions()
    assert "Previous session: (forgotten)" in desk.read(later) and not has_wombat(desk.vault)


def test_another_machine_drops_the_links_that_it_made_to_a_forgotten_session(machine, api):
    laptop, desk = machine(), machine()
    talk = delicate_session(laptop, api)
    catch_up(laptop)
    converge(laptop, desk)
    later_session(desk, api)
    catch_up(desk)
    assert "changes.sqlite" in str(has_wombat(desk.app.vault_paths.state))
    laptop.call("forget", session=talk.session)
    converge(laptop, desk)
    catch_up(desk)
    for job in desk.app.memory.list_frequent_jobs():
        job()
    assert not has_wombat(desk.app.vault_paths.state) and "wombat" not in str(desk.files()).lower()


@pytest.mark.parametrize("arrival", ["by a merge", "by a merge, and mended by the next", "by another program"])
def test_a_link_that_arrives_after_the_forgetting_goes_too(machine, remote, api, arrival):
    laptop, desk = machine(), machine()
    talk = delicate_session(laptop, api)
    converge(laptop, desk)
    catch_up(desk)
    later = later_session(desk, api).path()
    assert "wombat" in desk.read(later)
    settings.save(laptop.vault, backup_remote="")  # so that nothing arrives too early
    laptop.call("forget", session=talk.session)
    laptop.sync()
    laptop.app.memory.eraser.erase_forgotten_sessions()
    if arrival == "by another program":
        laptop.save({later: desk.read(later)})
    else:
        settings.save(laptop.vault, backup_remote=str(remote))
        converge(laptop, desk)
    if "mended" in arrival:
        catch_up(desk)
        desk.app.memory.eraser.erase_forgotten_sessions()
        converge(desk, laptop)
    catch_up(laptop)
    laptop.app.memory.eraser.erase_forgotten_sessions()
    assert "Previous session: (forgotten)" in laptop.read(later)
    assert not has_wombat(laptop.vault) and not has_wombat(laptop.app.vault_paths.state)


def test_the_old_path_of_a_moved_note_is_not_restored_as_a_second_note(machine):
    laptop = machine({"wiki/Plan.md": "The wombat merger.\n"})
    (laptop.vault / "wiki/Plan.md").rename(laptop.vault / "Moved.md")
    first = laptop.call("history", note="wiki/Plan.md").data["versions"][-1]["version"]
    laptop.save({"Moved.md": "The merger is off.\n"})
    with pytest.raises(NoteError, match=r"moved to Moved\.md"):
        laptop.call("history", note="wiki/Plan.md", restore=first)
    laptop.call("history", note="Moved.md", restore=first)
    assert has_wombat(laptop.vault) == ["Moved.md"]


@pytest.mark.parametrize("how", ["ignored", "private", "ignored by git too"])
@pytest.mark.parametrize("way", [(), ("wiki/Second.md", "wiki/Third.md")])
def test_the_old_path_of_a_hidden_note_is_not_restored_after_its_text_has_changed(machine, how, way):
    ignored = {".vault-sync-ignore": "attic/\n", ".gitignore": "attic/\n" if "git" in how else ""}
    laptop, path = machine(ignored | {"wiki/Plan.md": "The wombat merger.\n"}), "wiki/Plan.md"
    for target in (*way, {"ignored": "attic/Mine.md"}.get(how, "Mine.md")):
        laptop.sync()
        laptop.save({target: laptop.read(path)})
        (laptop.vault / path).unlink()
        path = target
    laptop.sync()
    laptop.save({path: "---\nprivate: true\n---\n" * (how == "private") + "Quite other words.\n"})
    if "git" in how:
        laptop.sync()
        (laptop.vault / "attic").mkdir()
        (laptop.vault / path).rename(laptop.vault / "attic/Mine.md")
    first = laptop.call("history", note="wiki/Plan.md").data["versions"][-1]["version"]
    with pytest.raises(NoteError, match="moved into an ignored folder"):
        laptop.call("history", note="wiki/Plan.md", restore=first)


@pytest.mark.parametrize("by", ["id", "path"])
def test_what_lies_in_obsidians_trash_is_forgotten_too(start, vault, api, by):
    talk = delicate_session(memory := start(), api)
    (vault / ".trash").mkdir()
    path = f".trash/{(vault / talk.path()).name}"
    for file in (vault / talk.path(), *vault.glob("mistakes/*.md")):
        file.rename(vault / ".trash" / file.name)
    catch_up(memory)
    assert path in memory.call("forget", session=talk.session[:6] if by == "id" else path).data["removed"]
    assert not has_wombat(vault) and not has_wombat(memory.app.vault_paths.state)


@pytest.mark.parametrize("how", ["forget", "hide"])
@pytest.mark.parametrize("where", ["merged entry", "conflict copy"])
def test_a_merged_entry_and_a_pages_conflict_copy_lose_the_sessions_words(machine, api, how, where):
    laptop = machine(remote=None)
    talk, other = working(api, laptop), working(api, laptop)
    if where == "merged entry":
        kept = other.call("record_mistake", title="Deployed late", problem="Nobody was there.", fix="Deploy early.")
        own = talk.call("record_mistake", title="Woke the wombat", problem="The wombat bit.", fix="Avoid the wombat.")
        laptop.call("curate", action="merge", paths=[kept.data["path"], own.data["path"]])
        assert "The wombat bit." in laptop.read(kept.data["path"])
    else:
        keep(talk, "decision", "The wombat merger closes in May.")
        keep(other, "decision", "Deploy early.")
        shutil.copy(laptop.vault / "projects/api/api.md", laptop.vault / "projects/api/api (conflict 3fa9c2).md")
    talk.end()
    catch_up(laptop)
    laptop.sync()
    if how == "forget":
        laptop.call("forget", session=talk.session)
        assert "wombat" not in everything_in(laptop.vault) and not has_wombat(laptop.app.vault_paths.state)
    else:
        hide(laptop.vault, talk.path(), "private")
        catch_up(laptop)
    visible = [text for text in laptop.files().values() if "\nprivate: " not in text]
    assert "wombat" not in str(visible) and "Deploy early." in str(visible)


@pytest.mark.parametrize("how", ["undone", "deleted", "recalled", "for all projects"])
def test_no_title_stays_in_the_state_folder(machine, api, how):
    talk = working(api, laptop := machine(remote=None), "Plan the wombat ledger migration for quarterly billing.")
    keep(talk, "lesson", "The wombat merger overflows the ledger.", everywhere=how == "for all projects")
    talk.exchange("Go on.", "The ledger migration for quarterly billing is planned in three steps.").end()
    if how == "undone":
        laptop.call("undo")
    elif how == "deleted":
        next(laptop.vault.glob("mistakes/*.md")).unlink()
    catch_up(laptop)
    if how == "recalled":
        assert "three steps" in Talk(api, laptop).prompt("How is the ledger migration for quarterly billing planned?")
    laptop.call("forget", session=talk.session)
    assert not has_wombat(laptop.app.vault_paths.state) and "wombat" not in everything_in(laptop.vault)


def test_forget_names_obsidians_bookmarks_and_the_state_from_before_a_move(machine, api, tmp_path):
    talk = delicate_session(before := machine(remote=None), api)
    before.save({".obsidian/bookmarks.json": f'{{"items": [{{"path": "{talk.path()}"}}]}}'})
    before.app.close()
    before.vault.rename(tmp_path / "moved")
    forgotten = machine(name="moved", remote=None).call("forget", session=talk.session)
    assert forgotten.data["staying"] == [".obsidian/bookmarks.json"] and "Apart from those" in forgotten.text
    assert str(before.app.vault_paths.state) in forgotten.text


def test_a_note_that_is_deleted_right_after_its_import_stays_deleted_without_the_state(start, vault, vault_paths, api):
    talk = Talk(api).exchange("Look into the wombat merger, please.")
    talk.edit("prices.py")
    given = {"file": str(talk.file), "session": talk.session, "cwd": str(api)}
    (memory := start()).call("import_transcript", **given)
    next(vault.glob("sessions/*/*.md")).unlink()
    catch_up(memory)
    memory.app.close()
    shutil.rmtree(vault_paths.state)
    assert start().call("import_transcript", **given).data["result"] == "forgotten"


def test_a_commit_that_lists_many_files_loses_a_forgotten_lessons_name(machine, api):
    laptop = machine(remote=None)
    settings.save(laptop.vault, commits=False)
    laptop.app.follow_settings()
    talk = delicate_session(laptop, api)
    settings.save(laptop.vault, commits=True)
    laptop.sync()
    assert "mistakes/The wombat" in laptop.git("log", "--format=%B")
    laptop.call("forget", session=talk.session)
    assert "wombat" not in everything_in(laptop.vault)


def test_forgetting_rewrites_the_databases_so_that_no_stray_copy_of_a_row_stays(start, vault_paths, api):
    talk = delicate_session(memory := start(), api)
    for file in (vault_paths.changes, vault_paths.sessions, vault_paths.index):
        with closing(sqlite3.connect(file)) as db:  # Like a row that was moved, this one is not overwritten.
            db.executescript("PRAGMA secure_delete=OFF; CREATE TABLE stray (text)")
            db.executemany("INSERT INTO stray VALUES (?)", [["wombat " * 500]] * 200)
            db.executescript("DROP TABLE stray")
    memory.call("forget", session=talk.session)
    assert not has_wombat(vault_paths.state)
