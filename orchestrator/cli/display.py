"""A launch's progress on stderr: live on a terminal, otherwise a line for each result."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from statistics import median

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from orchestrator.driver.progress import Progress, Watcher
from orchestrator.kinds import KINDS
from orchestrator.records import PointResult
from orchestrator.rows.tokens import step_tokens
from orchestrator.spec.point import describe
from orchestrator.terminal import console, status_counts
from orchestrator.units import counted, format_duration, format_number
from workers.workload import MAX

_SILENCE_S = 60
_WORKERS_SHOWN = 8


@contextmanager
def display() -> Iterator[Watcher]:
    stderr = console(stderr=True)
    if not stderr.is_interactive:
        yield Lines(stderr)
        return
    # No thread redraws it: that would take time from the cores that are being measured.
    with Live(Text("Starting…"), console=stderr, auto_refresh=False, transient=True) as live:
        live.refresh()
        yield _Live(live)


class Lines(Watcher):
    def __init__(self, stderr: Console) -> None:
        self._stderr = stderr
        self._printed_at: float | None = None

    def notice(self, text: str) -> None:
        self._stderr.print(text)

    def progress(self, progress: Progress) -> None:
        if self._printed_at is None or progress.elapsed_s - self._printed_at > _SILENCE_S:
            doing = "; ".join(f"{name}: {what}" for name, what in _activities(progress))
            self._line(progress, doing or "no device is at work")

    def answered(self, answers: list[PointResult], progress: Progress) -> None:
        self._line(progress, _describe_results(answers))

    def _line(self, progress: Progress, text: str) -> None:
        self._printed_at = progress.elapsed_s
        self._stderr.print(f"[{_fraction(progress)}, {_time_left(progress)}] {text}")


class _Live(Watcher):
    def __init__(self, live: Live) -> None:
        self._live = live
        self._latest = ""

    def notice(self, text: str) -> None:
        self._live.console.print(text, style="yellow")

    def answered(self, answers: list[PointResult], progress: Progress) -> None:
        self._latest = _describe_results(answers)

    def progress(self, progress: Progress) -> None:
        tally = progress.tally
        top = Table.grid(padding=(0, 2))
        bar = ProgressBar(tally.total, tally.total - tally.pending, width=24)
        top.add_row(Text(progress.sweep, "bold"), bar, Text(_fraction(progress)))
        lines = [f"{format_duration(round(progress.elapsed_s))} gone, {_time_left(progress)}"]
        if _meets_limit(progress):
            lines[0] += f"; the whole sweep needs {_work_left(progress)} more"
        lines.append(status_counts(tally.statuses))
        for name, what in _activities(progress):
            lines += [name, f"  now   {what}"]
        lines.append(self._latest and f"  last  {self._latest}")
        self._live.update(Group(top, *filter(None, lines)), refresh=True)


def _activities(progress: Progress) -> Iterator[tuple[str, str]]:
    """Yield what each worker is doing, or where they are many, each model of device."""
    activities = progress.activities
    if len(activities) <= _WORKERS_SHOWN:
        for worker in activities:
            name = f"{worker.device} on {worker.host}" if len(activities) > 1 else worker.device
            yield name, f"{worker.doing} ({worker.for_s:.0f}s)" if worker.doing else "idle"
        return
    busy = Counter(worker.device for worker in activities if worker.doing)
    for name, count in Counter(worker.device for worker in activities).items():
        yield name, f"{busy[name]} of {count} busy"


def _fraction(progress: Progress) -> str:
    return f"{progress.tally.total - progress.tally.pending:,}/{progress.tally.total:,}"


def _time_left(progress: Progress) -> str:
    if _meets_limit(progress):
        return f"{_rounded(progress.limit_left_s or 0)} to the limit"
    return f"{_work_left(progress)} left"


def _meets_limit(progress: Progress) -> bool:
    limit_s = progress.limit_left_s
    return limit_s is not None and (progress.open_ended or limit_s < progress.work_left_s)


def _work_left(progress: Progress) -> str:
    return f"{'at least' if progress.open_ended else 'about'} {_rounded(progress.work_left_s)}"


def _rounded(seconds: float) -> str:
    return format_duration(max(1, round(seconds)))


def _describe_results(results: list[PointResult]) -> str:
    first = next((result for result in results if result.provenance), None)
    if first is None:
        return f"{counted(len(results), 'point')} ruled out without a try"
    outcome = _figures(first) if first.status == "ok" else f"{first.status}, {first.detail}"
    noun = f"other {KINDS[first.kind].noun}" if first.columns else "other point"
    others = f" (and {counted(len(results) - 1, noun)})" if len(results) > 1 else ""
    return f"{_subject(first)}: {outcome}{others}"


def _subject(result: PointResult) -> str:
    if columns := result.columns:
        return f"{result.point.model} {KINDS[result.kind].describe(dict(columns))}"
    point, environment = describe(result.point), result.environment
    return point if environment.device_type == "cpu" else f"{point} on {environment.device}"


def _figures(result: PointResult) -> str:
    if columns := result.columns:
        return KINDS[result.kind].describe_result(dict(columns))
    step_s = median(median(round_.timing.samples_s) for round_ in result.rounds)
    step = format_duration(step_s)
    if tokens := step_tokens(result.ran):
        step += f", {format_number(tokens / step_s)} tokens/s"
    if result.point.batch == MAX:
        return f"{step} at batch {result.ran.batch}"
    return f"{step}, capped to batch {result.ran.batch}" if result.capped else step
