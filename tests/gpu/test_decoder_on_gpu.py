"""`decoder` on an idle NVIDIA GPU, from Ampere on: `make test-gpu`."""

from contextlib import closing

import pytest
from support import GIB, unstarved, workload_of

from workers.actor import Worker
from workers.device_info import DeviceSlot
from workers.devices import describe
from workers.libraries import Stack
from workers.models import costs_of
from workers.models.memory import floor_bytes
from workers.outcomes import Timing
from workers.protocol import RoundJob, Timeouts

SHAPE = {"layers": 4, "width": 1024, "heads": 16, "kv_heads": 4, "ffn": 2816, "vocab": 1000}
STEPS = [
    {"framework": "torch"},
    {"framework": "torch", "cuda_graphs": True},
    {"framework": "torch", "cuda_graphs": True, "compile": True},
    {"framework": "jax"},
]


@pytest.fixture(scope="module")
def peak_of():
    device = describe(DeviceSlot(type="gpu", accelerators=1, gpus=1))
    with closing(Worker(device, stacks=[Stack("torch"), Stack("jax")])) as worker:

        def peak_of(workload):
            outcome = unstarved(worker, RoundJob(workload, 0.2, 12 * GIB, Timeouts(600, 60)))
            assert isinstance(outcome, Timing), outcome
            return outcome.peak_memory_bytes

        yield peak_of


@pytest.mark.parametrize("precision", ["fp32", "bf16"])
@pytest.mark.parametrize("settings", STEPS)
def test_decode_holds_no_copy_of_a_layers_cache(peak_of, settings, precision):
    step = SHAPE | settings | {"mode": "decode", "length": 8192, "precision": precision}
    workload = workload_of("decoder", 64, **step)
    costs = costs_of(workload)
    keys_of_a_layer = 64 * costs.largest_cache * workload.element_bytes
    assert 0 <= peak_of(workload) - floor_bytes(costs, workload) < keys_of_a_layer


@pytest.mark.parametrize("settings", [*STEPS, {"framework": "torch", "precision": "fp32"}])
def test_prefill_keeps_no_scores(peak_of, settings):
    step = SHAPE | {"mode": "prefill", "length": 16384, "precision": "bf16"} | settings
    assert peak_of(workload_of("decoder", 1, **step)) < 2 * GIB  # a layer's scores take 8 GiB


@pytest.mark.parametrize("experts", [1, 8])
@pytest.mark.parametrize("framework", ["torch", "jax"])
def test_checkpointing_lowers_the_peak(peak_of, framework, experts):
    step = SHAPE | {"framework": framework, "precision": "bf16", "optimizer": "sgd"}
    workload = workload_of("decoder", 32, length=1024, experts=experts, **step)
    assert peak_of(workload._replace(checkpointing=True)) < 0.8 * peak_of(workload)
