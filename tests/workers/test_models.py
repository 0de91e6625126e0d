"""Parameter counts against the papers' closed forms and tables, and FLOPs against counters."""

import math
import random
from functools import partial
from operator import attrgetter

import jax
import pytest
from support import workload_of

from orchestrator.spec.axes import AXES
from orchestrator.spec.point import without_idle_axes
from workers.backends import load_backend
from workers.backends.jax.flops import count_matmul_flops
from workers.backends.jax.layers import apply_layer
from workers.backends.jax.tensors import spec
from workers.backends.tensors import batch_of
from workers.errors import Unsupported
from workers.models import MODELS, counts_of, graph_of, shape_costs
from workers.models.bulk import counts_in_bulk
from workers.models.costs import Costs
from workers.models.method import as_it_runs, method_version
from workers.models.model import Size
from workers.models.serving import in_mode
from workers.workload import MAX, MAX_BATCH, SETTINGS, Workload


def params(model, **axes):
    return counts_of(workload_of(model, **axes)).params


@pytest.mark.parametrize("seed", range(20))
def test_the_families_follow_their_closed_forms(seed):
    draw = random.Random(seed).randint
    n, f, image, o = draw(1, 9), draw(1, 99), draw(193, 600), draw(1, 2000)
    s = math.ceil(image / 32) - 6
    cnn = {"blocks": n, "filters": f, "image": image, "output": o}
    residual = (1530 * n - 335) * f**2 + (60 * n + 179) * f + (8 * f * s**2 + 1) * o
    bottleneck = (1445 * n + 505) * f**2 + (180 * n + 269) * f + (32 * f * s**2 + 1) * o
    assert params("cnn", block="residual", **cnn) == residual
    assert params("cnn", block="bottleneck", **cnn) == bottleneck

    v, e = draw(1, 2000), draw(1, 999)
    for cell, g in {"rnn": 1, "lstm": 4, "gru": 3}.items():
        expected = 2 * v * e + v + n * g * (2 * e**2 + e)
        assert params("rnn", cell=cell, layers=n, embedding=e, vocab=v) == expected
    assert params("transformer", layers=n, width=e, heads=1, vocab=v) == (
        v * e + 4 * e + n * (28 * e**2 + 20 * e)
    )


@pytest.mark.parametrize(
    ("model", "axes", "expected"),
    [
        ("lenet", {}, 431_080),
        ("alexnet", {}, 60_965_224),
        ("imdb_lstm", {}, 1_411_842),
        ("overfeat", {}, 145_920_872),
        ("vgg16", {}, 138_357_544),
        ("resnet50", {}, 25_557_032),
        ("nin", {}, 7_595_176),
        ("deep_speech", {}, 26_247_197),
        ("chair", {}, 23_100_735),
        ("pix2pix", {}, 54_413_955),
        ("densenet", {}, 7_978_856),
        ("mobilenet", {}, 4_231_976),
        ("squeezenet", {}, 1_248_424),
        ("retinanet", {}, 38_176_142),
        ("transformer", {"layers": 6, "width": 1024, "heads": 16, "vocab": 33708}, 210_804_736),
    ],
)
def test_published_parameter_counts(model, axes, expected):
    assert params(model, **axes) == expected


def test_an_autoencoders_stage_trains_only_its_own():
    stages = ["1", "2", "3", "finetune"]
    small, large = (
        [params("autoencoder", size=s, stage=k) for k in stages] for s in ("small", "large")
    )
    assert small == [314_784, 80_600, 20_300, 415_310]
    assert large == [628_784, 801_800, 2_003_000, 3_451_010]


def torch_flops(workload):
    """On the meta device, which has shapes but does no arithmetic."""
    step = load_backend("torch")("meta", 2).step(graph_of(*workload[:2]), workload)
    step.load()
    return step.count().flops


SMALL = [("lenet", {}), ("cnn", {"block": "bottleneck"}), ("chair", {}), ("squeezenet", {})]


@pytest.mark.parametrize("mode", ["forward", "forward_backward"])
@pytest.mark.parametrize(("model", "axes"), [*SMALL, ("autoencoder", {"stage": "2"})])
def test_flops_equal_what_torch_counts(model, axes, mode):
    workload = workload_of(model, batch=2, mode=mode, **axes)
    assert torch_flops(workload) == counts_of(workload).flops


@pytest.mark.parametrize("model", MODELS)
def test_forward_flops_equal_those_of_jaxs_trace(model):
    """The trace also sees inside loops over time, and groups."""
    workload = workload_of(model, batch=2, framework="jax", mode="forward")
    graph = graph_of(*workload[:2])
    weights = {name: spec(parameter.shape) for name, parameter in graph.parameters()}

    def forward(weights, inputs):
        return graph.evaluate(inputs, weights, partial(apply_layer, None))

    inputs = batch_of(graph, 2)[0]
    like = spec(inputs.shape, dtype="int32" if inputs.bound else "float32")
    traced = count_matmul_flops(jax.make_jaxpr(forward)(weights, like)).flops
    # JAX also computes the masked half of causal attention, by layers, steps and width.
    masked = {"transformer": 2 * 64 * 63 * 256, "decoder": 4 * 128 * 127 * 512}
    assert traced == counts_of(workload).flops + 2 * 2 * masked.get(model, 0)


def test_the_trace_counts_each_gradient_of_a_transposed_convolution_like_its_forward_pass():
    def forward(kernel, image):
        return jax.lax.conv_transpose(image, kernel, (2, 2), "SAME").sum()

    shapes = spec((5, 5, 3, 4)), spec((2, 16, 16, 3))
    both = jax.value_and_grad(forward, argnums=(0, 1))
    one_pass = 2 * (2 * 16 * 16) * (5 * 5 * 3 * 4)
    assert count_matmul_flops(jax.make_jaxpr(both)(*shapes)).flops == 3 * one_pass


def varied_workloads(model, count, most):
    """Return workloads with sizes from the least up to `most`, and every kind of setting."""
    generator = random.Random(0)
    options = {
        name: [AXES[name].default, *(AXES[name].choices or [AXES[name].type(2)])]
        for name in SETTINGS
    }

    def draw(name, axis):
        if not isinstance(axis, Size):
            return generator.choice(axis.options)
        top = generator.choice([3, axis.maximum if name == model.depth else most])
        return axis.minimum + generator.randrange(top)

    workloads = []
    for _ in range(count):
        sizes = {name: draw(name, axis) for name, axis in model.axes.items()}
        if model.name == "decoder":  # its sizes must go together
            sizes["heads"] = min(sizes["heads"], sizes["width"])
            sizes["kv_heads"] = min(sizes["kv_heads"], sizes["heads"])
            sizes["active_experts"] = min(sizes["active_experts"], sizes["experts"])
        axes = tuple(sizes.items())
        settings = {name: generator.choice(values) for name, values in options.items()}
        batch = generator.choice([MAX, 1, 7, MAX_BATCH])
        workloads.append(without_idle_axes(Workload(model.name, axes, batch, **settings)))
    return workloads


@pytest.mark.parametrize("model", MODELS.values(), ids=list(MODELS))
def test_counts_in_bulk_are_those_of_one_workload_at_a_time(model):
    past_int64 = varied_workloads(model, 10, most=2**24)
    for workloads in (varied_workloads(model, 80, most=500), past_int64):
        workloads.insert(3, Workload("model.py:net", (), 1))
        columns = counts_in_bulk(workloads)
        for row, workload in enumerate(workloads):
            assert {name: columns[name][row] for name in columns} == counts_of(workload).columns()


@pytest.mark.parametrize(
    "model", [model for model in MODELS.values() if model.depth], ids=attrgetter("name")
)
def test_the_costs_of_repeated_blocks_are_those_of_the_whole_graph(model):
    for number, workload in enumerate(varied_workloads(model, 24, most=3000)):
        axes = tuple((dict(workload.model_axes) | {model.depth: 3 + number % 3}).items())
        whole = in_mode(graph_of(model.name, axes), workload.mode)
        assert shape_costs(model.name, axes, workload.mode) == Costs.of(whole)


@pytest.mark.parametrize(
    ("model", "settings", "device_type", "weights", "memory_format"),
    [
        ("fc", {"memory_format": "channels_last", "precision": "bf16"}, "cpu", "fp32", None),
        ("fc", {"mode": "forward", "precision": "bf16"}, "gpu", "bf16", None),
        ("lenet", {"mode": "forward", "weights": "int8"}, "cpu", "int8", "channels_last"),
        ("lenet", {}, "gpu", "fp32", "channels_first"),
        ("lenet", {"precision": "tf32"}, "gpu", "fp32", "channels_last"),
        ("lenet", {"memory_format": "channels_last"}, "gpu", "fp32", "channels_last"),
        ("lenet", {"memory_format": "channels_first"}, "cpu", "fp32", "channels_first"),
        ("lenet", {"framework": "jax"}, "gpu", "fp32", "channels_last"),
        ("alexnet", {}, "cpu", "fp32", "channels_first"),
        ("cnn", {"filters": 8}, "cpu", "fp32", "channels_first"),
    ],
)
def test_what_auto_stands_for(model, settings, device_type, weights, memory_format):
    workload = workload_of(model, **settings)
    ran = as_it_runs(workload, device_type)
    assert ran == workload._replace(weights=weights, memory_format=memory_format)
    assert method_version(ran, device_type) == method_version(workload, device_type)


def test_the_layout_that_corrupts_memory_is_refused():
    workload = workload_of("cnn", filters=8, memory_format="channels_last")
    with pytest.raises(Unsupported, match="crash oneDNN"):
        load_backend("torch")("cpu", 1).step(graph_of(*workload[:2]), workload)
