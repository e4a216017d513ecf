import subprocess

import pytest

from ingest import IngestError
from ingest.tags import matching_tags

PATHS = ["a_test.go", "tests/a.go", "tests/unit/b.go", "src/tests/c.go", "src/d_test.go", "latests"]


@pytest.mark.parametrize("glob", ["*_test.go", "tests", "tests/", "/tests", "tests/**", "src/*.go"])
def test_a_glob_matches_what_git_would_ignore(tmp_path, glob):
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    (tmp_path / ".gitignore").write_text(glob)
    command = ["git", "-c", "core.excludesFile=", "check-ignore", *PATHS]
    expected = subprocess.check_output(command, cwd=tmp_path, text=True).split()
    assert [path for path in PATHS if matching_tags(path, [("tag", glob)])] == expected


def test_each_name_is_given_once_unless_a_later_glob_takes_it_away():
    patterns = [("test", "./tests/"), ("go", "*.go"), ("test", "*.go"), ("go", "!unit/")]
    assert matching_tags("tests/a.go", patterns) == ["go", "test"]
    assert matching_tags("tests/unit/b.go", patterns) == ["test"]


@pytest.mark.parametrize("glob", ["", "#notes", "a\\"])
def test_a_glob_that_can_match_nothing_is_refused(glob):
    with pytest.raises(IngestError, match="not a pattern of paths"):
        matching_tags("a.go", [("tag", glob)])
