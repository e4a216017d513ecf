"""The sentences that pages open with, and the defaults behind them, on worked examples."""

import pandas as pd
import pytest
from scipy import stats
from typed_rows import add_run, row

import depthlens
from reports.pages import depth, null_attention, occurrences, rankings, syntax
from reports.pages.baseline_overlap import best_baselines
from reports.results import Results, Rows
from reports.run_labels import run_labels
from reports.selection import Controls, Selection
from reports.verdicts import Effect
from warehouse.layout import Warehouse


class Typed(Controls):
    interactive = True

    def text(self, key, label, default=""):
        return self._answers[key]

    def each(self, key, label, options):
        return [self.choose(key, label, options)]


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """White space is always right at depth 1. Other targets settle at 3, or at 3 to 4 if wrong."""
    warehouse = Warehouse(tmp_path_factory.mktemp("answers"))
    blank, name = row(" ", syntax="whitespace"), row("name", depth=3)
    common = [blank, blank, row("\t", syntax="whitespace"), row(" }", depth=3), row("}", depth=3)]
    files = {
        ("go", "f"): [*common, name, row("return", False, depth=3)],
        ("go", "g"): [*common, name, row("return", False, depth=4), row("·", False, depth=4)],
        ("java", "h"): [name, row("a", False), row("b", False)],
    }
    add_run(warehouse, files)
    return warehouse


def select(store, scope="non_whitespace", only=("go",), **answers):
    return Selection(Results(store), "run", Typed(**answers), only, scope=scope)


def test_depth_opens_without_white_space_and_says_what_that_changes(store):
    opening = depth.depth_answer(select(store)).text
    assert "layer 3.0 of 4 on average (without white space, through the lens 'logit')" in opening
    assert "within noise" in opening
    assert "layer 2.0 of 4" in depth.depth_answer(select(store, "all")).text
    query = "select gap from depth_gaps where language = 'go' order by scope"
    gaps = depthlens.sql(query, warehouse=store.root)["gap"]
    assert [gaps[0], gaps[2]] == pytest.approx([5 / 3, 2 / 3])


def test_a_scoped_view_equals_the_documented_one_on_those_targets_alone(store, tmp_path):
    rows = [row(" }", depth=3), row("}", depth=3), row("name", depth=3)]
    files = {
        ("go", "f"): [*rows, row("return", False, depth=3)],
        ("go", "g"): [*rows, row("return", False, depth=4), row("·", False, depth=4)],
    }
    add_run(Warehouse(tmp_path), files)
    ours, alone = depthlens.connect(store.root), depthlens.connect(tmp_path)
    for view in ("depth_histogram", "calibration", "syntax_accuracy", "null_correlations"):
        scoped = f"{view}_by_scope where scope = 'non_whitespace' and language = 'go'"
        expected = alone.sql(f"from {view} order by all").fetchall()
        assert (
            ours.sql(f"select * exclude (scope) from {scoped} order by all").fetchall() == expected
        )


def test_a_verdict_names_clear_gaps_and_how_many_files_the_others_need():
    frame = pd.DataFrame(
        [
            ("Go", 8, 3, 2, 4),
            ("C", 8, -2, -3, -1),
            ("Java", 8, 1, -1, 3),
            ("Julia", 1, 5, None, None),
        ],
        columns=["label", "units", "gap", "gap_low", "gap_high"],
    )
    assert Effect("gap", "It leads", "It trails", "points", 1).verdict(frame) == (
        "It leads in Go, by 3.0 points [2.0, 4.0]. It trails in C, by 2.0 points [1.0, 3.0]. "
        "In Java any gap is within noise. About 30 files or repositories in each language would "
        "show a gap of 1 points. In Julia the data are too thin for an interval, which needs two "
        "files or repositories."
    )


@pytest.mark.parametrize(("units", "lowest"), [(2, -99), (5, -99), (5, -5), (100, -99)])
def test_the_files_needed_follow_from_their_spread_and_not_from_how_many_there_are(units, lowest):
    """Files spread by 10 points, so 385 give a margin of 1. An end may be held at `lowest`."""
    margin = stats.t.ppf(0.975, units - 1) * 10 / units**0.5
    row = {"units": units, "gap": 1, "gap_low": max(lowest, 1 - margin), "gap_high": 1 + margin}
    assert Effect("gap", "", "", "points", 1).need([row]).startswith("About 390 files")


def test_an_interval_over_all_that_is_possible_names_no_number_of_files():
    row = {"units": 2, "r": 0.2, "r_low": -1, "r_high": 1}
    assert Effect("r", "", "", "in r", 0.1).need([row]) == ""


def test_thin_rankings_open_on_any_depth_and_mark_ties(store):
    opening, panel = rankings.rankings(select(store))
    assert opening.text.startswith("The token that is missed most is “return” in Go: 2 times in 2.")
    assert [cells[2].note for cells in panel.table.cells] == ["(2)", "(1)"]
    _, panel = rankings.rankings(select(store, only=["java"], depths="first"))
    assert [(c[2].text, c[2].note) for c in panel.table.cells] == [("a", "(=1)"), ("b", "(=1)")]
    _, dropped = rankings.rankings(select(store, order="rate"))
    assert (
        dropped.text == "No token of Go is ranked for any depth, among those with 10 occurrences."
    )


@pytest.mark.parametrize(
    ("typed", "found"),
    [("}", [" }", "}"]), ("·}", [" }"]), (" }", [" }"]), ("→", ["\t"]), ("·", [" ", "·"])],
)
def test_a_token_is_found_as_it_is_shown(store, typed, found):
    [panel] = occurrences.occurrences(select(store, token=typed))
    assert sorted(set(panel.rows.frame["target"])) == found
    assert set(panel.rows.frame["path"]) == {"f.txt", "g.txt"}


def test_units_that_agree_exactly_give_no_interval(tmp_path):
    add_run(Warehouse(tmp_path), {("go", name): [row()] for name in "fgh"})
    *_, panel = syntax.lexemes(select(Warehouse(tmp_path)))
    assert {cell.note for cell in panel.table.cells[0] if cell.text == "100.0"} == {""}


def test_baselines_are_ranked_on_the_same_languages():
    class Fitted:
        def read(self, *arguments):
            rows = [("a", "go", 0.5), ("a", "c", 0.1), ("b", "go", 0.4), ("b", "c", 0.1)]
            rows += [("easy-only", "go", 0.45)]
            return Rows(pd.DataFrame(rows, columns=["baseline", "language", "top1"]), "")

    assert best_baselines(Fitted()) == ["a", "b", "easy-only"]


def test_runs_with_default_names_are_called_by_what_differs(store):
    runs = pd.concat([depthlens.runs(warehouse=store.root)] * 4, ignore_index=True)
    runs["run"] = ["mine", *(f"gpt2-src-stride4-{digit * 6}" for digit in "123")]
    runs["lens"] = ["other", "auto", "/lenses/fitted", "/lenses/fitted"]
    labels = ["mine", "lens auto", "222222: lens fitted", "333333: lens fitted"]
    assert list(run_labels(runs).values()) == labels


class Given:
    """A selection whose every view has these rows."""

    def __init__(self, columns, *rows):
        self._frame = pd.DataFrame(rows, columns=columns.split())

    def read(self, *arguments, **equal):
        return Rows(self._frame, "")


def test_the_spread_is_compared_at_equal_sample_sizes():
    sds = {"arbitrary": (0.10, 0.02), "best": (0.09, 0.05), "worst": (0.12, None)}
    rows = [
        ("go", k, n, sd) for k, both in sds.items() for n, sd in zip((3, 60), both, strict=True)
    ]
    opening = next(null_attention.spread(Given("language kind sample_size sd", *rows)))
    assert "From 3 heads" in opening.text and " is 0.9 to 1.2 times " in opening.text
    alone = next(null_attention.spread(Given("language kind sample_size sd", *rows[:2])))
    assert "too few" in alone.text


def test_what_was_predicted_instead_is_said_for_the_worst_token(tmp_path):
    missed = [row("}", False, predicted=text) for text in (" ", " ", "x")] + [row("a", False)]
    add_run(Warehouse(tmp_path), {("go", "f"): missed})
    opening, _ = rankings.confusions(select(Warehouse(tmp_path)))
    assert opening.text == (
        "In Go, the model predicted “·” in 2 of its 3 mistakes at depth 1 for “}”, which is its "
        "worst token. That is too few to conclude from."
    )


def test_an_answer_without_a_clear_effect_still_says_what_was_measured():
    row = {"label": "Go", "units": 9, "gap": 0.1, "gap_low": -0.1, "gap_high": 0.3}
    assert depth.LATER.verdict(pd.DataFrame([row])) == (
        "In Go any gap in depth between right and wrong predictions is within noise."
    )
