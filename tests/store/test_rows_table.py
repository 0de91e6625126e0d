"""The table that shows result rows in a terminal."""

import pytest

from orchestrator.cli.rows import print_rows
from orchestrator.rows.table import in_reading_order, rows_table
from workers.outcomes import Failure, Peak, Timing
from workers.protocol import PeakJob


def respond(job):
    if isinstance(job, PeakJob):
        return Peak(1e15)
    if job.workload.batch > 16:
        return Failure("out_of_memory", "too much")
    return Timing((1.25,), 1, "time", 0.1, 3 * 2**20)


def shown(store, text):
    store.launch(text, respond=respond)
    found = rows_table(in_reading_order(store.rows()))
    return found, [dict(zip(found.table.headers, row, strict=True)) for row in found.table.rows]


def test_only_the_axes_that_were_varied_get_a_column(sqlite_store):
    grid = "grid: {model: [fc, rnn], batch: 8, mode: [train, forward], framework: [torch, jax]}"
    found, lines = shown(sqlite_store, grid)
    assert found.table.headers[: found.table.left] == ["model", "framework", "mode"]
    assert (lines[0]["step ms"], lines[0]["memory"]) == ("1,250", "3 MiB")
    assert not found.notes


def test_a_capped_or_failed_point_has_its_reason(sqlite_store):
    text = "grid: {model: fc, batch: [8, 64], precision: [fp32, tf32]}\nprices: {any: 3.6}"
    found, lines = shown(sqlite_store, text)
    assert [(line["batch"], line["step ms"], line["note"]) for line in lines] == [
        ("8", "1,250", ""),
        ("64→16", "1,250", "[1]"),
        ("8", "unsupported", "[2]"),
        ("64", "unsupported", "[2]"),
    ]
    assert found.notes[0].startswith("[1] capped to fit")
    assert found.notes[1] == "[2] only GPUs have TF32"
    assert lines[0]["cost/M examples"] == "156"  # 0.001 a second, and 6.4 examples in it


@pytest.mark.parametrize("columns", [100, 40])
def test_a_language_models_table_fits_and_no_figure_is_broken(
    sqlite_store, columns, monkeypatch, capsys
):
    grid = (
        "{model: decoder, layers: 1, mode: [prefill, decode], batch: [1, 8], length: [128, 1024]}"
    )
    sqlite_store.launch(f"grid: {grid}\nprices: {{any: 2}}", respond=respond)
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", str(columns))
    print_rows([row | {"step_ms_p90": 1300, "step_ms_p99": 1400} for row in sqlite_store.rows()])
    lines = [line for line in capsys.readouterr().out.splitlines() if "3 MiB" in line]
    assert len(lines) == 8
    assert max(map(len, lines)) <= 100
    assert any(
        line.split()[:7] == ["prefill", "1024", "8", "1,250", "1,300", "1,400", "6,554"]
        for line in lines
    )
