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
from workers.backends.jax.step import GraphStep
from workers.devices import describe, gpu, share_of, tpu
from workers.errors import Busy, Unavailable, Unsupported
from workers.models import MODELS, graph_of
from workers.protocol import Patience, RoundJob, Seat


@pytest.mark.parametrize("model", MODELS)
def test_every_models_step_lowers_for_a_tpu_and_a_gpu(model):
    workload = workload_of(model, framework="jax", precision="bf16", optimizer="sgd")
    step = GraphStep(graph_of(*workload[:2]), workload, Placement(jax.devices()[:1], 8))
    program = jax.export.export(step.function, platforms=["tpu", "cuda"])(*step.shapes)
    assert program.platforms == ("tpu", "cuda") and "xbf16>" in program.mlir_module()


def test_several_chips_compute_what_one_does():
    script = """
    import jax, numpy as np
    from support import workload_of
    from workers.backends import load_backend
    from workers.models import graph_of, optimizers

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
        rows = [each.data.shape[0] for each in step._batch[0].addressable_shards]
        assert rows == [8 // chips] * chips
        values = step.gradients() if mode == "forward_backward" else step.weights()
        return dict(values) | {"result": step.result()}

    for model, mode, axes in [
        ("fc", "forward_backward", {"nodes": 16}),
        ("fc", "train", {"nodes": 16, "infeed": "host"}),
        ("fc", "forward", {"nodes": 16}),
        ("cnn", "forward_backward", {"filters": 2}),
        ("rnn", "forward_backward", {"embedding": 8, "length": 3}),
        (None, "train", {}),
    ]:
        one, four = (stepped(model, mode, chips, **axes) for chips in (1, 4))
        for name, expected in one.items():
            np.testing.assert_allclose(four[name], expected, atol=2e-3 * abs(expected).max())
    """
    environment = os.environ | {"XLA_FLAGS": "--xla_force_host_platform_device_count=4"}
    command = [sys.executable, "-c", textwrap.dedent(script)]
    subprocess.run(command, env=environment, cwd=Path(__file__).parents[1], check=True)


def test_a_node_is_divided_among_its_devices():
    host = device(memory=64 * GIB, cores=tuple(range(16)))
    shares = [share_of(host, Seat("n", "gpu", number, 2, 32)).cores for number in (0, 1)]
    cpu = share_of(host, Seat("n", "cpu", 0, 2, 32))
    assert shares == [(0, 1, 2, 3), (4, 5, 6, 7)]
    assert (cpu.cores, cpu.memory_bytes) == (tuple(range(8, 16)), 56 * GIB)
    assert share_of(host, Seat("n", "cpu", cpus=2)).cores == (14, 15)

    crowded = [Seat("n", kind, number, 4, 2) for kind, number in [("gpu", 3), ("cpu", 0)]]
    assert [share_of(device(), seat).cores for seat in crowded] == [(1,), (0, 1)]


@pytest.fixture
def card(monkeypatch):
    """A stand-in for NVML: a card that draws 200 W, with a counter that moves every 100 ms."""
    card = SimpleNamespace(processes=[], used=0, capability=(8, 0), reasons=0, now=0.033)
    clock = SimpleNamespace(
        monotonic=lambda: card.now, sleep=lambda s: setattr(card, "now", card.now + s)
    )
    monkeypatch.setattr(gpu, "time", clock)
    monkeypatch.setattr(
        gpu, "os", SimpleNamespace(environ={"XLA_PYTHON_CLIENT_MEM_FRACTION": "0.1"})
    )
    for name, answer in {
        "Init": lambda: None,
        "SystemGetDriverVersion": lambda: "580.1",
        "DeviceGetHandleByIndex": lambda index: f"GPU-{index}",
        "DeviceGetHandleByUUID": str,
        "DeviceGetUUID": str,
        "DeviceGetIndex": lambda uuid: int(uuid[-1]),
        "DeviceGetEnforcedPowerLimit": lambda _: 400_000,
        "DeviceGetName": lambda _: "NVIDIA A100-SXM4-40GB",
        "DeviceGetMigMode": lambda _: [0, 0],
        "DeviceGetMemoryInfo": lambda _, version: SimpleNamespace(total=40 * GIB, used=card.used),
        "DeviceGetComputeRunningProcesses": lambda _: card.processes,
        "DeviceGetCudaComputeCapability": lambda _: card.capability,
        "DeviceGetCurrentClocksEventReasons": lambda _: card.reasons,
        "DeviceGetTotalEnergyConsumption": lambda _: 10**9 + 20_000 * int(card.now * 10),
    }.items():
        monkeypatch.setattr(gpu.nvml, f"nvml{name}", answer)
    return card


def test_a_job_sees_only_its_own_gpus_and_tf32_only_when_asked(card):
    found = gpu.Gpu.describe(device(), "3")
    assert (found.type, found.handle, found.memory_bytes) == ("gpu", "GPU-3", 40 * GIB)
    assert found.surroundings == "Test CPU, limited to 400 W"
    gpu.Gpu(found, ["GPU-2", "GPU-3"]).claim("fp32", 8 * GIB)
    assert gpu.os.environ == {
        "CUDA_VISIBLE_DEVICES": "GPU-2,GPU-3",
        "XLA_CLIENT_MEM_FRACTION": "0.2500",
        "NVIDIA_TF32_OVERRIDE": "0",
    }
    gpu.Gpu(found, ["GPU-3"]).claim("tf32", GIB)
    assert "NVIDIA_TF32_OVERRIDE" not in gpu.os.environ
    card.capability = (7, 5)
    with pytest.raises(Unsupported):
        gpu.Gpu(found, ["GPU-3"]).claim("tf32", GIB)


def test_a_gpu_in_use_is_left_alone(card):
    mine = gpu.Gpu(gpu.Gpu.describe(device(), "0"), ["GPU-0"])
    card.processes = [SimpleNamespace(pid=77)]
    assert mine.intrusion() is None  # once it has started, that one is itself
    with pytest.raises(Busy, match="process 77"):
        mine.claim("fp32", GIB)
    card.processes *= 2
    assert mine.intrusion().kind == "starved"
    card.processes, card.used = [], 3 * GIB
    with pytest.raises(Busy, match=r"3\.0 GiB"):
        gpu.Gpu.describe(device(), "0")


def test_power_is_read_between_moves_of_the_counter(card):
    card.reasons = gpu.nvml.nvmlClocksEventReasonSwPowerCap
    draw = gpu.Gpu(device(), ["GPU-0", "GPU-1"]).draw(lambda: None)
    assert draw == (pytest.approx(400, rel=0.02), "power")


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
        describe(Seat(type=kind, accelerators=1))


def test_jax_never_falls_back_to_the_cpu():
    worker = Worker(device("TPU v4", "tpu", cores=describe(Seat()).cores, handle="0"))
    outcome = worker.run(RoundJob(fc(framework="jax"), 0.01, GIB, Patience(120, 60)))
    worker.close()
    assert outcome.kind == "unavailable"
