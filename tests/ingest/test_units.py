"""Lines, statements and blocks. With a token for each byte, a unit's tokens are its text."""

import ast
import random
import re
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

from ingest import lexemes
from ingest.languages import LANGUAGES
from ingest.units import MOST_LINES, find_units

SAMPLE = Path(__file__).parents[2] / "ingest" / "sample" / "test"
C_LIKE = "int f(int x) {\n  switch (x) {\n    case 1:\n      g();\n  }\n  return x;\n}\n"
SWITCH = "switch (x) {\n    case 1:\n      g();\n  }"
SCRIPT = "let a = 1;\n" + C_LIKE.replace("int f(int x)", "function f(x)")
# By language: a file, its statements, and the first line of each of its blocks.
EXAMPLES = {
    "java": (
        "class A {\n  A() {\n    if (x) {\n      a();\n    } else {\n      b();\n    }\n  }\n}\n",
        ["if (x) {\n      a();\n    } else {\n      b();\n    }", "a();", "b();"],
        ["{", "{"],  # The block before `else` does not end its line.
    ),
    "python": (
        "x = 'é'\ndef f(a):\n    g(a,\n      1)\n    a; b\n    # c\n",
        ["x = 'é'", "g(a,\n      1)", "b"],
        ["g(a,"],
    ),
    "go": (
        "package a\nfunc f() {\n\tswitch x {\n\tcase 1:\n\t\tx++\n\t}\n}\n",
        ["switch x {\n\tcase 1:\n\t\tx++\n\t}", "x++"],
        ["{"],
    ),
    "kotlin": (
        "fun f() {\n  val y = x.let { a ->\n    a + 1\n  }\n}\n",
        ["val y = x.let { a ->\n    a + 1\n  }", "a + 1"],
        ["{", "{ a ->"],
    ),
    "julia": (
        "function f(x)\n  if x\n    a()\n    b()\n  else\n    c()\n  end\nend\ny = 1\n",
        ["a()", "b()", "c()", "y = 1"],  # The `if` has six lines.
        ["if x", "a()", "c()"],
    ),
    "rust": ("fn f() -> i32 {\n  let y = 1;\n  y\n}\n", ["let y = 1;", "y"], ["{"]),
    "cpp": (C_LIKE, [SWITCH, "g();", "return x;"], ["{", "{"]),
    "c": (C_LIKE, [SWITCH, "g();", "return x;"], ["{", "{"]),
    "javascript": (SCRIPT, ["let a = 1;", SWITCH, "g();", "return x;"], ["{"]),
    "typescript": (SCRIPT, ["let a = 1;", SWITCH, "g();", "return x;"], ["{"]),
}


def texts(kind, content, language="python"):
    source = content.encode()
    offsets = np.arange(len(source) + 1)
    units = find_units(kind, content, LANGUAGES[language], offsets, 0, len(source))
    found = [source[first : first + tokens].decode().rstrip() for first, tokens, _ in units]
    assert [text.count("\n") + 1 for text in found] == [lines for *_, lines in units]
    return found


@pytest.mark.parametrize("language", LANGUAGES)
def test_statements_and_blocks_of_a_worked_example(language):
    content, statements, blocks = EXAMPLES[language]
    assert texts("statement", content, language) == statements
    assert [text.partition("\n")[0] for text in texts("block", content, language)] == blocks


@pytest.mark.parametrize("path", sorted(SAMPLE.glob("python/*")), ids=lambda path: path.stem)
def test_statements_are_those_of_pythons_own_parser(path, monkeypatch):
    content = path.read_text(encoding="utf-8")
    lines, expected = content.encode().split(b"\n"), []
    for node in ast.walk(ast.parse(content)):
        if isinstance(node, ast.stmt) and not isinstance(node, ast.FunctionDef | ast.ClassDef):
            own = b"\n".join(lines[node.lineno - 1 : node.end_lineno])[node.col_offset :]
            is_short = node.end_lineno - node.lineno < MOST_LINES["statement"]
            ends_line = not lines[node.end_lineno - 1][node.end_col_offset :]
            if is_short and ends_line and not own.startswith(b"elif"):
                expected.append((node.lineno, node.col_offset, own.decode()))
    expected = [text for *_, text in sorted(expected)]
    monkeypatch.setattr(lexemes, "SECTION_BYTES", 10**6)
    found = [text for text in texts("statement", content) if "#" not in text]
    assert found == [text for text in expected if "#" not in text]

    monkeypatch.setattr(lexemes, "SECTION_BYTES", 1000)  # Cuts lose a few, and shorten none.
    in_sections = [text for text in texts("statement", content) if "#" not in text]
    assert set(in_sections) <= set(found)
    assert len(in_sections) > 0.8 * len(found)


def test_broken_code_is_no_statement():
    assert texts("statement", "void f() {\n  a();\n  b(1 2 +;\n}\n", "c") == ["a();"]


@pytest.mark.parametrize("seed", range(20))
def test_lines_under_any_tokenizer(seed):
    draw = random.Random(seed)
    content = "".join(draw.choices(["a", "é", ";", " ", "\t", "\n"], [3, 1, 1, 2, 1, 2], k=200))
    source = content.encode()
    offsets = np.array([0, *sorted(draw.sample(range(1, len(source)), 110)), len(source)])
    tokens = [source[a:b] for a, b in pairwise(offsets)]
    start, stop = sorted(draw.sample(range(len(tokens) + 1), 2))
    expected = []
    for index in range(start, stop):
        before = b"".join(tokens[:index]).rpartition(b"\n")[2]
        if not before.strip() and re.match(rb"[ \t]*\S", tokens[index]):
            ends = (at for at in range(index, len(tokens)) if b"\n" in tokens[at])
            expected.append((index, next(ends, len(tokens) - 1) + 1 - index, 1))
    assert find_units("line", content, LANGUAGES["go"], offsets, start, stop) == expected
