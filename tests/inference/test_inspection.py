import pytest
import tiny
import torch
from references import our_lens, refusal, traced

from inference.inspection import Inspector

IDS = [(37 * n) % tiny.VOCABULARY for n in range(20)]


@pytest.fixture(scope="module")
def inspector():
    network = tiny.make_network("llama")
    lens = our_lens(tiny.random_lens(network))
    return Inspector(traced(network), lens)


@pytest.fixture(scope="module")
@torch.no_grad()
def stock():
    """Attention [L, H, T, T] and probabilities [T, L, V]."""
    network = tiny.make_network("llama")
    lens = tiny.random_lens(network)
    output = network(torch.tensor([IDS]), output_attentions=True, output_hidden_states=True)
    inner = [lens(states, k) for k, states in enumerate(output.hidden_states[1:-1], start=1)]
    probabilities = torch.cat([*inner, output.logits]).softmax(-1).transpose(0, 1)
    return torch.cat(output.attentions).numpy(), probabilities.numpy()


@pytest.mark.parametrize(
    ("last", "rows"), [(3, [0, 17, 18, 19]), (99, range(20)), (None, range(20))]
)
def test_the_rows_shown_equal_plain_transformers(inspector, stock, last, rows):
    seen, (attention, probabilities) = inspector(IDS, last), stock
    assert seen.positions.tolist() == list(rows)
    assert seen.attention == pytest.approx(attention[:, :, rows][..., rows], abs=1e-4)
    assert seen.null_weights == pytest.approx(attention[..., 0], abs=1e-4)
    assert seen.layer_ids.tolist() == probabilities[rows].argmax(-1).tolist()
    assert seen.probability == pytest.approx(probabilities[rows].max(-1), abs=1e-4)


def test_one_head_at_a_time(inspector, stock):
    assert inspector(IDS, attention=False).attention is None
    for layer, head in [(1, 0), (2, 1), (3, 2), (4, 3)]:
        matrix = inspector.head_attention(IDS, layer, head)
        assert matrix == pytest.approx(stock[0][layer - 1, head], abs=1e-4)


def test_what_the_model_lacks_is_named(inspector):
    for layer, head in [(0, 0), (5, 0), (1, 4), (1, -1)]:
        assert f"no head {layer}.{head}" in refusal(inspector.head_attention, IDS, layer, head)
    assert "empty" in refusal(inspector, [])
    assert "64 tokens" in refusal(inspector, [1] * 65)
