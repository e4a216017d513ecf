import ast
import inspect
import io
import random
import re
import textwrap
import tokenize
from itertools import accumulate, groupby, pairwise

import numpy as np
import pytest

from ingest.cleaning import clean
from ingest.languages import LANGUAGES
from ingest.lexemes import SECTION_BYTES, split_lexemes
from ingest.syntax import classify, common_keywords

LETTERS = {
    "keyword": "k",
    "identifier": "i",
    "type": "t",
    "string": "s",
    "number": "n",
    "operator": "o",
    "punctuation": "p",
    "whitespace": "w",
    "comment": "c",
}


def describe(name, tokens, start=0, stop=None):
    offsets = np.cumsum([0, *(len(token.encode()) for token in tokens)])
    stop = len(tokens) if stop is None else stop
    return classify("".join(tokens), LANGUAGES[name], offsets, start, stop)


def words(code):
    return re.findall(r"\s*\S+", code)


@pytest.mark.parametrize(
    ("name", "code", "expected"),
    [
        ("java", "record P ( List < T > a ) { int b = c < 1.5e-3f ; }", "ktptptpipptioionpp"),
        ("java", '} else void f ( { x = null ; "a b"', "pktippiokpss"),
        ("python", 'def f ( x : Foo ) :\n  return match + rb"é" or None', "kipiptppkioskk"),
        ("python", "match x :\n  case 0x1F : pass", "kipknpk"),
        ("cpp", '#define A(x) if ( x >= 1\'000 ) return "a" ;', "kikpionpksp"),
        ("cpp", "#include <vector>\nstd :: vector < Foo > v ;", "ksiptptpip"),
        ("cpp", "class API Widget : public Shape { } ;", "kitpktppp"),
        (
            "cpp",
            "struct DllExport OLD_API( 2 ) w final : B < T > { int a ; } ;",
            "kiinptkptptpptippp",
        ),
        ("cpp", "class API W ; struct API V { int a ; } ;", "kitpkitptippp"),
        ("cpp", "struct RECT r ; struct RECT s { 1 } ;", "ktipktipnpp"),
        ("cpp", "class URL final : public B { } ;", "ktkpktppp"),
        ("cpp", "// a class\nstruct AB { /* if */ T x ; } ;", "cccktpccctippp"),
        ("python", 'def f ( ) :\n """A doc."""\n x#if "\n "text"', "kipppccics"),
        ("julia", '"Adds $(a)."\nf ( ) = #= a #= b =# =# 1', "ccippoccccccn"),
        ("go", "package p\nfunc f ( c chan T ) { x := <- c }", "kikipiktppiooip"),
        ("kotlin", "data class A ( val data : a . B )\nval `x` = y ?: null", "kktpkipiptpkioiok"),
        ("julia", "struct A\n x :: B\nend\nα = push! .+ 'c'", "ktiptkioios"),
        ("javascript", "const $a = /b/ ?? new C", "kiosokt"),
        ("typescript", "type A = B < string > ;", "ktotptpp"),
        ("rust", 'fn f ( ) -> T { m! ( let 1u8 r#"a"# ) }', "kippotpipknspp"),
        ("c", "static T * p = NULL ;", "ktoioip"),
    ],
)
def test_syntax_classes(name, code, expected):
    assert "".join(LETTERS[kind] for kind in describe(name, words(code)).syntax) == expected


def test_comments_are_those_that_python_s_own_tools_find():
    content = inspect.getsource(textwrap)
    lines = [0, *accumulate(map(len, content.splitlines(keepends=True)))]
    places = [
        (token.start, token.end)
        for token in tokenize.generate_tokens(io.StringIO(content).readline)
        if token.type == tokenize.COMMENT
    ]
    for node in ast.walk(ast.parse(content)):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(
            node
        ):
            doc = node.body[0]
            places.append(((doc.lineno, doc.col_offset), (doc.end_lineno, doc.end_col_offset)))
    expected = {
        at
        for (first, start), (last, end) in places
        for at in range(lines[first - 1] + start, lines[last - 1] + end)
    }
    syntax = describe("python", list(content)).syntax
    assert {at for at, kind in enumerate(syntax) if kind == "comment"} == expected


def test_a_string_that_cleaning_moved_up_is_no_docstring():
    content = clean('"doc"\n"text"', LANGUAGES["python"])
    found = classify(content, LANGUAGES["python"], np.array([0, 6]), 0, 1, cleaned=True)
    assert found.syntax == ["string"]


def test_a_comment_has_the_categories_of_a_string():
    found = describe("go", ["//", " if", " ", " x"])
    assert found.category == ["user_defined", "user_defined", "punctuation", "user_defined"]


def test_categories():
    tokens = [
        "if",
        " not",
        " len",
        "(",
        "a",
        ".",
        "len",
        ")",
        ":",
        "\n ",
        " f",
        "(",
        '"',
        "b",
        '")',
    ]
    assert [category[0] for category in describe("python", tokens).category] == [*"cllpupupppuppup"]


def test_common_structure_is_what_four_of_the_six_share():
    shared = "break catch class continue do else false finally for if import return true try while"
    assert common_keywords() == set(shared.split())
    assert describe("rust", words("if fn")).category == ["common_structure", "language_defined"]


def test_pieces_and_earlier_occurrences():
    tokens = ["get", "Na", "me", "();", "\n", " ", " getN", "ame", "(", ")", ";"]
    found = describe("java", tokens)
    assert found.syntax[3:7] == ["punctuation", "whitespace", "whitespace", "identifier"]
    assert found.lexeme_piece.tolist() == [0, 1, 2, 0, 0, 1, 0, 1, 0, 0, 0]
    assert found.lexeme_pieces.tolist() == [3, 3, 3, 1, 2, 2, 2, 2, 1, 1, 1]
    assert found.lexeme_last_seen.tolist() == [-1, -1, -1, -1, -1, -1, 0, 0, 3, 3, 3]


def test_a_character_split_over_tokens():
    found = classify("x ∈ S", LANGUAGES["julia"], np.array([0, 1, 3, 4, 5, 7]), 0, 5)
    assert found.syntax == ["identifier", "operator", "operator", "operator", "identifier"]
    assert found.lexeme_piece.tolist() == [0, 0, 1, 2, 0]


def test_an_empty_range():
    found = describe("go", ["a", " b"], 2, 2)
    assert found.syntax == found.category == found.lexeme_last_seen.tolist() == []


def test_a_long_file_is_parsed_in_bounded_sections_cut_between_definitions():
    definition = "func f(a T) {\n\tb := 1\n\n\tc := 2\n}\n\n"
    content = definition * 2000
    sections = list(split_lexemes(content, LANGUAGES["go"]).sections(0, len(content)))
    assert "".join(content[first:last] for first, last in sections) == content
    assert all(last - first <= SECTION_BYTES for first, last in sections)
    assert all(content[first:last].strip().startswith("func") for first, last in sections)
    assert describe("go", words(content)).syntax.count("type") == 2000


def test_a_lexeme_longer_than_a_section():
    found = describe("go", ["var", ' _ = "', "a" * 2 * SECTION_BYTES, '"', "\nvar", " b", " T"])
    assert [LETTERS[kind] for kind in found.syntax] == [*"kisskit"]


@pytest.mark.parametrize("language", LANGUAGES.values(), ids=LANGUAGES)
def test_any_text_and_cuts_agree_with_brute_force(language):
    rng = random.Random(0)
    fragments = [*"aé(){}<>=.;\"'`#  \n", "ab", "if", "class", "int", "1.5", "${", "/*", "*/"]
    for _ in range(100):
        content = "".join(rng.choices(fragments, k=30))
        source = content.encode()
        offsets = [0, *sorted(rng.sample(range(1, len(source)), 19)), len(source)]
        texts = split_lexemes(content, language).texts
        assert "".join(texts) == content
        lexeme_at = [index for index, text in enumerate(texts) for _ in text.encode()]
        token_at = [token for token, (a, b) in enumerate(pairwise(offsets)) for _ in range(a, b)]
        owners = [
            lexeme_at[next((at for at in range(a, b) if source[at] not in b" \n"), a)]
            for a, b in pairwise(offsets)
        ]
        sizes = [len(list(run)) for _, run in groupby(owners)]
        earlier = [[i for i in range(owner) if texts[i] == texts[owner]] for owner in owners]

        whole = classify(content, language, np.array(offsets), 0, 20)
        assert whole.lexeme_piece.tolist() == [piece for size in sizes for piece in range(size)]
        assert whole.lexeme_pieces.tolist() == [size for size in sizes for _ in range(size)]
        assert whole.lexeme_last_seen.tolist() == [
            token_at[lexeme_at.index(indices[-1])] if indices else -1 for indices in earlier
        ]
        part = classify(content, language, np.array(offsets), 7, 15)
        for name, column in vars(part).items():
            assert list(column) == list(getattr(whole, name)[7:15])
