"""Build the corpus of the findings and benchmarks, from the source code in public packages.

python -m benchmarks.corpus FOLDER [--lang NAME]...

It installs nothing. Kotlin needs npm, Julia needs micromamba, and the other four languages need
Debian 12's apt-get. A language that is in FOLDER already is left as it is.
"""

import argparse
import re
import shutil
import subprocess
import sys
import tarfile
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from warehouse.staging import scratch_folder

NOT_WRITTEN_BY_PEOPLE = {"generated", "testdata"}  # Folders.
# Ways in which a line begins when it says that its file is generated.
ADMISSIONS = [
    "@generated",
    "auto-?generated",
    "(code|file|automatically) generated ",
    r"generated (by \w|from script)",
    "this (file|code) (is|was|has been) (auto(matically)?[- ]?)?generated",
]
SAYS_GENERATED = re.compile(
    rf"^[^\w\n]*({'|'.join(ADMISSIONS)})|generated.*do not (edit|modify)", re.I | re.M
)

# Gets a package into an empty folder, and gives the folder that holds its files.
type Fetch = Callable[[str, Path], Path]


def from_debian(package: str, scratch: Path) -> Path:
    _run("apt-get", "download", package, cwd=scratch)
    _run("dpkg-deb", "--extract", *scratch.glob("*.deb"), "files", cwd=scratch)
    return scratch / "files"


def from_npm(package: str, scratch: Path) -> Path:
    _run("npm", "pack", "--ignore-scripts", package, cwd=scratch)
    with tarfile.open(next(scratch.glob("*.tgz"))) as archive:
        archive.extractall(scratch, filter="data")
    return scratch / "package"


def from_conda_forge(package: str, scratch: Path) -> Path:
    places = "--root-prefix", scratch / "cache", "--prefix", scratch / "files"
    _run("micromamba", "create", "--yes", "--no-deps", "-c", "conda-forge", *places, package)
    return scratch / "files"


@dataclass(frozen=True)
class Project:
    name: str  # Of its folder in the corpus.
    fetch: Fetch
    package: str
    archive: str | None = None  # Within the package, where that holds the source.


def _debian(*packages: str) -> list[Project]:
    return [Project(package, from_debian, package) for package in packages]


KOTLIN = "kotlin-compiler@2.4.20"
KOTLIN_LIBRARIES = ["kotlin-stdlib", "kotlin-reflect", "kotlin-metadata-jvm"]
# For each language, the paths to keep and the projects to take them from.
CONTENTS = {
    "java": (
        r"\.java$",
        [Project("openjfx-source", from_debian, "openjfx-source", "usr/share/openjfx/lib/src.zip")],
    ),
    "python": (r"\.py$", _debian("libpython3.11-stdlib", "python3-django", "python3-twisted")),
    "cpp": (r"\.(h|hpp|cpp)$", _debian("libeigen3-dev", "libcgal-dev")),
    "go": (r"/src/.*\.go$", _debian("golang-1.19-src")),
    "kotlin": (
        r"\.kt$",
        [Project("react-native-0.86.3", from_npm, "react-native@0.86.3")]
        + [Project(name, from_npm, KOTLIN, f"lib/{name}-sources.jar") for name in KOTLIN_LIBRARIES],
    ),
    "julia": (r"\.jl$", [Project("julia", from_conda_forge, "julia=1.12.5")]),
}


def copy_written_code(source: Path, paths: str, destination: Path) -> None:
    """The files whose path matches, less links, test data and generated ones."""
    for file in source.rglob("*"):
        path = file.relative_to(source)
        is_wanted = re.search(paths, path.as_posix()) and not NOT_WRITTEN_BY_PEOPLE & {*path.parts}
        if not is_wanted or file.is_symlink() or not file.is_file():
            continue
        if not SAYS_GENERATED.search(file.read_text("utf-8", errors="replace")):
            (destination / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, destination / path)


def build(language: str, corpus: Path) -> None:
    """Its folder appears only once it is whole."""
    paths, projects = CONTENTS[language]
    with scratch_folder(corpus) as scratch:
        fetched: dict[str, Path] = {}
        for project in projects:
            (own := scratch / project.name).mkdir()
            if project.package not in fetched:
                fetched[project.package] = project.fetch(project.package, own)
            files = fetched[project.package]
            if project.archive:
                with zipfile.ZipFile(files / project.archive) as archive:
                    archive.extractall(files := own / "source")
            copy_written_code(files, paths, scratch / "kept" / project.name)
        (scratch / "kept").rename(corpus / language)


def _run(*command: str | Path, cwd: Path | None = None) -> None:
    if not shutil.which(command[0]):
        sys.exit(f"This language needs {command[0]}. Install it, or name the others with --lang.")
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{command[0]} failed:\n{done.stderr}")


def main() -> None:
    parser = argparse.ArgumentParser(description="Build the corpus of the findings.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--lang", action="append", choices=list(CONTENTS), help="by default, all")
    arguments = parser.parse_args()
    corpus = arguments.folder.absolute()
    for language in arguments.lang or CONTENTS:
        if not (corpus / language).exists():
            build(language, corpus)
        print(f"{language}: {sum(p.is_file() for p in (corpus / language).rglob('*')):,} files")


if __name__ == "__main__":
    main()
