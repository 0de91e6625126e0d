"""What can be tested of GPUs and TPUs without one. `make test-gpu` has the rest."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path
from types import SimpleNamespace

import jax
import pytest
from support import GIB, device, fc, workload_of

from workers.actor import Worker
from workers.backends.jax.chips import Placement
from workers.backends.jax.graph_step import GraphStep
from workers.backends.jax.programs import ProgramCache
from workers.device_info import DeviceSlot
from workers.devices import describe, tpu
from workers.devices.shares import share_of
from workers.errors import Unavailable
from workers.models import MODELS, graph_of
from workers.protocol import RoundJob, Timeouts

CUDNN_ATTENTION = ["__cudnn$fmhaSoftmax", "__cudnn$fmhaSoftmaxBackward"]


def lowered(workload, on=None, platforms=("tpu", "cuda")):
    placement = Placement(jax.devices()[:1], workload.batch)
    step = GraphStep(graph_of(*workload[:2]), workload, placement, ProgramCache(None, on_gpu=False))
    placement.devices = [on] if on else placement.devices
    checks = [jax.export.DisabledSafetyCheck.custom_call(name) for name in CUDNN_ATTENTION]
    export = jax.export.export(step.function, platforms=platforms, disabled_checks=checks)
    return export(*step.shapes).mlir_module()


@pytest.mark.parametrize("model", MODELS)
def test_every_models_step_lowers_for_a_tpu_and_a_gpu(model):
    workload = workload_of(model, framework="jax", precision="bf16", optimizer="sgd")
    assert "xbf16>" in lowered(workload)


@pytest.mark.parametrize("mode", ["train", "prefill", "decode"])
def test_a_tpu_gets_its_own_grouped_product_for_experts(mode):
    workload = workload_of("decoder", framework="jax", mode=mode, layers=1, experts=4)
    assert "ragged_dot" in lowered(workload, SimpleNamespace(platform="tpu"), ["tpu"])


@pytest.mark.parametrize(
    ("capability", "precision", "width", "fused"),
    [
        ("9.0", "bf16", 64, True),
        ("8.0", "fp16", 128, True),
        ("8.0", "bf16", 256, False),
        ("9.0", "bf16", 60, False),
        ("9.0", "tf32", 64, False),
        ("7.5", "fp16", 64, False),
    ],
)
def test_attention_is_cudnns_wherever_that_applies(
    monkeypatch, capability, precision, width, fused
):
    from jax._src.cudnn import fused_attention_stablehlo as cudnn

    monkeypatch.setattr(cudnn, "check_cudnn_version", lambda: 91300)
    workload = workload_of(
        "transformer", layers=1, width=width, heads=1, framework="jax", precision=precision
    )
    card = SimpleNamespace(platform="gpu", compute_capability=capability)
    program = lowered(workload, card, ["cuda"])
    assert [f"@{name}(" in program for name in CUDNN_ATTENTION] == [fused] * 2


@pytest.mark.parametrize("mode", ["train", "prefill"])
def test_grouped_queries_get_cudnns_attention(monkeypatch, mode):
    from jax._src.cudnn import fused_attention_stablehlo as cudnn

    monkeypatch.setattr(cudnn, "check_cudnn_version", lambda: 91300)
    settings = {"framework": "jax", "precision": "bf16", "checkpointing": True, "mode": mode}
    workload = workload_of("decoder", layers=1, kv_heads=2, **settings)
    card = SimpleNamespace(platform="gpu", compute_capability="9.0")
    assert f"@{CUDNN_ATTENTION[0]}(" in lowered(workload, card, ["cuda"])


USUAL = [
    ("fc", "forward_backward", {"nodes": 16}),
    ("fc", "train", {"nodes": 16, "infeed": "host"}),
    ("fc", "forward", {"nodes": 16}),
    ("cnn", "forward_backward", {"filters": 2}),
    ("rnn", "forward_backward", {"embedding": 8, "length": 3}),
    (None, "train", {}),
]
MIXTRAL = {"layers": 1, "width": 16, "heads": 2, "kv_heads": 1, "ffn": 8, "vocab": 9, "length": 3}
MIXTRAL |= {"experts": 3, "active_experts": 2}
DECODERS = [("decoder", mode, MIXTRAL) for mode in ("forward_backward", "prefill", "decode")]


@pytest.mark.parametrize("cases", [USUAL, pytest.param(DECODERS, marks=pytest.mark.long)])
def test_several_chips_compute_what_one_does(cases):
    script = """
    import jax, numpy as np
    from support import workload_of
    from workers.backends import load_backend
    from workers import optimizers
    from workers.models import graph_of

    from workers.backends.jax import step, tensors
    step.tensors_for = tensors.DeviceTensors  # as on accelerators

    optimizers.LEARNING_RATE = 0.1
    backend = load_backend("jax")("cpu", 1)

    def own():
        rng = np.random.default_rng(0)
        inputs = [rng.normal(size=shape).astype("f") for shape in [(8, 5), (3,)]]
        return lambda w, x, shared: x @ w + shared, np.ones((5, 3), "f"), inputs

    def stepped(model, mode, chips, **axes):
        workload = workload_of(model or "fc", framework="jax", mode=mode, chips=chips, **axes)
        graph = graph_of(*workload[:2])
        step = backend.step(graph, workload) if model else backend.user_step(own, workload)
        step.load()
        step.run(), step.run(), step.wait()
        rows = [len(shard.data) for shard in jax.tree.leaves(step._batch)[0].addressable_shards]
        assert rows == [8 // chips] * chips
        assert model != "decoder" or "all-gather" not in step._call.as_text()
        assert step.result_is_finite() and all(step.weight_magnitudes().values())
        values = step.gradients() if mode == "forward_backward" else step.weights()
        return dict(values) | {"result": step.result()}

    for model, mode, axes in CASES:
        one, four = (stepped(model, mode, chips, **axes) for chips in (1, 4))
        for name, expected in one.items():
            np.testing.assert_allclose(four[name], expected, atol=2e-3 * abs(expected).max())
    """
    environment = os.environ | {"XLA_FLAGS": "--xla_force_host_platform_device_count=4"}
    command = [sys.executable, "-c", f"CASES = {cases}{textwrap.dedent(script)}"]
    subprocess.run(command, env=environment, cwd=Path(__file__).parents[1], check=True)


def test_a_node_is_divided_among_its_devices():
    host, anywhere = device(memory=64 * GIB, cores=tuple(range(16))), [set(), set()]
    first, second, cpu = (share_of(host, anywhere, number) for number in (0, 1, None))
    assert (first.cores, second.cores) == ((0, 1, 2, 3), (4, 5, 6, 7))
    assert (cpu.cores, cpu.memory_bytes) == (tuple(range(8, 16)), 56 * GIB)
    assert (first.spare_cores, second.spare_cores) == ((8, 9, 10, 11), (12, 13, 14, 15))
    assert [share_of(device(), [set()] * 4, number).cores for number in (3, None)] == [(1,), (0, 1)]


def test_each_gpu_is_fed_from_its_own_socket():
    sockets = [set(range(48)), set(range(48, 96))]
    near, host = [sockets[0]] * 4 + [sockets[1]] * 4, device(cores=tuple(range(96)))
    shares = [share_of(host, near, number) for number in range(8)]
    for share, socket in zip(shares, near, strict=True):
        assert (len(share.cores), len(share.spare_cores)) == (4, 8)
        assert socket.issuperset(share.cores + share.spare_cores)
    assert len({core for share in shares for core in share.cores + share.spare_cores}) == 96


def test_tpu_chips_are_made_a_slice_of_their_own():
    assert tpu.visibility(["3", "2"])["TPU_VISIBLE_CHIPS"] == "2,3"
    assert tpu.visibility(["3", "2"])["TPU_CHIPS_PER_HOST_BOUNDS"] == "1,2,1"


def test_a_tpu_is_named_by_jax_once_it_is_released(monkeypatch, tmp_path):
    """With a stand-in for the program that asks JAX, which finds the chip held the first time."""
    script = f"""
import os, sys
if not os.path.exists({str(tmp_path / "asked")!r}):
    open({str(tmp_path / "asked")!r}, "w"); sys.exit("The TPU is already in use by pid 5")
print('["TPU v5 lite", 123]')
"""
    monkeypatch.setattr(tpu, "_IDENTIFY", script)
    monkeypatch.setattr(tpu, "packages_for", lambda _: {"jax": "1", "jaxlib": "1"})
    found = tpu.Tpu.describe(device(), "2")
    assert (found.name, found.memory_bytes, found.handle) == ("TPU v5e", 123, "2")


@pytest.mark.skipif(Path("/dev/nvidiactl").exists(), reason="there is a GPU")
@pytest.mark.parametrize("kind", ["gpu", "tpu"])
def test_an_accelerator_that_is_only_declared_is_not_described(kind):
    with pytest.raises(Unavailable):
        describe(DeviceSlot(type=kind, accelerators=1))


def test_jax_never_falls_back_to_the_cpu():
    worker = Worker(device("TPU v4", "tpu", cores=describe(DeviceSlot()).cores, handle="0"))
    outcome = worker.run(RoundJob(fc(framework="jax"), 0.01, GIB, Timeouts(120, 60)))
    worker.close()
    assert outcome.kind == "unavailable"
