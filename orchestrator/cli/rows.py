"""Result rows in the terminal."""

from collections.abc import Sequence

from orchestrator.rows.table import rows_table
from orchestrator.spec.columns import Row
from orchestrator.terminal import console, print_table


def print_rows(rows: Sequence[Row]) -> None:
    shown, out = rows_table(rows), console()
    if shown.title:
        out.print(shown.title)
    print_table(shown.table.headers, shown.table.rows, shown.table.left)
    for note in shown.notes:
        out.print(note)
