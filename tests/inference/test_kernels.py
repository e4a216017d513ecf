"""Each fast kernel against the plain arithmetic that it replaces."""

import os
from types import SimpleNamespace

import pytest
import torch

from inference.model import kernels
from inference.model.argmax import Shortlist, half_product, vocabulary_argmax
from inference.model.backend import Backend, possible_kernels
from inference.model.int8 import SevenBitProduct, VnniProduct, quickest_int8
from inference.model.products import ACTIVATIONS, Product, WidenedProduct
from inference.readout import null_ratios

POSSIBLE = possible_kernels(torch.device("cpu"), torch.float32)
KERNELS = [kernels.fused] + [kernels.tiled] * POSSIBLE.tiled
INT8_KINDS = [VnniProduct] + [SevenBitProduct] * (quickest_int8() is not None)
DEVICES = ["cpu"] + ["cuda"] * torch.cuda.is_available()


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize(
    ("heads", "groups", "length", "value_width"),
    [(2, 2, 1, 8), (2, 2, 300, 8), (6, 2, 257, 8), (4, 1, 33, 8), (2, 2, 9, 5), (4, 2, 9, 12)],
)
@pytest.mark.parametrize("batch", [1, 2])
def test_attention_equals_the_whole_matrix(
    device, kernel, batch, heads, groups, length, value_width
):
    torch.manual_seed(length)
    device = device if kernel is kernels.fused else "cpu"
    query, key = (torch.randn(batch, n, length, 8, device=device) for n in (heads, groups))
    value = torch.randn(batch, groups, value_width, length, device=device).mT  # Rows in pieces.
    keys, values = (x.repeat_interleave(heads // groups, 1) for x in (key, value))
    future = torch.full((length, length), -torch.inf, device=device).triu(1)
    matrix = (query @ keys.mT * 0.7 + future).softmax(-1)
    output, null_weights = kernel(query, key, value, 0.7)
    torch.testing.assert_close(output, (matrix @ values).transpose(1, 2))
    torch.testing.assert_close(null_weights, matrix[..., 0])


@pytest.mark.parametrize("kernel", KERNELS)
def test_uniform_attention_over_8_tokens_has_a_null_ratio_of_an_eighth(kernel):
    zeros = torch.zeros(1, 1, 8, 8)
    assert null_ratios(kernel(zeros, zeros, zeros, 1.0)[1], 0.9)[0, 0, -1] == 1 / 8


def test_the_thesis_example_has_a_null_ratio_of_three_eighths():
    first_column = torch.tensor([1.0, 0.95, 0.3, 0.9, 0.89, 0.1, 0.5, 0.2])
    assert null_ratios(first_column, 0.9)[-1] == 3 / 8


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("onednn", sorted({False, POSSIBLE.onednn}))
def test_a_product_equals_a_linear_layer_and_its_activation(activation, onednn):
    torch.manual_seed(0)
    layer, inputs = torch.nn.Linear(24, 40), torch.randn(2, 5, 24)
    expected = ACTIVATIONS[activation][0](layer(inputs))
    product = Product(layer.weight, layer.bias, activation, onednn=onednn)
    torch.testing.assert_close(product(inputs), expected)


@pytest.mark.parametrize("rows", [1, 40])
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_widened_kernels_differ_from_narrow_ones_only_by_rounding(dtype, rows):
    torch.manual_seed(0)
    layer, inputs = torch.nn.Linear(24, 40).to(dtype), torch.randn(rows, 24)
    ours, plain = (
        kind(layer.weight, layer.bias, "silu", onednn=False) for kind in (WidenedProduct, Product)
    )
    torch.testing.assert_close(ours(inputs), plain(inputs), atol=0.02, rtol=0.02)
    given = *torch.randn(3, 1, 2, rows, 8).to(dtype), 0.3
    torch.testing.assert_close(kernels.widened(*given), kernels.fused(*given), atol=0.02, rtol=0.02)


def make_head(weight, bias=None):
    unembed = Product(weight, bias, onednn=False)
    return SimpleNamespace(weight=weight, bias=bias, unembed=unembed, backend=POSSIBLE)


@pytest.mark.parametrize("kind", INT8_KINDS)
def test_int8_products_are_exact_up_to_their_largest_inputs(kind):
    torch.manual_seed(0)
    weights = 127 * (2 * torch.randint(2, (300, 577), dtype=torch.int8) - 1)
    product = kind(weights)
    for count in (3, 40, 7):
        rows = kind.largest_input * torch.randint(-1, 2, (count, 577), dtype=torch.int8)
        rows[0] = kind.largest_input * weights[0].sign()
        assert product(rows).tolist() == (rows.long() @ weights.long().T).tolist()


@pytest.mark.parametrize("kind", INT8_KINDS)
@pytest.mark.parametrize("seed", range(8))
def test_the_shortlist_finds_the_exact_argmax(seed, kind):
    """With what breaks plain int8: a shared offset, outlying features and near-twin tokens."""
    torch.manual_seed(seed)
    weight = torch.randn(3001, 48) * torch.rand(3001, 1) + 3 * torch.randn(48)
    weight[1::2] = weight[:-1:2] + 1e-3 * torch.randn(1500, 48)
    states = torch.randn(256, 48) * torch.randn(48).exp() ** (seed % 3)
    bias = torch.randn(3001) if seed % 2 else None
    logits = states.double() @ weight.double().T + (0 if bias is None else bias)
    chosen = Shortlist(make_head(weight, bias), kind)(states)
    shortfall = logits.amax(1) - logits.gather(1, chosen[:, None])[:, 0]
    assert (shortfall <= 1e-6 * logits.abs().amax(1)).all()
    assert (chosen == logits.argmax(1)).float().mean() > 0.97


@pytest.mark.parametrize("kind", INT8_KINDS)
def test_ties_go_to_the_lowest_id(kind):
    torch.manual_seed(0)
    weight = torch.randn(5000, 16).repeat(2, 1)
    shortlist, states = Shortlist(make_head(weight), kind), torch.randn(20, 16)
    assert shortlist(states).tolist() == (states @ weight[:5000].T).argmax(1).tolist()
    assert shortlist(torch.zeros(3, 16)).tolist() == [0, 0, 0]


def test_the_half_precision_product_bears_logits_far_from_zero():
    torch.manual_seed(0)
    weight, states = torch.randn(1003, 32) + 50, torch.randn(200, 32) - 4
    chosen = half_product(make_head(weight))(states).argmax(1)
    assert (chosen == (states.double() @ weight.double().T).argmax(1)).float().mean() > 0.98


@pytest.mark.skipif(
    DEVICES == ["cpu"] and "TRITON_INTERPRET" not in os.environ,
    reason="It needs a GPU, or Triton and TRITON_INTERPRET=1.",
)
@pytest.mark.parametrize("has_bias", [False, True])
def test_the_triton_kernel_finds_the_argmax_and_its_lowest_id(has_bias):
    torch.manual_seed(0)
    with torch.device(DEVICES[-1]):  # Whole numbers make every sum exact, and ties common.
        weight, states = (torch.randint(-1, 2, (n, 70)).float() for n in (350, 130))
        weight = torch.cat([weight, -weight])  # Centring leaves it as it is.
        bias = torch.arange(700.0) % 2 * 2 - 1 if has_bias else None
    head = make_head(weight, bias)
    head.backend = Backend(half=True, triton=True)
    assert vocabulary_argmax(head)(states).tolist() == head.unembed(states).argmax(1).tolist()
