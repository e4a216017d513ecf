r"""Check comment removal against another lexer: `check LANGUAGE FOLDER COMMAND...`.

COMMAND reads paths, one a line, and writes each file's tokens: `-` for part of a comment or
docstring or else `+`, the token's text, and the byte \xff. The byte \xfe ends a file. A file
agrees when all tokens of its cleaned text are exactly the `+` tokens of the original.
"""

import subprocess
import sys
import tempfile
from itertools import zip_longest
from pathlib import Path

from ingest.cleaning import clean
from ingest.languages import find_language


def lex(command: list[str], texts: list[str]) -> list[bytes]:
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, str(index)) for index in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            path.write_text(text, encoding="utf-8")
        listing = "".join(f"{path}\n" for path in paths).encode()
        done = subprocess.run(command, input=listing, stdout=subprocess.PIPE, check=True)
    return done.stdout.split(b"\xfe")[:-1]


def main(name: str, folder: str, *command: str) -> None:
    language = find_language(name)
    paths = sorted(p for p in Path(folder).rglob("*") if p.suffix in language.extensions)
    paths = [path for path in paths if path.is_file()]
    texts = [path.read_text(encoding="utf-8-sig", errors="replace") for path in paths]
    originals = lex(list(command), texts)
    results = lex(list(command), [clean(text, language) for text in texts])
    differing = 0
    for path, original, result in zip(paths, originals, results, strict=True):
        expected = [token[1:] for token in original.split(b"\xff") if token.startswith(b"+")]
        actual = [token[1:] for token in result.split(b"\xff")[:-1]]
        if actual != expected:
            differing += 1
            at = [old == new for old, new in zip_longest(expected, actual)].index(False)
            print(f"{path}: expected {expected[at:][:6]!r:.150}, got {actual[at:][:6]!r:.150}")
    print(f"{language.label}: {len(paths) - differing} of {len(paths)} files agree")
    sys.exit(differing > 0)


if __name__ == "__main__":
    main(*sys.argv[1:])
