import pytest
from support import device

from orchestrator import InputError
from orchestrator.records import Environment
from orchestrator.spec.point import point_id
from orchestrator.spec.sweep import read_sweep

MODEL = """\
import os, helpers.blocks
from sizes import WIDE
def net(batch=8, *, numLayers=2, rate=0.5, act="relu", bias=True, cap=None,
        shape=(1, 2), device="cpu"):
    from helpers import lazy
def needy(batch, framework, width): ...
def clashing(batch, status): ...
def open_ended(batch=1, **options): ...
def unbatched(size=1): ...
"""
FILES = {
    "lib/model.py": MODEL,
    "lib/sizes.py": "WIDE = 3",
    "lib/helpers/__init__.py": "",
    "lib/helpers/blocks.py": "from . import inner",
    "lib/helpers/inner.py": "",
    "lib/helpers/lazy.py": "",
    "lib/unrelated.py": "",
    "broken.py": "x = 1\ndef net(:",
}


@pytest.fixture
def read(tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)

    def read(grid):
        (tmp_path / "sweep.yaml").write_text(f"grid: {{{grid}}}")
        return read_sweep(tmp_path / "sweep.yaml").grid

    return read


def test_values_take_the_type_of_their_defaults(read):
    (point,) = read(
        "model: lib/model.py:net, NumLayers: '1e1', rate: 1, act: 3, bias: No, cap: 7"
    ).points()
    assert repr(dict(point.model_axes)) == repr(
        {"act": "3", "bias": False, "cap": 7, "numLayers": 10, "rate": 1.0}
    )
    assert point.batch == 8


@pytest.mark.parametrize(
    ("axis", "written", "expected"),
    [
        ("cap", "['3.10', '3.1', 3.1, 1, 1.0, true]", ["3.10", "3.1", 3.1, 1, 1.0, True]),
        ("cap", "['', ' a', 'null', null]", ["", " a", "null", None]),
        ("rate", "['0.25', 'auto']", [0.25, "auto"]),
        ("shape", "[[8, 8], [16, [a, 0.5]], [], 3]", ["[8, 8]", '[16, ["a", 0.5]]', "[]", 3]),
        ("rate", "{from: 0.1, to: 0.5, step: 0.1}", [0.1, 0.2, 0.3, 0.4, 0.5]),
        ("rate", "{from: 1e-4, to: 1e-1, times: 10}", [1e-4, 1e-3, 1e-2, 1e-1]),
        ("cap", "{from: 0, to: 1, step: 0.5}", [0.0, 0.5, 1.0]),
        ("rate", "{from: 1, to: 2}", [1.0, 2.0]),
    ],
)
def test_each_value_is_a_point_as_it_was_typed(read, axis, written, expected):
    points = read(f"model: lib/model.py:net, {axis}: {written}").points()
    assert repr([dict(point.model_axes)[axis] for point in points]) == repr(expected)
    assert len(set(map(point_id, points))) == len(expected)


def test_writing_out_a_default_or_respelling_the_path_is_the_same_point(read):
    written = read("model: ./lib\\model.py:net, rate: .50, cap: null, batch: 8").points()
    assert written == read("model: lib/model.py:net").points()


def test_a_function_with_kwargs_takes_any_axis(read):
    points = read("model: lib/model.py:open_ended, depth: {from: 0, to: 1}, kind: Big").points()
    assert [dict(point.model_axes) for point in points] == [
        {"depth": n, "kind": "Big"} for n in (0, 1)
    ]


def test_local_imports_travel_and_editing_one_is_a_new_environment(read, tmp_path):
    def environment():
        (code,) = read("model: lib/model.py:net").model_code().values()
        assert {f"lib/{name}" for name, _ in code.files} == set(FILES) - {
            "lib/unrelated.py",
            "broken.py",
        }
        return Environment.of(device(), "torch", code).id

    before = environment()
    (tmp_path / "lib/unrelated.py").write_text("changed = True")
    (tmp_path / "lib/model.py").write_bytes(MODEL.replace("\n", "\r\n").encode())
    assert environment() == before
    (tmp_path / "lib/helpers/inner.py").write_text("changed = True")
    assert environment() != before


@pytest.mark.parametrize(
    ("grid", "message"),
    [
        ("model: lib/model.py", "not of the form file.py:function"),
        ("model: nowhere.py:net", "there is no file nowhere.py"),
        ("model: broken.py:net", "broken.py:2: "),
        ("model: lib/model.py:nett", "did you mean 'net'?"),
        ("model: lib/model.py:unbatched", "must take `batch`"),
        ("model: lib/model.py:needy, width: 1", "has no default `batch`"),
        ("model: lib/model.py:needy, batch: 1", "needs a value for `width`"),
        ("model: lib/model.py:net, rat: 1", "did you mean 'rate'?"),
        ("model: lib/model.py:net, rate: fast", "'fast' is not a number"),
        ("model: lib/model.py:net, rate: {from: 0, to: 9, step: 1e-9}", "past the limit"),
        ("model: fc, nodes: {from: 1, to: 9, step: 1.5}", "'1.5' is not a whole number"),
        ("model: lib/model.py:clashing, batch: 1", "name of a result column"),
        ("model: lib/model.py:open_ended, step_ms: 1", "name of a result column"),
        ("model: lib/model.py:open_ended, 'a\"b': 1", "not a name that a Python argument can have"),
    ],
)
def test_mistakes_are_named(read, grid, message):
    with pytest.raises(InputError) as error:
        read(grid)
    assert message in str(error.value)


def test_null_is_none_whatever_the_default(read):
    points = read("model: lib/model.py:net, act: [gelu, null]").points()
    assert [dict(point.model_axes)["act"] for point in points] == ["gelu", None]
