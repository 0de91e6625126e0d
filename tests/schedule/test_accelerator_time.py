"""An accelerator is rented by the hour: what keeps it stepping, and what is measured again."""

import random
from collections import Counter
from dataclasses import replace
from functools import partial
from statistics import median

import pytest
from simulated_cluster import Cluster, healthy, node
from simulated_h100 import FC, H100
from support import GIB, Simulation, device, gpu, ideal, timing

from orchestrator.records import Round
from orchestrator.rows.grouping import of_latest_environments
from orchestrator.rows.measured import row_of
from workers.models import MODELS, counts_of
from workers.outcomes import Counts, Failure, Peak
from workers.protocol import PeakJob


def test_five_minutes_on_a_simulated_h100():
    figures = H100().sweep_for(300).figures()
    assert figures["rows"] >= 300 and figures["jax"] >= 60 and figures["stepping"] >= 0.7
    assert figures["shared"] >= figures["cpu"] / 2 >= 20


def test_a_gpu_tunes_each_kernel_once_and_compiles_the_other_depths_ahead():
    text = (
        "grid: {model: fc, layers: [4, 8, 16, 32], input: [20, 40], output: [2, 4], framework: jax"
    )
    h100 = H100(text + ", device: gpu}").sweep_for(10_000)
    ahead = {job.workload for _, ended in h100.history for job in ended.lease.ahead}
    assert h100.statuses == {"ok": 16} and len(ahead) >= 12


def test_a_cpu_leaves_its_accelerator_nearly_all_the_time_and_catches_up_afterwards():
    cluster = (
        Cluster("grid: {model: fc, nodes: {from: 1, to: 500}}").launch(node("a", "a100", 1)).run()
    )
    rounds = [ended for on, ended in cluster.history if on.type == "gpu"]
    assert cluster.statuses == {"ok": 1000}
    assert sum(round_.provenance.wall_s for round_ in rounds) > 0.9 * rounds[-1].lease.started
    assert any(on.type == "cpu" for on, _ in cluster.history[:400])


def test_machines_that_share_no_store_begin_with_the_same_points():
    slow, fast = (
        Cluster(FC).launch(workers, time_limit=120).run()
        for workers in (node("a"), node("b", "tpu", 1, cpu=False))
    )
    on_slow, on_fast = (
        {fact.workload._replace(threads=None) for fact in model.facts if isinstance(fact, Round)}
        for model in (slow, fast)
    )
    in_jax = {point for point in on_slow if point.framework == "jax"}
    assert len(in_jax & on_fast) >= 0.4 * len(in_jax) > 10


def taking(seconds):
    return lambda job, on, worker: (healthy(job, on, worker)[0], seconds)


def test_a_model_that_a_fast_device_has_not_seen_is_not_held_back():
    text = "grid: {model: resnet50, batch: 256, precision: bf16, mode: [train, forward]}"
    cluster = Cluster(text, taking(4)).launch(node("a", "a100", 1, cpu=False), time_limit=20)
    assert cluster.run().statuses == {"ok": 2}


def test_a_model_that_a_slow_device_has_not_seen_is_not_promised_in_seconds():
    cluster = Cluster(
        "grid: {model: [lenet, autoencoder, imdb_lstm, fc, rnn], batch: 1}", taking(30)
    )
    cluster.launch(node("a"))
    while cluster.statuses["ok"] < 2:
        cluster.step()
    assert cluster.source.seconds_needed(Counter()) == pytest.approx(3 * 30, rel=0.4)


def tries_for_max(model, rng):
    """On a GPU whose memory and speed are as far from the estimates as the H100's were."""
    error, share = rng.uniform(0.7, 1.1), rng.uniform(0.05, 0.6)
    sizes = dict.fromkeys(["params", "flops"], 10 ** rng.uniform(6, 9))
    bytes_an_example = 10 ** rng.uniform(5, 8.5)

    def respond(job):
        if isinstance(job, PeakJob):
            return Peak(500e12)
        counts, batch = counts_of(job.workload), job.workload.batch
        if job.code:
            need = 16 * sizes["params"] + batch * bytes_an_example
            counts = Counts(int(sizes["params"]), int(600 * batch * sizes["flops"]), need)
        if error * counts.memory_estimate_bytes > job.memory_limit_bytes:
            return Failure("out_of_memory", "an allocation was refused")
        step_s = max(0.01, counts.flops / 500e12 / share)
        return replace(timing(step_s, error * counts.memory_estimate_bytes), counts=counts)

    text = f"grid: {{model: {model}, batch: max}}\nmax_step: {rng.choice(['1s', '30s'])}"
    sim = Simulation().launch(text, gpu(), respond, files={"net.py": b"def net(batch): ..."})
    assert sim.answers[0].status == "ok"
    return len(sim.tried)


def test_the_largest_batch_takes_few_tries():
    rng = random.Random(0)
    built_in = [tries_for_max(model, rng) for model in MODELS for _ in range(5)]
    own = [tries_for_max("net.py:net", rng) for _ in range(95)]
    print(Counter(built_in), Counter(own))
    assert median(built_in) <= 3 and median(own) <= 4


def test_scores_that_cudnn_never_keeps_do_not_cap_a_batch():
    text = "grid: {model: transformer, width: 1024, heads: 16, length: 4096, batch: 32"
    respond = partial(ideal, true_bytes=lambda workload: workload.batch * 1.4 * GIB)
    sim = Simulation().launch(
        text + ", framework: jax, precision: bf16}\nmax_step: 1h", gpu(), respond
    )
    assert (sim.answers[0].status, sim.answers[0].capped) == ("ok", False)


def test_a_search_for_a_short_first_step_starts_every_round_cold():
    grid = "grid: {model: fc, nodes: [8, 16], framework: jax}\n"
    sim = Simulation().launch(grid + "search: {minimize: first_step_ms, trials: 2}")
    assert [result.rounds[0].cold for result in sim.answers] == [True, True]


def test_cold_rounds_are_measured_only_where_a_cache_helped():
    text, sim = "grid: {model: fc, framework: [torch, jax]}\nmeasure: {rounds: 2", Simulation()

    def respond(job):
        cold = not isinstance(job, PeakJob) and job.cold
        return replace(ideal(job), first_step_s=5) if cold else ideal(job)

    sim.launch(text + "}", respond=respond).launch(text + ", cold: true}", respond=respond)
    assert [workload.framework for workload in sim.tried] == ["jax", "jax"]
    assert [round_.number for round_ in sim.answers[1].rounds] == [2, 3]
    assert sim.launch(text + "}", respond=respond).tried == []
    assert row_of(sim.answers[1])["first_step_ms"] == 5000


def test_bf16_that_a_gpu_only_emulates_is_unsupported_whatever_was_stored():
    text, sim = "grid: {model: fc, precision: [bf16, tf32, fp16]}", Simulation()
    sim.launch(text, gpu()).launch(text, replace(gpu(), before_ampere=True))
    assert [result.status for result in sim.answers] == ["unsupported", "unsupported", "ok"]


@pytest.mark.parametrize(
    ("axes", "on_cpu", "on_gpu"),
    [
        ("model: fc, precision: [fp32, bf16]", 1, 1),
        ("model: fc, framework: jax, mode: [forward, forward_backward]", 1, 1),
        ("model: fc, framework: [torch, jax], precision: fp16, mode: forward", 2, 2),
        ("model: fc, optimizer: [sgd, adam]", 2, 2),
        ("model: fc, optimizer: adam, framework: jax", 2, 1),
        ("model: fc, infeed: host", 1, 2),
        ("model: lenet", 2, 1),
        ("model: cnn, filters: 15", 1, 1),
        ("model: alexnet, batch: 1, precision: bf16", 1, 2),
        ("model: lenet, precision: bf16, framework: jax", 2, 1),
        ("model: transformer, precision: bf16, framework: jax", 2, 2),
        ("model: transformer, framework: jax", 2, 1),
        ("model: rnn, precision: bf16", 1, 2),
    ],
)
def test_only_steps_that_changed_have_a_new_method(axes, on_cpu, on_gpu):
    for on, version in [(device(memory=64 * GIB), on_cpu), (gpu(), on_gpu)]:
        answers = Simulation().launch(f"grid: {{{axes}}}", on).answers
        assert {result.environment.method_version for result in answers} == {version}


def test_rows_of_two_methods_are_both_current(sqlite_store):
    sqlite_store.launch("grid: {model: fc, optimizer: [sgd, rmsprop]}")
    rows = sqlite_store.rows()
    assert len({row["environment"] for row in rows}) == len(of_latest_environments(rows)) == 2
