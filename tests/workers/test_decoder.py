"""`decoder` against transformers' Llama and Mixtral, and its cache against a whole sequence."""

from functools import cache

import jax
import numpy as np
import pytest
import torch
from support import workload_of

from workers.backends import load_backend
from workers.backends.tensors import batch_of, draw_on_host
from workers.errors import Unsupported
from workers.models import costs_of, counts_of, graph_of
from workers.models.memory import floor_bytes

LLAMA = {"layers": 2, "width": 32, "heads": 4, "kv_heads": 2, "ffn": 24, "vocab": 50, "length": 9}
SHAPES = {"llama": LLAMA, "mixtral": LLAMA | {"experts": 4, "active_experts": 2}}
LLAMA_3_8B = {"layers": 32, "width": 4096, "heads": 32, "kv_heads": 8, "ffn": 14336}
BATCH = 3

both = pytest.mark.parametrize("framework", ["torch", "jax"])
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


@cache
def reference(family):
    """Return transformers' model with our weights and its gradients, and its logits."""
    transformers = pytest.importorskip("transformers")
    own = {"num_local_experts": 4, "num_experts_per_tok": 2} if family == "mixtral" else {}
    config = transformers.AutoConfig.for_model(
        family,
        num_hidden_layers=2,
        hidden_size=32,
        num_attention_heads=4,
        num_key_value_heads=2,
        intermediate_size=24,
        vocab_size=50,
        rms_norm_eps=1e-5,
        rope_parameters={"rope_type": "default", "rope_theta": 10_000},
        **own,
    )
    model = transformers.AutoModelForCausalLM.from_config(config)
    ours = in_their_order(stepped(family, "torch", "forward").weights())
    for parameters, values in zip(by_kind(model), ours, strict=True):
        for parameter, value in zip(parameters, values, strict=True):
            parameter.data.copy_(value.view_as(parameter))
    tokens, targets = tokens_and_targets(family)
    logits = model(tokens).logits
    torch.nn.functional.cross_entropy(logits.flatten(0, 1), targets.flatten()).backward()
    return model, logits.detach()


@both
@families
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


@both
@families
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
    places = set(map(address, cache_in(decode)))
    for _ in range(2):
        decode.run()
        np.testing.assert_allclose(decode.result(), last_logits, atol=2e-5)
    assert set(map(address, cache_in(decode))) == places


@pytest.mark.parametrize("mode", ["prefill", "decode"])
def test_jax_needs_no_second_cache(mode):
    point = workload("llama", "jax", mode=mode)
    usage = stepped("llama", "jax", mode)._call.memory_analysis()
    assert usage.alias_size_in_bytes == 4 * BATCH * costs_of(point).cache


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
