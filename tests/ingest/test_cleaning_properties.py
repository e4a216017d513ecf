import ast
import random
import re
from pathlib import Path

import pytest

from ingest.cleaning import clean
from ingest.languages import LANGUAGES

every_language = pytest.mark.parametrize("language", LANGUAGES.values(), ids=LANGUAGES)

FRAGMENTS = [
    *"/*#'\"`\\{}()[]:;,=fraé \t\n\n\n",
    *("//", "/*", "*/", "#=", "=#", '"""', "'''", "${", "$(", 'R"', 'r#"'),
    *("def f():", "begin ", "end ", "@doc "),
]

SLASH_COMMENTS = ("// {}", "/* {} */")
C_STRINGS = ['R"x(")// \n\n/*)x"', "'\"'", "1'000"]
JS_STRINGS = ["`// \n\n${'`'}/*`", "'\"//'", "(/[/*'\"]/)"]
SAMPLES = {  # a line comment, a block comment, and literals that are easy to misread
    "java": (*SLASH_COMMENTS, ['"""\n// \n\n\\""" /*"""', "'\"'"]),
    "python": ("# {}", None, ["'''# \n\n\"'''", "r'\\'#'", "f'{a[\"#\"]:#x}'"]),
    "cpp": (*SLASH_COMMENTS, C_STRINGS),
    "c": (*SLASH_COMMENTS, C_STRINGS),
    "go": (*SLASH_COMMENTS, ["`// \n\n/*\\`", "'\"'"]),
    "kotlin": ("// {}", "/* /* {} */ */", ['"""// \n\n\\"""', '"${"}//"}/*"', "'\"'"]),
    "julia": ("# {}", "#= #= {} =# =#", ['"""# \n\n"#"""', '"$(")#")#="', "'\"'", "a'"]),
    "javascript": (*SLASH_COMMENTS, JS_STRINGS),
    "typescript": (*SLASH_COMMENTS, JS_STRINGS),
    "rust": ("// {}", "/* /* {} */ */", ['r#"" // \n\n/*"#', "&'a", "'\"'"]),
}


def soups(count=1500):
    rng = random.Random(0)
    return ["".join(rng.choices(FRAGMENTS, k=rng.randrange(25))) for _ in range(count)]


def generate_program(rng, name):
    """Return a program, and the same one as it would be written without comments."""
    line_comment, block_comment, literals = SAMPLES[name]
    words = [*literals, '"\\" // /* # \\\\"', "é", "a1", "+"]
    remarks = ["it's", '"', "`", "${", "a // b", "ü"]
    commented = plain = ""
    for _ in range(rng.randrange(1, 8)):
        indent = rng.choice(["", "  ", "\t"])
        tokens = ["x", *rng.choices(words, k=rng.randrange(4))]
        gaps = [" ", block_comment.format(rng.choice(remarks))] if block_comment else [" "]
        remark = line_comment.format(rng.choice(remarks))
        commented += rng.choice(["", f"{indent}{remark}\n"])
        commented += indent + "".join(token + rng.choice(gaps) for token in tokens)
        commented += rng.choice(["", remark]) + "\n"
        plain += indent + " ".join(tokens) + "\n"
    return commented, plain


@every_language
def test_generated_programs_clean_to_their_plain_form(language):
    rng = random.Random(0)
    for _ in range(300):
        commented, plain = generate_program(rng, language.name)
        assert clean(commented, language) == plain
        assert clean(plain, language) == plain


@every_language
def test_cleaning_only_ever_removes(language):
    for text in soups():
        remaining = iter(text)
        cleaned = clean(text, language)
        assert all(character in remaining for character in "".join(cleaned.split())), text
        assert "\r" not in cleaned


@every_language
def test_line_ends_make_no_difference(language):
    for text in soups(500):
        assert clean(text.replace("\n", "\r\n"), language) == clean(text, language)
        assert clean(text.replace("\n", "\r"), language) == clean(text, language)


@every_language
def test_text_without_comment_markers_keeps_every_character(language):
    for text in soups(500):
        # A string can only be a docstring in Python or Julia.
        text = re.sub("""[#/"'`]""" if language.lexicon.docstrings else "[#/]", "", text)
        assert clean(text, language).split() == text.split()


@pytest.mark.parametrize("module", ["argparse", "tokenize", "typing", "dataclasses"])
def test_python_keeps_its_syntax_tree_but_for_docstrings(module):
    source = Path(ast.__file__).with_name(f"{module}.py").read_text(encoding="utf-8")
    compared = 0
    for node in ast.parse(source).body:
        scopes = [n for n in ast.walk(node) if isinstance(n, ast.ClassDef | ast.FunctionDef)]
        for scope in scopes:
            if ast.get_docstring(scope) is not None:
                del scope.body[0]
        if scopes and all(scope.body for scope in scopes) and hasattr(node, "decorator_list"):
            node.decorator_list = []
            text = "\n".join(source.split("\n")[node.lineno - 1 : node.end_lineno])
            assert ast.dump(ast.parse(clean(text, LANGUAGES["python"])).body[0]) == ast.dump(node)
            compared += 1
    assert compared > 10
