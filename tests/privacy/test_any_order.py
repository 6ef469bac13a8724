"""Marked text is hidden, moved, resumed, undone, restored, forgotten and synced in a seeded order, and never leaks."""

import os
import random
import shutil
import time
import uuid
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from unittest import mock

import pytest

from tests.machines import Machine, converge, everything_in
from tests.privacy import ways_out
from tests.records.keeping import catch_up, item
from tests.support import snapshot, write
from tests.talks import Talk
from vault_hook.claude_memory import find_memory_folder
from vault_sync import settings
from vault_sync.errors import VaultSyncError

ERROR = "ModuleNotFoundError: No module named 'heron'"


class Story:
    """Two machines. Each session and each note has a mark, which is open, hidden or gone as far as a machine knows."""

    def __init__(self, seed, machines, cwd, remote):
        self.chance, self.machines, self.cwd, self.remote = random.Random(seed), machines, cwd, remote
        self.talks, self.notes = {}, set()  # by mark
        self.hidden, self.forgotten, self.paused = [set(), set()], [set(), set()], set()
        self.never_pushed, self.has_synced = set(), False
        self.copied = set()  # open notes that a machine other than their home has copied since the last sync
        self.homes = {}  # the machine on which each mark's note is changed, so that no two edits clash

    def new_mark(self, side):
        mark = f"zq{len(self.homes)}x"
        self.homes[mark] = side
        return mark

    def new_path(self, folder):
        return f"{folder}/{self.chance.randrange(10**9)}.md"

    def files_of(self, side, mark):
        """The note that the mark belongs to, wherever it is now. A restore copies it if git missed its move."""
        sign = f"session: {self.talks[mark].session}" if mark in self.talks else f"Of herons {mark}"
        machine = self.machines[side]
        return [machine.vault / path for path, text in sorted(machine.files().items()) if sign in text]

    def pick(self, side, marks):
        files = {mark: self.files_of(side, mark) for mark in sorted(marks) if self.homes[mark] == side}
        return self.chance.choice([each for each in files.items() if each[1]] or [(None, [])])

    def talk(self, side, mark):
        talk = Talk(self.cwd, self.machines[side], folder=self.cwd.parent / "transcripts")
        talk.context()
        talk.exchange(f"Plan the {mark} heron merger", f"The heron merger {mark} is planned.")
        talk.bash(f"python {mark}.py", ERROR)
        talk.bash(f"pip install heron --target {mark}")
        talk.bash(f"python {mark}.py")
        talk.edit("heron.py")
        self.note_down(talk, f"{mark}.md", f"The heron merger is noted: {mark}.")
        talk.bash(f'git commit -m "Feed {mark}"', output=f"[topic 1a2b3c4] Feed {mark}")
        return talk

    def note_down(self, talk, name, text):
        """Claude Code writes a file of its own memory, in a way that the transcript shows or not."""
        if self.chance.random() < 0.4:
            folder = Path(find_memory_folder(str(self.cwd)).path)
            write(folder, {name: text})
            if self.chance.random() < 0.7:
                talk.tool("Write", {"file_path": str(folder / name), "content": text})

    def work(self, side):
        mark = self.new_mark(side)
        talk = self.talks[mark] = self.talk(side, mark)
        kinds = self.chance.sample(["decision", "open", "rule", "lesson"], self.chance.randrange(3))
        if kinds:
            talk.call("remember", items=[item(kind, f"The heron merger needs a {kind}: {mark}.") for kind in kinds])
        if self.chance.random() < 0.4:
            key = self.chance.choice(["heron merger", f"heron {mark}"])
            talk.call("record_fact", key=key, value=f"for {mark}", project=self.chance.choice(["", "api"]))
        if self.chance.random() < 0.6:
            texts = {"problem": f"It ate {mark}.", "fix": f"Hide the {mark}.", "rule": "Never feed it."}
            talk.call("record_mistake", title="Fed the heron", project="api", **texts)
        talk.end()

    def write_note(self, side):
        self.notes.add(mark := self.new_mark(side))
        self.machines[side].call("write_note", path=f"wiki/{len(self.homes)}.md", content=f"Of herons {mark}.")
        self.machines[side].call("edit_note", path=f"wiki/{len(self.homes)}.md", old=".", new=f", and {mark} again.")
        self.machines[side].app.backups.commit_now()

    def pause(self, side):
        self.paused.add(mark := self.new_mark(side))
        machine = self.machines[side]
        machine.call("pause", project=self.chance.choice(["", str(self.cwd)]))
        self.talk(side, mark).end()
        machine.call("resume")
        time.sleep(1.01 - time.time() % 1)  # Steps are timed in whole seconds, so the rest of this one is paused too.

    def hide(self, side):
        mark, files = self.pick(side, {*self.talks, *self.notes} - self.hidden[side])
        for number, file in enumerate(files):
            text, how = file.read_text("utf-8"), self.chance.choice(["private", "ignored", "both"])
            private = "---\nprivate: true\n" + (text[4:] if text.startswith("---\n") else f"---\n{text}")
            file.unlink()
            target = {"private": file, "ignored": f"attic/{mark} {number}.md", "both": self.new_path("Mine")}[how]
            write(self.machines[side].vault, {target: text if how == "ignored" else private})
            self.hidden[side].add(mark)

    def show(self, side):
        mark, files = self.pick(side, self.hidden[side])
        for file in files:
            text = file.read_text("utf-8").replace("private: true\n", "")
            file.unlink()
            write(self.machines[side].vault, {self.new_path("Shown"): text})
            for hidden in self.hidden:
                hidden.discard(mark)

    def move(self, side):
        mark, files = self.pick(side, {*self.talks, *self.notes} - self.hidden[side])
        for file in files[:1]:
            file.rename(file.with_name(f"About {mark}.md" if mark in self.talks else f"Moved {file.name}"))

    def forget(self, side):
        mark, files = self.pick(side, self.talks)
        if files:
            self.machines[side].call("forget", session=self.talks[mark].session)
            self.forgotten[side].add(mark)
            self.never_pushed |= set() if self.has_synced else {mark}

    def resume(self, side):
        if marks := sorted(mark for mark in self.talks if self.homes[mark] == side):
            talk = self.talks[mark := self.chance.choice(marks)]
            talk.memory = self.machines[side]
            talk.context(source="resume")
            talk.exchange(f"Go on with the {mark} heron merger", f"The {mark} merger goes on.")
            self.note_down(talk, f"more of {mark}.md", f"The heron merger is noted again: {mark}.")
            with suppress(VaultSyncError):
                talk.call("remember", items=[item("decision", f"The heron merger goes on: {mark}.")])
            talk.end()

    def undo(self, side):
        with suppress(VaultSyncError):
            self.machines[side].call("undo", skip=self.chance.randrange(3))

    def restore(self, side):
        """Bring back the oldest version of a page, of an entry, or of a note that has left its path."""
        machine = self.machines[side]
        machine.app.backups.commit_now()
        paths = sorted({*machine.git("-c", "core.quotePath=off", "log", "--name-only", "--format=").split("\n")})
        path = self.chance.choice([path for path in paths if path.endswith(".md")] or ["Missing.md"])
        files = set(machine.files())
        with suppress(VaultSyncError):
            versions = machine.call("history", note=path).data["versions"]
            machine.call("history", note=path, restore=self.chance.choice(versions)["version"])
        if path not in files:
            others = {mark for mark in {*self.talks, *self.notes} - self.hidden[side] if self.homes[mark] != side}
            self.copied |= {mark for mark in others if machine.vault / path in self.files_of(side, mark)}

    def lose_state(self, side):
        old = self.machines[side]
        old.app.close()
        shutil.rmtree(old.app.vault_paths.state)
        with mock.patch("vault_sync.backup.rounds.Backups.run"):  # It syncs only when the story says so.
            self.machines[side] = Machine(old.vault, None)
        self.settle(side)
        for file in sorted(self.cwd.parent.glob("transcripts/*.jsonl")):
            mark = next(mark for mark in self.homes if f"Plan the {mark} " in file.read_text("utf-8"))
            if self.homes[mark] == side:
                self.machines[side].call("import_transcript", file=str(file), session=file.stem, cwd=str(self.cwd))

    def sync(self, side):
        self.has_synced = True
        for machine in self.machines:
            settings.save(machine.vault, backup_remote=str(self.remote))
        for _ in range(2):
            converge(self.machines[side], self.machines[1 - side])
            for each in (0, 1):
                self.settle(each)
        for machine in self.machines:
            settings.save(machine.vault, backup_remote="")
        for known in (self.hidden, self.forgotten):
            known[:] = [known[0] | known[1], known[0] | known[1]]
        for hidden in self.hidden:
            hidden -= self.copied  # Its home could not hide a copy that it did not have.
        self.copied.clear()

    def settle(self, side):
        for _ in range(2):
            catch_up(self.machines[side])
            for job in self.machines[side].app.memory.list_frequent_jobs():
                job()

    def check(self, side):
        self.settle(side)
        machine, gone = self.machines[side], self.forgotten[side] | self.paused
        later = Talk(self.cwd, machine, time=datetime.now(UTC).isoformat())
        said = [later.context(), later.prompt("What does the heron merger need, and what of herons?")]
        said.append(str(later.hook("PostToolUseFailure", tool_name="Bash", tool_input={"command": "x"}, error=ERROR)))
        said += [machine.search(query, include_archive=True) for query in ("heron merger", "fed heron", "of herons")]
        sessions = [talk.session for talk in self.talks.values()]
        said += [text for _, text in ways_out.briefly(machine, list(machine.files()), sessions)]
        stored = snapshot(machine.app.vault_paths.state) | snapshot(machine.vault)
        assert not [(mark, text) for mark in self.hidden[side] | gone for text in said if mark in text]
        assert not [(mark, path) for mark in gone for path, data in stored.items() if mark in f"{path}{data}"]
        assert not [mark for mark in self.never_pushed | self.paused if mark in everything_in(machine.vault)]


@pytest.mark.parametrize("seed", range(int(os.environ.get("VAULT_SYNC_TEST_SEEDS", 3))))
def test_what_is_hidden_or_forgotten_comes_out_nowhere(machine, remote, api, seed, home, monkeypatch):
    ids = random.Random(seed)  # They are in file names, whose order decides what the story picks.
    monkeypatch.setattr("tests.talks.uuid", mock.Mock(uuid4=lambda: uuid.UUID(int=ids.getrandbits(128), version=4)))
    machines = [machine({".vault-sync-ignore": "attic/\n"}, remote=None) for _ in range(2)]
    story = Story(seed, machines, api, remote)
    hiding = [story.hide, story.hide, story.forget, story.forget, story.pause]
    others = [story.work, story.write_note, story.show, story.move, story.resume, story.undo, story.restore]
    moves = [story.work, story.work, story.write_note, story.chance.choice(hiding[:4])]
    moves += story.chance.choices([*hiding, *others, story.restore, story.sync, story.sync, story.lose_state], k=9)
    try:
        for number, move in enumerate([*moves, story.sync]):
            side = int(number > 3 and story.chance.random() < 0.25)
            print(move.__name__, side)
            monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(home / f"claude {side}"))
            move(side)
            story.check(side) if number >= 3 else story.settle(side)
        monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(home / f"claude {1 - side}"))
        story.check(1 - side)
        assert not [mark for mark in story.never_pushed | story.paused if mark in everything_in(remote)]
    finally:
        for each in story.machines:
            each.app.close()
