"""Loading lenses that others made, and fitting and checking our own."""

import json

import numpy as np
import pytest
import tiny
import torch
from tuned_lens import TunedLens
from tuned_lens.nn.lenses import LogitLens

import depthlens
from depthlens.lenses import auto, choosing
from inference.checkpoint import ModelSpec
from inference.lens.fit import sample_states
from inference.lens.folder import LensFolder
from inference.lens.quality import measure
from inference.model.traced import TracedModel


def test_translator_k_decodes_block_k_and_the_last_layer_has_none(project, tiny_model, tmp_path):
    network = tiny.load_network(tiny_model)
    lens = TunedLens.from_model(network)
    for index, translator in enumerate(lens):
        pull = torch.zeros(32, requires_grad=True)
        optimiser = torch.optim.Adam([pull], lr=0.1)
        for _ in range(100):
            optimiser.zero_grad()
            (-lens.unembed(pull).log_softmax(-1)[index]).backward()
            optimiser.step()
        translator.bias.data = 1e5 * pull.detach()
    lens.save(tmp_path / "lens")
    project.infer(lens=tmp_path / "lens", run="pulled")
    project.infer(run="plain")
    assert project.rows("select distinct layer_ids[:3] from predictions where run = 'pulled'") == [
        ([1, 2, 3],)
    ]
    final = "select layer_ids[4] from predictions where run = '{}' order by file_id, position"
    assert project.rows(final.format("pulled")) == project.rows(final.format("plain"))


def save_older_layout(lens, network, folder):
    state = {f"input_translator.{name}": x for name, x in lens[0].state_dict().items()}
    state |= {
        f"layer_translators.{n}": x for n, x in lens.layer_translators[1:].state_dict().items()
    }
    state |= {f"layer_norm.{name}": x for name, x in lens.unembed.final_norm.state_dict().items()}
    state["unembedding.weight"] = lens.unembed.unembedding.weight.data
    config = {"model_config": network.config.to_dict(), "d_model": 32, "num_layers": tiny.LAYERS}
    folder.mkdir()
    torch.save(state, folder / "params.pt")
    (folder / "config.json").write_text(json.dumps(config))


def test_the_older_layout_gives_the_same_rows(project, tiny_model, tmp_path):
    network = tiny.load_network(tiny_model)
    lens = tiny.random_lens(network)
    lens.save(tmp_path / "newer")
    save_older_layout(lens, network, tmp_path / "older")
    project.infer(lens=tmp_path / "newer", run="newer")
    project.infer(lens=tmp_path / "older", run="older")
    assert project.results("older") == project.results("newer")


@pytest.mark.parametrize("layout", ["newer", "older", "ours"])
def test_a_lens_for_other_weights_is_refused_naming_both(project, tiny_model, tmp_path, layout):
    other, folder = tiny.save_model(tmp_path / "other-model", seed=1), tmp_path / "lens"
    network = tiny.load_network(other)
    if layout == "newer":
        tiny.random_lens(network).save(folder)
    elif layout == "older":
        save_older_layout(tiny.random_lens(network), network, folder)
    else:
        project.run("lens", "fit", "--model", other, "--out", folder, "--steps=0", "--tokens=200")
    message = project.refusal(lens=folder)
    assert str(other) in message and str(tiny_model) in message
    assert project.value("select count(*) from runs") == 0


def test_infer_makes_a_card_and_leaves_a_fuller_one_alone(project):
    card = project.score(run="first", lens="auto").table("lens_cards")
    assert list(card["layer"]) == [1, 2, 3] and (card["kl"] < card["logit_kl"]).all()
    fuller = depthlens.lens_check(run="first", warehouse=project.warehouse)
    later = project.score(run="later", lens="auto", lang=None).table("lens_cards")
    tokens = later.groupby("language")["tokens"].max()
    assert tokens["python"] == fuller["tokens"][0] > tokens["go"] > 0


def test_fit_check_and_infer_keep_their_files_apart(project, tiny_model, tmp_path):
    tiny.write_code(project.source, files=16, suffixes=("py", "go"), lines=40)
    shared = ["--model", tiny_model, "--source", project.source]
    fitted = {}
    for steps in (0, 40):
        out = tmp_path / f"lens{steps}"
        assert (
            project.run("lens", "fit", *shared, "--out", out, "--steps", steps).stdout == f"{out}\n"
        )
        project.infer(lens=out, lang=None, run=f"steps{steps}")
        project.run("lens", "check", "--run", f"steps{steps}")
        cards = project.rows(f"select kl, logit_kl from lens_cards where run = 'steps{steps}'")
        assert len(cards) == 2 * (tiny.LAYERS - 1) and all(kl < logit for kl, logit in cards)
        fitted[steps] = sum(kl for kl, _ in cards)
    assert fitted[40] < fitted[0]
    seen = set(LensFolder.find(str(out)).fitted_files())
    scored = {file_id for (file_id,) in project.rows("select file_id from files")}
    assert len(seen) == len(scored) == 16 and not seen & scored
    assert project.rows("select distinct reason from skipped_files") == [
        ("the lens was fitted on it",)
    ]
    assert "exists" in project.refusal("lens", "fit", *shared, "--out", out)


def test_the_auto_lens_never_scores_its_own_files(project):
    assert "the lens was fitted on it" in project.refusal(lens="auto", source="sample:train")


def test_the_report_card_equals_the_library(project, tiny_model, tmp_path):
    project.run(
        "lens",
        "fit",
        "--model",
        tiny_model,
        "--out",
        tmp_path / "lens",
        "--steps=0",
        "--tokens=500",
    )
    network, model = tiny.load_network(tiny_model), TracedModel.load(ModelSpec(str(tiny_model)))
    ids = torch.randint(
        tiny.VOCABULARY, (1, tiny.LONGEST), generator=torch.Generator().manual_seed(0)
    )
    states = sample_states(model, [ids[0].numpy()], rows=1000, start_token=None)
    with torch.no_grad():
        output = network(ids, output_hidden_states=True)
        own = output.logits[0, 8:].log_softmax(-1)
        ours = LensFolder.find(str(tmp_path / "lens")).load(model)
        theirs = TunedLens.from_model_and_pretrained(network, str(tmp_path / "lens"))
        for lens, library in [(ours, theirs), (type(ours)(), LogitLens.from_model(network))]:
            for k, (kl, agreement) in enumerate(
                zip(*measure(model.head, lens, states), strict=True), 1
            ):
                guess = library(output.hidden_states[k][0, 8:], k).log_softmax(-1)
                expected = torch.nn.functional.kl_div(
                    guess, own, log_target=True, reduction="batchmean"
                )
                assert kl.item() == pytest.approx(expected.item(), rel=1e-3)
                assert agreement == (guess.argmax(-1) == own.argmax(-1)).double().mean()


def test_each_precision_fits_its_own_auto_lens_on_the_one_model(project, monkeypatch, tmp_path):
    monkeypatch.setenv("DEPTHLENS_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(auto, "TOKENS_PER_FILE", 64)
    loaded, load = [], TracedModel.load
    monkeypatch.setattr(
        TracedModel, "load", lambda spec: loaded.append(spec.precision) or load(spec)
    )
    for precision in ("bf16", "fp32"):
        project.score(lens="auto", precision=precision, files=1)
    assert loaded == ["bf16", "fp32"]
    model = load(ModelSpec(str(project.flags["model"])))
    fp32, bf16 = (lens.weights for lens, _ in auto.cached_lenses(model))
    assert 0 < (bf16 - fp32).norm() / fp32.norm() < 0.2


def test_a_run_that_has_lost_its_lens_finds_the_one_that_it_had(project, monkeypatch, tmp_path):
    """Such as a run in bf16 from when every auto lens was fitted in fp32."""
    monkeypatch.setenv("DEPTHLENS_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(auto, "TOKENS_PER_FILE", 64)
    project.score(lens="auto", files=1)
    monkeypatch.setattr(auto, "TOKENS_PER_FILE", 70)
    monkeypatch.setattr(choosing, "kept_lens", lambda *_: None)
    project.score(lens="auto", files=2)
    assert project.value("select count(*) from files") == 2


class Messages(depthlens.Silent):
    def __init__(self):
        self.said = ""

    def say(self, message):
        self.said += message


def test_a_wide_models_lens_takes_more_text_from_files_that_no_run_scores(
    project, monkeypatch, tmp_path
):
    monkeypatch.setenv("DEPTHLENS_CACHE", str(tmp_path / "cache"))
    sample = {"a": np.arange(300), "b": np.arange(212)}  # Half of what 32 features want.
    monkeypatch.setattr(auto, "sample_files", lambda _: sample)
    monkeypatch.setattr(auto, "TOKENS_PER_FEATURE", 32)
    tiny.write_code(project.source, files=8, suffixes=("py", "go"))

    def infer(**flags):
        given, progress = project.flags | {"lens": "auto"} | flags, Messages()
        depthlens.infer(**given, warehouse=project.warehouse, progress=progress)
        return progress.said

    assert "should have" not in infer(run="python")
    assert "Fitting" not in infer(run="go", lang="go")
    [record] = (json.loads(path.read_text()) for path in tmp_path.glob("cache/lenses/*/fit.json"))
    assert 1024 <= record["tokens"] < 1400 and str(project.source) in record["source"]
    scored = {file_id for (file_id,) in project.rows("select file_id from files")}
    assert not scored & set(record["file_ids"]) and len(scored) + len(record["file_ids"]) == 18
    assert project.value("select count(distinct language) from skipped_files") == 2
    assert "512 tokens, and so wide a model should have 1,024" in infer(source="sample", files=1)
