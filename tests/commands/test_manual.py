"""The manual's commands, typed as they stand but with time limits."""

import json
import re
import shlex
import sys
from pathlib import Path

import pytest

from orchestrator.cluster.local import LocalCluster

ROOT = Path(__file__).parents[2]

pytestmark = [pytest.mark.long, pytest.mark.alone]

AMPLE = "170s"  # for a sweep that ends by itself, long before
FOR_SOME_ROWS = "75s"  # for a sweep that is too large to end


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def commands(page):
    lines = "".join(blocks(page, "sh")).splitlines()
    return [
        shlex.split(line, comments=True)[1:] for line in lines if line.startswith("orchestrate ")
    ]


def run(user, commands, time_limit=AMPLE):
    """Return what the last command printed."""
    for words in commands:
        limit = ["--time-limit", time_limit] if words[0] == "launch" else []
        process = user.run(*words, *limit)
    return process.out


def follow(user, page, time_limit=AMPLE):
    return run(user, commands(page), time_limit)


def without_gaps(sweep):
    assert "measure: {" in sweep
    return sweep.replace("measure: {", "measure: {gap: 0, ")


def test_the_readme(user):
    user.write(without_gaps(blocks("README.md", "yaml")[0]), "widths.yaml")
    follow(user, "README.md", FOR_SOME_ROWS)
    assert "ok" in {row["status"] for row in user.rows()}
    assert "Findings" in (user.folder / "widths.html").read_text()


def test_choosing_hardware(user):
    init, *rest = commands("docs/choosing-hardware.md")
    user.run(*init)
    shipped = without_gaps((user.folder / "choose_hardware.yaml").read_text())
    small_grid = "grid: {<<: *best, model: lenet, framework: jax, mode: forward}\nmax_step: 50ms"
    user.write(
        re.sub(r"grid:.*max_step: 1s", small_grid, shipped, flags=re.DOTALL), "choose_hardware.yaml"
    )
    assert "This rests on 1 measurement" in run(user, rest)
    assert "Coverage" in (user.folder / "hardware.html").read_text()


def test_gating_an_upgrade(user):
    user.write(without_gaps(blocks("docs/comparing.md", "yaml")[0]), "gate.yaml")
    *launches, gate = commands("docs/comparing.md")
    gate[gate.index("10%")] = "900%"  # a threshold that no noise passes
    assert "2 points matched" in run(user, [*launches, gate])


def test_offloading(user):
    assert "mobile" in follow(user, "docs/offloading.md")
    user.write(blocks("docs/offloading.md", "yaml")[0])
    user.run("launch", "sweep.yaml", "--require-complete")
    assert "Run for real" in user.run("report").out


def test_a_cluster(user):
    user.run("init", "paradnn_fc", "-o", "sweeps/paradnn_fc.yaml")
    cluster = "-m", "orchestrator.cluster.local"  # what `make cluster-up` runs
    try:
        user.run(*cluster, "up", "2", program=sys.executable)
        user.environment |= LocalCluster(user.folder / ".cluster").variables
        assert "stopped at its time limit" in follow(user, "docs/cluster.md", FOR_SOME_ROWS)
    finally:
        user.run(*cluster, "down", program=sys.executable)
    assert "ok" in {row["status"] for row in user.rows()}


def test_your_own_model(user):
    page = "docs/your-own-model.md"
    user.write(blocks(page, "python")[0], "convnet.py")
    user.write(blocks(page, "yaml")[0], "convnet.yaml")
    follow(user, page)
    assert {row["status"] for row in user.rows()} == {"ok"}


def test_serving(user):
    pytest.importorskip("transformers")
    folder = "HuggingFaceTB/SmolLM2-135M-Instruct"  # a folder comes before the hub's id
    (user.folder / folder).mkdir(parents=True)
    tiny = {"hidden_size": 64, "intermediate_size": 64, "num_hidden_layers": 1, "vocab_size": 99}
    user.write(json.dumps(tiny | {"model_type": "llama"}), f"{folder}/config.json")
    user.write(blocks("docs/serving.md", "yaml")[0], "serving.yaml")
    measure, launch = commands("docs/serving.md")
    assert "cost/M tokens" in run(user, [measure])
    assert f"by torch hf:{folder} length=256" in run(user, [launch])


def test_importing(user):
    user.write(blocks("docs/importing.md", "csv")[0], "published.csv")
    assert "Added 2 rows to published." in follow(user, "docs/importing.md")


def test_searching(user):
    user.write(blocks("docs/searching.md", "yaml")[0], "fastest.yaml")
    assert "The highest throughput where" in follow(user, "docs/searching.md")


def test_the_python_api(user):
    user.run("init", "smoke", "-o", "sweeps/smoke.yaml")
    out = user.run("-c", blocks("docs/python.md", "python")[0], program=sys.executable).out
    assert "finished {'ok': 12," in out
