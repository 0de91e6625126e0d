"""torch's models in ONNX Runtime."""

import os
import time
from dataclasses import replace

import numpy as np
import pytest

pytest.importorskip("workers.backends.onnxruntime")
pytest.importorskip("onnxscript")

from support import GIB, MIB, fc, unstarved

from orchestrator.spec.sweep import read_sweep
from workers.actor import Worker
from workers.backends.onnxruntime.export import check_outputs
from workers.backends.onnxruntime.inputs import with_batch
from workers.device_info import DeviceSlot
from workers.devices import describe
from workers.errors import JobError
from workers.measure.cache import onnx_entry, prune
from workers.outcomes import Timing
from workers.protocol import RoundJob, Timeouts

MODEL = """
import torch
{top}
class Net(torch.nn.Linear):
    def forward(self, x, scale=1):
        y = super().forward(x) * scale
        return {result}
def model(batch=2):
    return Net(8, 4), dict(x=torch.randn(batch, 8), scale=2)
"""
BERT = """{"model_type": "bert", "architectures": ["BertForMaskedLM"], "vocab_size": 99,
"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}"""


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(scope="module")
def worker(cache):
    worker = Worker(describe(DeviceSlot()), {"ORCHESTRATE_CACHE": str(cache)})
    yield worker
    worker.close()


def exports(cache):
    return len(list(cache.rglob("model.onnx")))


def job_of(folder, axes):
    settings = "framework: onnxruntime, mode: forward, threads: 1"
    (folder / "sweep.yaml").write_text(f"grid: {{{axes}, {settings}}}")
    grid = read_sweep(folder / "sweep.yaml").grid
    [point] = grid.points()
    return RoundJob(point, 0.02, GIB, Timeouts(120, 60), grid.model_code().get(point.model))


def own_job(folder, result="y", top="", axes="batch: 2"):
    (folder / "net.py").write_text(MODEL.format(result=result, top=top))
    return job_of(folder, f"model: 'net.py:model', {axes}")


def test_a_built_in_model_is_exported_once_for_every_batch(worker, cache):
    before = exports(cache)
    for batch in (1, 5):
        workload = fc(batch=batch, framework="onnxruntime", mode="forward", threads=1)
        timing = unstarved(worker, RoundJob(workload, 0.02, GIB, Timeouts(120, 60)))
        assert isinstance(timing, Timing) and timing.peak_memory_bytes < 32 * MIB
    assert exports(cache) == before + 1
    assert {"package torch", "package onnxscript"} <= worker.report(timing).dependencies.keys()


@pytest.mark.long
def test_a_users_model_is_exported_again_after_any_edit(worker, cache, tmp_path):
    before = exports(cache)
    job = own_job(
        tmp_path, result="y + 0 * (y @ EYE)", top="EYE = torch.eye(int(open('n').read()))"
    )
    (tmp_path / "n").write_text("4")
    for _ in range(2):
        assert unstarved(worker, job).counts.flops == 2 * 2 * (8 * 4 + 4 * 4)
    assert exports(cache) == before + 1
    assert unstarved(worker, own_job(tmp_path)).counts.flops == 2 * 2 * 8 * 4  # the same outputs
    assert exports(cache) == before + 2


@pytest.mark.long
def test_torchs_memory_neither_counts_nor_meets_the_limit(worker, tmp_path):
    job = own_job(tmp_path, top="UNUSED = torch.ones(2**27)")
    timing = unstarved(worker, replace(job, memory_limit_bytes=64 * MIB))
    assert timing.peak_memory_bytes < 32 * MIB


@pytest.mark.long
@pytest.mark.parametrize(
    ("result", "axes", "kind", "cause"),
    [
        ("y * 1.5 if torch.onnx.is_in_onnx_export() else y", "", "error", "by 50%"),
        ("y * 1.5 if torch.onnx.is_in_onnx_export() else y", "weights: int8", "error", "by 50%"),
        ("y if y.sum() > 0 else -y", "", "unsupported", "does not export to ONNX"),
        ("y.missing", "", "error", "net.py:7: AttributeError"),
        ("y", "precision: fp16, weights: int8", "unsupported", "ONNX Runtime"),
    ],
)
def test_a_wrong_export_gives_no_time(worker, tmp_path, result, axes, kind, cause):
    failure = unstarved(worker, own_job(tmp_path, result, axes=axes or "batch: 2"))
    assert failure.kind == kind and cause in failure.detail


@pytest.mark.long
def test_a_librarys_model_has_torchs_counts_at_any_batch(worker, cache, tmp_path):
    pytest.importorskip("transformers")
    (tmp_path / "bert").mkdir()
    (tmp_path / "bert/config.json").write_text(BERT)
    before = exports(cache)
    jobs = [job_of(tmp_path, f"model: 'hf:./bert', length: 8, batch: {size}") for size in (1, 3)]
    one, three = (unstarved(worker, job).counts for job in jobs)
    assert exports(cache) == before + 1 and three.flops == 3 * one.flops
    in_torch = replace(
        jobs[1], workload=jobs[1].workload._replace(framework="torch", compile=False)
    )
    assert unstarved(worker, in_torch).counts[:2] == three[:2]


def test_outputs_may_differ_only_by_their_precisions_rounding():
    expected = np.linspace(-1, 1, 12).reshape(4, 3)
    check_outputs([1.01 * expected[:1]], [expected], "fp16")
    for wrong, cause in [
        (1.01 * expected, "by 1%"),
        (expected.T, "shape"),
        (np.nan * expected, ""),
    ]:
        with pytest.raises(JobError, match=cause or "differs"):
            check_outputs([wrong], [expected], "fp32")


def test_a_larger_batch_is_like_its_example():
    ids, positions = np.array([[3, 9], [5, 4]]), np.array([[0, 1], [0, 1]])
    grown = with_batch("ids", ids, 100)
    assert (grown[:2] == ids).all() and set(grown.flat) == set(range(3, 10))
    assert with_batch("positions", positions, 3).tolist() == 3 * [[0, 1]]


def test_a_large_export_evicts_no_program_and_stays_while_it_is_used(tmp_path):
    (own := tmp_path / f"orchestrate-{'0' * 16}").mkdir()
    (own / "a.xla").touch()
    entry = onnx_entry(own, "key", lambda folder: (folder / "weights").touch())
    os.truncate(entry / "weights", 2**40)  # a hole, which takes no room
    prune(tmp_path, GIB)
    assert onnx_entry(own, "key", pytest.fail) == entry
    for path in (entry, entry / "weights"):
        os.utime(path, (0, time.time() - 3600))
    prune(tmp_path, GIB)
    assert [path.name for path in own.iterdir()] == ["a.xla"]
