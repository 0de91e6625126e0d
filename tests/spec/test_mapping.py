"""Sweeps that are given as Python's values, or as a command line's words."""

import math
from pathlib import Path

import numpy as np
import pytest

import orchestrator
from orchestrator import InputError
from orchestrator.spec.sweep import sweep_of_mapping
from orchestrator.spec.words import read_axes


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("m.py").write_text("def net(batch=1, x=None): ...")


def values_of(axes):
    points = sweep_of_mapping({"grid": {"model": "m.py:net", **axes}}).grid.points()
    return [dict(point.model_axes)["x"] for point in points]


TEXTS = ["3.10", "null", "true", "", " a: [b], #c ", 'q"\\\n\N{NO-BREAK SPACE}\x85é😀']


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (TEXTS, TEXTS),
        ((1, 1.0, True, None, 1e-5, -2), [1, 1.0, True, None, 1e-5, -2]),
        (range(2, 9, 3), [2, 5, 8]),
        (range(3, 0, -1), [3, 2, 1]),
        ({2, 1}, [1, 2]),
        (2 ** np.arange(3), [1, 2, 4]),
        ([np.float32(0.1), np.bool_(True), np.array(3), np.str_("4")], [0.1, True, 3, "4"]),
        (Path("data/a.txt"), ["data/a.txt"]),
        ([(8, 8), [16]], ["[8, 8]", "[16]"]),
        ({"from": 1, "to": 4, "times": 2}, [1, 2, 4]),
    ],
)
def test_pythons_values_arrive_as_they_were_given(given, expected):
    assert repr(values_of({"x": given})) == repr(expected)


@pytest.mark.parametrize(
    ("word", "expected"),
    [
        ("x=1,0.5,true,null,a b,c/d:e", [1, 0.5, True, None, "a b", "c/d:e"]),
        ('X="3.10","a,b"', ["3.10", "a,b"]),
        ("x=[8,8],[16]", ["[8, 8]", "[16]"]),
        ("x={from: 1, to: 4, times: 2}", [1, 2, 4]),
    ],
)
def test_words_are_read_as_a_list_in_a_file_is(word, expected):
    assert repr(values_of(read_axes([word]))) == repr(expected)


def unreachable():
    def net(batch): ...

    return net


@pytest.mark.parametrize(
    ("sweep", "message"),
    [
        ({"grid": {"model": "fc", "bach": 8}}, "grid.bach: unknown axis; did you mean 'batch'?"),
        ({"grid": {"model": "fc", "batch": 1, "Batch": 2}}, "grid.batch: is given twice"),
        ({"grid": {"model": "fc", "batch": []}}, "grid.batch: needs a value"),
        ({"grid": {"model": "fc", "batch": iter([1])}}, "grid.batch: is of the type list_iterator"),
        ({"grid": {"model": "fc", "batch": range(1, 10**7)}}, "grid.batch: 9,999,999 values are"),
        ({"grid": {"model": "m.py:net", "x": math.nan}}, "grid.x: nan is not a number"),
        ({"grid": {"model": "fc"}, "measure": {"rounds": 0}}, "measure.rounds: must be at least"),
        ({"grid": {"model": "fc"}, "name": "a.yaml"}, "name: 'a.yaml' would be taken for a file"),
        ({"grid": {"model": unreachable()}}, "grid.model: unreachable.<locals>.net is a lambda,"),
        ({"model": "fc"}, "model: is an axis; put it under `grid`"),
        ({}, "a sweep needs a `grid`"),
    ],
)
def test_an_error_names_the_key_and_no_line(sweep, message):
    with pytest.raises(InputError) as error:
        orchestrator.plan(sweep)
    assert str(error.value).startswith(message)


def test_a_name_follows_the_content_and_not_the_order_of_its_keys():
    grids = [{"model": "m.py:net", "x": 1}, {"x": 1, "model": "m.py:net"}, {"model": "m.py:net"}]
    first, same, other = (orchestrator.plan({"grid": grid}).sweep for grid in grids)
    assert first == same != other
    assert first.startswith("net-")
