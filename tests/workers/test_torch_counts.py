"""The counts of a torch step, against the layer graphs' and against sums done on paper."""

from functools import partial

import pytest
import torch
from support import workload_of
from torch import nn
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.utils.rnn import pack_padded_sequence
from torch.utils.checkpoint import checkpoint

from workers.backends import load_backend
from workers.models import counts_of, graph_of
from workers.workload import Workload

attend = functional.scaled_dot_product_attention
BOTH = "forward_backward"


class Calling(nn.Module):
    """Calls a function with weights of these shapes, and then with its inputs."""

    def __init__(self, function, *shapes):
        super().__init__()
        self.function = function
        self.weights = nn.ParameterList(torch.rand(shape) for shape in shapes)

    def forward(self, *inputs):
        return self.function(*self.weights, *inputs)


def counted(module, *inputs, mode="forward", model="m.py:f", **settings):
    workload = Workload(model, (), 1, "torch", mode, None, **settings)
    step = load_backend("torch")("cpu", 1).user_step(lambda: (module, inputs), workload)
    step.load()
    return step.count()


def multiply_adds(module, *inputs, **settings):
    counts = counted(module, *inputs, **settings)
    assert counts.flops, counts.note
    return counts.flops / 2


@pytest.mark.parametrize("mode", ["forward", BOTH])
@pytest.mark.parametrize(
    ("model", "axes"),
    [("transformer", {}), *(("rnn", {"cell": cell}) for cell in ("rnn", "lstm", "gru"))],
)
def test_attention_and_cells_count_as_in_the_graph(model, axes, mode):
    workload = workload_of(model, batch=2, mode=mode, **axes)
    step = load_backend("torch")("cpu", 1).step(graph_of(*workload[:2]), workload)
    step.load()
    assert step.count().flops == counts_of(workload).flops


TRIANGLE = torch.ones(6, 6).tril().bool()


def by_plain_products(*operands):
    with sdpa_kernel(SDPBackend.MATH):
        return attend(*operands, is_causal=True)


@pytest.mark.parametrize("model", ["m.py:f", "hf:any"])
@pytest.mark.parametrize(
    "function",
    [
        partial(attend, is_causal=True),
        partial(attend, is_causal=True, dropout_p=0.1),
        by_plain_products,
        partial(attend, attn_mask=TRIANGLE),
        partial(attend, attn_mask=TRIANGLE.log()),
        partial(checkpoint, partial(attend, is_causal=True), use_reentrant=True),
        partial(checkpoint, lambda *parts: by_plain_products(*parts).sin(), use_reentrant=False),
    ],
    ids=["flash", "dropout", "math", "mask", "bias", "reentrant", "checkpoint"],
)
def test_causal_attention_counts_its_unmasked_half_in_any_kernel(function, model):
    module, forward = Calling(function, *[(2, 4, 6, 8)] * 3), 2 * 4 * 21 * (8 + 8)
    assert multiply_adds(module, model=model) == forward
    assert multiply_adds(module, model=model, mode=BOTH) == 3 * forward


def test_grouped_queries_count_every_head_and_only_the_gradients_that_are_needed():
    def function(value):
        return attend(torch.ones(1, 4, 3, 8), torch.ones(1, 2, 5, 8), value, enable_gqa=True)

    module, scores = Calling(function, (1, 2, 5, 16)), 4 * 3 * 5
    assert multiply_adds(module, mode=BOTH) == scores * (8 + 16 + 16)
    assert counted(module, mode=BOTH, precision="bf16").precision == "bf16"


def test_the_fast_paths_of_torchs_transformer_count_as_its_slow_ones():
    layer = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True)
    tokens, projections, attention = torch.rand(2, 3, 8), 6 * 4 * 8 * 8, 2 * 3 * 3 * 2 * 8
    assert multiply_adds(layer.self_attn, *[tokens] * 3) == projections + attention
    encoder, forward = nn.TransformerEncoder(layer, 2), 2 * (projections + attention + 6 * 2 * 128)
    assert multiply_adds(encoder, tokens) == forward
    assert multiply_adds(encoder, tokens.requires_grad_(), mode=BOTH) == 3 * forward


@pytest.mark.parametrize(("kind", "gates"), [(nn.RNN, 1), (nn.GRU, 3), (nn.LSTM, 4)])
@pytest.mark.parametrize("bias", [False, True])
def test_cells_count_each_layer_and_direction(kind, gates, bias):
    cells, steps = kind(5, 8, 2, bias=bias, bidirectional=True), torch.rand(3, 2, 5)
    forward = 6 * 2 * gates * 8 * ((5 + 8) + (16 + 8))
    assert multiply_adds(cells, steps) == forward
    assert multiply_adds(cells, steps, mode=BOTH) == 3 * forward - 6 * 2 * gates * 8 * 5
    assert multiply_adds(cells, pack_padded_sequence(steps, [3, 1])) == forward * 4 / 6


@pytest.mark.parametrize("model", ["m.py:f", "timm:any"])
@pytest.mark.parametrize(
    ("layer", "forward"),
    [
        (nn.Conv2d(4, 6, 3, groups=2), 2 * 9 * 6 * 2 * 9),
        (nn.Conv2d(4, 4, 3, 2, groups=4, bias=False), 2 * 4 * 4 * 9),
        (nn.ConvTranspose2d(4, 6, 3, 2, groups=2), 2 * 25 * 4 * 3 * 9),
    ],
)
def test_each_gradient_of_a_convolution_costs_what_it_does(layer, forward, model):
    images = torch.rand(2, 4, 5, 5)
    assert multiply_adds(layer, images, mode=BOTH, model=model) == 2 * forward
    assert multiply_adds(layer, images.requires_grad_(), mode=BOTH, model=model) == 3 * forward


ENDS = torch.tensor([2, 2, 5, 5], dtype=torch.int32)  # two of four experts get tokens


@pytest.mark.parametrize(
    ("function", "shapes", "expected"),
    [
        (torch.dot, [(4,), (4,)], 4),
        (torch.mv, [(3, 4), (4,)], 12),
        (torch.addmv, [(3,), (3, 4), (4,)], 12),
        (torch.addr, [(3, 4), (3,), (4,)], 12),
        (torch.addbmm, [(3, 5), (2, 3, 4), (2, 4, 5)], 120),
        (functional.bilinear, [(2, 3), (2, 4), (5, 3, 4)], 120),
        (partial(functional.grouped_mm, offs=ENDS), [(5, 8), (4, 8, 16)], 5 * 8 * 16),
    ],
)
def test_other_products(function, shapes, expected):
    assert multiply_adds(Calling(function, *shapes)) == expected


def test_a_model_that_branches_on_its_values_is_counted_on_the_branch_that_it_takes():
    def function(weight):
        return weight @ weight @ weight if (weight @ weight).sum() > 0 else weight

    assert multiply_adds(Calling(function, (4, 4))) == 3 * 64


def test_counting_leaves_the_weights_alone():
    module = nn.Linear(4, 4)
    before = module.weight.clone()
    workload = Workload("m.py:f", (), 1, optimizer="adamw")
    step = load_backend("torch")("cpu", 1).user_step(lambda: (module, (before.detach(),)), workload)
    step.load()
    step.count()
    assert module.weight.equal(before)


@pytest.mark.parametrize(
    ("function", "shapes", "values"),
    [
        (lambda table, ids: functional.embedding(ids, table), [(10, 8)], 2 * 8),
        (lambda table, ids: functional.embedding(ids, table) @ table.T, [(10, 8)], 10 * 8),
        (lambda experts, ids: experts[ids], [(4, 8, 8)], 2 * 64),
        (lambda experts, _: experts[0] @ experts[2] @ experts[0].T, [(4, 8, 8)], 2 * 64),
        (
            lambda experts, _: functional.grouped_mm(torch.ones(5, 8), experts, offs=ENDS + 0),
            [(4, 8, 8)],
            2 * 64 + len(ENDS),
        ),
        (lambda cache, _: cache[:, :3].expand(5, 2, 3, 8).sum(), [(2, 9, 8)], 2 * 3 * 8),
        (lambda cache, _: cache.detach()[:, 3].copy_(cache.new_ones(8)), [(2, 9, 8)], 0),
    ],
    ids=["rows", "tied head", "gathered", "chosen", "grouped", "part of a cache", "written"],
)
def test_decode_moves_what_it_reads_of_weights_and_cache_once(function, shapes, values):
    counts = counted(Calling(function, *shapes), torch.tensor([1, 3, 1]), mode="decode")
    assert counts.bytes_moved == 4 * values, counts.note
