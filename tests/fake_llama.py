"""A stand-in for llama-server that can be made to misbehave. Its vectors are hashed words."""

import json
import threading
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class FakeLlama(ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.model, self.fault, self.inputs, self.connections = "fake", None, [], 0
        self.released = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def vector(self, text):
        vector = [0.0] * (63 if self.fault == "size" else 64)
        for word in text.lower().split():
            vector[zlib.crc32((self.model + word)[::-1].encode()) % len(vector)] += 1
        return [float("nan")] * 64 if self.fault == "nan" else vector

    def handle_error(self, *_):
        pass

    def __exit__(self, *_):
        self.released.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def setup(self):
        super().setup()
        self.server.connections += 1

    def do_GET(self):
        self.reply({"data": [{"id": self.server.model}], "default_generation_settings": {"n_ctx": 512}})

    def do_POST(self):
        fake, request = self.server, json.loads(self.rfile.read(int(self.headers["content-length"])))
        if fake.fault == "hang":
            fake.released.wait()
        if self.path == "/tokenize":
            return self.reply({"tokens": request["content"].split()})
        fake.inputs += request["input"]
        if fake.fault == "error" or any("poison" in text for text in request["input"]):
            return self.reply({"error": "no"}, 500)
        rows = [{"index": i, "embedding": fake.vector(text)} for i, text in enumerate(request["input"])]
        return self.reply("nonsense" if fake.fault == "nonsense" else {"model": fake.model, "data": rows})

    def reply(self, body, status=200):
        data = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("content-length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass
