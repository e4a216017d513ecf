"""Edits hold in every architecture: a head at zero is a projection that ignores it."""

import copy

import architectures
import numpy as np
import pytest
import tiny
import torch
from references import traced

from inference import InferenceError
from inference.ablation import Ablation, HeadId
from inference.heads.output_sizes import OutputSizes
from inference.model import anatomy

IDS = torch.tensor(np.random.default_rng(0).integers(1, tiny.VOCABULARY, (1, 12)))
HEAD = HeadId(2, 1)


@pytest.mark.parametrize("architecture", architectures.WORKING, ids=lambda each: each.models)
@torch.no_grad()
def test_a_head_at_zero_equals_zeroed_weights(architecture):
    network = tiny.make_network(architecture.model_type, **architecture.settings or {})
    model = traced(copy.deepcopy(network))
    projection = anatomy.output_projection(anatomy.blocks(anatomy.trunk(network))[HEAD.layer - 1])
    weights = anatomy.linear_weight(projection).unflatten(1, (model.heads, -1))[:, HEAD.head]

    intact = model.record(IDS, rows=5)
    written = intact.head_outputs[HEAD.layer - 1][0, :, HEAD.head] @ weights.T
    sizes = OutputSizes(model)(intact, torch.arange(12))[HEAD.layer - 1, HEAD.head]
    torch.testing.assert_close(sizes, written.norm(dim=-1), rtol=1e-3, atol=1e-4)

    weights.zero_()
    expected = network(input_ids=IDS).logits[0, -5:]
    resumed = model.resume(IDS, intact, [[HeadId(3, 0)], [HEAD]], means=None)[1]
    derived = model.ablated(Ablation((HEAD,))).trace(IDS, rows=5).states[-1, 0]
    for states in (resumed, derived):
        torch.testing.assert_close(model.head.logits(states), expected, rtol=1e-3, atol=2e-3)

    skipping = model.ablated(Ablation(layers=(2,))).trace(IDS, rows=5).states
    assert torch.equal(skipping[1], intact.states[0])


def test_heads_that_are_changed_before_their_projection_have_no_output_size():
    model = traced(tiny.make_network("llama"))
    projection = anatomy.output_projection(anatomy.blocks(model.trunk)[1])
    projection.register_forward_pre_hook(lambda _, given: given[0] / 2)
    with pytest.raises(InferenceError, match="size of their output cannot be read"):
        OutputSizes(model)
