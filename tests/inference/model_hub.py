"""Just enough of the Hub's interface, on 127.0.0.1, to list and download models."""

import hashlib
import json
import re
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from huggingface_hub import constants

ROUTE = re.compile(r"(?:/api/models)?/([^/]+/[^/?]+)(?:/(\w+)/([^/?]+)/?([^?]*))?")


class ModelHub(ThreadingHTTPServer):
    def __init__(self, monkeypatch):
        super().__init__(("127.0.0.1", 0), Handler)
        self.busy = False
        self.repositories, self.requests, self._monkeypatch = {}, [], monkeypatch

    def publish(self, name, folder, branch="main"):
        """Gives the commit."""
        paths = filter(lambda path: path.is_file(), folder.rglob("*"))
        files = {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}
        commit = hashlib.sha1(repr(files).encode()).hexdigest()
        self.repositories.setdefault(name, {}).update(
            dict.fromkeys([branch, commit], (commit, files))
        )
        return commit

    def go_offline(self):
        self._monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        if self.server.busy:
            return self.reply(429, {})
        route = ROUTE.match(self.path)
        name, action, revision, file = route.groups() if route else [None] * 4
        if name not in self.server.repositories:
            return self.reply(404, {"X-Error-Code": "RepoNotFound"})
        if not (found := self.server.repositories[name].get(revision or "main")):
            return self.reply(404, {"X-Error-Code": "RevisionNotFound"})
        commit, files = found
        if action != "resolve":
            about = {"id": name, "sha": commit, "siblings": [{"rfilename": f} for f in files]}
            return self.reply(200, {}, json.dumps(about).encode())
        if file not in files:
            return self.reply(404, {"X-Error-Code": "EntryNotFound", "X-Repo-Commit": commit})
        etag = hashlib.sha1(files[file]).hexdigest()
        return self.reply(200, {"X-Repo-Commit": commit, "ETag": etag}, files[file])

    def do_HEAD(self):
        self.do_GET()

    def reply(self, status, headers, body=b""):
        self.send_response(status)
        for header in (headers | {"Content-Length": len(body)}).items():
            self.send_header(*header)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *_):
        pass
