import csv
import random
from dataclasses import replace

import pyarrow.parquet
import pytest
from support import GIB, OFFLOAD, RATE, device, ideal, timing, two_layers

import orchestrator
from orchestrator.driver.overview import read_overview
from orchestrator.rows.aggregate import aggregate, spread_of_interval
from orchestrator.rows.rates import rates
from orchestrator.spec.columns import COLUMNS, RATES
from orchestrator.store.answers import save_records
from orchestrator.store.database import Database
from orchestrator.store.imports import add_rows
from orchestrator.store.results import read_history, read_results
from orchestrator.store.schema import imported
from workers.outcomes import Peak
from workers.protocol import PeakJob

TWO = "grid: {model: fc, nodes: [32, 64]}\n"
CAPPED = "grid: {model: fc, layers: 64, nodes: 256, batch: [16384, 32768]}\n"
NO_TIME = {"time_limit": 0.01}


def test_a_row_has_the_right_figures(store):
    def respond(job):
        if isinstance(job, PeakJob):
            return Peak(4e9 if job.framework == "jax" else 2e9)
        return timing(step_s=0.02, peak_bytes=12345)

    text = "grid: {model: fc, layers: 2, nodes: 100, input: 50, output: 10, batch: 200}\n"
    store.launch(text + "prices: {cpu: 2}", respond=respond)
    (row,) = store.rows()
    expected = {
        "layers": 2,
        "threads": 2,
        "params": 16_210,
        "flops": 17_200_000,
        "step_ms": 20,
        "step_ms_low": None,
        "throughput": 10_000,
        "examples_per_cost": 18_000_000,
        "flops_per_s": 860e6,
        "peak_flops_per_s": 4e9,  # the best of any framework
        "flops_utilization": 0.215,
        "peak_source": "measured",
        "peak_memory_bytes": 12345,
        "capped": False,
        "step_energy_mj": None,
    }
    assert {name: row[name] for name in expected} == pytest.approx(expected)


def test_an_accelerators_row_has_its_datasheet_chips_and_energy(store):
    def respond(job):
        return replace(timing(step_s=0.5), metrics={"step_energy_mj": 7.0, "throttled": "heat"})

    text = "grid: {model: rnn, framework: jax, precision: bf16}\nprices: {gpu: 2}"
    store.launch(text, on=device("NVIDIA A100-SXM4-80GB", "gpu"), respond=respond)
    store.sql("UPDATE answers SET chips = 2")
    (row,) = store.rows()
    expected = {
        "threads": None,
        "peak_source": "datasheet",
        "peak_flops_per_s": 624e12,
        "flops_utilization": 2 * row["flops"] / 624e12,
        "bandwidth_utilization": row["bytes_moved"] / 2039e9,
        "examples_per_cost": 128 * 3600 / 4,
        "step_energy_mj": 7,
        "throttled": "heat",
    }
    assert {name: row[name] for name in expected} == pytest.approx(expected)


def test_a_users_axes_keep_their_types(store):
    files = {"m.py": "def net(batch=1, n=1, rate=0.5, on=True, kind='', größe=None): 0".encode()}
    text = """grid: {model: m.py:net, n: 1e12, rate: 2, kind: "it's 100%", größe: [null, 1, x]}"""
    store.launch(
        text, files=files, respond=lambda job: Peak(1) if isinstance(job, PeakJob) else timing()
    )
    rows = store.rows()
    assert [rows[0][name] for name in ("n", "rate", "on", "kind")] == [1e12, 2, True, "it's 100%"]
    assert [row["größe"] for row in rows] == [None, "1", "x"]


def test_offload_rows_and_their_trials_are_stored(store):
    text = OFFLOAD.replace("offload:", "offload:\n  verify: true")
    store.launch(text, respond=two_layers)
    before = store.rows()
    assert store.launch(text, respond=two_layers).tried == [] and store.rows() == before
    assert {(row["pattern"], row["verified_latency_ms"]) for row in before} == {
        ("mobile>cloud", 550)
    }
    store.launch(text.replace("3g, ", ""), respond=two_layers)
    assert (len(store.rows()), len(store.rows(all=True)), store.status().pending) == (4, 8, 0)


def test_utilization_follows_a_peak_that_rises(store):
    store.launch(TWO)
    before = store.rows()[0]["flops_utilization"]
    store.launch(
        TWO, "later", respond=lambda job: Peak(2 * RATE) if isinstance(job, PeakJob) else ideal(job)
    )
    assert store.rows()[0]["flops_utilization"] == pytest.approx(before / 2)


def test_facts_come_back_as_they_were_and_writing_twice_changes_nothing(store):
    written = store.launch(CAPPED, memory_limit_bytes=GIB).facts
    with Database(store.location, writing=True) as database:
        save_records(database, "test", "default", written)
    assert store.facts() == written


def test_launching_again_changes_no_row(store):
    store.launch(CAPPED, memory_limit_bytes=GIB)
    before = store.rows()
    assert store.launch(CAPPED, memory_limit_bytes=GIB).tried == []
    assert store.rows() == store.rows(all=True) == before
    assert [(row["batch"], row["capped"]) for row in before] == [(8192, True)] * 2
    assert len({row["measurement_id"] for row in before}) == 1


def test_a_new_label_measures_afresh_and_keeps_the_old_rows(store):
    store.launch(TWO)
    before = store.rows()
    assert len(store.launch(TWO, "new").tried) == 2
    assert store.rows()[:2] == before
    assert len({row["measurement_id"] for row in store.rows()}) == 4


def test_another_sweep_reuses_measurements(store):
    store.launch(TWO)
    assert store.launch(TWO, name="other").tried == []
    assert [row["sweep"] for row in store.rows()] == ["other", "other", "test", "test"]


def test_a_removed_point_is_kept_out_of_view_until_it_returns(store):
    store.launch(TWO)
    store.launch(TWO, "new")
    store.launch(TWO.replace("32, ", ""), "new")
    assert [row["nodes"] for row in store.rows()] == [64, 64]
    assert len(store.rows(all=True)) == 4
    assert (store.status().total, store.status().pending) == (1, 0)
    assert store.launch(TWO, "new").tried == []
    assert len(store.rows()) == 4


def test_rows_come_from_the_latest_environment_that_has_them(store):
    store.launch(TWO)
    store.launch(TWO, on=device(torch="2.1"), **NO_TIME)
    assert [row["framework_version"] for row in store.rows()] == ["2.0", "2.0"]
    assert store.status().pending == 2
    store.launch(TWO, on=device(torch="2.1"))
    assert [row["framework_version"] for row in store.rows()] == ["2.1", "2.1"]
    assert len(store.rows(all=True)) == 4
    with Database(store.location) as database, database.transaction() as connection:
        current, earlier = read_history(connection, "test")
    assert current.to_pylist() == store.rows()
    assert earlier["framework_version"].to_pylist() == ["2.0", "2.0"]
    assert store.launch(TWO).tried == []
    assert [row["framework_version"] for row in store.rows()] == ["2.0", "2.0"]


def test_a_summary_leaves_out_the_rows_that_wait_to_be_measured_again(store):
    text = "grid: {model: fc, framework: [torch, jax]}"
    store.launch(text)
    store.launch(text, on=device(cores=(0,), jax=None))
    status = store.status()
    assert (status.statuses["ok"], status.pending, status.outdated) == (1, 1, 1)
    with Database(store.location) as database, database.transaction() as connection:
        assert [series.rows for series in read_overview(connection, status, None)[0]] == [1]
    assert "1 row from another environment" in orchestrator.report(db=store.db).basis[1]


def test_a_row_stays_in_view_while_it_waits_for_more_rounds(store):
    store.launch(TWO)
    store.launch(TWO + "measure: {rounds: 3}", **NO_TIME)
    assert [row["rounds"] for row in store.rows()] == [1, 1]
    assert store.status().pending == 2


@pytest.mark.parametrize("limit", [GIB // 4, 8 * GIB])
def test_a_row_that_a_changed_limit_overturns_leaves_the_view_at_once(store, limit):
    store.launch(CAPPED, memory_limit_bytes=GIB)
    store.launch(CAPPED, memory_limit_bytes=limit, **NO_TIME)
    assert store.rows() == []
    assert len(store.rows(all=True)) == store.status().pending == 2


def test_parquet_csv_and_the_view_agree(store, tmp_path):
    store.launch("grid: {model: fc, layers: 128, nodes: [32, 8192]}", label='=SUM(A1), "é"')
    for name in ("out.parquet", "deep/out.CSV"):
        assert orchestrator.export(output=tmp_path / name, db=store.db) == 2
    parquet = pyarrow.parquet.read_table(tmp_path / "out.parquet").to_pylist()
    with (tmp_path / "deep/out.CSV").open(encoding="utf-8") as file:
        text = list(csv.DictReader(file))
    view = store.sql("SELECT * FROM results ORDER BY nodes")
    *names, as_json = view[0]._fields

    assert list(parquet[0]) == list(text[0]) == names and as_json == "model_axes"
    assert [row[names.index("step_ms")] for row in view] == [parquet[0]["step_ms"], None]
    assert [row["step_ms"] for row in text] == [repr(parquet[0]["step_ms"]), ""]
    assert parquet[0]["label"] == '=SUM(A1), "é"'
    assert text[0]["label"] == '\'=SUM(A1), "é"'


def test_failed_rows_can_be_read_alone(store):
    store.launch("grid: {model: fc, layers: 128, nodes: [32, 8192]}")
    with Database(store.location) as database, database.transaction() as connection:
        assert read_results(connection, "test", only_failed=True).to_pylist() == store.rows()[1:]


def test_an_empty_export_has_the_same_columns_and_types(store):
    store.launch(TWO, **NO_TIME)
    empty = orchestrator.results(db=store.db)
    store.launch(TWO)
    assert len(empty) == 0
    assert empty.schema == orchestrator.results(db=store.db).schema


def test_rounds_count_equally():
    figures = aggregate([timing(0.010), timing(0.030), timing(0.011)])
    assert (figures["step_ms"], figures["step_ms_mean"]) == pytest.approx((11, 17))
    assert (figures["samples"], figures["rounds"]) == (15, 3)


@pytest.mark.parametrize("rounds", [3, 5, 20])
def test_the_interval_covers_the_true_median_95_times_in_100(rounds):
    draw = random.Random(0).lognormvariate
    rows = [aggregate([timing(draw(0, 0.1)) for _ in range(rounds)]) for _ in range(2000)]
    covered = sum(row["step_ms_low"] <= 1000 <= row["step_ms_high"] for row in rows)
    assert 0.94 <= covered / 2000 <= 0.975
    assert spread_of_interval(rows[0]) == pytest.approx(rows[0]["step_ms_spread"])


def test_a_launch_rewrites_only_the_rows_that_changed(store):
    grid = "grid: {model: fc, nodes: {from: 1, to: 30}}\n"
    store.launch(grid)
    store.sql("UPDATE answers SET host = 'untouched'")
    store.launch("grid: {model: fc, nodes: 7}\nmeasure: {rounds: 2}", name="another")
    store.launch(grid)
    rewritten = [row for row in store.rows(sweep="test") if row["host"] != "untouched"]
    assert [(row["nodes"], row["rounds"]) for row in rewritten] == [(7, 2)]
    store.sql("UPDATE answers SET derived_by = 'other code'")
    store.launch(grid)
    assert {row["host"] for row in store.rows(sweep="test")} == {"node"}


def test_600_sweeps_keep_their_own_axes_and_the_views_stay_valid(store, tmp_path):
    """Each has four axes of its own, and a view has at most 2,000 columns."""
    store.launch(TWO)
    (launched, _) = store.rows()
    store.sql("CREATE VIEW mine AS SELECT nodes FROM results WHERE sweep = 'test'")
    common = launched | {"model": "m", "latest": True}
    rows = {
        f"line {n}": {name: common[name] for name in common if name in imported.c}
        | {"sweep": f"s{n}", "model_axes": {f"{letter}{n}": n for letter in "abcd"}}
        for n in range(600)
    }
    with Database(store.location, writing=True) as database:
        add_rows(database, rows, replace=False)
    store.launch(OFFLOAD, name="late", respond=two_layers)

    (last,) = store.rows(sweep="s599")
    assert [name for name in last if name not in COLUMNS] == ["a599", "b599", "c599", "d599"]
    assert store.rows(sweep="test")[0] == launched
    assert orchestrator.export(output=tmp_path / "all.parquet", db=store.db) == 610
    everything = pyarrow.parquet.read_table(tmp_path / "all.parquet", columns=["a0", "d599"])
    assert [column.drop_null().to_pylist() for column in everything.columns] == [[0], [599]]

    (in_view,) = store.sql("SELECT * FROM all_results WHERE sweep = 's0'")
    assert in_view.d0 == 0 and "a98" in in_view._fields and "a99" not in in_view._fields
    as_json = "SELECT CAST(model_axes ->> 'd599' AS integer) FROM results WHERE sweep = 's599'"
    assert store.sql(as_json) == [(599,)]
    assert store.sql("SELECT COUNT(latency_ms) FROM results") == [(8,)]
    assert store.sql("SELECT * FROM mine ORDER BY 1") == [(32,), (64,)]


def test_the_views_and_python_give_the_same_rates(store):
    text = "grid: {model: rnn, framework: jax, precision: bf16}\nprices: {gpu: 2}"
    store.launch(text, on=device("NVIDIA A100-SXM4-80GB", "gpu"))
    (row,) = store.rows()
    in_python = rates(row, 312e12, 2039e9, price=2)
    assert store.sql(f"SELECT {', '.join(RATES)} FROM results") == [
        tuple(in_python[name] for name in RATES)
    ]
