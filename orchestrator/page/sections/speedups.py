"""One device against another, and one piece of software against another."""

from collections import Counter
from collections.abc import Iterator, Sequence

from orchestrator.analysis.speedups import Pair, Speedup
from orchestrator.analysis.study import Study
from orchestrator.page.charts import Axis, Dot, sampling_note, scatter
from orchestrator.page.parts import Section, View
from orchestrator.page.wording import Rivals, batch_caveat, speedup_fields, times
from orchestrator.rows.grouping import grouped
from workers.protocol import AxisValue

_FINDINGS_FOR_TWO_DEVICES = 4
_COLOURINGS = 3
_MOST_COLOURS = 12


def platforms(study: Study, speedups: Sequence[Speedup]) -> Section:
    return _section("platforms", study, speedups, headlines(study, speedups))


def software(study: Study, speedups: Sequence[Speedup]) -> Section:
    kinds = grouped(speedups, lambda each: frozenset(each.differences))
    return _section("software", study, speedups, [fullest for fullest, *_ in kinds.values()])


def headlines(study: Study, speedups: Sequence[Speedup]) -> list[Speedup]:
    """Every device comes up. With three or more, each stands against the best measured one."""
    pairs = grouped(speedups, lambda each: frozenset([each.base.device, each.other.device]))
    if len(pairs) == 1:
        return list(speedups[:_FINDINGS_FOR_TWO_DEVICES])
    counts = Counter(each.setup.device for each in study.measurements)
    found: list[Speedup] = []
    named: set[str] = set()
    for devices in sorted(pairs, key=lambda each: sorted(-counts[name] for name in each)):
        if not devices <= named:
            by_mode = grouped(pairs[devices], lambda each: each.base.mode)
            found += [fullest for fullest, *_ in by_mode.values()]
            named |= devices
    return found


def _section(key: str, study: Study, speedups: Sequence[Speedup], told: list[Speedup]) -> Section:
    views = [view for each in speedups for view in _views(study, each)]
    findings = [_sentence(study, each) for each in told]
    return Section(key, views, findings, list(map(speedup_fields, speedups)))


def _sentence(study: Study, speedup: Speedup) -> str:
    other, base, shared = Rivals.of(study, speedup)
    speed = times(speedup.ratios(), f"as fast as {base}{shared}")
    return f"{other} is {speed}.{batch_caveat(speedup)}"


def _views(study: Study, speedup: Speedup) -> Iterator[View]:
    other, base, shared = Rivals.of(study, speedup)
    column, x = "params", Axis("parameters", "count", log=True)
    if not all(pair.base.row["params"] for pair in speedup.pairs):
        column, x = "step_ms", Axis(f"step on {base}, ms", log=True)

    def dot(pair: Pair) -> Dot:
        against = "" if pair.base.batch == pair.other.batch else f" against {pair.base.batch}"
        return Dot(pair.base.row[column], pair.ratio() or 0, f"{pair.other}{against}")

    places = [pair.base.row[column] for pair in speedup.pairs]
    level = {"equal": [(min(places) / 2, 1.0), (max(places) * 2, 1.0)]}
    note = f"{_sentence(study, speedup)} {sampling_note(len(speedup.pairs))}"
    for axis, groups in _colourings(speedup.pairs).items():
        dots = {name: list(map(dot, pairs)) for name, pairs in groups.items()}
        figure = scatter(
            dots, x, Axis("speedup", "times", log=True), lines=level, ordered=axis != "model"
        )
        yield View(f"{other} over {base}{shared}, by {axis}", figure, note=note)


def _colourings(pairs: list[Pair]) -> dict[str, dict[str, list[Pair]]]:
    """By model, or for one model, by each of the axes that have the most values."""
    by_model = grouped(pairs, lambda pair: pair.base.shape.model)
    axes = [*dict(pairs[0].base.shape.axes), "batch"] if len(by_model) == 1 else []
    found = {axis: _by_value(pairs, axis) for axis in axes}
    telling = [axis for axis in axes if 1 < len(found[axis]) <= _MOST_COLOURS]
    telling.sort(key=lambda axis: -len(found[axis]))
    return {axis: found[axis] for axis in telling[:_COLOURINGS]} or {"model": by_model}


def _by_value(pairs: list[Pair], axis: str) -> dict[str, list[Pair]]:
    def rank(value: AxisValue) -> tuple[float, str]:
        return (value, "") if isinstance(value, int | float) else (0, str(value))

    groups = grouped(
        pairs, lambda pair: dict(pair.other.shape.axes, batch=pair.other.batch).get(axis)
    )
    return {f"{axis} {value}": groups[value] for value in sorted(groups, key=rank)}
