"""Offload sweeps on simulated workers."""

import json

import pytest
from support import OFFLOAD as SWEEP
from support import Simulation, device, sweep_of
from support import two_layers as respond

from orchestrator import InputError
from orchestrator.offload.query import read_compression
from orchestrator.records import TaskRun
from workers.outcomes import Failure


@pytest.fixture
def sim():
    return Simulation()


def test_each_model_is_profiled_once_a_side_for_every_scenario(sim):
    sim.launch(SWEEP, respond=respond)
    assert sorted((step.model, step.threads, step.batch) for step in sim.tried) == [
        (model, threads, 1) for model in ("alexnet", "lenet") for threads in (1, 2)
    ]
    assert [result.status for result in sim.answers] == ["ok"] * 8
    more = SWEEP.replace("[3g,", "[3g, {name: lab, up_mbps: 1, down_mbps: 1, radio: 4g},")
    assert sim.launch(more.replace("10}", "20}"), respond=respond).tried == []
    assert len(sim.answers) == 12


def test_a_row_says_what_is_scaled_and_modelled(sim):
    result = sim.launch(SWEEP, respond=respond).answers[0]
    assert result.detail == "cloud times are divided by 10"
    assert json.loads(result.columns["placement"]) == {"conv0": "mobile", "head": "cloud"}
    expected = {
        "latency_ms": 1 + 400 * 8 / 1100 + 50 + 40 * 8 / 2027.5 + 150,
        "rtt_ms": 150,
        "mobile_only_energy_mj": 2002,
        "energy_source": "modelled",
        "cloud_speed": 10,
    }
    assert {name: result.columns[name] for name in expected} == pytest.approx(expected)


def test_a_verification_is_shared_stored_and_scaled(sim):
    text = SWEEP.replace("offload:", "offload:\n  verify: true")
    sim.launch(text, respond=respond)
    assert len(sim.tried) == 4 + 4  # both objectives choose one split
    assert sim.answers[0].columns["verified_latency_ms"] == pytest.approx(1000 - 450)
    assert sim.launch(text, respond=respond).tried == []


def test_failures_and_impossible_limits_are_rows(sim):
    def failing(job):
        return Failure("error", "boom") if job.workload.model == "alexnet" else respond(job)

    sim.launch(SWEEP + "  max_latency_ms: 10", respond=failing)
    assert {result.status for result in sim.answers} == {"error", "infeasible"}
    assert any("nearest is max_latency_ms 79.18" in result.detail for result in sim.answers)
    assert sim.launch(SWEEP, respond=respond).tried == []
    assert len(sim.launch(SWEEP, respond=respond, retry={"error"}).tried) == 2


def test_a_failure_on_one_side_spares_the_other_in_every_launch(sim):
    def failing(job):
        return Failure("out_of_memory", "full") if job.workload.threads == 1 else respond(job)

    text = SWEEP + "measure: {rounds: 3}"
    assert {result.status for result in sim.launch(text, respond=failing).answers} == {
        "does_not_fit"
    }
    assert sim.launch(text, respond=failing).tried == []


def test_limits_may_be_ranges():
    ranged, listed = (
        [point.id for point in sweep_of(f"{SWEEP}  max_latency_ms: {values}").kind_points]
        for values in ("{from: 100, to: 300, step: 100}", "[100, 200, 300]")
    )
    assert ranged == listed


def test_a_side_waits_for_its_own_host(sim):
    sim.launch(
        SWEEP.replace("threads: 1", "host: phone"), on=device(host="server"), respond=respond
    )
    assert (
        sim.tried == [] and "mobile side, 'cpu' on phone" in next(sim.source.shortages([])).reason
    )


def test_ids_follow_values_and_not_spelling():
    def ids(text, trace=b"0 1\n1 2"):
        return {point.id for point in sweep_of(text, files={"t.txt": trace}).kind_points}

    written_out = "  mode: forward\n  batch: 1\n  max_cloud_ms: null\n  update_fraction: [0, 1]\n"
    assert ids(SWEEP) == ids(
        SWEEP.replace("wifi", "Wi-Fi").replace("2}", "2.0, speed: 1}") + written_out
    )
    assert not ids(SWEEP) & ids(SWEEP.replace("power_w: 2", "power_w: 3"))
    traced = SWEEP.replace("[3g, wifi]", "{name: bus, up_trace: t.txt, down_mbps: 1, radio: 3g}")
    assert ids(traced) == ids(traced, b"0,1\r\n1,2.0\r\n") != ids(traced, b"0 1\n.5 1\n1 3")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("wifi", "5g", "test.yaml:6: grid.network: unknown network '5g'"),
        ("wifi", "{name: x, up_mbps: 1}", "needs either `down_mbps` or `down_trace`"),
        ("wifi", "{name: x, up_mbps: 0, down_mbps: 1}", "up_mbps: must be above zero"),
        ("wifi", "{name: x, up_mbps: 1, down_trace: t}", "t: there is no such file"),
        ("wifi", "{name: 3g, up_mbps: 1, down_mbps: 1}", "two networks are named"),
        ("wifi", '{name: "a\\u200db", up_mbps: 1, down_mbps: 1}', "cannot be printed"),
        ("wifi", "{name: x, radio: 5g}", "network.radio: unknown network '5g'"),
        ("wifi", "{name: x, tail: {ms: 1}}", "network.tail.mw: needs a value"),
        ("speed: 10", "power_w: 10", "offload.cloud.power_w: unknown key"),
        ("minimize", "minimise", "did you mean 'minimize'"),
        ("  cloud: {device: cpu, speed: 10}\n", "", "needs a `cloud`"),
        ("grid:", "grid:\n  threads: 1", "belongs to a side"),
        ("grid:", "grid:\n  framework: jax", "torch only"),
        ("grid:", "grid:\n  mode: decode", "grid.mode: cannot be `decode` in offloading"),
        ("grid:", "grid:\n  weights: int8", "cannot be `int8` in offloading"),
        ("grid:", "grid:\n  cuda_graphs: true", "replayed whole"),
        ("grid:", "grid:\n  mode: train\n  checkpointing: true", "does not compute a block"),
        ("grid:", "grid:\n  split: conv99", "no layer 'conv99'"),
        ("grid:", "grid:\n  batch: {from: 1, to: 100000}", "limit of 10,000 scenarios"),
    ],
)
def test_a_bad_sweep_is_explained(old, new, message):
    with pytest.raises(InputError, match=message):
        sweep_of(SWEEP.replace(old, new))


def test_the_failure_of_a_retry_replaces_the_first(sqlite_store):
    for words, retry in [("first", ()), ("second", {"error"}), ("never tried", ())]:
        sqlite_store.launch(SWEEP, respond=lambda _, w=words: Failure("error", w), retry=retry)
    assert {row["detail"].rpartition(": ")[2] for row in sqlite_store.rows()} == {"second"}


@pytest.mark.parametrize(
    ("text", "meant"), [("85x", (False, 85)), ("8x", (False, 8)), ("8 3.5x", (True, 3.5))]
)
def test_a_ratio_that_starts_with_8_is_no_quantization(text, meant):
    assert read_compression(text) == meant


@pytest.mark.parametrize(
    ("kind", "max_step", "tries"),
    [("too_slow", "5s", 0), ("too_slow", "60s", 4), ("error", "60s", 0)],
)
def test_a_failure_stands_until_its_limit_is_raised(sim, kind, max_step, tries):
    sim.launch(SWEEP, respond=lambda _: Failure(kind, "no"))
    assert len(sim.launch(f"{SWEEP}max_step: {max_step}", respond=respond).tried) == tries


@pytest.mark.parametrize(
    ("old", "new", "detail"),
    [
        ("threads: 1", "threads: 64", "on the mobile side: only 2 cores"),
        ("grid:", "grid:\n  precision: tf32", "only GPUs have TF32"),
    ],
)
def test_what_a_device_lacks_is_unsupported_without_a_try(sim, old, new, detail):
    assert sim.launch(SWEEP.replace(old, new), respond=respond).tried == []
    assert [result.status for result in sim.answers] == ["unsupported"] * 8
    assert detail in sim.answers[0].detail


def test_a_stored_run_names_its_fields(sim):
    run = next(
        fact for fact in sim.launch(SWEEP, respond=respond).facts if isinstance(fact, TaskRun)
    )
    assert run.outcome["layers"][0]["output_bytes"] == 400
