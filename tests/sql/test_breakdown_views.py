"""The views behind the token and depth pages, on small worked examples."""

import random
from collections import Counter

import pytest
from typed_rows import add_run, row

from warehouse.layout import Warehouse
from warehouse.reader import connect

T_975_ONE_DF = 12.706205


def piece(index, pieces, correct=True, seen=False):
    return row("x", correct, lexeme_piece=index, lexeme_pieces=pieces, lexeme_in_context=seen)


def random_rows(count):
    draw = random.Random(0)
    spellings = [space + text for space in ("", " ", "\n") for text in ("", "(", ");", *"abcdefg")]
    return [
        row(draw.choice(spellings), draw.random() < 0.5, draw.randint(1, 3)) for _ in range(count)
    ]


RUNS = {
    "random": {"f": random_rows(300)},
    "confused": {
        "f": [
            row(" }", False, predicted="\n", category="punctuation"),
            row("}", False, predicted="\n", category="punctuation"),
            row("}", False, predicted=" }", category="punctuation"),
            row("}", False, depth=2, predicted="late"),
            row("}", depth=3),
            row("}", depth=3),
            row("}", depth=3),
            row("(", False, predicted="excluded"),
        ]
    },
    "calibrated": {
        "f": [row(probability=1.0), row(correct=False, probability=0.9375), row(probability=0.25)],
        "g": [row(probability=0.9375), row(probability=0.9375)],
    },
    "classes": {
        "f": [row(syntax="keyword", depth=2)] * 50 + [row(correct=False, syntax="keyword")] * 50,
        "g": [row(syntax="keyword", depth=4)] * 52 + [row(correct=False, syntax="keyword")] * 48,
        "h": [row(correct=False, syntax="number")] * 50,
    },
    "lexemes": {
        "f": [
            *[piece(1, 2)],  # The slice cuts its start.
            *[piece(0, 3, seen=True), piece(1, 3, seen=True), piece(2, 3)],
            *[piece(0, 2, correct=False), piece(1, 2)],
            *[piece(0, 2), piece(1, 2, correct=False)],
            *[piece(0, 1, seen=True)],
            *[piece(0, 1, correct=False, seen=True)],
            *[piece(0, 3), piece(1, 3)],  # The slice cuts its end.
        ]
    },
}


@pytest.fixture(scope="module")
def ask(tmp_path_factory):
    warehouse = Warehouse(tmp_path_factory.mktemp("breakdowns"))
    for name, files in RUNS.items():
        add_run(warehouse, {("go", file): rows for file, rows in files.items()}, name)
    shared = {("go", file): rows for file, rows in RUNS["classes"].items()}
    add_run(warehouse, shared, "one-repository", repositories={"f": "r", "g": "r"})
    connection = connect(warehouse)

    def ask(columns, view, run):
        query = f"select {columns} from {view} where run = ? order by all"
        return connection.execute(query, [run]).fetchall()

    return ask


def test_confusions_keep_the_white_space_of_what_was_predicted(ask):
    assert ask("token, rank, predicted, mistakes, share", "token_confusions", "confused") == [
        ("}", 1, "\n", 2, pytest.approx(2 / 3)),
        ("}", 2, " }", 1, pytest.approx(1 / 3)),
    ]


def test_rankings_add_every_occurrence_to_the_hits(ask):
    columns = "kind, rank, token, category, hits"
    assert ask(columns, "token_hits", "confused") == [("worst", 1, "}", "punctuation", 3)]
    assert ask(f"{columns}, occurrences, rate", "token_rankings", "confused") == [
        ("worst", 1, "}", "user_defined", 3, 7, pytest.approx(3 / 7))
    ]


@pytest.mark.parametrize(("kind", "correct"), [("best", True), ("worst", False)])
def test_rankings_equal_plain_counting(ask, kind, correct):
    rows = [r for r in RUNS["random"]["f"] if r["target"].strip(" \n(")]
    occurrences = Counter(r["target"].strip() for r in rows)
    hits = Counter(r["target"].strip() for r in rows if (r["depth"], r["correct"]) == (1, correct))
    ranked = sorted(hits, key=lambda token: (-hits[token], token))
    found = ask("kind, rank, token, hits, occurrences", "token_rankings", "random")
    assert [values[1:] for values in found if values[0] == kind] == [
        (rank, token, hits[token], occurrences[token]) for rank, token in enumerate(ranked, 1)
    ]


def test_calibration_puts_certainty_in_the_last_bin(ask):
    columns = "bin, predictions, mean_probability, top1, calibration_error"
    error = pytest.approx((abs(1 - 0.25) + abs(3 - 3.8125)) / 5)
    assert ask(columns, "calibration", "calibrated") == [
        (2, 1, 0.25, 1, error),
        (9, 4, 3.8125 / 4, 0.75, error),
    ]


def test_syntax_accuracy_with_an_interval_over_files(ask):
    columns = "syntax, predictions, share, top1, top1_low, top1_high, mean_depth"
    keyword, number = ask(columns, "syntax_accuracy", "classes")
    margin = T_975_ONE_DF * 0.01  # The standard error of the mean of 0.50 and 0.52.
    depth = (50 * 2 + 52 * 4) / 102
    assert keyword == pytest.approx(
        ("keyword", 200, 0.8, 0.51, 0.51 - margin, 0.51 + margin, depth)
    )
    assert number == ("number", 50, 0.2, 0, None, None, None)


def test_files_of_one_repository_are_one_unit(ask):
    assert ask("top1, top1_low", "syntax_accuracy", "one-repository") == [(0, None), (0.51, None)]


def test_lexemes_count_only_when_complete(ask):
    assert ask("measure, n, round(top1 * n)", "lexeme_accuracy", "lexemes") == [
        ("continuation", 6, 5),
        ("first_piece", 6, 4),
        ("seen", 3, 2),
        ("unseen", 2, 0),
        ("whole", 5, 2),
    ]


def test_published_figures_are_the_thesis_table(tmp_path):
    published = connect(Warehouse(tmp_path)).sql("from published_accuracy order by place").df()
    assert list(published["language"]) == ["java", "python", "cpp", "go", "kotlin", "julia"]
    assert list(100 * published["top1"]) == pytest.approx([69.2, 68.22, 64.52, 67.94, 58.25, 65.06])
    assert list(100 * published["mrr"]) == pytest.approx([16.93, 14.74, 11.55, 12.35, 11.76, 11.24])
    assert list(published["language"][published["fine_tuned"]]) == ["java", "python", "go"]
    assert set(published["model"]) == {"CodeGPT"}
