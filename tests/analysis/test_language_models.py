"""Prefill, decode and models without a graph, in the report and in predictions."""

import csv
from dataclasses import replace

import pytest
from support import device, timing

import orchestrator
from workers.models import counts_of
from workers.outcomes import Counts, Peak
from workers.protocol import PeakJob

A100 = device("NVIDIA A100-SXM4-80GB", "gpu", memory=80 * 2**30)


def bound_by_flops_or_bytes(job):
    """int8 weights halve a decode step, and slow prefill by a quarter."""
    counts = counts_of(job.workload._replace(weights=None))
    step_s = max(counts.flops / 150e12, counts.bytes_moved / 1e12)
    if job.workload.weights == "int8":
        step_s *= 0.5 if job.workload.mode == "decode" else 1.25
    return timing(step_s)


def views(report, key):
    return next(section.views for section in report.sections if section.key == key)


@pytest.fixture
def report(sqlite_store):
    sqlite_store.launch(
        "grid: {model: decoder, mode: [prefill, decode], length: [512, 1024], batch: [1, 2, 4],"
        " precision: bf16, weights: [bf16, int8]}\nprices: {A100: 3.6}",
        on=A100,
        respond=bound_by_flops_or_bytes,
    )
    return orchestrator.report("test", db=sqlite_store.db)


def test_prefill_and_decode_each_have_their_own_findings(report):
    text = "\n".join(report.findings)
    assert "int8 weights are 2× as fast as bf16 weights (decode)" in text
    assert "bf16 weights are 1.25× as fast as int8 weights (prefill)" in text
    assert "In decode, NVIDIA A100-SXM4-80GB moved" in text and "of its peak bandwidth" in text
    for mode in ("prefill", "decode"):
        rows = [row for row in report.rows if (row["mode"], row["length"]) == (mode, 512)]
        cost = min(1000 / row["tokens_per_s"] for row in rows)
        assert f"length=512, the cheapest million tokens measured cost {cost:.3g}:" in text
    fits = {(fit["mode"], fit["target"]) for fit in report.figures()["regression"]}
    assert ("decode", "flops_utilization") not in fits


def test_the_charts_have_the_bandwidth_of_decode_and_the_price_of_tokens(report):
    for view in views(report, "heat_maps"):
        assert ("bandwidth utilization" in str(view.figure)) == (", decode" in view.name)
    assert all("price of a million tokens" in str(view.figure) for view in views(report, "price"))


def test_a_length_is_predicted_for_a_model_without_a_graph(tmp_path):
    def step_ms(batch, length):
        return 2 + batch * length * (1 + length / 2000) / 100

    points = [(2**batch, 2**length) for batch in range(5) for length in range(6, 13)]
    with (tmp_path / "rows.csv").open("w") as file:
        header = "model", "framework", "mode", "device", "status", "batch", "length", "step_ms"
        fixed = "hf:some/model", "torch", "prefill", "A", "ok"
        lines = [(*fixed, *point, step_ms(*point)) for point in points[::2]]
        csv.writer(file).writerows([header, *lines])
    orchestrator.import_rows(tmp_path / "rows.csv", db=tmp_path / "results.db")
    predicted = orchestrator.predict("rows", db=tmp_path / "results.db").rows
    assert len(predicted) == len(points) // 2
    for row in predicted:
        assert row["predicted_step_ms"] == pytest.approx(step_ms(row["batch"], row["length"]), 0.05)


def test_a_step_that_multiplies_in_int8_is_held_against_that_peak(store):
    def respond(job):
        if isinstance(job, PeakJob):
            return Peak(4e12 if job.precision == "int8" else 1e12)
        return replace(timing(0.001), counts=Counts(10, 10**8))

    store.launch(
        "grid: {model: net.py:net, mode: forward, framework: [torch, onnxruntime],"
        " weights: [fp32, int8]}",
        files={"net.py": b"def net(batch=1): ..."},
        on=device(onnxruntime="1.0"),
        respond=respond,
    )
    in_view = store.sql("SELECT framework, weights, flops_utilization FROM results")
    shares = {(framework, weights): share for framework, weights, share in in_view}
    assert shares.pop(("onnxruntime", "int8")) == pytest.approx(0.025)
    assert list(shares.values()) == pytest.approx([0.1] * 3)
    compared = orchestrator.report("test", db=store.db).figures()["software"]
    assert len(compared) == 4
