"""`decoder` against transformers' Llama and Mixtral, and its cache against a whole sequence."""

import json
from contextlib import closing
from functools import cache

import jax
import numpy as np
import pytest
import torch
from library_steps import loaded_step
from support import GIB, unstarved, workload_of

from orchestrator.spec.axes import AXES
from workers.actor import Worker
from workers.backends import load_backend
from workers.backends.jax.experts import _grouped_product
from workers.backends.tensors import batch_of, draw_on_host
from workers.device_info import DeviceSlot
from workers.devices import describe
from workers.errors import Unsupported
from workers.models import costs_of, counts_of, graph_of
from workers.models.memory import floor_bytes
from workers.protocol import RoundJob, Timeouts

LLAMA = {"layers": 2, "width": 32, "heads": 4, "kv_heads": 2, "ffn": 24, "vocab": 50, "length": 9}
SHAPES = {"llama": LLAMA, "mixtral": LLAMA | {"experts": 4, "active_experts": 2}}
LLAMA_3_8B = {"layers": 32, "width": 4096, "heads": 32, "kv_heads": 8, "ffn": 14336}
BATCH = 3

both = pytest.mark.parametrize("framework", ["torch", "jax"])
# JAX takes seconds to compile the experts' loops.
pairs = pytest.mark.parametrize(
    ("family", "framework"),
    [
        ("llama", "torch"),
        ("llama", "jax"),
        ("mixtral", "torch"),
        pytest.param("mixtral", "jax", marks=pytest.mark.long),
    ],
)
families = pytest.mark.parametrize("family", SHAPES)


def workload(family, framework="torch", **settings):
    return workload_of("decoder", BATCH, framework=framework, **SHAPES[family] | settings)


def loaded(workload):
    step = load_backend(workload.framework)("cpu", 1).step(graph_of(*workload[:2]), workload)
    step.load()
    return step


@cache
def stepped(family, framework, mode):
    step = loaded(workload(family, framework, mode=mode))
    step.run()
    return step


def tokens_and_targets(family):
    graph = graph_of(*workload(family)[:2])
    return [torch.tensor(draw_on_host(tensor)).long() for tensor in batch_of(graph, BATCH)]


def in_their_order(ours):
    """Return our weights or gradients as transformers orders and lays out its parameters."""
    theirs, norms = [], []
    for name, values in ours:
        tensor = torch.tensor(values)
        if name.startswith("rmsnorm"):
            norms.append(tensor)
        elif name.startswith("embedding"):
            theirs.append(tensor)
        elif name.startswith("dense") and tensor.shape[1] in (64, 48):
            theirs += tensor.T.split([32, 16, 16] if tensor.shape[1] == 64 else 24)
        else:
            theirs.append(tensor.mT)
    return theirs, norms


def by_kind(model, get=lambda parameter: parameter):
    named = list(model.named_parameters())
    return [[get(p) for name, p in named if ("norm" in name) == norm] for norm in (False, True)]


def config_of(family):
    own = {"num_local_experts": 4, "num_experts_per_tok": 2} if family == "mixtral" else {}
    return own | {
        "model_type": family,
        "num_hidden_layers": 2,
        "hidden_size": 32,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        "intermediate_size": 24,
        "vocab_size": 50,
        "rms_norm_eps": 1e-5,
        "rope_parameters": {"rope_type": "default", "rope_theta": 10_000},
    }


@cache
def reference(family):
    """Return transformers' model with our weights and its gradients, and its logits."""
    transformers = pytest.importorskip("transformers")
    config = transformers.AutoConfig.for_model(**config_of(family))
    model = transformers.AutoModelForCausalLM.from_config(config)
    ours = in_their_order(stepped(family, "torch", "forward").weights())
    for parameters, values in zip(by_kind(model), ours, strict=True):
        for parameter, value in zip(parameters, values, strict=True):
            parameter.data.copy_(value.view_as(parameter))
    tokens, targets = tokens_and_targets(family)
    logits = model(tokens).logits
    torch.nn.functional.cross_entropy(logits.flatten(0, 1), targets.flatten()).backward()
    return model, logits.detach()


@pairs
def test_outputs_gradients_and_parameters_equal_transformers(family, framework):
    model, logits = reference(family)
    assert counts_of(workload(family)).params == model.num_parameters()
    np.testing.assert_allclose(stepped(family, framework, "forward").result(), logits, atol=2e-5)
    ours = in_their_order(stepped(family, framework, "forward_backward").gradients())
    theirs = by_kind(model, lambda parameter: parameter.grad)
    torch.testing.assert_close(list(ours), theirs, atol=1e-6, rtol=1e-3)


def cache_in(step):
    if isinstance(getattr(step, "module", None), torch.nn.Module):
        return [tensor for name, tensor in step.module.named_buffers() if "rotary" not in name]
    return jax.tree.leaves(step._state)


def address(tensor):
    return tensor.data_ptr() if isinstance(tensor, torch.Tensor) else tensor.unsafe_buffer_pointer()


@pairs
def test_decode_after_prefill_equals_the_whole_sequence(family, framework):
    last_logits = stepped(family, "torch", "forward").result()[:, -1:]
    prefill = stepped(family, framework, "prefill")
    np.testing.assert_allclose(prefill.result(), last_logits, atol=2e-5)

    earlier = [np.array(tensor) for tensor in map(np.asarray, cache_in(prefill))]
    for tensor in earlier:
        tensor[:, :, -1] = np.nan  # the step itself must write the last position
    decode, token = (
        loaded(workload(family, framework, mode="decode")),
        tokens_and_targets(family)[0][:, -1:],
    )
    if framework == "torch":
        decode.inputs = [token]
        for tensor, values in zip(cache_in(decode), earlier, strict=True):
            tensor.copy_(torch.tensor(values))
    else:
        decode._batch[0] = jax.numpy.array(token.int().numpy())
        filled = map(jax.numpy.array, earlier)
        decode._state = jax.tree.unflatten(jax.tree.structure(decode._state), filled)
    for _ in range(2):
        decode.run()
        np.testing.assert_allclose(decode.result(), last_logits, atol=2e-5)


@both
@pytest.mark.parametrize("mode", ["prefill", "decode"])
def test_even_the_first_step_writes_the_cache_in_place(mode, framework):
    point = workload("llama", framework, mode=mode, layers=1)
    step = loaded(point)
    places = set(map(address, cache_in(step)))
    step.run()
    assert set(map(address, cache_in(step))) == places
    assert sum(tensor.nbytes for tensor in cache_in(step)) == 4 * BATCH * costs_of(point).cache


@families
@pytest.mark.parametrize("mode", AXES["mode"].choices)
def test_flops_agree_with_the_same_hf_config(family, mode):
    pytest.importorskip("transformers")
    files = {"tiny/config.json": json.dumps(config_of(family)).encode()}
    theirs = loaded_step(f"model: hf:tiny, batch: {BATCH}, length: 9, mode: {mode}", files).count()
    ours = counts_of(workload(family, mode=mode))
    assert theirs.params == ours.params
    assert theirs.flops == pytest.approx(ours.flops, rel=0.02)


@pytest.mark.long
@both
def test_checkpointing_lowers_the_peak_as_estimated(framework):
    deep = workload("llama", framework, layers=8, width=128, ffn=512, length=512)
    worker = Worker(describe(DeviceSlot()))
    with closing(worker):
        peaks = []
        for point in (deep, deep._replace(checkpointing=True)):
            job = RoundJob(point._replace(threads=1), 0.01, 2 * GIB, Timeouts(120, 60))
            peaks.append(unstarved(worker, job).peak_memory_bytes)
            assert 0.4 < counts_of(point).memory_estimate_bytes / peaks[-1] < 2.5
    assert peaks[1] < 0.7 * peaks[0]


def test_int8_quantizes_every_matrix_and_stays_close():
    pytest.importorskip("torchao")
    point = workload("llama", mode="prefill", weights="int8")
    step = loaded(point)
    step.run()
    quantized = [weight for weight in step.module.parameters() if hasattr(weight, "qdata")]
    assert sum(weight.numel() for weight in quantized) == costs_of(point).matrices
    exact = stepped("llama", "torch", "prefill").result()
    np.testing.assert_allclose(step.result(), exact, atol=0.05)


def test_published_parameter_counts():
    llama = workload_of("decoder", vocab=128_256, **LLAMA_3_8B)
    mixtral = workload_of("decoder", experts=8, active_experts=2, **LLAMA_3_8B)
    assert counts_of(llama).params == 8_030_261_248
    assert counts_of(mixtral).params == 46_702_792_704


def test_decode_moves_the_weights_that_it_uses_and_the_cache():
    def decode(batch, **axes):
        settings = {"mode": "decode", "precision": "bf16", "length": 8192}
        return workload_of("decoder", batch, **LLAMA_3_8B | settings | axes)

    def assert_moves(point, expected):
        assert counts_of(point).bytes_moved == pytest.approx(expected, rel=0.005)

    table, cache = 32_000 * 4096, 2**30  # Llama 3 8B caches 128 KiB for each token
    params, feed_forward = counts_of(decode(1)).params, 32 * 3 * 4096 * 14336
    assert_moves(decode(4), 2 * (params - table) + 4 * cache)
    assert_moves(decode(4, weights="int8"), params - table + 4 * cache)
    assert_moves(decode(4, weights="fp32"), 4 * (params - table) + 4 * cache)
    for batch, used in [(1, 2), (2, 3.5), (64, 8)]:
        weights = params - table + (used - 1) * feed_forward
        assert_moves(decode(batch, experts=8, active_experts=2), 2 * weights + batch * cache)
    floor = floor_bytes(costs_of(decode(4)), decode(4))
    assert floor == pytest.approx(2 * params + 4 * cache, rel=1e-6)


@pytest.mark.long
@pytest.mark.parametrize("sizes", [[0, 37, 0, 3], [10, 10, 10, 10], [0, 0, 0, 40]])
def test_jaxs_grouped_product_takes_any_routing(sizes):
    rng = np.random.default_rng(0)
    arguments = [jax.numpy.array(rng.normal(size=shape)) for shape in [(40, 5), (4, 5, 3)]]

    def run(product):
        output, pull_back = jax.vjp(lambda *own: product(*own, jax.numpy.array(sizes)), *arguments)
        return output, *pull_back(output)

    ours, jaxs = (jax.jit(run, static_argnums=0)(f) for f in (_grouped_product, jax.lax.ragged_dot))
    for actual, expected in zip(ours, jaxs, strict=True):
        np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-4)


@pytest.mark.long
def test_torch_compiles_a_decode_step_whole():
    torch._dynamo.reset()
    step = loaded(workload("llama", mode="decode"))
    with torch.inference_mode():
        logits = torch.compile(step.module, fullgraph=True)(*step.inputs)
    np.testing.assert_allclose(logits, stepped("llama", "torch", "decode").result(), atol=2e-5)


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"weights": "int8", "mode": "decode"}, "would leave experts7 as it is"),
        ({"compile": True}, "only in bf16"),
        ({"ffn": 30}, "multiples of 4"),
    ],
)
def test_torch_refuses_experts_that_it_cannot_run_as_asked(settings, reason):
    with pytest.raises(Unsupported, match=reason):
        loaded(workload("mixtral", **settings))
