"""Conversations as Codex records them."""

import json
import uuid

from tests.support import write


class Rollout:
    """A session as Codex records it."""

    def __init__(self, folder, cwd, day="2026-03-01", **meta):
        self.id, self.day, self.entries = str(uuid.uuid4()), day, []
        self.file = folder / f"rollout-{day}T10-00-00-{self.id}.jsonl"
        self.line("session_meta", id=self.id, cwd=str(cwd), **meta)

    def line(self, kind, **payload):
        self.entries.append({"timestamp": f"{self.day}T10:00:00.000Z", "type": kind, "payload": payload})
        write(self.file.parent, {self.file.name: "".join(json.dumps(entry) + "\n" for entry in self.entries)})

    def exchange(self, prompt, reply=""):
        self.line("event_msg", type="task_started", turn_id=uuid.uuid4().hex)
        self.line("response_item", type="message", role="user", content=[{"text": "Injected instructions."}])
        self.line("event_msg", type="user_message", message=prompt)
        self.line("event_msg", type="agent_message", message=reply)
        return self

    def item(self, kind, **item):
        self.line("event_msg", type="item_completed", item={"type": kind, "id": uuid.uuid4().hex, **item})

    def call(self, name, output, **arguments):
        id_ = f"call_{uuid.uuid4().hex}"
        self.line("response_item", type="function_call", name=name, call_id=id_, arguments=json.dumps(arguments))
        self.line("response_item", type="function_call_output", call_id=id_, output=output)
        return id_

    def shell(self, command, code=0, output=""):
        return self.call(
            "shell_command", f"Exit code: {code}\nWall time: 1 seconds\nOutput:\n{output}", command=command
        )

    def patch(self, patch, output='{"output": "Success.", "metadata": {"exit_code": 0}}'):
        id_ = f"call_{uuid.uuid4().hex}"
        self.line("response_item", type="custom_tool_call", name="apply_patch", call_id=id_, input=patch)
        self.line("response_item", type="custom_tool_call_output", call_id=id_, output=output)

    def note(self, memory):
        memory.call("import_transcript", file=str(self.file), session=self.id, cwd=self.entries[0]["payload"]["cwd"])
        path = memory.app.memory.sessions.path_of(self.id)
        return (memory.app.vault_paths.vault / path).read_text("utf-8") if path else ""
