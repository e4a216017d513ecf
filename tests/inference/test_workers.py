"""Any task on a real scheduler and worker, on 127.0.0.1."""

import pickle
import shutil
from dataclasses import dataclass, replace

import distributed
import pytest
import tiny
from references import assert_equal_to_stock, our_lens, refusal, slices

from inference.checkpoint import ModelSpec
from inference.cluster import Cluster
from inference.lens import travel
from inference.lens.translators import Lens
from inference.lens.travel import StoredLens
from inference.model.traced import TracedModel
from inference.scoring.task import ScoringTask
from inference.worker import Recipe


@dataclass(frozen=True)
class Echo:
    """A task, and its engine, that has nothing to do with scoring."""

    def start(self, model, lens, batch_size):
        return self

    def run(self, slices, advance):
        return (piece.file_id for piece in slices)


def recipe_for(folder, task, send_model=True, **settings):
    spec = ModelSpec(str(folder), device="cpu", **settings)
    return Recipe.of(
        spec, TracedModel.load(spec), StoredLens(None, "logit"), task, None, send_model
    )


def run(recipe, scheduler, files, advance=print, lens=None):
    with Cluster(recipe, lens or Lens(), None, scheduler, print) as cluster:
        return list(cluster.run(files, advance))


@pytest.mark.parametrize("saved_in", ["adapter", "base"])
def test_a_worker_is_sent_the_adapter_and_its_base(scheduler, tmp_path, saved_in):
    adapted = tiny.save_adapter(tmp_path / saved_in, tiny.save_model(tmp_path / "base"))
    task, files = ScoringTask(8, 3, start_token=0), slices(4, 9, 12, first=1)
    recipe = recipe_for(tmp_path / saved_in, task, earlier_backend="plain")
    shutil.rmtree(tmp_path)
    results = {scores.file_id: scores for scores in run(recipe, scheduler, files)}
    for file in files:
        assert results[file.file_id].machine["backend"] == "plain"
        assert_equal_to_stock(results[file.file_id], file, task, adapted.get_base_model())


def test_any_task_gets_each_slice_once(scheduler, tmp_path):
    recipe, files, counts = (
        recipe_for(tiny.save_model(tmp_path), Echo()),
        slices(*[5] * 99, first=2),
        [],
    )
    assert sorted(run(recipe, scheduler, files, counts.append)) == sorted(f.file_id for f in files)
    assert sum(counts) == 3 * 99
    assert "other weights" in refusal(run, replace(recipe, fingerprint="0"), scheduler, files)


@pytest.mark.parametrize("folder_holds", ["the lens", "another lens", "nothing"])
def test_the_lens_travels_only_to_a_worker_that_cannot_read_it(
    scheduler, tmp_path, monkeypatch, folder_holds
):
    network = tiny.load_network(tiny.save_model(tmp_path / "model"))
    library_lens, task, files = (
        tiny.random_lens(network),
        ScoringTask(8, 3),
        slices(12, 11, first=8),
    )
    lens, published, publish = our_lens(library_lens), [], travel.publish
    if folder_holds != "nothing":
        tiny.random_lens(network, 0.1 if folder_holds == "the lens" else 0.2).save(
            tmp_path / "lens"
        )
    monkeypatch.setattr(travel, "publish", lambda *given: published.append(publish(*given)))
    recipe = recipe_for(tmp_path / "model", task, send_model=False)
    recipe = replace(recipe, lens=StoredLens(tmp_path / "lens", lens.fingerprint))
    assert len(pickle.dumps(recipe)) < lens.weights.nbytes / 4

    results = {scores.file_id: scores for scores in run(recipe, scheduler, files, lens=lens)}
    for file in files:
        assert_equal_to_stock(results[file.file_id], file, task, network, library_lens)
    assert len(published) == (folder_holds != "the lens")
    with distributed.Client(scheduler) as client:
        assert not client.list_datasets()
