"""Printing for people and for programs. All that a command prints goes through here."""

import ctypes
import json
import os
import re
import shlex
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Any

from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, JustifyMethod, RenderableType
from rich.segment import Segment
from rich.table import Table
from rich.text import Text

_LONGEST_UNFOLDED = 16  # characters of text in a table's cell
_UNSAFE = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f"  # C0 but for tab and line feed, DEL, and C1
    r"\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069"  # these reorder or break a line
    r"\ud800-\udfff]"  # the bytes of a file name that is not UTF-8
)


def printable(text: str) -> str:
    """Spell out, as Python would, each character that a terminal obeys instead of showing."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text)


class _SafeConsole(Console):
    """A console on which only its own styles and cursor movements become control codes."""

    def render_str(self, text: str, **options: Any) -> Text:
        """Strings are escaped before they are measured, so that a table's columns line up."""
        return super().render_str(printable(text), **options)

    def render(
        self, renderable: RenderableType, options: ConsoleOptions | None = None
    ) -> Iterable[Segment]:
        for segment in super().render(renderable, options):
            yield segment if segment.control else Segment(printable(segment.text), segment.style)


def console(*, stderr: bool = False) -> Console:
    """Return a console that reads nothing as markup or as a control: users write the text."""
    safe = _SafeConsole(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)
    if not safe.is_terminal:
        safe.width = 200  # a log or a pipe has no edge to fold at
    return safe


def print_json(document: Any) -> None:
    # JSON escapes all but printable ASCII.
    print(json.dumps(document, indent=2, default=datetime.isoformat))


@contextmanager
def stdout_to_stderr() -> Iterator[None]:
    """Keep what Python, compiled code and child processes print out of a JSON document."""
    sys.stdout.flush()
    stdout = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        sys.stdout.flush()
        ctypes.CDLL(None).fflush(None)
        os.dup2(stdout, 1)
        os.close(stdout)


def print_command(*words: str) -> None:
    """Print a command for the user to type next."""
    console().print("  " + shlex.join(["orchestrate", *words]))


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]], left: int = 1) -> None:
    """Print a table whose first `left` columns are text, and the others figures.

    In a narrow terminal, headers and long text take several lines. A figure is never broken.
    """
    out, table = console(), Table(box=None, pad_edge=False, header_style="bold")
    lines = [[f"{cell:,}" if isinstance(cell, int) else str(cell) for cell in row] for row in rows]
    columns = list(zip(headers, *lines, strict=True))
    gaps = 2 * (len(columns) - 1)
    fits = sum(map(_widest, columns)) + gaps <= out.width
    least = gaps
    for index, (header, *cells) in enumerate(columns):
        narrow = _widest([*header.split(), *cells])
        folds = index < left and narrow > _LONGEST_UNFOLDED
        least += _LONGEST_UNFOLDED if folds else narrow
        justify: JustifyMethod = "left" if index < left else "right"
        table.add_column(
            header, justify=justify, overflow="fold", width=None if fits or folds else narrow
        )
    for line in lines:
        table.add_row(*line)
    out.width = max(out.width, least)  # past that, the terminal wraps whole lines
    out.print(table, soft_wrap=False)


def _widest(texts: Iterable[str]) -> int:
    return max((cell_len(printable(text)) for text in texts), default=0)


def status_counts(statuses: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {status}" for status, count in statuses.items() if count)
