import json
from pathlib import Path

import pytest

from ingest.cleaning import clean
from ingest.languages import LANGUAGES

LINES = Path(__file__).with_name("comment_cases.jsonl").read_text(encoding="utf-8").splitlines()
CASES = [json.loads(line) for line in LINES]


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case['language']}-{case['name']}")
def test_comments_go_and_code_stays(case):
    cleaned = clean(case["source"], LANGUAGES[case["language"]])
    assert [text for text in case["must_keep"] if text not in cleaned] == []
    assert [text for text in case["must_drop"] if text in cleaned] == []


@pytest.mark.parametrize(
    ("name", "source", "expected"),
    [
        ("java", "a/* x */b  /* x */ /* x */  c", "a b c"),
        ("java", "a /* x\n\n x */ b", "a\nb"),
        ("java", "a\n  // x\n\n/*\n\n*/\n\t/* x */ b \t\n  \n", "a\n\n\tb\n\n"),
        ("java", "  /* x\n   */ a\n", "  a\n"),
        ("java", "a\r\nb\rc\n// x", "a\nb\nc\n"),
        ("java", "// x\n/* x */\n", ""),
        ("java", '"\ufffd" // \ufffd\u2028 x\n', '"\ufffd"\n'),
        ("java", '"open // kept\nb // x', '"open // kept\nb'),
        ("cpp", "#define A \\\n  // x\nint b;", "#define A \\\n\nint b;"),
        ("cpp", "#define A \\\n  /* x \\\n  */ \\\n  1", "#define A \\\n  \\\n  1"),
        ("cpp", "f(1'000, u8'\"', L'\"', '/*'); // it's\n", "f(1'000, u8'\"', L'\"', '/*');\n"),
        ("cpp", "#error don't\nint a; // x", "#error don't\nint a;"),
        ("c", "#include <a//b.h> // x", "#include <a//b.h>"),
        ("python", 'def f(): "x"; return 1', "def f(): return 1"),
        (
            "python",
            'def f(a={1: ":"},\n  b=lambda: "k") -> c[1:]:\n  "x"\n',
            'def f(a={1: ":"},\n  b=lambda: "k") -> c[1:]:\n',
        ),
        ("python", 'f"{a["#"]:#x} {{#" # x', 'f"{a["#"]:#x} {{#"'),
        ("python", 'def f(:\ndef g():\n  "x"\n  a', "def f(:\ndef g():\n  a"),
        ("kotlin", "fun `it's // \"k`() // x", "fun `it's // \"k`()"),
        ("kotlin", '#!/bin/x\n$$"${ // k" // x', '$$"${ // k"'),
        ("julia", "a' * '#' * b' # x'", "a' * '#' * b'"),
        ("julia", 'const ≠ = !=\n"x"\nf() = 1', "const ≠ = !=\nf() = 1"),
        ("julia", 'if a\n@doc raw"""\nx\n"""\nf() = 1\nend', "if a\nf() = 1\nend"),
        ("julia", 'struct A\n  "x $(f("x"))"\n  b\nend', "struct A\n  b\nend"),
        ("julia", 'import A: +, ^\n"x"\nf(a) = a[end]\n"x" g', "import A: +, ^\nf(a) = a[end]\ng"),
        ("javascript", "a = /[/*]\\/\\//; // x\nb = c / d // x /", "a = /[/*]\\/\\//;\nb = c / d"),
        ("javascript", "return /* x */ /'/ // x'", "return /'/"),
        ("javascript", "a++ / 2 // x", "a++ / 2"),
        ("javascript", "`// ${{a: `/*`}.a /* x */} //` // x", "`// ${{a: `/*`}.a } //`"),
        ("typescript", "a! / 2 // x", "a! / 2"),
        ("rust", "fn f<'a>(b: &'a u8) /* x /* x */ x */ // it's", "fn f<'a>(b: &'a u8)"),
        ("rust", 'r##"a"# // k"## r"\\" r#type // x', 'r##"a"# // k"## r"\\" r#type'),
    ],
)
def test_worked_examples(name, source, expected):
    assert clean(source, LANGUAGES[name]) == expected


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("java", 's = """\n  a  \n\n  // b\t\n  """;'),
        ("java", "a /* never closed\nint b;"),
        ("python", '"""never closed\nimport a\n'),
        ("python", 'if a:\n    "a branch has no docstring"\n'),
        ("python", 'def f():\n    (("{}")\n     .format(1))\n'),
        ("julia", 'a = "b" *\n    "c"\nf()'),
        ("julia", 'a = [\n  "b"\n  "c"\n  d\n]'),
        ("julia", '"an empty line follows"\n\nf()'),
        ("julia", 'function f()\n  "in a function"\n  g()\nend'),
        ("julia", 'begin\n  "the value"\nend\n"a" in b'),
        ("julia", '`echo # a` * r"$(#"'),
        ("javascript", "<a>https://example.org</a>"),
    ],
)
def test_code_that_looks_like_a_comment_or_docstring_stays(name, source):
    assert clean(source, LANGUAGES[name]) == source


@pytest.mark.parametrize(
    ("name", "opener", "closer"),
    [("kotlin", '"${', '}"'), ("julia", '"$(', ')"'), ("javascript", "`${", "}`")],
)
def test_nesting_has_no_limit(name, opener, closer):
    comment = "#= #= x =# =#" if name == "julia" else "/* x */"
    source = opener * 20_000 + f"a{comment}b" + closer * 20_000
    assert clean(source, LANGUAGES[name]) == source.replace(comment, " ")
