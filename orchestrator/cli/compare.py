"""The command `compare`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

import orchestrator
from orchestrator.cli.options import Db, Json
from orchestrator.errors import InputError
from orchestrator.terminal import console, print_json, print_table, status_counts
from orchestrator.units import abridged, counted, format_duration

if TYPE_CHECKING:
    from orchestrator.analysis.comparison import Change, Comparison

_SIDE = "An exported file or a sweep, which @column=value narrows."
_POINTS_SHOWN = 30
_NAMES_SHOWN = 5
_ORDER = ("broken", "slower", "faster", "cannot_tell", "same")
_LISTS = {
    "only_in_a": "Only in A",
    "only_in_b": "Only in B",
    "mended": "Ran in B but not in A",
    "failed_on_both": "Failed in both",
}


def compare(
    a: Annotated[str, typer.Argument(help=f"The baseline. {_SIDE}")],
    b: Annotated[str, typer.Argument(help=f"The candidate. {_SIDE}")],
    fail_slower: Annotated[
        str | None,
        typer.Option(
            metavar="10%",
            help="Exit with 1 if a point of B is so much slower or broke, "
            "and with 3 if one is undecided or missing.",
        ),
    ] = None,
    as_json: Json = False,
    db: Db = None,
) -> None:
    """Judge B against A, point by point.

    Example: orchestrate compare fc@label=old fc@label=new --fail-slower 10%
    """
    comparison = orchestrator.compare(a, b, threshold=fail_slower, db=db)
    for notice in comparison.notices:
        console(stderr=True).print(notice)
    if as_json:
        print_json(comparison.as_json())
    elif comparison.changes:
        _print_changes(comparison)
    for line in _conclusions(comparison):
        console(stderr=as_json).print(line)
    if fail_slower is None:
        return
    if comparison.unfit:
        raise InputError(f"This cannot serve as a gate: {comparison.unfit}.")
    console(stderr=as_json).print(_outcome(comparison), style="bold")
    raise typer.Exit(comparison.exit_status)


def _print_changes(comparison: "Comparison") -> None:
    """Print the worst first. A point that broke or is past the threshold is never left out."""

    def alarming(change: "Change") -> bool:
        return change.verdict == "broken" or (change.ratio or 0) > 1 + comparison.threshold

    def rank(change: "Change") -> tuple[bool, int, float]:
        return not alarming(change), _ORDER.index(change.verdict), -(change.ratio or 0)

    ranked = sorted(comparison.changes, key=rank)
    shown = max(_POINTS_SHOWN, sum(map(alarming, ranked)))
    several = len({change.device for change in ranked}) > 1
    rows = (_cells(change, several) for change in ranked[:shown])
    print_table(["verdict", "point", "A", "B", "B ÷ A", "interval"], rows, left=2)
    if len(ranked) > shown:
        console().print(f"and {len(ranked) - shown:,} more; --json has them all")
    console().print()


def _cells(change: "Change", with_device: bool) -> list[str]:
    point = f"{change.point} on {change.device}" if with_device else change.point
    per_example = change.ratio and change.a_batch != change.b_batch
    examples = (change.a_batch, change.b_batch) if per_example else (1, 1)
    times = zip((change.a_ms, change.b_ms), examples, strict=True)
    return [
        change.verdict,
        f"{point} ({change.detail})" if change.detail else point,
        *(format_duration(ms / 1000 / count) if ms else "" for ms, count in times),
        _ratio(change.ratio) if change.ratio else "",
        f"{_ratio(change.low)} to {_ratio(change.high)}" if change.low and change.high else "",
    ]


def _ratio(value: float) -> str:
    return f"{value:.2f}" if 0.1 <= value < 10 else f"{value:.3g}"


def _conclusions(comparison: "Comparison") -> Iterator[str]:
    if comparison.changes:
        ratio = comparison.ratio
        overall = f" B takes {ratio:.3g}× A's time, as a geometric mean." if ratio else ""
        counts = status_counts(comparison.counts)
        yield f"{counted(len(comparison.changes), 'point')} matched: {counts}.{overall}"
    else:
        yield f"No point that ran in A is in B. {comparison.advice or ''}".strip()
    unclear = (change for change in comparison.changes if change.verdict == "cannot_tell")
    if suspects := sum((change.ratio or 0) > 1 + comparison.threshold for change in unclear):
        yield (
            f"{counted(suspects, 'point')} took over {_percent(comparison.threshold)} longer in B, "
            "with too few rounds to rule out noise."
        )
    if seen := comparison.sensitivity:
        yield (
            f"Rounds vary by {comparison.noise:.1%}. The smallest slowdown that could have been "
            f"seen is {seen.best:.0%} at the steadiest point, {seen.median:.0%} at the median and "
            f"{seen.worst:.0%} at the noisiest."
        )
    elif comparison.changes:
        yield "No slowdown could have been proven: that takes three rounds of its own on each side."
    if comparison.differences:
        yield "What differs:\n" + "\n".join(f"  {line}" for line in comparison.differences)
    elif comparison.changes:
        yield "Nothing is known to differ between the two environments."
    for field, title in _LISTS.items():
        if names := getattr(comparison, field):
            yield f"{title}, {counted(len(names), 'point')}:"
            yield from (f"  {name}" for name in abridged(names, _NAMES_SHOWN))
    if cannot_run := comparison.neither_ran - len(comparison.failed_on_both):
        yield f"{counted(cannot_run, 'point')} can run on neither side."
    if comparison.unmeasured:
        yield f"B's sweep has {counted(comparison.unmeasured, 'point')} still to measure."


def _outcome(comparison: "Comparison") -> str:
    if failures := _listed({name: comparison.counts[name] for name in ("slower", "broken")}):
        return f"Failed: {failures}."
    if comparison.failed:
        threshold = _percent(comparison.threshold)
        doubts = {
            f"not shown to be at most {threshold} slower": comparison.undecided,
            "missing from B": max(len(comparison.only_in_a), comparison.unmeasured),
        }
        return f"Undecided: {_listed(doubts) or 'no point ran on both sides'}."
    new = len(comparison.only_in_b) + len(comparison.mended) + comparison.neither_ran
    notes = {"without a time in A": new, "at a smaller `max` batch": comparison.smaller_max}
    return f"Passed, with {_listed(notes)}." if any(notes.values()) else "Passed."


def _listed(counts: dict[str, int]) -> str:
    return "; ".join(f"{counted(count, 'point')} {what}" for what, count in counts.items() if count)


def _percent(fraction: float) -> str:
    return f"{100 * fraction:g}%"
