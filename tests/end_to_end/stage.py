"""Plays scenes with the real Claude Code client against a scripted model. It runs as a script, in a network namespace
with loopback alone: `stage.py SCENES.json`. What the model was sent in each scene goes to SCENES.seen.json.
"""

import json
import os
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from pathlib import Path

replies, seen, numbers = [], [], count()


def events_for(reply):
    number = next(numbers)
    if isinstance(reply, str):
        opening, piece = {"type": "text", "text": ""}, {"type": "text_delta", "text": reply}
    else:
        opening = {"type": "tool_use", "id": f"toolu_{number:012}", "name": reply[0], "input": {}}
        piece = {"type": "input_json_delta", "partial_json": json.dumps(reply[1])}
    usage = {"input_tokens": 1, "output_tokens": 1}
    yield (
        "message_start",
        {"message": {"id": f"msg_{number}", "role": "assistant", "model": "scripted", "content": [], "usage": usage}},
    )
    yield "content_block_start", {"index": 0, "content_block": opening}
    yield "content_block_delta", {"index": 0, "delta": piece}
    yield "content_block_stop", {"index": 0}
    yield (
        "message_delta",
        {"delta": {"stop_reason": "end_turn" if isinstance(reply, str) else "tool_use"}, "usage": usage},
    )
    yield "message_stop", {}


class Model(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream" if request.get("stream") else "application/json")
        self.end_headers()
        if not request.get("stream"):
            self.wfile.write(b'{"input_tokens": 1}')
            return
        seen[-1].append(request)
        for name, data in events_for(replies.pop(0) if replies and request.get("tools") else "Done."):
            self.wfile.write(f"event: {name}\ndata: {json.dumps({'type': name, **data})}\n\n".encode())

    def log_message(self, *_):
        pass


def main(file):
    assert [name for _, name in socket.if_nameindex()] == ["lo"]
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    server = ThreadingHTTPServer(("127.0.0.1", 0), Model)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    os.environ.update(
        PATH="/usr/bin:/bin",
        ANTHROPIC_API_KEY="none",
        ANTHROPIC_BASE_URL=f"http://127.0.0.1:{server.server_port}",
        CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC="1",
    )
    try:
        for scene in json.loads(file.read_text()):
            replies[:] = scene["replies"]
            seen.append([])
            subprocess.run(scene["command"], cwd=scene["cwd"], stdin=subprocess.DEVNULL, check=True, timeout=120)
    finally:
        subprocess.run([sys.executable, "-m", "vault_sync", "service", "stop"], check=False)
    file.with_suffix(".seen.json").write_text(json.dumps(seen))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
