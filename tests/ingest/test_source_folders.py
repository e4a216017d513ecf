"""Folders and single files, as people have them."""

import os
import random
import subprocess
import sys
from pathlib import Path

import pytest
from written import write

from ingest import IngestError
from ingest.languages import LANGUAGES, find_language
from ingest.selection import Pool, cleaned_ids
from ingest.sources import RawFile, Skipped, open_source

PYTHON = find_language("python")


@pytest.fixture(autouse=True)
def git_settings(tmp_path_factory, monkeypatch):
    """The folder of the user's git settings, which starts empty."""
    folder = tmp_path_factory.mktemp("settings")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(folder))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(folder / "gitconfig"))
    return folder


def outcomes(spec):
    """The reason for each path, or "read"."""
    files = open_source(str(spec)).read(PYTHON, 0)
    return {file.path: file.reason if isinstance(file, Skipped) else "read" for file in files}


def test_encodings_line_ends_and_names_give_the_same_file(tmp_path):
    code = 'x = "é"  # café\ny = 2\n'
    forms = {
        "a.py": code,
        "bom.py": code.encode("utf-8-sig"),
        "utf16le.py": ("\ufeff" + code).encode("utf-16-le"),
        "utf16be.py": ("\ufeff" + code).encode("utf-16-be"),
        "crlf.py": code.replace("\n", "\r\n"),
        "latin1.py": code.encode().replace("café".encode(), "café".encode("latin-1")),
        "b/UPPER.PY": code,
        'it\'s [a] "nämé" *.py': code,
    }
    write(tmp_path / "my [code]", forms)
    with Pool(open_source(str(tmp_path / "my [code]")), PYTHON, 0) as pool:
        copies = {file.path for file in pool.skipped() if file.reason == "duplicate of a.py"}
    assert copies == set(forms) - {"a.py"}


def test_odd_files_are_skipped_with_their_reasons(tmp_path):
    write(tmp_path, {"binary.py": b"a\0b", "limit.py": "x" * 2_000_000, "notes.txt": "x"})
    write(tmp_path, {"large.py": "x" * 2_000_001, "folder.py/a.py": "x"})
    write(tmp_path, {os.fsdecode(b"caf\xe9.py"): "x"})
    os.mkfifo(tmp_path / "pipe.py")
    os.mkfifo(tmp_path / ".gitignore")
    (tmp_path / "broken.py").symlink_to("nowhere")
    (tmp_path / "itself.py").symlink_to("itself.py")
    assert outcomes(tmp_path) == {
        "binary.py": "binary",
        "limit.py": "read",
        "large.py": "too large: over 2 MB",
        "folder.py/a.py": "read",
        "caf\\xe9.py": "read",
        "pipe.py": "not a regular file",
        "broken.py": "unreadable: No such file or directory",
        "itself.py": "unreadable: Too many levels of symbolic links",
    }


def test_what_cannot_be_opened_is_skipped_unless_it_is_the_source(tmp_path, monkeypatch):
    def deny_locked(function):  # file modes would not stop root
        def guarded(path):
            if "locked" in Path(path).name:
                raise PermissionError(13, "Permission denied")
            return function(path)

        return guarded

    write(tmp_path, {"a.py": "x", "locked.py": "x", "locked/b.py": "x"})
    monkeypatch.setattr(os, "scandir", deny_locked(os.scandir))
    monkeypatch.setattr(Path, "read_bytes", deny_locked(Path.read_bytes))
    denied = "unreadable: Permission denied"
    assert outcomes(tmp_path) == {"a.py": "read", "locked.py": denied, "locked/": denied}
    with pytest.raises(IngestError, match=r"Cannot exclude all of .* locked/ is unreadable"):
        cleaned_ids(open_source(str(tmp_path)), PYTHON)
    with pytest.raises(IngestError, match="Permission denied"):
        outcomes(tmp_path / "locked")


def test_links_are_followed_once(tmp_path):
    write(tmp_path, {"root/real/a.py": "x", "other/b.py": "x", "sibling/c.py": "x"})
    links = {"real/loop": "..", "up": "..", "zalias": "real", "project": "../other"}
    for link, target in links.items():
        (tmp_path / "root" / link).symlink_to(target)
    assert outcomes(tmp_path / "root") == {
        "real/a.py": "read",
        "project/b.py": "read",
        **dict.fromkeys(["real/loop/", "up/", "zalias/"], "link to a folder already covered"),
    }


def test_only_the_user_s_own_links_lead_out_of_the_source(tmp_path):
    names = "private/keys.py other/a.py root/clone/.git/HEAD root/clone/pkg/a.py root/unpacked/a.py"
    write(tmp_path, dict.fromkeys(names.split(), "x"))
    links = {
        "root/mine.py": "private/keys.py",
        "root/other": "other",
        "other/alias.py": "other/a.py",
        "other/out.py": "private/keys.py",
        "root/clone/alias.py": "root/clone/pkg/a.py",
        "root/clone/folder": "private",
        "root/clone/pkg/out.py": "private/keys.py",
        "root/unpacked/out.py": "private/keys.py",
    }
    for link, target in links.items():
        (tmp_path / link).symlink_to(tmp_path / target)
    out = "link out of the source"
    clone = {"alias.py": "read", "folder/": out, "pkg/a.py": "read", "pkg/out.py": out}
    assert outcomes(tmp_path / "root") == {
        **dict.fromkeys(["mine.py", "other/a.py", "other/alias.py", "unpacked/a.py"], "read"),
        **dict.fromkeys(["other/out.py", "unpacked/out.py"], out),
        **{f"clone/{path}": outcome for path, outcome in clone.items()},
    }
    assert outcomes(tmp_path / "root/clone") == clone
    assert outcomes(tmp_path / "root/clone/pkg") == {"a.py": "read", "out.py": out}


def test_autosaves_are_left_out(tmp_path):
    names = "a.py .ipynb_checkpoints/a-checkpoint.py src/.history/a_20240101.py .#a.py .hidden/a.py"
    write(tmp_path, dict.fromkeys(names.split(), "x"))
    assert outcomes(tmp_path) == {
        **dict.fromkeys(["a.py", ".hidden/a.py"], "read"),
        **dict.fromkeys([".ipynb_checkpoints/", "src/.history/", ".#a.py"], "autosave"),
    }


@pytest.mark.parametrize("list_name", ["git/ignore", "named by the settings"])
def test_the_user_s_global_list_holds_where_git_applies_it(tmp_path, git_settings, list_name):
    write(git_settings, {list_name: "secret*.py\n"})
    if list_name != "git/ignore":
        write(git_settings, {"gitconfig": f"[core]\nexcludesFile = {git_settings / list_name}\n"})
    names = "secret.py clone/a.py clone/src/secret.py clone/secret_shared.py"
    write(tmp_path, {**dict.fromkeys(names.split(), "x"), "clone/.gitignore": "!*_shared.py"})
    subprocess.run(["git", "init", "-q", tmp_path / "clone"], check=True)
    command = ["git", "ls-files", "--others", "--exclude-standard", "*.py"]
    kept = subprocess.check_output(command, cwd=tmp_path / "clone", text=True).split()
    assert outcomes(tmp_path) == {
        "secret.py": "read",
        "clone/src/secret.py": "git-ignored",
        **{f"clone/{path}": "read" for path in kept},
    }
    assert outcomes(tmp_path / "clone/src") == {"secret.py": "git-ignored"}


def test_each_of_several_clones_is_a_repository(tmp_path):
    def repositories(folder, **options):
        files = open_source(str(folder), **options).read(PYTHON, 0)
        return {file.path: file.repository for file in files}

    names = (
        "loose.py one/.git/HEAD one/a.py one/lib/.git one/lib/a.py owner/two/.git owner/two/a.py"
    )
    write(tmp_path, dict.fromkeys(names.split(), "x"))
    expected = {"loose.py": None, "one/a.py": "one", "one/lib/a.py": "one"}
    expected["owner/two/a.py"] = "owner/two"
    assert repositories(tmp_path) == expected
    assert repositories(tmp_path, find_repositories=False) == dict.fromkeys(expected)
    assert repositories(tmp_path / "one") == {"a.py": None, "lib/a.py": None}
    assert repositories(tmp_path / "owner") == {"two/a.py": None}


@pytest.mark.parametrize("keep_comments", [False, True])
def test_a_legacy_encoding_matters_only_in_what_is_scored(tmp_path, keep_comments):
    files = {
        "string.py": 'size = "Größe"\n'.encode("latin-1"),
        "name.py": "表 = 1\n".encode("shift_jis"),
        "comment.py": "x = 1  # Größe\n".encode("latin-1"),
        "meant.py": 'unknown = "\ufffd"\n',
        "cut.py": "x = 1".encode("utf-16")[:-1],
    }
    with Pool(open_source(str(write(tmp_path, files))), PYTHON, 0, None, keep_comments) as pool:
        reasons = {file.path: file.reason for file in pool.skipped()}
    assert reasons == {
        **dict.fromkeys(["string.py", "name.py"], "wrong encoding: not UTF-8"),
        "comment.py": "wrong encoding: not UTF-8" if keep_comments else "not drawn",
        "meant.py": "not drawn",
        "cut.py": "wrong encoding: broken UTF-16",
    }


def test_an_exclusion_set_includes_what_git_ignores(tmp_path):
    write(tmp_path, {".gitignore": "train/", "train/a.py": "x"})
    assert len(cleaned_ids(open_source(str(tmp_path)), PYTHON)) == 1


def test_installed_code_is_known_by_its_marks(tmp_path):
    names = """build/a.py venv/a.py .git/hooks/a.py web/node_modules/a.py
        env3/pyvenv.cfg env3/lib/a.py mamba/conda-meta/history mamba/a.py"""
    write(tmp_path, dict.fromkeys(names.split(), "x"))
    assert outcomes(tmp_path) == {
        "build/a.py": "read",
        "venv/a.py": "read",
        "web/node_modules/": "installed packages",
        "env3/": "virtual environment",
        "mamba/": "virtual environment",
    }
    assert outcomes(tmp_path / "env3") == {"lib/a.py": "read"}


def test_a_repository_s_rules_reach_a_subfolder_but_not_an_ignored_one(tmp_path):
    write(tmp_path, {".git/info/exclude": "mine.py", ".gitignore": "*_pb2.py\ncorpus/**\nout/"})
    names = "src/a.py src/a_pb2.py src/mine.py src/clone/.git src/clone/mine.py corpus/x/a.py"
    write(tmp_path, dict.fromkeys([*names.split(), "out/a_pb2.py"], "x"))
    assert outcomes(tmp_path / "src") == {
        "a.py": "read",
        "a_pb2.py": "git-ignored",
        "mine.py": "git-ignored",
        "clone/mine.py": "read",
    }
    assert outcomes(tmp_path / "out") == {"a_pb2.py": "read"}
    assert outcomes(tmp_path / "corpus") == {"x/a.py": "read"}


@pytest.mark.parametrize("pattern", ["corpus/*", "corpus/**", "*\n!*/\n!README"])
def test_a_folder_whose_whole_content_a_parent_ignores_is_read(tmp_path, pattern):
    write(tmp_path, {".git/HEAD": "", ".gitignore": pattern, "corpus/a.py": "x"})
    assert outcomes(tmp_path / "corpus") == {"a.py": "read"}


def test_ignore_rules_agree_with_git(tmp_path):
    patterns = """a/ /a b a/b/ *.py !x.py !a/ !b /x.py a/*.py **/b/y.py a/** [xy].py ?.py
        !/a/x.py b/* !b/y.py * !*/ !*.py #x.py ! \\ [z-a].py""".split()  # noqa: SIM905
    folders = ["", "a/", "b/", "a/b/", "b/a/"]
    write(tmp_path, {folder + name: "x" for folder in folders for name in ("x.py", "y.py")})
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    generator = random.Random(0)
    for _ in range(60):
        rules = {f"{f}.gitignore": "\n".join(generator.sample(patterns, 3)) for f in folders[:2]}
        write(tmp_path, rules)
        command = ["git", "ls-files", "--others", "--exclude-per-directory=.gitignore", "*.py"]
        expected = subprocess.check_output(command, cwd=tmp_path, text=True).split()
        read = [path for path, outcome in outcomes(tmp_path).items() if outcome == "read"]
        assert sorted(read) == expected, rules


def test_a_single_file_is_a_source_of_its_language(tmp_path):
    write(tmp_path, {"a.py": "x"})
    source = open_source(str(tmp_path / "a.py"))
    assert list(source.read(PYTHON, 0)) == [RawFile("a.py", "x", None)]
    assert list(source.read(LANGUAGES["go"], 0)) == []


def test_the_stamp_follows_the_language_s_files_alone(tmp_path):
    source, stamps = open_source(str(tmp_path)), []
    for change in ({"a.py": "x"}, {"a.py": "xx"}, {"b/c.py": "x"}, {".gitignore": "a.py"}):
        write(tmp_path, change)
        stamps.append(source.stamp(PYTHON))
    os.utime(tmp_path / "b/c.py", (1, 1))
    stamps.append(source.stamp(PYTHON))
    assert len(set(stamps)) == 5
    write(tmp_path, {"a.go": "x", "node_modules/a.py": "x"})
    assert source.stamp(PYTHON) == stamps[-1]


def test_every_spelling_has_one_name(tmp_path, monkeypatch):
    write(tmp_path, {"src/main/a.py": "x"})
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    spellings = ["src/main", "./src/main/", "src/../src/main", "~/src/main"]
    assert {open_source(spec).name for spec in spellings} == {str(tmp_path / "src/main")}
    spellings = ["a/b", "hf://datasets/a/b", "https://me:hf_x@huggingface.co/datasets/a/b/"]
    assert {open_source(spec).name for spec in spellings} == {"a/b"}


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("src/main", "no folder .*src/main.*on the Hub, write hf://datasets/src/main"),
        ("missing", "no folder"),
        ("missing/Main.java", "no folder"),
        ("missing/rows.parquet", "no folder"),
        ("src/notes.txt", "neither code"),
        ("s3://bucket/code", "URL of a kind"),
        ("x" * 5000, "too long"),
        ("", "empty"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_source_is_refused_at_once(tmp_path, monkeypatch, spec, message):
    write(tmp_path, {"src/notes.txt": ""})
    monkeypatch.chdir(tmp_path)
    with pytest.raises(IngestError, match=message):
        open_source(spec)


def test_the_two_samples_share_no_file():
    test, train = (list(open_source(name).read(PYTHON, 0)) for name in ("sample", "sample:train"))
    assert test and train
    assert not {file.text for file in test} & {file.text for file in train}


def test_opening_a_source_imports_nothing_heavy():
    script = """if True:
        import sys
        from ingest.sources import open_source
        open_source("bigcode/the-stack")
        assert not {"datasets", "huggingface_hub", "pyarrow", "torch"} & set(sys.modules)"""
    subprocess.run([sys.executable, "-c", script], cwd=Path(__file__).parents[2], check=True)
