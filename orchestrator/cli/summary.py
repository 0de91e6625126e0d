"""The summary that closes a launch: what was found, what is left, and what to type next."""

from collections.abc import Sequence

from orchestrator.cli.rows import print_rows
from orchestrator.driver.summary import Highlight, Reuse, Summary
from orchestrator.rows.points import describe_row
from orchestrator.spec.columns import DEFAULT_LABEL, Row
from orchestrator.spec.settings import plain_name
from orchestrator.store.location import locate, shown
from orchestrator.terminal import console, print_command, print_table, status_counts
from orchestrator.units import (
    abridged,
    counted,
    format_duration,
    format_flops,
    format_number,
    format_share,
    format_time,
)
from workers.outcomes import DeviceTime, Use

_ENDINGS = {
    "finished": "finished",
    "time_limit": "stopped at its time limit",
    "unavailable": "stopped for want of a device or framework",
    "busy": "was kept from measuring",
    "interrupted": "was interrupted",
}
_USES: dict[Use, str] = {
    "stepping": "stepping",
    "building": "building and compiling",
    "checking": "checking results",
    "peak_rates": "finding peak rates",
    "discarded": "discarded",
    "starting": "starting",
    "other": "overhead or idle",
}
_ERRORS_SHOWN = 3
_HOSTS_SHOWN = 4


def print_summary(summary: Summary, db: str | None, rows: Sequence[Row] = ()) -> None:
    """`rows` take the place of the summary's own table."""
    status, out = summary.status, console()
    label = "" if status.label == DEFAULT_LABEL else f" (label {status.label})"
    rounds, elapsed = counted(summary.rounds_measured, "round"), format_duration(summary.elapsed_s)
    ending = f"{status.sweep}{label} {_ENDINGS[summary.ending]}"
    out.print(f"{ending}: {rounds} measured in {elapsed}.", style="bold")
    if summary.other_work:
        out.print(f"In its way: {summary.other_work}.")
    if summary.reused:
        out.print(f"Reused {_reuse(summary.reused)}.")
    if counts := status_counts(status.statuses):
        out.print(f"Done: {counts}.")
    if status.pending:
        how = "at least" if summary.open_ended else "very roughly"
        needs = summary.work_left_s and f", {how} {format_duration(summary.work_left_s)}"
        out.print(f"Left: {status.pending:,} of {counted(status.total, 'point')}{needs or ''}.")
    if status.outdated:
        out.print(status.outdated_note)
    for device, spent in sorted(summary.spent_by_device.items()) if summary.rounds_measured else ():
        out.print(f"Time on {device}: {_uses(spent)}.")
    if rows:
        out.print()
        print_rows(rows)
    elif summary.highlights:
        out.print()
        headers = ["device", "framework", "ok", "capped", "step", "best rate", "of peak"]
        print_table(headers, map(_cells, summary.highlights), left=2)
    if table := summary.kind_table:
        out.print()
        print_table(table.headers, table.rows, table.left)
    if summary.search and summary.best:
        out.print(f"\nThe {summary.search}{' so far' if status.pending else ''}:")
        for device, row in summary.best.items():
            best = row and f"{format_number(row[summary.search.objective])}, by {describe_row(row)}"
            out.print(f"  {device}: {best or 'no point qualifies'}")
    if summary.errors and not rows:
        out.print()
        for detail, count in list(summary.errors.items())[:_ERRORS_SHOWN]:
            out.print(f"{counted(count, 'error')}: {detail}", style="red")

    out.print("\nNext:")
    if summary.ending == "unavailable":
        print_command("devices", *(["--address", summary.address] if summary.address else []))
    for words in _next_commands(summary):
        print_command(*words, *(["--db", shown(locate(db))] if db else []))


def _reuse(reused: list[Reuse]) -> str:
    hosts = abridged((reuse.host for reuse in reused), _HOSTS_SHOWN, "host")
    ends = min(reuse.first for reuse in reused), max(reuse.last for reuse in reused)
    when = " to ".join(dict.fromkeys(map(format_time, ends)))
    rows = counted(sum(reuse.rows for reuse in reused), "row")
    return f"{rows} measured on {', '.join(hosts)}, {when}"


def _uses(spent: DeviceTime) -> str:
    shares = {use: spent.get(use, 0) / sum(spent.values()) for use in _USES}
    return ", ".join(f"{share:.0%} {_USES[use]}" for use, share in shares.items() if share >= 0.005)


def _cells(highlight: Highlight) -> list[object]:
    steps = (
        format_duration(ms / 1000) for ms in (highlight.shortest_step_ms, highlight.longest_step_ms)
    )
    return [
        highlight.device,
        highlight.framework,
        highlight.rows,
        highlight.capped,
        " to ".join(dict.fromkeys(steps)),
        f"{format_flops(highlight.best_flops_per_s)}/s" if highlight.best_flops_per_s else "",
        format_share(highlight.best_utilization) if highlight.best_utilization else "",
    ]


def _next_commands(summary: Summary) -> list[list[str]]:
    name = summary.status.sweep
    commands = []
    if summary.status.statuses["error"] or summary.status.statuses["timeout"]:
        commands.append(["logs", name])
    if summary.errors:
        commands.append(["resume", name, "--retry", "error"])
    elif summary.ending == "time_limit" and not summary.rounds_measured:
        commands.append(["resume", name, "--time-limit", "none"])  # nothing left fits the last one
    elif summary.status.pending:
        commands.append(["resume", name])
    if summary.status.pending < summary.status.total:
        commands.append(["report", name])
        commands.append(["export", name, "-o", f"{plain_name(name)}.parquet"])
    return commands
