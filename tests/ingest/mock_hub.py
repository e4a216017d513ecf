"""As much of the Hugging Face Hub as streaming a data set needs, on 127.0.0.1."""

import contextlib
import json
import re
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

SHA = "5" * 40
TOKEN = "hf_mock"


class MockHub(ThreadingHTTPServer):
    """`acme/code` serves `files` to TOKEN, `acme/gated` to nobody, and nothing else exists."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files = {}
        self.cut_off = set()  # files whose downloads end half-way
        self.downloaded = set()
        self.refusals = []  # the statuses of the next answers


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path, files = unquote(urlsplit(self.path).path), self.server.files
        if self.server.refusals:
            self.reply(self.server.refusals.pop(0), {})
        elif re.fullmatch(r"/api/datasets/acme/(code|gated)(/revision/\w+)?", path):
            siblings = [{"rfilename": name} for name in files]
            gated = "gated" in path and "auto"
            self.reply(200, {"id": "acme/code", "sha": SHA, "gated": gated, "siblings": siblings})
        elif "acme/gated" in path or self.headers["Authorization"] != f"Bearer {TOKEN}":
            self.reply(401, {}, {"X-Error-Code": "GatedRepo"})
        elif tree := re.fullmatch(rf"/api/datasets/acme/code/tree/{SHA}/?(.*)", path):
            self.reply(200, [self.describe(name) for name in files if name.startswith(tree[1])])
        elif file := re.fullmatch(rf"/datasets/acme/code/resolve/{SHA}/(.*)", path):
            self.download(file[1])
        else:
            self.reply(404, {}, {"X-Error-Code": "RepoNotFound"})

    do_HEAD = do_GET

    def do_POST(self):
        body = unquote(self.rfile.read(int(self.headers["Content-Length"])).decode())
        self.reply(200, [self.describe(name) for name in self.server.files if name in body])

    def describe(self, name):
        return {"type": "file", "path": name, "size": len(self.server.files[name]), "oid": SHA}

    def download(self, name):
        self.server.downloaded.add(name)
        data, status, headers = self.server.files[name], 200, {}
        if span := re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", "")):
            first, last = int(span[1]), int(span[2] or len(data) - 1)
            headers["Content-Range"] = f"bytes {first}-{last}/{len(data)}"
            data, status = data[first : last + 1], 206
        self.reply(status, data, headers, whole=name not in self.server.cut_off)

    def reply(self, status, body, headers=None, whole=True):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(data), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(data if whole else data[: len(data) // 2])

    def log_message(self, *arguments):
        pass


@contextlib.contextmanager
def serve_hub(monkeypatch):
    """Point the Hub's clients at a new mock, and fail on any other address."""
    from huggingface_hub import HfFileSystem, constants

    look_up = socket.getaddrinfo
    elsewhere = []

    def only_loopback(host, *arguments, **options):
        if host != "127.0.0.1":
            elsewhere.append(host)
            raise OSError("tests stay on 127.0.0.1")
        return look_up(host, *arguments, **options)

    with MockHub() as hub:
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, hub.url)
        monkeypatch.setattr("time.sleep", lambda seconds: None)  # between the client's retries
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", hub.url)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 10)  # Whatever the user has set.
        monkeypatch.setenv("HF_TOKEN", TOKEN)
        monkeypatch.setattr(socket, "getaddrinfo", only_loopback)
        threading.Thread(target=hub.serve_forever, args=(0.01,)).start()
        try:
            yield hub
        finally:
            hub.shutdown()
            HfFileSystem.clear_instance_cache()
    assert not elsewhere
