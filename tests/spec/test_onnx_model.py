"""What the driver reads of an ONNX file."""

import tracemalloc

import pytest

pytest.importorskip("onnx")

from onnx_files import FLOAT, INT64, dense, node, save

from orchestrator.errors import InputError
from orchestrator.spec.attachments import Files
from orchestrator.spec.onnx_model import read_onnx_model
from orchestrator.spec.sweep import parse_sweep
from workers.onnx_file import Signature


def sweep_in(folder, axes=""):
    content = f"grid: {{model: net.onnx, {axes}}}".encode()
    return parse_sweep(content, "test.yaml", "test", Files(folder))


def tokens(*shape):
    return INT64, list(shape)


CACHE = {
    "input_ids": tokens("batch_size", "sequence_length"),
    "attention_mask": tokens("batch_size", "past_sequence_length + 1"),
    "past_key_values.0.key": ["batch_size", 2, "past_sequence_length", 8],
}


@pytest.mark.parametrize(
    ("inputs", "defaults", "fixed_batch"),
    [
        ({"x": tokens("batch_size", "Sequence Length")}, {"sequence_length": 128}, None),
        ({"x": [None, 3, "H", "W"]}, {"h": 224, "w": 224}, None),
        ({"x": ["unk__1", 4], "z": ["unk__2", 4]}, {}, None),
        ({"x": ["time", "N", 4]}, {"time": 128}, None),
        ({"x": ["time", 2, 4]}, {"time": 128}, 2),
        ({"x": [4, 3, 8, 8]}, {}, 4),
        ({"x": [1, "N", 3]}, {"n": -1}, 1),
        ({"x": ["Batch", "N", "n"]}, {"n": -1, "n_dim": -1}, None),
        ({"x": ["b", "flops", "in", "2d"]}, {"flops_dim": -1, "in_dim": -1, "dim_2d": -1}, None),
        ({"x": ["batch", None]}, {"x_dim_1": -1}, None),
        ({"x": ["batch", "side"], "z": ["2*batch", "side//2"]}, {"side": -1}, None),
        (CACHE, {"past_sequence_length": 0, "sequence_length": 128}, None),
    ],
)
def test_dimensions_become_the_batch_and_the_axes(tmp_path, inputs, defaults, fixed_batch):
    save(tmp_path / "net.onnx", [node("Identity", next(iter(inputs)))], inputs)
    model = read_onnx_model("net.onnx", Files(tmp_path))
    assert {name: axis.default for name, axis in model.axes.items()} == defaults
    assert Signature.of(model.code).fixed_batch == fixed_batch
    assert model.batch == (fixed_batch or 1)


def test_a_mask_spans_the_cache_and_the_new_tokens(tmp_path):
    save(tmp_path / "net.onnx", [node("Identity", "input_ids")], CACHE)
    sweep = sweep_in(tmp_path, "past_sequence_length: 7, sequence_length: 3, batch: 2")
    [point] = sweep.grid.points()
    shapes = Signature.of(sweep.grid.model_code()["net.onnx"]).sized(point.axes())
    assert list(shapes.values()) == [(2, 3), (2, 10), (2, 2, 7, 8)]
    assert (point.framework, point.mode) == ("onnxruntime", "forward")


def test_a_dimension_without_a_usual_size_is_asked_for(tmp_path):
    save(tmp_path / "net.onnx", [node("Identity", "x")], {"x": (FLOAT, ["batch", "Audio-Size"])})
    with pytest.raises(InputError, match="needs a value for `audio_size`"):
        sweep_in(tmp_path)
    assert sweep_in(tmp_path, "Audio-Size: [8, 16]").size() == 2


def test_the_weights_are_never_read_and_a_stored_sweep_needs_no_file(tmp_path):
    sweep_in(dense(tmp_path / "net.onnx").parent)  # imports what it needs
    path = dense(tmp_path / "net.onnx", width=2**16)
    tracemalloc.start()
    sweep = sweep_in(tmp_path)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak_bytes < path.stat().st_size / 8
    path.unlink()
    assert sweep_in(sweep.files).grid.points() == sweep.grid.points()


@pytest.mark.parametrize(
    ("name", "spoil", "cause"),
    [
        ("net.onnx", None, "No such file"),
        ("net.onnx", lambda _: b"", "is empty"),
        ("net.onnx", lambda content: content[:-20], "cut short"),
        ("net.onnx", lambda _: b"<!DOCTYPE html><html></html>", "not an ONNX model"),
        ("net.onnx", lambda _: b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ("net.onnx.data", None, r"keeps its weights in .*net\.onnx\.data"),
        ("net.onnx.data", lambda content: content[:-1], "needs 8,192 bytes"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(tmp_path, name, spoil, cause):
    dense(tmp_path / "net.onnx", external=True)
    content = (tmp_path / name).read_bytes()
    (tmp_path / name).unlink()
    if spoil:
        (tmp_path / name).write_bytes(spoil(content))
    with pytest.raises(InputError, match=cause):
        sweep_in(tmp_path)
