"""ONNX Runtime on an idle NVIDIA GPU, with the extra `onnx-gpu`."""

from statistics import median

import pytest
from support import GIB, fc, unstarved

from workers.actor import Worker
from workers.device_info import DeviceSlot
from workers.devices import describe
from workers.protocol import RoundJob, Timeouts

WEIGHT_BYTES = 4 * 8 * 4096**2


@pytest.fixture(scope="module")
def worker():
    device = describe(DeviceSlot(type="gpu", accelerators=1, gpus=1))
    if not device.has("onnxruntime"):
        pytest.skip("needs onnxruntime-gpu")
    worker = Worker(device)
    yield worker
    worker.close()


def measure(worker, batch=4096, framework="onnxruntime", **axes):
    workload = fc(8, 4096, 4096, 8, batch, framework=framework, mode="forward", **axes)
    job = RoundJob(workload._replace(optimizer=None), 1, 8 * GIB, Timeouts(300, 60))
    return unstarved(worker, job)


def seconds(worker, **axes):
    return median(measure(worker, **axes).samples_s)


def test_products_take_as_long_as_torchs_and_fp32_is_not_tf32(worker):
    for precision in ("fp32", "fp16"):
        in_torch = seconds(worker, framework="torch", precision=precision)
        assert seconds(worker, precision=precision) == pytest.approx(in_torch, rel=0.3)


def test_a_resident_batch_is_not_copied(worker):
    assert seconds(worker, precision="fp16", infeed="host") > 1.2 * seconds(
        worker, precision="fp16"
    )


def test_the_peak_is_the_sessions_and_has_a_limit(worker):
    assert measure(worker, batch=1).peak_memory_bytes == pytest.approx(WEIGHT_BYTES, rel=0.25)
    assert measure(worker, batch=2**19).kind == "out_of_memory"


def test_int8_never_runs_on_the_cpu(worker):
    assert measure(worker, weights="int8").kind == "unsupported"
