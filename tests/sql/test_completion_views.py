"""The completion views on generated rows, against pandas and SciPy."""

import numpy as np
import pytest
from scipy import stats
from typed_rows import add_run, row

from benchmarks.synthetic_completions import write_completions
from warehouse import reader
from warehouse.layout import Warehouse
from warehouse.parts import Label

REPOSITORIES = {"a": "x", "b": "x", "c": "y", "d": None, "e": None}


@pytest.fixture(scope="module")
def query(tmp_path_factory):
    store = Warehouse(tmp_path_factory.mktemp("completions"))
    files = {("go", name): [row()] for name in REPOSITORIES} | {("java", "f"): [row()]}
    run = add_run(store, files, repositories=REPOSITORIES, predictions_per_file=1000)
    for language in ("go", "java"):
        with run.stage("training") as part:
            run.publish(part, Label(language, (language,), training="generated"))
        write_completions(run, language, np.random.default_rng(0))
    connection = reader.connect(store)
    return lambda view, language="go": connection.sql(
        f"from {view} where language = '{language}'"
    ).df()


def chosen(rows, found):
    rows = rows[rows["unit"] == found["unit"]]
    return rows[~rows["only_punctuation"]] if found.get("scope") == "non_punctuation" else rows


def pulls(rows, values):
    """What each cluster adds to the error of the mean."""
    clusters = rows["file_id"].map(lambda name: REPOSITORIES[name] or name)
    return ((values - values.mean()) / len(values)).groupby(clusters).sum()


def assert_estimate(found, name, value, errors, bounds=(0, 1)):
    assert found[name] == pytest.approx(value)
    ends, count = [found[f"{name}_low"], found[f"{name}_high"]], len(errors)
    if count == 1 or (name == "exact" and value in (0, 1)):
        assert np.isnan(ends).all()
        return
    files = np.array([[*REPOSITORIES.values()].count(cluster) or 1 for cluster in errors.index])
    units = max(2, files.sum() ** 2 / (files**2).sum())  # As many equal ones are worth as much.
    margin = stats.t.ppf(0.975, int(units) - 1) * np.sqrt(units / (units - 1) * (errors**2).sum())
    assert ends == pytest.approx(np.clip([value - margin, value + margin], *bounds), abs=1e-5)


def assert_mean(found, name, rows, values, bounds=(0, 1)):
    values = values.astype(float)
    assert_estimate(found, name, values.mean(), pulls(rows, values), bounds)


def test_accuracy(query):
    completions, answer = query("completions"), query("completion_accuracy")
    assert len(answer) == 6
    for found in answer.to_dict("records"):
        rows = chosen(completions, found)
        assert (found["files"], found["completions"]) == (5, len(rows))
        assert found["reached_limit"] == pytest.approx(rows["reached_limit"].mean())
        for measure in ("exact", "edit_similarity"):
            assert_mean(found, measure, rows, rows[measure])


def test_thresholds(query):
    completions, answer = query("completions"), query("completion_thresholds")
    lines = answer.query("unit == 'line' and scope == 'all' and confidence == 'mean'")
    assert sorted(lines["threshold"]) == [tenths / 10 for tenths in range(10)]
    for found in answer.to_dict("records"):
        rows = chosen(completions, found)
        is_sure = rows[f"{found['confidence']}_probability"] >= found["threshold"]
        sure = rows[is_sure]
        assert found["completions"] == len(sure)
        assert found["matches_kept"] == pytest.approx(sure["exact"].sum() / rows["exact"].sum())
        assert_mean(found, "shown", rows, is_sure)
        for measure in ("exact", "edit_similarity"):
            assert_mean(found, measure, sure, sure[measure])
        after, before = (pulls(each, each["exact"].astype(float)) for each in (sure, rows))
        errors = after.sub(before, fill_value=0) if after.any() else after[:1]
        gain = sure["exact"].mean() - rows["exact"].mean()
        assert_estimate(found, "gain", gain, errors, (-1, 1))


@pytest.mark.parametrize("aspect", ["syntax", "depth"])
def test_first_mistakes(query, aspect):
    wrong = query("completions").query("not exact")
    answer = query(f"completion_mistakes_by_{aspect}")
    assert answer["mistakes"].sum() == len(wrong)
    for found in answer.to_dict("records"):
        rows = chosen(wrong, found)
        is_own = rows[f"wrong_{aspect}"] == found[aspect]
        assert_mean(found, "share", rows, is_own)
        if aspect == "syntax":
            assert found["mean_depth"] == pytest.approx(rows["wrong_depth"][is_own].mean())


def test_baselines(query):
    model, answer = query("completions"), query("ngram_completion_accuracy")
    keys = ["unit", "file_id", "position"]
    paired = model.merge(query("stored_ngram_completions"), on=keys, suffixes=("", "_ngram"))
    assert len(answer) == 6
    for found in answer.to_dict("records"):
        rows = chosen(paired, found)
        for measure in ("exact", "edit_similarity"):
            ours, theirs = (rows[name].astype(float) for name in (measure, f"{measure}_ngram"))
            assert found[f"model_{measure}"] == pytest.approx(ours.mean())
            assert_mean(found, measure, rows, theirs)
            assert_mean(found, f"{measure}_lead", rows, ours - theirs, (-1, 1))


def test_one_file_has_no_interval(query):
    for view in ("accuracy", "thresholds", "mistakes_by_depth"):
        ends = query(f"completion_{view}", "java").filter(regex="_(low|high)$")
        assert ends.size
        assert ends.isna().all(axis=None)
