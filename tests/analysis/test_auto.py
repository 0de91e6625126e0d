"""A row holds what `auto` came to, and every analysis goes by what was asked."""

import csv
from dataclasses import replace

import pytest
from stored import StoredLaunches
from support import gpu, ideal, timing

import orchestrator
from orchestrator.analysis.study import Study
from workers.outcomes import Counts
from workers.protocol import PeakJob

MODELS = "model: [fc, cnn, alexnet], batch: 8, mode: forward"


def exported(store, path, without=()):
    orchestrator.export("test", output=path, db=store.db)
    with path.open() as file:
        rows = [{k: v for k, v in row.items() if k not in without} for row in csv.DictReader(file)]
    with path.open("w") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return path


def test_what_auto_comes_to_splits_no_setup(sqlite_store):
    sqlite_store.launch(f"grid: {{{MODELS}, precision: [fp32, bf16]}}")
    rows = sqlite_store.rows()
    assert all(row["weights"] == row["precision"] for row in rows)
    formats = {row["model"]: row["memory_format"] for row in rows}
    assert formats == {"fc": None, "cnn": "channels_last", "alexnet": "channels_first"}
    assert Study(rows).varying == {"precision"}
    (speedup,) = orchestrator.report("test", db=sqlite_store.db).figures()["software"]
    assert speedup["workloads"] == 3
    sides = "test@precision=fp32", "test@precision=bf16"
    assert len(orchestrator.compare(*sides, db=sqlite_store.db).changes) == 3


def test_requested_values_stay_apart_and_are_compared(sqlite_store):
    sqlite_store.launch(f"grid: {{{MODELS}, precision: bf16, weights: [auto, int8]}}", on=gpu())
    report = orchestrator.report("test", db=sqlite_store.db)
    (speedup,) = report.figures()["software"]
    assert {speedup[side]["weights"] for side in ("base", "other")} == {None, "int8"}
    for plain in ("auto", "bf16"):
        sides = f"test@weights={plain}", "test@weights=int8"
        assert len(orchestrator.compare(*sides, db=sqlite_store.db).changes) == 3


@pytest.mark.parametrize(("model", "without"), [("fc", ()), ("cnn", ("requested_axes",))])
def test_ids_survive_an_export(sqlite_store, tmp_path, model, without):
    axes = "weights: [auto, fp32], memory_format: [auto, channels_last]"
    sqlite_store.launch(f"grid: {{model: {model}, {axes}}}")
    copy = StoredLaunches(tmp_path / "copy.db")
    file = exported(sqlite_store, tmp_path / "test.csv", without)
    assert orchestrator.import_rows(file, db=copy.db).notices == []

    def cells(store):
        names = "point_id", "requested_axes", "weights", "memory_format"
        return {tuple(map(row.get, names)) for row in store.rows()}

    assert cells(copy) == cells(sqlite_store) and len(cells(copy)) == 4


def test_a_model_without_a_graph_has_what_its_run_showed_and_keeps_its_ids(sqlite_store, tmp_path):
    counts = Counts(10, 1000, precision="bf16", weights="bf16", memory_format="channels_first")
    sqlite_store.launch(
        "grid: {model: net.py:net, mode: forward, precision: [fp32, bf16]}",
        files={"net.py": b"def net(batch=1): ..."},
        respond=lambda job: (
            ideal(job) if isinstance(job, PeakJob) else replace(timing(), counts=counts)
        ),
    )
    copy = StoredLaunches(tmp_path / "copy.db")
    orchestrator.import_rows(exported(sqlite_store, tmp_path / "test.csv"), db=copy.db)
    for store in (sqlite_store, copy):
        ran = [(row["precision"], row["weights"], row["memory_format"]) for row in store.rows()]
        assert ran == [("bf16", "bf16", "channels_first")] * 2
    ids = ([row["point_id"] for row in store.rows()] for store in (sqlite_store, copy))
    assert next(ids) == next(ids)


@pytest.mark.parametrize(
    ("cells", "pairs"), [(",", 1), ("auto,auto", 1), ("fp32,channels_last", 1), ("int8,", 0)]
)
def test_another_tools_row_meets_ours_unless_it_ran_otherwise(sqlite_store, tmp_path, cells, pairs):
    sqlite_store.launch("grid: {model: lenet, batch: 8, mode: forward}")
    file = tmp_path / "theirs.csv"
    file.write_text(
        "model,batch,framework,mode,device,status,step_ms,weights,memory_format\n"
        f"lenet,8,torch,forward,Test CPU,ok,5,{cells}\n"
    )
    assert len(orchestrator.compare("test", file, db=sqlite_store.db).changes) == pairs
