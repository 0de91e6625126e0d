"""The steps of ONNX files."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

pytest.importorskip("workers.backends.onnxruntime")

from onnx import helper
from onnx_files import BOOL, FLOAT, INT32, INT64, dense, node, save, weight
from support import GIB, unstarved

from orchestrator.driver.model_files import ModelFiles, TooLargeToTravel
from orchestrator.spec.sweep import read_sweep
from workers import onnx_file
from workers.actor import Worker
from workers.backends import load_backend
from workers.backends.onnxruntime.provider import Provider
from workers.device_info import DeviceSlot
from workers.devices import describe
from workers.errors import JobError, Unavailable, Unsupported
from workers.measure.building import build_step
from workers.protocol import BreakdownJob, PeakJob, RoundJob, Timeouts

MICROSOFT = {"domain": "com.microsoft"}


def sweep_of(path, axes=""):
    (file := path.with_suffix(".yaml")).write_text(f"grid: {{model: {path.name}, {axes}}}")
    return read_sweep(file)


def job_of(path, axes="", kind=RoundJob):
    grid = sweep_of(path, f"threads: 1, {axes}").grid
    [point] = grid.points()
    return kind(point, 0.02, GIB, Timeouts(60, 60), grid.model_code()[path.name])


def step_of(path, axes=""):
    step, _ = build_step(job_of(path, axes), load_backend("onnxruntime")("cpu", 1, path.parent))
    step.load()
    step.run()
    return step


@pytest.fixture
def path(tmp_path):
    return tmp_path / "net.onnx"


@pytest.fixture(scope="module")
def worker(tmp_path_factory):
    cache = tmp_path_factory.mktemp("cache")
    worker = Worker(describe(DeviceSlot()), {"ORCHESTRATE_CACHE": str(cache)})
    yield worker
    worker.close()


def branch(operator):
    result = helper.make_tensor_value_info("r", FLOAT, None)
    return helper.make_graph([node(operator, "x,w", "r")], operator, [], [result])


HEADS = {"q": [2, 4, 6, 8], "k": [2, 2, 6, 8], "v": [2, 2, 6, 8]}
GRAPHS = {
    "gemm": ([node("Gemm", "x,w", transA=1, transB=1)], {"x": [3, 2]}, {"w": (5, 3)}, 2 * 3 * 5),
    "grouped": ([node("Conv", "x,w", group=2)], {"x": [2, 4, 5, 5]}, {"w": (6, 2, 3, 3)}, 108 * 18),
    "transposed": ([node("ConvTranspose", "x,w")], {"x": [2, 4, 5]}, {"w": (4, 6, 3)}, 40 * 18),
    "lstm": (
        [node("LSTM", "x,w,r", hidden_size=3)],
        {"x": [7, 2, 5]},
        {"w": (1, 12, 5), "r": (1, 12, 3)},
        7 * 2 * 12 * (5 + 3),
    ),
    "einsum": (
        [node("Einsum", "x,w", equation="...ij,jk->...ik")],
        {"x": [2, 3, 4]},
        {"w": (4, 5)},
        2 * 3 * 4 * 5,
    ),
    "attention": ([node("Attention", "q,k,v")], HEADS, {}, 2 * 64 * 6 * 6),
    "causal": ([node("Attention", "q,k,v", is_causal=1)], HEADS, {}, 64 * 6 * 7),
    "multi-head": (
        [node("MultiHeadAttention", "q,k,k", num_heads=2, **MICROSOFT)],
        {"q": [2, 6, 8], "k": [2, 9, 8]},
        {},
        2 * 16 * 6 * 9,
    ),
    "projecting": (
        [node("Attention", "x,w,b", num_heads=2, **MICROSOFT)],
        {"x": [2, 6, 8]},
        {"w": (8, 24), "b": (24,)},
        12 * 8 * 24 + 2 * 16 * 6 * 6,
    ),
    "branch taken": (
        [node("If", "c", then_branch=branch("MatMul"), else_branch=branch("Gemm"))],
        {"x": [2, 3], "c": (BOOL, [1])},
        {"w": (3, 5)},
        2 * 3 * 5,
    ),
}


@pytest.mark.parametrize("name", GRAPHS)
def test_flops_are_twice_the_multiply_adds_that_ran(path, name):
    nodes, inputs, shapes, multiply_adds = GRAPHS[name]
    weights = {name: weight(*shape) for name, shape in shapes.items()}
    counts = step_of(save(path, nodes, inputs, weights)).count()
    assert counts.flops == 2 * multiply_adds
    assert counts.params == sum(array.size for array in weights.values())


def test_an_operator_without_a_formula_leaves_the_flops_empty(path):
    nodes = [node("MatMul", "x,w", "z"), node("DFT", "z")]
    counts = step_of(save(path, nodes, {"x": [2, 8, 3]}, {"w": weight(3, 1)})).count()
    assert counts.flops is None and "DFT" in counts.note


def test_inputs_suit_their_uses(path):
    nodes = [node("Cast", "ids", "cast", to=INT64), node("Gather", "table,cast")]
    names = "ids", "attention_mask", "position_ids", "token_type_ids"
    inputs = {name: (INT64, ["batch", "length"]) for name in names} | {"speed": [1]}
    step = step_of(save(path, nodes, inputs, {"table": weight(5, 4)}), "batch: 2, length: 50")
    ids, mask, positions, types, speed = step.draw_inputs().values()
    assert set(ids.flat) == set(range(5)) and mask.all() and not types.any() and speed == 1
    assert positions.tolist() == 2 * [list(range(50))]


def test_a_cache_of_keys_and_values_counts_as_far_as_it_is_attended_to(path):
    attend = node(
        "GroupQueryAttention",
        "embeds,embeds,embeds,past_key,past_value,last,total",
        "y,keys,values",
        num_heads=2,
        kv_num_heads=2,
        **MICROSOFT,
    )
    nodes = [
        node("ReduceSum", "attention_mask", "total", keepdims=0),
        node("Sub", "total,one", "last"),
        attend,
    ]
    cache = ["batch", 2, "past_sequence_length", 8]
    inputs = {
        "embeds": ["batch", "sequence_length", 16],
        "attention_mask": (INT32, ["batch", "total_sequence_length"]),
        "past_key": cache,
        "past_value": cache,
    }
    save(path, nodes, inputs, {"one": np.ones(1, np.int32)})
    assert step_of(path, "sequence_length: 5").count().flops == 2 * 16 * 5 * 6
    assert step_of(path, "sequence_length: 1, past_sequence_length: 9").count().flops == 4 * 16 * 10


def test_a_fixed_batch_is_never_taken_for_another(path):
    assert step_of(dense(path, batch=4)).count().flops == 2 * 4 * 32 * 64
    with pytest.raises(Unsupported, match="fixed at 4"):
        step_of(path, "batch: 8")


def test_the_precision_is_that_of_the_kernels(path):
    counts = step_of(dense(path), "precision: fp16").count()
    assert (counts.precision, counts.weights) == ("fp32", "fp32")
    counts = step_of(dense(path, dtype=np.float16)).count()
    native = Provider("cpu", 1).multiplies_in("fp16")
    assert (counts.precision, counts.weights) == ("fp16" if native else "fp32", "fp16")


def test_a_gpu_is_never_replaced_by_the_cpu():
    if "CUDAExecutionProvider" not in sys.modules["onnxruntime"].get_available_providers():
        with pytest.raises(Unavailable, match="onnx-gpu"):
            load_backend("onnxruntime")("gpu", 1)


def test_rounds_profiles_and_peaks_need_no_torch(worker, path):
    timing = unstarved(worker, job_of(dense(path, external=True), "weights: int8, infeed: host"))
    assert (timing.counts.flops, timing.counts.weights) == (2 * 32 * 64, "int8")
    assert set(worker.report(timing).dependencies) == {
        "package python",
        "file net.onnx",
        "file net.onnx.data",
    }
    assert unstarved(worker, job_of(path, kind=BreakdownJob)).shares == {"matmul": 1}
    program = "import sys, workers.backends.onnxruntime; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.long
@pytest.mark.parametrize("precision", ["fp32", "int8"])
def test_it_has_peak_rates(worker, precision):
    assert unstarved(worker, PeakJob("onnxruntime", precision, 1)).flops_per_s > 0


def test_a_step_beyond_the_limit_does_not_fit(worker, path):
    job = job_of(dense(path, width=2**12), "batch: 131072")
    assert unstarved(worker, job).kind == "out_of_memory"


def test_a_small_file_travels_to_a_node_that_lacks_it(path):
    files, job = ModelFiles(sweep_of(dense(path, external=True))), job_of(path)
    job = replace(job, code=replace(job.code, sweep_folder="/elsewhere/sweeps"))
    with pytest.raises(JobError, match=r"no file /elsewhere/sweeps/net\.onnx on the node"):
        onnx_file.locate(job.code)
    assert files.send_missing(onnx_file.dependencies(job.code), job)
    job = files.attach(job)
    assert not files.send_missing(onnx_file.dependencies(job.code), job)
    step, _ = build_step(job, load_backend("onnxruntime")("cpu", 1, path.parent))
    step.load()


def test_a_large_file_does_not_travel(path):
    files, job = ModelFiles(sweep_of(dense(path, width=2**17))), job_of(path)
    with pytest.raises(TooLargeToTravel, match="same path on every node"):
        files.send_missing({"file net.onnx": "absent"}, job)
