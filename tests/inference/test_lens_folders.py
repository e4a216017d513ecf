"""Fitting with a start token, and which lens folders are trusted."""

import json

import numpy as np
import pytest
import tiny
import torch
from references import our_lens, refusal, traced
from tuned_lens import TunedLens

from inference.lens.fit import fit_lens, sample_states
from inference.lens.folder import DamagedLens, LensFolder, save_lens

TOKENS = np.random.default_rng(0).integers(1, tiny.VOCABULARY, size=100)


@pytest.fixture(scope="module")
def model():
    return traced(tiny.make_network())


@pytest.fixture
def saved(model, tmp_path):
    save_lens(fit_lens(model, [TOKENS], [], 0, print, None), model, {"file_ids": ["a"]}, tmp_path)
    return LensFolder.find(str(tmp_path))


def test_every_window_of_a_fit_begins_with_the_start_token(model):
    network, windows = tiny.make_network(), [[0, *TOKENS[:63]], [0, *TOKENS[63:]]]
    outputs = [network(torch.tensor([ids]), output_hidden_states=True) for ids in windows]
    expected = torch.cat([output.hidden_states[2][0, 8:] for output in outputs])
    states = sample_states(model, [TOKENS], 1000, start_token=0)
    torch.testing.assert_close(states[1], expected, atol=1e-3, rtol=1e-3)

    counts = []
    lenses = [fit_lens(model, [TOKENS], [TOKENS], 2, counts.append, start) for start in (0, None)]
    assert lenses[0].fingerprint != lenses[1].fingerprint and counts == [1] * 6


def test_a_saved_lens_loads_here_and_in_the_library(model, saved):
    assert saved.has_checksum and saved.fitted_files() == ["a"]
    theirs = TunedLens.from_model_and_pretrained(tiny.make_network(), str(saved.path))
    assert saved.load(model).weights.equal(our_lens(theirs).weights)
    for file in saved.path.glob("*.json"):
        file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    saved.load(model)


@pytest.mark.parametrize("name", ["params.pt", "config.json", "fit.json"])
def test_a_flipped_bit_changes_nothing_or_is_refused(model, saved, name):
    file, expected = saved.path / name, saved.load(model)
    good, refused = file.read_bytes(), 0
    for place in range(0, len(good), len(good) // 40):
        file.write_bytes(good[:place] + bytes([good[place] ^ 1]) + good[place + 1 :])
        try:
            torch.testing.assert_close(vars(saved.load(model)), vars(expected), atol=0, rtol=0)
            assert saved.fitted_files() == ["a"]
        except DamagedLens as error:
            refused += "\n" not in str(error)
    assert refused > 30


@pytest.mark.parametrize("name", ["params.pt", "config.json"])
def test_a_lost_file_is_damage(model, saved, name):
    (saved.path / name).unlink()
    with pytest.raises(DamagedLens, match=f"no {name}"):
        LensFolder.find(str(saved.path)).load(model)


def test_a_folder_without_a_checksum_still_loads(model, saved):
    expected = saved.load(model).fingerprint
    (saved.path / "fit.json").write_text(json.dumps(saved.fit_record()))
    assert not saved.has_checksum and saved.load(model).fingerprint == expected


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_a_hash_that_was_taken_in_16_bits_is_accepted(tmp_path, dtype):
    def network(seed):
        """Rounding moves this weight across a digit that the hash reads."""
        made = tiny.make_network(seed=seed)
        made.lm_head.weight.data[0, :2] = torch.tensor([1.250001, 1e-5])
        return made

    hashes = {
        TunedLens.from_model(network(0).to(t)).config.unembed_hash for t in (dtype, torch.float)
    }
    assert len(hashes) == 2
    tiny.random_lens(network(0).to(dtype)).save(tmp_path)
    LensFolder.find(str(tmp_path)).load(traced(network(0)))
    assert "other weights" in refusal(LensFolder.find(str(tmp_path)).load, traced(network(1)))


@pytest.mark.parametrize(
    ("settings", "parameter", "named"),
    [
        ({"extra_layers": 0}, "input_translator.weight", None),
        ({"extra_layers": 1}, "input_translator.weight", "extra_layers"),
        ({}, "extra_layers.0.ln_1.weight", "extra_layers"),
        ({}, "shared_mlp.0.weight", "shared_mlp"),
    ],
)
def test_an_older_lens_is_refused_if_it_is_more_than_affine(
    model, tmp_path, settings, parameter, named
):
    weights = torch.randn(tiny.LAYERS - 1, 32, 32)
    state = {f"layer_translators.{k}.weight": weight for k, weight in enumerate(weights)}
    state |= {"unembedding.weight": model.head.weight, parameter: torch.ones(32, 32)}
    torch.save(state, tmp_path / "params.pt")
    config = {"model_config": None, "d_model": 32, "num_layers": tiny.LAYERS} | settings
    (tmp_path / "config.json").write_text(json.dumps(config))
    if named:
        assert named in refusal(LensFolder.find(str(tmp_path)).load, model)
    else:
        assert LensFolder.find(str(tmp_path)).load(model).weights.equal(weights)
