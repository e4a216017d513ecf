"""The tests between runs and languages: against SciPy, and on studies whose truth is known."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit

from warehouse import reader, scans
from warehouse.schemas import TABLES
from warehouse.views import definitions

STUDIES, TARGETS = 400, 200
# Over that many studies, a rate of 5% has a standard error of about 1 point.
MOST_ERRORS = 0.075


def database(sums, series=None):
    """The real views over these rows of `file_sums`, which may have a `repository`."""
    usual = {"tier": 0, "syntax": "identifier", "predictions": TARGETS, "repository": None}
    sums = sums.assign(**{name: value for name, value in usual.items() if name not in sums})
    files = sums[["run", "language", "file_id", "repository"]].drop_duplicates()
    tables = {
        "file_sums": sums,
        "scored_files": files,
        "drawn_files": files.assign(slice_start=0, targets=TARGETS),
        "runs": sums[["run"]].drop_duplicates().assign(tokenizer_fingerprint="t", min_context=1),
        "series_members": series,
    }
    connection = reader.new_database()
    for name, table in TABLES.items():
        connection.execute(f"create table {table.relation} as {scans.scan(table, [])}")
        if (frame := tables.get(name)) is not None:
            known = frame[frame.columns.intersection(table.schema.names)]
            connection.register("typed", known)
            connection.execute(f"insert into {table.relation} by name from typed")
    connection.execute("\n".join(definitions(" with (defer_binding)")))
    return connection


def holm(p):
    """By the closure principle: the largest Bonferroni p-value of any set that holds it."""
    p = np.asarray(p)
    sets = (np.arange(1, 2 ** len(p))[:, None] >> np.arange(len(p))) & 1 == 1
    of_set = np.where(sets, p, np.inf).min(axis=1) * sets.sum(axis=1)
    return np.minimum(1, np.where(sets, of_set[:, None], 0).max(axis=0))


def noted(name, rate):
    """`pytest -s` shows the figures that the manual quotes."""
    print(f"\n{name}: {rate}")
    return rate


def typed(hits):
    """From a mapping of (run, language) to each file's hits."""
    rows = [
        {"run": run, "language": language, "file_id": f"{language}{number}", "hits": count}
        for (run, language), counts in hits.items()
        for number, count in enumerate(counts)
    ]
    return pd.DataFrame(rows)


def clustered_files(random, repositories=10):
    """For each study, repositories of very unequal size. `unit` numbers them all."""
    sizes = np.ceil(2 * random.lognormal(0, 1.2, STUDIES * repositories)).astype(int).clip(max=40)
    unit = np.repeat(np.arange(len(sizes)), sizes)
    files = pd.DataFrame({"unit": unit, "study": (unit // repositories).astype(str)})
    return files.assign(file_id=files.index.astype(str), repository=unit.astype(str))


def clustered(random, files, size):
    """Noise that a repository's files mostly share."""
    shared = random.normal(0, size, files["unit"].max() + 1)[files["unit"]]
    return shared + random.normal(0, size / 2, len(files))


def test_tails_and_margins_are_those_of_students_t():
    t, df = np.meshgrid([1e-3, 0.4, 1, 1.7, 1.75, 2, 4, 12, 60], [1, 2, 5, 5.5, 9.3, 63, 3000, 1e5])
    cases = pd.DataFrame({"t": t.ravel(), "df": df.ravel()})
    query = "select t_test(-t, 1, df) as p, t_margin(1, df) as margin from cases"
    found = reader.new_database().execute(query).df()
    expected = 2 * stats.t.sf(cases["t"], cases["df"])
    np.testing.assert_allclose(found["p"], expected, rtol=1e-6, atol=1e-300)
    np.testing.assert_allclose(found["margin"], stats.t.ppf(0.975, cases["df"]), rtol=2e-4)


def test_a_series_has_paired_t_tests_with_holms_correction():
    random = np.random.default_rng(0)
    base = {"go": random.integers(60, 140, 4), "java": random.integers(60, 140, 30)}
    hits = {
        (run, language): counts + (random.integers(-5, 6, len(counts)) + gain if gain else 0)
        for run, gain in {"r0": 0, "r1": 1, "r2": 2, "r3": 9}.items()
        for language, counts in base.items()
    }
    members = pd.DataFrame({"run": ["r3", "r0", "r1", "r2"], "step": [3, 0, 1, 2], "series": "s"})
    connection = database(typed(hits), members)
    found = connection.execute("from series_metrics where metric = 'top1'").df()
    tested = found[found["run"] != "r0"]
    tests = [
        stats.ttest_rel(hits[row.run, row.language] / TARGETS, base[row.language] / TARGETS)
        for row in tested.itertuples()
    ]
    assert tested["p_value"].tolist() == pytest.approx(holm([test.pvalue for test in tests]))
    assert tested["p_value"].min() < 0.001 and tested["p_value"].max() > 0.05
    intervals = [test.confidence_interval() for test in tests]
    np.testing.assert_allclose(tested[["difference_low", "difference_high"]], intervals, atol=1e-6)
    assert found[found["run"] == "r0"]["p_value"].isna().all()

    one = "select p_value from series_metrics where (metric, run, language) = ('top1', 'r3', 'go')"
    assert pytest.approx(connection.execute(one).fetchone()[0]) in tested["p_value"].tolist()
    both = "from series_metrics join accuracy using (run, language, scope) where metric = 'top1'"
    same = connection.execute(both).df()
    np.testing.assert_allclose(same[["value", "value_low"]], same[["top1", "top1_low"]])


def test_units_that_all_agree_get_a_sign_test_and_a_single_unit_none():
    hits = {("a", "go"): [10, 20, 30], ("b", "go"): [11, 21, 31], ("c", "go"): [10, 20, 30]}
    connection = database(typed(hits | {("d", "go"): [15]}))
    found = connection.execute(
        "set variable compared_runs = ['a', 'b', 'c', 'd']; "
        "select uncorrected_p_value, p_value, difference_low from series_metrics "
        "where metric = 'top1' and run <> base order by run"
    ).fetchall()
    assert found == [(stats.binomtest(3, 3).pvalue, 0.5, None), (1, 1, None), (None, None, None)]


def test_languages_have_welchs_tests_with_holms_correction():
    random = np.random.default_rng(1)
    shapes = {"cpp": (100, 20, 9), "go": (110, 5, 30), "java": (104, 10, 14), "julia": (80, 9, 8)}
    hits = {("r", name): random.normal(*shape).round() for name, shape in shapes.items()}
    query = "from language_differences where metric = 'top1' and not adjusted and scope = 'all'"
    found = database(typed(hits | {("r", "kotlin"): [100]})).execute(query).df()
    assert len(found) == 20 and found["p_value"].count() == 12
    for is_ascending in (True, False):
        half = found[(found["language"] < found["other_language"]) == is_ascending].dropna()
        tests = [
            stats.ttest_ind(
                hits["r", row.language] / TARGETS,
                hits["r", row.other_language] / TARGETS,
                equal_var=False,
            )
            for row in half.itertuples()
        ]
        assert half["p_value"].tolist() == pytest.approx(holm([test.pvalue for test in tests]))
        intervals = [test.confidence_interval() for test in tests]
        np.testing.assert_allclose(
            half[["difference_low", "difference_high"]], intervals, atol=1e-5
        )


def test_repositories_that_have_both_languages_are_paired():
    hits = {("r", "go"): [50, 90, 130, 170, 20], ("r", "java"): [55, 93, 131, 178, 26]}
    sums = typed(hits).assign(repository=[*"abcde", *"abcde"])
    query = "select p_value from language_differences where metric = 'top1' and language = 'go'"
    expected = stats.ttest_rel(*hits.values()).pvalue
    assert database(sums).execute(query).fetchall() == [(pytest.approx(expected),)] * 2


def test_adjusting_takes_away_what_the_mix_of_syntax_explains():
    columns = ["language", "syntax", "predictions", "hits", "hit_depths"]
    classes = [
        ("go", "whitespace", 60, 54, 54),
        ("go", "identifier", 40, 12, 48),
        ("java", "whitespace", 20, 18, 18),
        ("java", "identifier", 70, 28, 56),
        ("java", "annotation", 10, 0, 0),
    ]
    sums = pd.DataFrame(classes, columns=columns).merge(pd.DataFrame({"copy": ["1", "2"]}), "cross")
    connection = database(sums.assign(run="r", file_id=sums["language"] + sums["copy"]))
    query = (
        "select value, other_value, coverage from language_differences "
        "where metric = ? and language = 'go' order by adjusted"
    )
    raw, adjusted = connection.execute(query, ["top1"]).fetchall()
    assert raw == pytest.approx((0.66, 0.46, 1))
    assert adjusted == pytest.approx(((72 + 110 * 0.3) / 190, (72 + 110 * 0.4) / 190, 0.95))
    _, adjusted = connection.execute(query, ["inverse_mean_depth"]).fetchall()
    assert adjusted == pytest.approx(((72 + 104 / 4) / 176, (72 + 104 / 2) / 176, 1))


def test_a_series_holds_its_error_rates_on_clustered_files():
    random = np.random.default_rng(2)
    files = clustered_files(random)
    ease, gains = clustered(random, files, 0.06), {0: 0, 1: 0, 2: 0, 3: 0.05}
    runs = [
        files.assign(
            run=files["study"] + f"-{step}",
            series=files["study"],
            step=step,
            language="go",
            hits=random.binomial(TARGETS, 0.5 + gain + ease + clustered(random, files, 0.02)),
        )
        for step, gain in gains.items()
    ]
    sums = pd.concat(runs)
    connection = database(sums, sums.drop_duplicates("run"))
    found = connection.execute("from series_metrics where metric = 'top1'").df()
    truth = found["step"].map(gains)
    misses = ~(0.5 + truth).between(found["value_low"], found["value_high"])
    assert 0.02 < noted("value missed", misses.mean()) < MOST_ERRORS
    misses = ~truth.between(found["difference_low"], found["difference_high"])
    assert 0.02 < noted("difference missed", misses[found["step"] > 0].mean()) < MOST_ERRORS
    for view in ("accuracy", "syntax_accuracy"):
        query = f"select avg((0.5 not between top1_low and top1_high)::int) from {view}"
        [(missed,)] = connection.execute(f"{query} where run not like '%-3'").fetchall()
        assert 0.02 < noted(f"{view} missed", missed) < MOST_ERRORS

    def studies_with_a_finding(steps, p):
        lowest = found[found["step"].isin(steps)].groupby("series")[p].min()
        return noted(f"{p} below 0.05 in steps {steps}", (lowest < 0.05).mean())

    assert studies_with_a_finding([1, 2], "p_value") < 0.05
    assert studies_with_a_finding([1, 2], "uncorrected_p_value") > 0.06
    assert studies_with_a_finding([3], "p_value") > 0.3


def test_languages_hold_their_error_rates_on_clustered_files():
    """Each class is as hard in every language, and Julia alone has another mix of them."""
    random, classes = np.random.default_rng(3), []
    for language, blanks in {"go": 60, "java": 60, "julia": 160}.items():
        files = clustered_files(random, 8)
        is_shared = files["unit"] % 8 < 2  # Those repositories have all three.
        files["repository"] = files["repository"].where(is_shared, language + files["repository"])
        common = np.random.default_rng(4).normal(0, 0.25, 8 * STUDIES)[files["unit"]]
        ease = np.where(is_shared, common, clustered(random, files, 0.25))
        for syntax, count, odds in [("whitespace", blanks, 2), ("identifier", TARGETS - blanks, 0)]:
            hits = random.binomial(count, expit(odds + ease))
            own = {"language": language, "syntax": syntax, "predictions": count, "hits": hits}
            classes.append(files.assign(run=files["study"], **own))
    query = "from language_differences where metric = 'top1' and language < other_language"
    found = database(pd.concat(classes)).execute(query).df()
    is_true_gap = ~found["adjusted"] & (found["other_language"] == "julia")
    null = found[~is_true_gap]
    misses = (null["difference_low"] > 0) | (null["difference_high"] < 0)
    rates = noted("difference missed", misses.groupby(null["adjusted"]).mean())
    assert rates.between(0.015, MOST_ERRORS).all()
    findings = null.groupby(["adjusted", "run"])["p_value"].min() < 0.05
    assert (noted("false finding", findings.groupby("adjusted").mean()) < 0.06).all()
    assert (found[is_true_gap]["p_value"] < 0.05).mean() > 0.5
