import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from ingest import IngestError
from ingest.languages import find_language
from ingest.sources import RawFile, Skipped, open_source

PYTHON = find_language("python")


def git(folder, *arguments):
    identity = ["-c", "user.name=t", "-c", "user.email=t@example.org", "-c", "commit.gpgsign=false"]
    return subprocess.check_output(["git", *identity, *arguments], cwd=folder, text=True).strip()


def test_a_clone_gives_the_committed_files_at_one_revision(tmp_path):
    git(tmp_path, "init", "-q")
    (tmp_path / "build").mkdir()
    (tmp_path / "build/a.py").write_text("x = 1\n")
    (tmp_path / ".gitignore").write_text("build/\n")
    (tmp_path / "link.py").symlink_to(tmp_path / "private.py")
    git(tmp_path, "add", "--force", ".")
    git(tmp_path, "commit", "-qm", "First")
    (tmp_path / "private.py").write_text("y = 2\n")
    expected = [RawFile("build/a.py", "x = 1\n", None), Skipped("link.py", "symbolic link")]
    first = git(tmp_path, "rev-parse", "HEAD")

    source = open_source(tmp_path.as_uri())
    assert (source.revision, source.stamp(PYTHON)) == (None, None)
    assert list(source.read(PYTHON, 0)) == expected
    git(tmp_path, "add", ".")
    git(tmp_path, "commit", "-qm", "Second")
    assert list(source.read(PYTHON, 0)) == expected
    assert source.revision == first


def test_a_data_set_s_script_is_not_taken_for_its_code(tmp_path):
    git(tmp_path, "init", "-q")
    for name in ("loader.py", "train-00000-of-00001.parquet"):
        (tmp_path / name).write_text("x")
    git(tmp_path, "add", "--force", ".")
    git(tmp_path, "commit", "-qm", "First")
    with pytest.raises(IngestError, match="is a data set"):
        list(open_source(tmp_path.as_uri()).read(PYTHON, 0))


def test_missing_and_empty_repositories_are_errors(tmp_path):
    with pytest.raises(IngestError, match=r"Cannot clone .*Check the URL"):
        list(open_source(tmp_path.as_uri()).read(PYTHON, 0))
    git(tmp_path, "init", "-q")
    with pytest.raises(IngestError, match="no file on its default branch"):
        list(open_source(tmp_path.as_uri()).read(PYTHON, 0))


@pytest.mark.parametrize(
    ("url", "name"),
    [
        ("https://me:secret@example.org/a.git", "https://example.org/a.git"),
        ("https://secret@example.org/a/", "https://example.org/a"),
        ("https://me:se/c@r et@example.org/a", "https://example.org/a"),
        ("https://example.org/a?private_token=secret", "https://example.org/a"),
        ("ssh://git:secret@example.org:22/a", "ssh://git@example.org:22/a"),
        ("git@example.org:a/b.git", "git@example.org:a/b.git"),
    ],
)
def test_names_hold_no_secret(url, name):
    assert open_source(url).name == name


class Refusal(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(401)
        self.send_header("WWW-Authenticate", 'Basic realm="git"')
        self.end_headers()

    def log_message(self, *arguments):
        pass


@pytest.mark.parametrize(
    "url",
    ["http://me:s3cret@{}/a", "http://s3cret@{}/a", "http://{}/a?t=s3cret", "me:s3cret@{}/a"],
)
def test_errors_hold_no_secret(url, capfd, monkeypatch, tmp_path):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "none"))  # no credential helper
    with HTTPServer(("127.0.0.1", 0), Refusal) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            with pytest.raises(IngestError) as caught:
                list(open_source(url.format(f"127.0.0.1:{server.server_port}")).read(PYTHON, 0))
        finally:
            server.shutdown()
    message = str(caught.value) + "".join(capfd.readouterr())
    assert "s3cret" not in message
    assert "\n" not in message
