"""The setting qdrant_url is used as it is written."""

import base64
import json
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

pytest.importorskip("qdrant_client")

from vault_sync.index.store_server import connect


@pytest.mark.parametrize(
    ("url", "used"),
    [
        ("https://qdrant.example.invalid", "https://qdrant.example.invalid:443"),
        ("https://qdrant.example.invalid:6333", "https://qdrant.example.invalid:6333"),
        ("https://me:pw@example.invalid/qdrant/", "https://example.invalid:443/qdrant/"),
        ("http://localhost", "http://localhost:6333"),
    ],
)
def test_the_port_and_the_path(url, used):
    with closing(connect(url, "")) as client:  # No request is made.
        assert client._client.rest_uri == used


def test_a_name_and_password_reach_the_server():
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append((self.path, self.headers["Authorization"]))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"result": {"collections": []}}).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        with closing(connect(f"http://me:p%40ss@127.0.0.1:{server.server_port}/qdrant", "")) as client:
            client.get_collections()
    assert requests == [("/qdrant/collections", "Basic " + base64.b64encode(b"me:p@ss").decode())]
