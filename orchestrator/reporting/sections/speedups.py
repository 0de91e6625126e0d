"""One device against another, and one piece of software against another."""

from collections import Counter
from collections.abc import Sequence
from operator import attrgetter

from orchestrator.analysis.pairing import Pair, Speedup
from orchestrator.analysis.speedups import software
from orchestrator.analysis.study import Study
from orchestrator.reporting.charts import ChartAxis, Dot, sampling_note, scatter
from orchestrator.reporting.parts import LazyViews, Section, View
from orchestrator.reporting.wording import Rivals, speedup_fields
from orchestrator.rows.grouping import grouped
from workers.workload import CACHE_MODES, AxisValue

_FINDINGS_FOR_TWO_DEVICES = 4  # in each mode
_COLOURINGS = 3
_MOST_COLOURS = 12
_SPEEDUP = ChartAxis("speedup", "times", log=True)


def platforms_section(study: Study, speedups: Sequence[Speedup]) -> Section:
    return _section("platforms", study, speedups, headlines(study, speedups))


def software_section(study: Study) -> Section:
    speedups = software(study)

    def topic(speedup: Speedup) -> tuple[str, str, str | None]:
        """What speeds decode up may slow prefill down, so neither stands for the other."""
        (field,), base = speedup.differences, speedup.base
        return field, base.device, base.mode if base.mode in CACHE_MODES else None

    told = []
    for (field, *_), alike in grouped(speedups, topic).items():
        told += _with_reversal(alike, 1, field)
    return _section("software", study, speedups, told)


def headlines(study: Study, speedups: Sequence[Speedup]) -> list[Speedup]:
    """Choose speedups that name every device, each against the best measured one if it can."""
    by_devices = grouped(speedups, attrgetter("devices"))
    counts = Counter(measured.setup.device for measured in study.measurements)
    most = _FINDINGS_FOR_TWO_DEVICES if len(by_devices) == 1 else 1

    def rank(devices: frozenset[str]) -> tuple[bool, list[int]]:
        return not by_devices[devices][0].pairs, sorted(-counts[name] for name in devices)

    told = []
    linked: dict[str, frozenset[str]] = {}  # by device, all that the findings so far relate it to
    for devices in sorted(by_devices, key=rank):
        first, second = (linked.get(name, frozenset([name])) for name in devices)
        if first == second:
            continue
        linked |= dict.fromkeys(first | second, first | second)
        telling = [speedup for speedup in by_devices[devices] if speedup.pairs or speedup.failures]
        for alike in grouped(telling or by_devices[devices][:1], attrgetter("base.mode")).values():
            told += _with_reversal(alike, most, "device")
    return told


def _with_reversal(speedups: list[Speedup], most: int, field: str) -> list[Speedup]:
    """Take the first so many. If they have one winner, add the first in which it loses."""
    outcomes = list(map(attrgetter(f"base.{field}", f"other.{field}"), speedups))
    opposite = outcomes[0][::-1]
    if opposite in outcomes and opposite not in outcomes[:most]:
        return [*speedups[:most], speedups[outcomes.index(opposite)]]
    return speedups[:most]


def _section(key: str, study: Study, speedups: Sequence[Speedup], told: list[Speedup]) -> Section:
    measured = [speedup for speedup in speedups if speedup.pairs]
    charts = [(speedup, axis) for speedup in measured for axis in _colour_axes(speedup.pairs)]
    views = LazyViews(charts, lambda chart: _view(study, *chart))
    findings = [_sentence(study, speedup) for speedup in told]
    return Section(key, views, findings, list(map(speedup_fields, measured)))


def _sentence(study: Study, speedup: Speedup) -> str:
    rivals = Rivals(study, speedup)
    if speedup.pairs:
        return rivals.with_caveats(rivals.claim("is", "as fast as"))
    devices = " and ".join(sorted(speedup.devices))
    mode = f" ({speedup.base.mode})" if "mode" in study.varying else ""
    claim = f"{devices} are not compared{mode}, because no point has run on both."
    return rivals.with_caveats(claim)


def _view(study: Study, speedup: Speedup, axis: str) -> View:
    rivals, pairs = Rivals(study, speedup), speedup.pairs
    column, x_axis = "params", ChartAxis("parameters", "count", log=True)
    sizes = {pair.base.row["params"] for pair in pairs}
    if not all(sizes) or len(sizes) == 1:  # one model's lengths and batches have one size
        column, x_axis = "step_ms", ChartAxis(f"step on {rivals.base}, ms", log=True)

    def dot(pair: Pair) -> Dot:
        base, other = pair
        label = other if base.batch == other.batch else f"{other} against {base.batch}"
        return Dot(base.row[column], pair.ratio() or 0, label)

    places = [pair.base.row[column] for pair in pairs]
    level = {"equal": [(min(places) / 2, 1.0), (max(places) * 2, 1.0)]}
    dots = {name: list(map(dot, alike)) for name, alike in _by_colour(pairs, axis).items()}
    figure = scatter(dots, x_axis, _SPEEDUP, level, ordered=axis != "model")
    note = f"{_sentence(study, speedup)} {sampling_note(len(pairs))}"
    return View(f"{rivals.other} over {rivals.base_and_shared}, by {axis}", figure, note=note)


def _colour_axes(pairs: list[Pair]) -> list[str]:
    """Colour the dots by model, or for one model, by each of the axes with the most values."""
    shapes = {pair.other.shape for pair in pairs}
    if len({shape.model for shape in shapes}) > 1:
        return ["model"]
    own = [dict(shape.axes) for shape in shapes]
    counts = {axis: len({axes.get(axis) for axes in own}) for axis, _ in pairs[0].base.shape.axes}
    counts["batch"] = len({pair.other.batch for pair in pairs})
    telling = Counter({axis: count for axis, count in counts.items() if 1 < count <= _MOST_COLOURS})
    return [axis for axis, _ in telling.most_common(_COLOURINGS)] or ["model"]


def _by_colour(pairs: list[Pair], axis: str) -> dict[str, list[Pair]]:
    if axis == "model":
        by_model = grouped(pairs, attrgetter("base.shape.model"))
        return by_model if len(by_model) <= _MOST_COLOURS else {f"{len(by_model):,} models": pairs}

    def value_of(pair: Pair) -> AxisValue:
        return dict(pair.other.shape.axes, batch=pair.other.batch).get(axis)

    def rank(value: AxisValue) -> tuple[float, str]:
        return (value, "") if isinstance(value, int | float) else (0, str(value))

    groups = grouped(pairs, value_of)
    return {f"{axis} {value}": groups[value] for value in sorted(groups, key=rank)}
