"""A GPU's tuned kernels, as far as a CPU can run them, and the check that a job makes of them."""

import copy
from dataclasses import replace

import pytest
import tiny
import torch
from references import assert_equal_to_stock, load, our_lens, score, slices, traced
from torch.utils._python_dispatch import TorchDispatchMode

from inference.ablation import Ablation, HeadId
from inference.lens.translators import Lens
from inference.model import backend, compiling, kernels, tensor_cores
from inference.model.backend import Backend
from inference.model.products import Product
from inference.model.tensor_cores import GeluProduct, HalfProduct, SplitProduct
from inference.scoring import tuning
from inference.scoring.task import ScoringTask

TASK = ScoringTask(12, 8, null_threshold=0.5)
FP32 = Backend(head=True, split=True)
BF16 = Backend(half=True, cudnn=True, gelu=True, head=True)
ALIKE = {"scale_attn_by_inverse_layer_idx": False}


@pytest.fixture
def offer(monkeypatch):
    """Lets this CPU offer kernels that only a GPU gets."""
    return lambda kernels: monkeypatch.setattr(backend, "possible_kernels", lambda *_: kernels)


@pytest.fixture
def graphs(monkeypatch):
    """How often each graph that is compiled has run. Inductor itself would take minutes."""
    runs = []

    def counting(graph, _):
        number = len(runs)
        runs.append(0)

        def run(*inputs):
            runs[number] += 1
            return graph(*inputs)

        return run

    def compile_whole(function):
        return torch.compile(function, fullgraph=True, dynamic=False, backend=counting)

    torch.compiler.reset()
    monkeypatch.setattr(compiling, "compile_whole", compile_whole)
    return runs


@pytest.mark.parametrize("model_type", ["gpt2", "llama"])
def test_one_graph_serves_every_block_but_the_last_and_gives_the_stock_results(
    offer, graphs, model_type
):
    offer(replace(FP32, compiled=True))
    network = tiny.make_network(model_type, **ALIKE)
    lens, model = tiny.random_lens(network), traced(copy.deepcopy(network), expected_windows=10**12)
    files = slices(44, 15, 15, first=12) + slices(7, first=1)  # Three full batches, and another.
    for piece, scores in zip(files, score(model, TASK, files, our_lens(lens), 2), strict=True):
        assert scores.machine["backend"] == "compiled+head+split"
        assert_equal_to_stock(scores, piece, TASK, network, lens)
    # The check is one more batch. The third has fewer targets, so its scores go uncompiled.
    assert graphs == [4 * (tiny.LAYERS - 1), 4, 3]
    assert model.machine["backend"] == "plain"


def test_what_would_not_repay_compiling_is_not_compiled(offer, graphs):
    offer(Backend(compiled=True))
    long = traced(tiny.make_network(**ALIKE), expected_windows=10**12)
    models = [
        traced(tiny.make_network(**ALIKE), expected_windows=1000),
        traced(tiny.make_network(), expected_windows=10**12),
        traced(tiny.make_network("mixtral"), expected_windows=10**12),
        long.ablated(Ablation((HeadId(1, 0),))),
    ]
    scorers = [TASK.start(model, Lens()) for model in models]
    assert [(each.model.backend.name, each.notes) for each in scorers] == [("plain", [])] * 4
    assert not graphs


def test_the_16_bit_kernels_pass_their_check_and_stay_close_to_fp32(offer):
    network, files = tiny.make_network(initializer_range=0.1), slices(60, first=12)
    lens = our_lens(tiny.random_lens(network))
    [exact] = score(traced(copy.deepcopy(network)), TASK, files, lens)
    offer(BF16)
    [ours] = score(traced(network, precision="bf16"), TASK, files, lens)
    assert ours.machine["backend"] == BF16.name
    ours, exact = ours.predictions, exact.predictions
    assert 0 < abs(ours["target_logprob"] - exact["target_logprob"]).mean() < 0.02
    assert (ours["layer_ids"] == exact["layer_ids"]).mean() > 0.9


def lose_low_halves(monkeypatch):
    monkeypatch.setattr(tensor_cores, "_halves", lambda x: (x.half(), (0 * x).half()))


def break_the_product(monkeypatch):
    monkeypatch.setattr(tensor_cores, "_multiply", lambda *_: 1 / 0)


def spoil_a_late_row(monkeypatch):
    fused = kernels.fused

    def spoilt(*inputs, cudnn_length=None):
        output, null_weights = fused(*inputs)
        if cudnn_length:
            null_weights[-1, :, 9] = 1
        return output, null_weights

    monkeypatch.setattr(kernels, "fused", spoilt)


def forget_the_lens(monkeypatch):
    monkeypatch.setattr("inference.lens.translators.SplitProduct", lambda *_, **__: lambda x: 0)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (lose_low_halves, "states are off"),
        (break_the_product, "division by zero"),
        (spoil_a_late_row, "null weights are off"),
        (forget_the_lens, "guesses are off"),
    ],
)
def test_tuned_kernels_that_fail_give_way_to_the_plain_ones(offer, monkeypatch, fault, cause):
    offer(replace(FP32, cudnn=True))
    network, files = tiny.make_network(), slices(14, first=12)
    lens = tiny.random_lens(network)
    fault(monkeypatch)
    scorer = TASK.start(traced(copy.deepcopy(network)), our_lens(lens), 3)
    [note], [scores] = scorer.notes, scorer.run(files, print)
    assert cause in note and scores.machine["backend"] == "plain"
    assert_equal_to_stock(scores, files[0], TASK, network, lens)


def test_a_check_that_does_not_fit_halves_the_batch(offer, monkeypatch):
    def cramped(tuned, plain):
        if tuned.batch_size > 3:
            raise torch.OutOfMemoryError

    offer(FP32)
    monkeypatch.setattr(tuning, "require_agreement", cramped)
    scorer = TASK.start(traced(tiny.make_network()), Lens(), 8)
    assert (scorer.batch_size, scorer.model.backend, scorer.notes) == (2, FP32, [])


def test_a_job_says_and_stores_that_it_fell_back(project, offer, monkeypatch):
    offer(FP32)
    assert "failed" not in project.infer(run="sound", files=1).output
    break_the_product(monkeypatch)
    assert "(head+split) failed their check" in project.infer(run="broken", files=1).output
    stored = project.rows("select run, backend from stored_scored_files order by run")
    assert stored == [("broken", "plain"), ("sound", "head+split")]


def errors(weight, bias, inputs):
    """Of each kind of product from fp64, for each row as a share of that row's length."""
    exact = inputs.double() @ weight.double().T + (0 if bias is None else bias)
    plain = Product(weight, bias, onednn=False)
    products = {"fp32": plain, "split": SplitProduct(plain), "half": HalfProduct(plain)}
    return {
        name: ((product(inputs) - exact).norm(dim=-1) / exact.norm(dim=-1)).max().item()
        for name, product in products.items()
    }


def test_split_products_are_as_exact_as_fp32_on_real_weights():
    model, given = load("distilbert/distilgpt2", backend="plain"), []
    for product in model.trunk.modules():
        if isinstance(product, Product):
            product.register_forward_pre_hook(lambda own, x: given.append((own, x[0])))
    states = model.trace(torch.tensor([[4299, 1388, 33529, 198, 220, 1441]]), 6).states
    given.append((Product(model.head.weight[:4096], onednn=False), model.head.norm(states[-1])))
    assert len(given) == 25
    for product, inputs in given[::3]:
        found = errors(product.matrix, product.offset, inputs)
        assert found["split"] < 3 * found["fp32"] and found["half"] > 30 * found["split"]


@pytest.mark.parametrize("weight_size", [1e-12, 1, 1e9])
def test_rows_far_outside_the_range_of_fp16_lose_nothing(weight_size):
    torch.manual_seed(0)
    inputs = torch.randn(5, 70) * torch.tensor([1e-15, 1e-6, 1, 7e4, 1e15])[:, None]
    inputs[:, 3] *= 1e4  # As at the sink, one feature dwarfs the others.
    weight = weight_size * torch.randn(33, 70)
    found = errors(weight, None, inputs)
    assert found["split"] < 1e-6 and found["half"] < 2e-3
    assert not SplitProduct(Product(weight, onednn=False))(torch.zeros(1, 70)).any()


def test_the_gelu_product_equals_the_plain_one():
    """On a CPU the operator takes the exact GELU, which is within 0.0005 of the tanh form."""
    torch.manual_seed(0)
    plain = Product(torch.randn(40, 24), torch.randn(40), "gelu_tanh", onednn=False)
    inputs = torch.randn(2, 5, 24)
    torch.testing.assert_close(GeluProduct(plain)(inputs), plain(inputs), atol=6e-4, rtol=0)
    assert not GeluProduct.suits(Product(plain.matrix, plain.offset, "gelu", onednn=False))


class Operators(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.names = ""

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        self.names += f" {function}"
        return function(*args, **kwargs or {})


@pytest.mark.parametrize(
    ("has", "cudnn_length", "operator"),
    [
        (("cudnn", "flash"), 50, "cudnn"),
        (("cudnn", "flash"), 64, "flash"),
        (("flash",), 50, "flash"),
        ((), 50, "efficient"),
    ],
)
def test_cuda_attention_operators_take_and_give_these_shapes(
    monkeypatch, has, cudnn_length, operator
):
    """Meta tensors have no numbers, and go the way that a GPU's do."""
    monkeypatch.setattr(kernels, "_gpu_has", lambda name, *_: name in has)
    shapes = [(3, 6, 50, 20), (3, 2, 50, 20), (3, 2, 50, 12)]
    inputs = [torch.empty(shape, dtype=torch.bfloat16, device="meta") for shape in shapes]
    with Operators() as called:
        output, null_weights = kernels.fused(*inputs, 0.2, cudnn_length)
    assert f"_{operator}_attention" in called.names
    assert (output.shape, null_weights.shape) == ((3, 50, 6, 12), (3, 6, 50))
    assert null_weights.dtype == torch.float32


def test_cuda_products_take_and_give_these_shapes():
    with torch.device("meta"), Operators() as called:
        product = SplitProduct(Product(torch.empty(33, 24), torch.empty(33), onednn=False))
        outputs = product(torch.empty(2, 5, 24))
    assert "mm.dtype" in called.names
    assert (outputs.shape, outputs.dtype) == ((2, 5, 33), torch.float32)
