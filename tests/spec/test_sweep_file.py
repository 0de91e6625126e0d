from pathlib import Path

import pytest
from support import fc, sweep_of

import orchestrator
from orchestrator import InputError
from orchestrator.spec.point import point_id
from orchestrator.spec.selector import selects
from orchestrator.spec.settings import Settings
from orchestrator.spec.sweep import read_sweep

SWEEPS = Path(__file__).parents[2] / "sweeps"
CLEAN = """\
grid:
  model: fc
  layers: [2, 4]
  nodes: {from: 250, to: 1000, times: 2}
  framework: [torch, jax]
"""
SEARCH = "search:\n  maximize: throughput\n  trials: 3\n"


def ids(text):
    return {point_id(point) for point in sweep_of(text).grid.points()}


def values(text, axis):
    return [point.axes()[axis] for point in sweep_of(text).grid.points()]


@pytest.mark.parametrize(
    "text",
    [
        b"\xef\xbb\xbf" + CLEAN.encode(),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(" ", "\N{NO-BREAK SPACE}"),
        CLEAN.upper(),
        CLEAN.title(),
        CLEAN.replace("1000", "1e3"),
        CLEAN.replace("1000", "1_000"),
        CLEAN.replace("1000", "1000.0"),
        CLEAN.replace("[2, 4]", "['2', \" 4\"]"),
        CLEAN.replace("[2, 4]", "[4, 2, 04]"),
        CLEAN.replace("[2, 4]", "\n    - 2\n    - {from: 4, to: 4}"),
        "---\n# a comment\n" + CLEAN + "...\n",
        "%YAML 1.1\n---\n" + CLEAN,
        "grid:\n" + "\n".join(reversed(CLEAN.splitlines()[1:])),
        "x-depths: &depths [2, 4]\n" + CLEAN.replace("[2, 4]", "*depths"),
        "grid:\n- &a {model: fc, layers: 2, nodes: [250, 500, 1e3], framework: [jax, torch]}\n"
        "- {<<: *a, layers: 4}\n- *a\n",
        CLEAN + "  input: 2000\n  batch: 64\n  mode: train\n  optimizer: RMSProp\n"
        "  precision: fp32\n  compile: False\n  infeed: resident\n  threads: all\n  chips: 1\n"
        "  device: cpu\n",
    ],
)
def test_a_file_as_people_write_it_gives_the_same_points(text):
    assert len(ids(CLEAN)) == 12
    assert ids(text) == ids(CLEAN)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "  nodez: 3\n", "test.yaml:6: grid.nodez: unknown axis; did you mean 'nodes'?"),
        (CLEAN + "  Layers: 3\n", "test.yaml:6: grid.layers: repeated; it is also on line 3"),
        (CLEAN + "timelimit: 1h\n", ":6: timelimit: unknown key; did you mean 'time_limit'?"),
        (CLEAN + "measure:\n  round: 3\n", ":7: measure.round: unknown key; did you mean 'rounds'"),
        (CLEAN.replace("grid", "gird"), ":1: gird: unknown key; did you mean 'grid'?"),
        (CLEAN.replace("model", "modle"), ":2: grid.modle: unknown axis; did you mean 'model'?"),
        (CLEAN.replace("jax", "jaxx"), ":5: grid.framework: unknown value 'jaxx'; did you mean"),
        (CLEAN.replace("times", "time"), ":4: grid.nodes.time: unknown key; did you mean 'times'"),
        (CLEAN.replace("times: 2", "times: 1"), ":4: grid.nodes.times: the range never ends"),
        (CLEAN.replace("times: 2", "step: 0"), ":4: grid.nodes.step: the range never ends"),
        (CLEAN.replace("times: 2", "step: -5"), "the range never ends"),
        (CLEAN.replace("250", "2500"), "the range never ends"),
        (CLEAN.replace("250", "0"), "grid.nodes.from: must be at least 1"),
        (CLEAN.replace("1000", ".inf"), "'.inf' is not a whole number"),
        (CLEAN.replace("1000", "1.000"), "could be a fraction or thousands"),
        (CLEAN.replace("to: 1000, ", ""), "grid.nodes.to: needs a value"),
        (CLEAN.replace("from: ", "from:"), "put a space after the colon"),
        (CLEAN.replace("[2, 4]", "2, 4"), "write a list as [1, 2]"),
        (CLEAN.replace("[2, 4]", "[1,024, 2,048]"), "write a thousand as 1000"),
        (CLEAN.replace("[2, 4]", "2.5"), "'2.5' is not a whole number"),
        (CLEAN.replace("[2, 4]", "[]"), ":3: grid.layers: needs a value"),
        (CLEAN.replace("[2, 4]", ""), ":3: grid.layers: needs a value"),
        (CLEAN.replace("[2, 4]", "1e9"), "must be at most 4,096"),
        (CLEAN.replace("[2, 4]", "[2, 4"), "not valid YAML"),
        (CLEAN.replace("  layers", "\tlayers"), ":3: not valid YAML: found a tab"),
        (CLEAN + "---\n" + CLEAN, "not valid YAML"),
        (CLEAN + "batch: 3\n", ":6: batch: is an axis; put it under `grid`"),
        (CLEAN + "  max_step: 3s\n", "move it out of `grid`"),
        (CLEAN + "time_limit: soon\n", ":6: time_limit: 'soon' is not a duration"),
        (CLEAN + "measure: 3\n", "measure: must be a mapping"),
        (CLEAN + "prices: {H100: free}\n", "must be a number above zero"),
        (CLEAN + "prices: 3\n", ":6: prices: must be a mapping such as {H100: 3.5}"),
        (CLEAN + "measure: {rounds: [1]}\n", ":6: measure.rounds: must be one value"),
        (CLEAN.replace("times: 2", "times: 2, step: 1"), "takes `step` or `times`, not both"),
        (CLEAN + "search: 3\n", ":6: search: must be a mapping with keys such as maximize"),
        (CLEAN + SEARCH + "  trails: 3\n", ":9: search.trails: unknown key; did you mean 'trials'"),
        (
            CLEAN + SEARCH + "  where:\n  - nodes < 300\n  - speed\n",
            ":11: search.where: 'speed' is",
        ),
        (CLEAN + SEARCH + "  where: nodez < 3\n", ":9: search.where: unknown column 'nodez'; did"),
        (CLEAN + "  batch: {from: 1, to: 1e6}\n", "12,000,000 points are past the limit"),
        (CLEAN + "  batch: {from: 1, to: 1e7}\n", "past the limit of 2,000,000"),
        ("grid: {model: fc, layers: 4000, nodes: 1e7, batch: 1e7}", "past the limit of 9.2e18"),
        ("grid: {model: cnn, image: 192}", "grid.image: must be at least 193"),
        ("grid: {model: transformer, heads: [4, 5]}", "5 does not divide every value of `width`"),
        ("grid: {model: lenet, nodes: 3}", "grid.nodes: unknown axis"),
        ("grid: {model: fc, batch: {from: max, to: 9}}", "only numbers make a range"),
        ("grid: {layers: 2}", "needs a `model`"),
        ("name: x", "needs a `grid`"),
        ("", "a sweep file is a mapping"),
        ("grid: &a [*a]", "nested too deeply"),
        ("grid: &a {<<: *a}", "nested too deeply"),
        ("# caf\xe9\n".encode("latin-1") + CLEAN.encode(), "save it as UTF-8"),
        (CLEAN + "#" * 200_000, "larger than the limit"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_a_mistake_is_named_with_its_place(text, message):
    with pytest.raises(InputError) as error:
        sweep_of(text)
    assert message in str(error.value)


def test_aliases_cannot_blow_a_small_file_up():
    levels = [f"x-{n + 1}: &l{n + 1} [{', '.join([f'*l{n}'] * 9)}]" for n in range(12)]
    with pytest.raises(InputError, match="expand to too much"):
        sweep_of("\n".join(["x-0: &l0 1", *levels, CLEAN]))


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("{from: 2, to: 16, times: 2}", [2, 4, 8, 16]),
        ("{from: 2, to: 1024, times: 4}", [2, 8, 32, 128, 512]),
        ("{from: 10, to: 30, step: 10}", [10, 20, 30]),
        ("{from: 1, to: 3}", [1, 2, 3]),
    ],
)
def test_ranges_include_both_ends(written, expected):
    assert values(f"grid: {{model: fc, batch: {written}}}", "batch") == expected


def test_an_axis_without_effect_does_not_multiply():
    text = "grid: {model: fc, mode: [train, Forward-Backward, forward], optimizer: [sgd, adam]}"
    assert values(text, "optimizer") == ["sgd", "adam", None, None]


def test_settings_and_their_defaults():
    plain = sweep_of(CLEAN, name="stem").settings
    assert (plain.name, plain.time_limit, plain.max_step) == ("stem", None, 30)
    assert (plain.measure.rounds, plain.measure.time) == (1, 1)
    text = "Name: Mine\nTime-Limit: 1h 30m\nmax_step: 500ms\nmeasure: {rounds: '3', time: 2}\n"
    given = sweep_of(text + CLEAN).settings
    assert (given.name, given.time_limit, given.max_step) == ("Mine", 5400, 0.5)
    assert (given.measure.rounds, given.measure.time) == (3, 2)


def test_the_most_specific_price_applies():
    settings = sweep_of("prices: {gpu: 1, H100: 3.5, H100 PCIe: 2.5}\n" + CLEAN).settings
    names = ["NVIDIA H100 80GB HBM3", "NVIDIA H100 PCIe", "Tesla T4"]
    assert [settings.price(name, "gpu") for name in names] == [3.5, 2.5, 1]
    assert settings.price("AMD EPYC", "cpu") is None


def test_devices_match_by_whole_words():
    assert selects("a100", "NVIDIA A100-SXM4-40GB", "gpu")
    assert not selects("a10", "NVIDIA A100-SXM4-40GB", "gpu")
    assert not selects("gpu", "A CPU with GPU in its name", "cpu")
    assert selects("tpu", "TPU v2-8", None) and not selects("cpu", "TPU v2-8", None)


def test_a_type_of_device_is_not_taken_for_a_name():
    grid = sweep_of("grid: {model: fc, device: [CPU., \uff47\uff50\uff55, A100]}").grid
    assert grid.device_selectors() == {"cpu", "gpu", "a100"}


def test_point_ids_never_change():
    """Stored rows and users' scripts hold these."""
    assert point_id(fc()) == "3276afd59950ac17"
    assert ids("grid: {model: fc}") == {"c843bcdf000d9dd5"}
    assert ids("grid: {model: fc, framework: jax, mode: forward, threads: 2}") == {
        "332d6ec78bd82e3b"
    }


def test_a_models_axis_does_not_multiply_another_models_points():
    text = "grid: {model: [lenet, rnn], cell: [gru, LSTM], framework: jax, compile: [true, false]}"
    assert values(text, "model") == ["lenet", "rnn", "rnn"]


@pytest.mark.parametrize(("name", "points"), [("paradnn_cnn", 4320), ("paradnn_rnn", 4320)])
def test_the_papers_grids_are_whole(name, points):
    assert len(read_sweep(SWEEPS / f"{name}.yaml").grid.points()) == points


@pytest.mark.parametrize("path", sorted(SWEEPS.glob("*.yaml")), ids=lambda path: path.stem)
def test_every_shipped_sweep_can_be_planned(path):
    plan = orchestrator.plan(path)
    assert len(plan.table()) == plan.points > 0


def test_a_key_of_the_sweep_inside_the_grid_is_recognized():
    for key in [*Settings.model_fields, "offload", "search"]:
        with pytest.raises(InputError, match="move it out of `grid`"):
            sweep_of(f"grid: {{model: fc, {key}: 1}}")
