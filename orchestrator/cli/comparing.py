"""The command `compare`."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

import orchestrator
from orchestrator.cli.options import Db, Json
from orchestrator.cli.output import console, print_json, print_table, status_counts
from orchestrator.errors import InputError
from orchestrator.units import counted, format_duration

if TYPE_CHECKING:
    from orchestrator.analysis.comparison import Change, Comparison

_SIDE = "An exported file or a sweep, which @column=value narrows."
_POINTS_SHOWN = 30
_NAMES_SHOWN = 5


def compare(
    a: Annotated[str, typer.Argument(help=f"The baseline. {_SIDE}")],
    b: Annotated[str, typer.Argument(help=f"The candidate. {_SIDE}")],
    fail_slower: Annotated[
        str | None,
        typer.Option(
            metavar="10%", help="Exit with 1 if a point of B is so much slower, or broke."
        ),
    ] = None,
    as_json: Json = False,
    db: Db = None,
) -> None:
    """Judge B against A, point by point.

    Example: orchestrate compare fc@label=old fc@label=new --fail-slower 10%
    """
    found = orchestrator.compare(a, b, threshold=fail_slower, db=db)
    for notice in found.notices:
        console(stderr=True).print(notice)
    if as_json:
        totals: dict[str, object] = {
            "matched": len(found.changes),
            **found.counts,
            "ratio": found.ratio,
        }
        print_json(totals | asdict(found))
    elif found.changes:
        _print_changes(found.changes)
    for line in _conclusions(found):
        console(stderr=as_json).print(line)
    if fail_slower is None:
        return
    if found.unfit:
        raise InputError(f"This cannot serve as a gate: {found.unfit}.")
    console(stderr=as_json).print(_outcome(found), style="bold")
    raise typer.Exit(int(found.failed))


def _print_changes(changes: list["Change"]) -> None:
    order = ["broken", "slower", "faster", "cannot_tell", "same"]
    ranked = sorted(changes, key=lambda each: (order.index(each.verdict), -(each.ratio or 0)))
    several = len({each.device for each in changes}) > 1
    rows = (_cells(each, several) for each in ranked[:_POINTS_SHOWN])
    print_table(["verdict", "point", "A", "B", "B ÷ A", "interval"], rows, left=2)
    if len(changes) > _POINTS_SHOWN:
        console().print(f"and {len(changes) - _POINTS_SHOWN:,} more; --json has them all")
    console().print()


def _cells(change: "Change", with_device: bool) -> list[str]:
    point = f"{change.point} on {change.device}" if with_device else change.point
    return [
        change.verdict,
        f"{point} ({change.detail})" if change.detail else point,
        *(format_duration(ms / 1000) if ms else "" for ms in (change.a_ms, change.b_ms)),
        _ratio(change.ratio) if change.ratio else "",
        f"{_ratio(change.low)} to {_ratio(change.high)}" if change.low and change.high else "",
    ]


def _ratio(value: float) -> str:
    return f"{value:.2f}" if 0.1 <= value < 10 else f"{value:.3g}"


def _conclusions(found: "Comparison") -> Iterator[str]:
    if found.changes:
        overall = (
            f" B takes {found.ratio:.3g}× A's time, as a geometric mean." if found.ratio else ""
        )
        counts = status_counts(found.counts)
        yield f"{counted(len(found.changes), 'point')} matched: {counts}.{overall}"
    else:
        yield f"No point that ran in A is in B. {found.advice or ''}".strip()
    if seen := found.sensitivity:
        yield (
            f"Rounds vary by {found.noise:.1%}. The smallest slowdown that could have been seen is "
            f"{seen.best:.0%} at the steadiest point, {seen.median:.0%} at the median and "
            f"{seen.worst:.0%} at the noisiest."
        )
    elif found.changes:
        yield "No slowdown could have been seen: that takes three rounds of its own on each side."
    if found.differences:
        yield "What differs:\n" + "\n".join(f"  {each}" for each in found.differences)
    elif found.changes:
        yield "Nothing is known to differ between the two environments."
    sides = [("Only in A", found.only_in_a), ("Only in B", found.only_in_b)]
    for title, names in [*sides, ("Ran in B but not in A", found.mended)]:
        if names:
            yield f"{title}, {counted(len(names), 'point')}:"
            yield from (f"  {name}" for name in names[:_NAMES_SHOWN])
        if len(names) > _NAMES_SHOWN:
            yield "  …"
    if found.neither_ran:
        yield f"{counted(found.neither_ran, 'point')} ran on neither side."


def _outcome(found: "Comparison") -> str:
    if found.failed:
        return "Failed."
    doubts = [
        f"{counted(count, 'point')} {what}"
        for count, what in [
            (found.counts["cannot_tell"], f"not shown to be within {100 * found.threshold:g}%"),
            (len(found.only_in_a), "missing from B"),
            (len(found.mended) + found.neither_ran, "that did not run in A"),
            (found.smaller_max, "at a smaller `max` batch"),
        ]
        if count
    ]
    return f"Passed, but with {'; '.join(doubts)}." if doubts else "Passed."
