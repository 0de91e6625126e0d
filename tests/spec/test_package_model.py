"""`model: package.module:function`, as the driver reads it."""

import sys
from dataclasses import replace

import pytest

from orchestrator import InputError
from orchestrator.spec.attachments import Files
from orchestrator.spec.model_function import model_name
from orchestrator.spec.sweep import parse_sweep, sweep_of_mapping
from workers.measure.user_code import import_model, unpack

NEVER_RUN = "raise SystemExit('the driver ran it')\n"
PACKAGE = {
    "zoo/__init__.py": "from .vision import small as tiny\nfrom zoo.text import *\n" + NEVER_RUN,
    "zoo/text.py": "from . import *\ndef reader(batch=2, length=16): ...\nsame = reader",
    "zoo/vision/__init__.py": "from .nets import small",
    "zoo/vision/nets.py": "from ..text import reader\ndef small(batch=4, width=8): ...",
    "zoo/plain/bare.py": "def net(batch=1, depth=3): ...\nclass Net: ...",
    "single.py": "def net(batch=1, size=5): ...",
}


@pytest.fixture(params=["work", "site"])
def place(request, tmp_path, monkeypatch):
    for name, text in PACKAGE.items():
        (file := tmp_path / request.param / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
    (tmp_path / "work").mkdir(exist_ok=True)
    monkeypatch.chdir(tmp_path / "work")
    monkeypatch.syspath_prepend(tmp_path / "site")
    return request.param


def read(model):
    return sweep_of_mapping({"grid": {"model": model}})


@pytest.mark.parametrize(
    ("model", "axes"),
    [
        ("zoo.vision.nets:small", {"width": 8}),
        ("zoo:tiny", {"width": 8}),
        ("zoo:same", {"length": 16}),
        ("zoo.plain.bare:net", {"depth": 3}),
        ("single:net", {"size": 5}),
    ],
)
def test_the_signature_is_found_without_an_import(place, model, axes, monkeypatch):
    sweep = read(model)
    (point,) = sweep.grid.points()
    assert (point.model, dict(point.model_axes)) == (model, axes)
    assert not {"zoo", "single"} & sys.modules.keys()
    monkeypatch.undo()  # the stored copy is read where the package is missing
    stored = parse_sweep(sweep.content, "stored", "name", Files(sweep.files, str(sweep.folder)))
    assert stored.grid == sweep.grid


def test_only_a_package_beside_the_sweep_travels(place):
    (code,) = read("zoo.vision.nets:small").grid.model_code().values()
    travelling = set(PACKAGE) - {"zoo/plain/bare.py", "single.py"}
    assert set(code.all_files()) == (travelling if place == "work" else set())


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("zooo.text:reader", "no module 'zooo' is installed or in .*; did you mean 'zoo'"),
        ("zoo.vision.net:small", "zoo.vision has no module 'net'; did you mean 'nets'"),
        ("zoo.text.reader:net", "zoo.text has no module 'reader'; it is not a package"),
        ("zoo:tinny", "zoo has no top-level function 'tinny'; did you mean 'tiny'"),
        ("zoo.plain.bare:Net", "leads to no plain `def`"),
        ("math:sqrt", "math has no Python source"),
        ("tim:resnet50", "did you mean 'timm'"),
        ("hub:org/name", "not of the form .* hf:ID"),
    ],
)
def test_mistakes_are_named(place, model, message):
    with pytest.raises(InputError, match=message):
        read(model)


def test_a_node_without_the_sweeps_folder_imports_the_model(place, tmp_path, monkeypatch):
    (tmp_path / place / "zoo/__init__.py").write_text("from .vision import small as tiny")
    grid = read("zoo:tiny").grid
    (point,), (code,) = grid.points(), grid.model_code().values()
    monkeypatch.chdir(unpack(replace(code, sweep_folder="/nowhere/work"), tmp_path / "copy"))
    try:
        model, _ = import_model(code, point)
    finally:
        for name in [name for name in sys.modules if name.partition(".")[0] == "zoo"]:
            del sys.modules[name]
    assert model.keywords == {"batch": 4, "width": 8}
    source = tmp_path / ("copy/nowhere/work" if place == "work" else "site") / "zoo/vision/nets.py"
    assert model.func.__code__.co_filename == str(source)


def test_a_function_object_is_named_by_its_module():
    assert model_name(model_name) == "orchestrator.spec.model_function:model_name"
