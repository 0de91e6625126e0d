"""Works out the columns that release 0.1.0 did not give its rows, in a store or in an export."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain, combinations, islice, product

from orchestrator.kinds import kind_of
from orchestrator.records import NO_BATCH_FITS
from orchestrator.rows.cells import BLANK, has_id
from orchestrator.spec.axes import AUTO_AXES
from orchestrator.spec.columns import Row
from orchestrator.spec.point import point_id, requested_axes
from workers.models import MODELS
from workers.workload import MAX, SETTINGS, AxisValue, ModelAxes, Workload

_MOST_READINGS = 256  # of one row's axes, each of which costs a hash
_MOST_THREADS = 256
_NO_BATCH_FITS = re.compile("over the limit of .* even at batch ")  # as that release worded it


def guess_detail_code(detail: str) -> str | None:
    return NO_BATCH_FITS if _NO_BATCH_FITS.match(detail) else None


def guess_request(row: Row, cells: Row) -> Row | None:
    """Return the `requested_axes` that give the row's id, if any reading of its own cells does.

    A column has one type and a CSV file none, so only the id tells the text "3.1" from the number.
    """
    if not has_id(row):
        return None
    for point in _candidates(row, cells):
        # A kind's id also rests on figures of the sweep file, which no row has.
        if kind_of(row) or point_id(point) == row["point_id"]:
            return requested_axes(point)
    return None


def _candidates(row: Row, cells: Row) -> Iterator[Workload]:
    """A later release's export may have lost its `requested_axes`, and shows no `auto`."""
    name, batch = row["model"], row.get("batch_requested") or MAX
    point = Workload(name, (), batch, *map(row.get, SETTINGS))  # type: ignore[arg-type]
    as_auto = ([None, row.get(axis)] for axis in AUTO_AXES)
    for values in dict.fromkeys(product(*as_auto)):
        asked: Row = dict(zip(AUTO_AXES, values, strict=True))
        yield from _with_own_axes(point._replace(**asked), row, cells)


def _with_own_axes(point: Workload, row: Row, cells: Row) -> Iterator[Workload]:
    """A row has the threads that ran: a count for `all`, and none on an accelerator."""
    name, counts = point.model, dict.fromkeys([None, point.threads])
    if name in MODELS:
        own = {axis: row.get(axis) for axis in MODELS[name].axes}
        hidden = () if point.threads else range(1, _MOST_THREADS + 1)
        for axes, threads in product(_typings(own), [*counts, *hidden]):
            yield point._replace(model_axes=axes, threads=threads)
        point = point._replace(model=f"imported:{name}")
    for axes in islice(_typings(cells), _MOST_READINGS):
        yield from (point._replace(model_axes=axes, threads=threads) for threads in counts)


def _typings(cells: Row) -> Iterator[ModelAxes]:
    """Most blank cells are other models' axes, so they are tried as text last."""
    filled = {name: _readings(cell) for name, cell in cells.items() if cell not in BLANK}
    blank = [(name, cell) for name, cell in cells.items() if name not in filled]
    for as_text in chain.from_iterable(combinations(blank, n) for n in range(len(blank) + 1)):
        for values in product(*filled.values()):
            yield *zip(filled, values, strict=True), *as_text


@lru_cache(maxsize=4096, typed=True)
def _readings(cell: AxisValue) -> tuple[AxisValue, ...]:
    """Return the values that a table or a CSV file may show as this cell, the likeliest first."""
    if isinstance(cell, float) and cell.is_integer():
        return cell, int(cell)
    if not isinstance(cell, str):
        return (cell,)
    if cell.lower() in ("true", "false"):
        return cell.lower() == "true", cell
    try:
        number = float(cell)
    except ValueError:
        return (cell,)
    if not number.is_integer():
        return number, cell
    numbers = (number, int(number)) if "." in cell else (int(number), number)
    # SQLite gives a boolean as 0 or 1.
    return *numbers, cell, *([cell == "1"] if cell in ("0", "1") else [])
