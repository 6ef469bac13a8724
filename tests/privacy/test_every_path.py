"""Marked text goes in by every way, and every way out is searched for it."""

import json
from contextlib import suppress
from dataclasses import fields

from tests.machines import converge
from tests.support import snapshot, write
from tests.talks import Talk
from vault_sync import settings
from vault_sync.errors import VaultSyncError
from vault_sync.operations import all_operations

PRIVATE = "---\nprivate: true\n---\n"
# Each mark is a word of its own, so that a failure names the way in.
NEVER_STORED = ("zqtagged7", "zqsecret7pw", "zqexcludedname", "zqexcludedtext", "zqexcludedtalk", "zqhiddenedit")
NEVER_SHOWN = (
    "zqprivatenote",
    "zqignorednote",
    "zqconflict",
    "zqdropbox",
    "zqclosedtitle",
    "zqclosedchoice",
    "zqsource",
)


def plant_notes(laptop, desk):
    laptop.save(
        {
            ".vault-sync-ignore": "Diary/\n",
            "Diary/Monday.md": "The heron zqignorednote [[Heron]]\n",
            "wiki/Salary.md": f"{PRIVATE}The heron zqprivatenote [[Heron]]\n",
            "wiki/Salary (Desk's conflicted copy 2031-04-02).md": "The heron zqdropbox\n",
            "wiki/Heron.md": "The heron nests by the weir.\n",
            "wiki/Health.md": "The heron is well.\n",
        }
    )
    converge(laptop, desk)
    desk.save({"wiki/Health.md": "The heron zqconflict here.\n"})
    laptop.save({"wiki/Health.md": f"{PRIVATE}The heron is ill.\n"})
    converge(desk, laptop)
    assert any("(conflict " in path and "zqconflict" in text for path, text in laptop.files().items())


def plant_a_source(laptop, docs):
    write(docs, {"open.md": "A heron's guide.\n", "closed.md": f"{PRIVATE}The heron zqsource\n"})
    laptop.call("add_source", folder=str(docs))


def plant_sessions(laptop, api, client):
    closed = Talk(api, laptop, time="2031-04-01T09:00:00Z")
    closed.exchange("Plan the zqclosedtitle heron merger", "Done.")
    closed.exchange("Let's use zqclosedchoice for the heron, not Redis.")
    closed.edit("heron.py")
    closed.end()

    talk = Talk(api, laptop, time="2031-04-02T09:00:00Z")
    talk.prompt(said := "Deploy the heron to <private>zqtagged7</private> with DB_PASSWORD=zqsecret7pw")
    talk.exchange(said, "I will deploy it to zqtagged7.")
    talk.hook("PreCompact")  # so that what follows is a read of its own
    talk.bash("ssh zqtagged7 make heron", "ssh: Could not resolve hostname zqtagged7")
    talk.edit("hosts", "a", "zqtagged7 10.0.0.1")
    talk.bash("ssh zqtagged7 make heron")
    talk.bash('git commit -m "Deploy the heron to zqtagged7"', output="[main 1a2b3c4] Deploy the heron to zqtagged7")
    talk.tool("TodoWrite", {"todos": [{"content": "Restart zqtagged7", "status": "pending"}]})
    talk.edit(client / "zqexcludedname.py", "a", "zqexcludedtext")
    talk.tool("Write", {"file_path": str(client / "zqexcludedname.md"), "content": "We decided on zqexcludedtext."})
    talk.bash("python ../client/zqexcludedname.py", f"{client}/zqexcludedname.py: SyntaxError: zqexcludedtext")
    talk.edit(laptop.vault / "Diary/Monday.md", "a", "zqhiddenedit")
    talk.edit(laptop.vault / "wiki/Salary.md", "a", "zqhiddenedit")
    talk.exchange("Never deploy to zqtagged7 on a Friday.", f"Agreed. I also changed `{client}/zqexcludedname.py`.")
    talk.call("record_fact", key="heron host", value="zqtagged7", project=".")
    talk.call("record_mistake", title="Heron on zqtagged7", problem="zqtagged7 is down", fix="password: zqsecret7pw")
    talk.call("write_note", path="wiki/Hosts.md", content="The heron runs on zqtagged7.")
    talk.call("edit_note", path="wiki/Hosts.md", old="runs", new="runs as root@zqtagged7")
    talk.call("edit_note", path="wiki/Hosts.md", properties={"host": "zqtagged7", "login": "password: zqsecret7pw"})
    talk.call("crystallize_session", summary="The heron is on zqtagged7.", decisions=["Keep zqtagged7"])
    assert "zqclosedtitle" in talk.end(), "the note links to the session before it"

    Talk(client, laptop).exchange("Let's use zqexcludedtalk for the heron.").end()
    file = laptop.vault / closed.path()
    file.write_text(file.read_text("utf-8").replace("---\n", "---\nprivate: true\n", 1), "utf-8")
    return talk, closed


def replies(laptop, talk, closed, api):
    """Yield what each tool that only reads says, about every note and session, and what each hook says."""
    notes = [path for path in laptop.files() if path.endswith(".md")]
    notes += map(str, (api / "docs").iterdir())
    choices = {
        "folder": ["", "wiki", "Diary", "sessions", str(api / "docs")],
        "query": ["heron", "deploy decisions", "previous session", "merger"],
        "path": notes,
        "note": notes,
        "session_id": [talk.session, closed.session],
        "what": ["vault", "rework"],
    }
    for operation in all_operations():
        if operation.read_only:
            name = next((each.name for each in fields(operation) if each.name in choices), None)
            for arguments in [{name: value} for value in choices[name]] if name else [{}]:
                with suppress(VaultSyncError):
                    outcome = laptop.call(operation.name, **arguments)
                    yield f"{operation.name} {arguments}", outcome.text + json.dumps(outcome.data)
    for path in notes:
        with suppress(VaultSyncError):
            if path.startswith(("wiki/", "Diary/")):
                moved = laptop.call("move_note", path=path, to="Moved.md")
                yield f"move_note {path}", moved.text + laptop.call("read_note", path="Moved.md").text
                laptop.call("move_note", path="Moved.md", to=path)
    later = Talk(api, laptop)
    yield "briefing", later.context()
    yield "recall", later.prompt("Where does the heron nest, and what did we decide for the heron merger?")
    yield "recall by file", later.context("PreToolUse", tool_name="Edit", tool_input={"file_path": f"{api}/heron.py"})
    yield "after compaction", talk.context(source="compact")


def test_marked_text_comes_out_nowhere(machine, api, tmp_path, caplog):
    laptop, desk = machine(), machine()
    write(client := api.parent / "client", {"README.md": "A client's work."})
    settings.save(laptop.vault, exclude_projects=str(client))
    plant_notes(laptop, desk)
    plant_a_source(laptop, api / "docs")
    talk, closed = plant_sessions(laptop, api, client)
    for _ in range(2):
        laptop.settle()
        for job in laptop.app.memory.each_round():
            job()
    laptop.app.refresh_snapshot()
    laptop.sync()

    state = laptop.app.vault_paths.state
    shown = dict(replies(laptop, talk, closed, api))
    shown["what a writer is given"] = str(laptop.app.memory.store.steps(talk.session))
    shown["log"] = caplog.text
    shown |= {f"snapshot/{path}": data.decode() for path, data in snapshot(state / "snapshot").items()}
    stored = {str(path): f"{path}{data}" for path, data in (snapshot(state) | snapshot(laptop.vault)).items()}
    stored["git"] = laptop.git("log", "--all", "--patch")

    assert "heron" in shown["briefing"].lower() and "[private]" in shown["what a writer is given"]
    assert sum("nests by the weir" in text for text in shown.values()) >= 2
    leaks = [(mark, way) for way, text in (shown | stored).items() for mark in NEVER_STORED if mark in text.lower()]
    leaks += [(mark, way) for way, text in shown.items() for mark in NEVER_SHOWN if mark in text.lower()]
    assert not leaks, "\n".join(map(str, leaks))
