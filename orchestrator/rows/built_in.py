"""Whether an imported row is of a built-in model, or of another model with the same name."""

import math
import re
from functools import lru_cache

from orchestrator.rows.cells import MISSING, Numbers, has_id, truth
from orchestrator.rows.points import workload_with
from orchestrator.spec.axes import AXES
from orchestrator.spec.columns import LARGEST_INTEGER, Row
from orchestrator.spec.model_axes import axis_reader
from workers.models import MODELS, costs_of
from workers.models.model import BadSize, Size
from workers.workload import AxisValue, Workload

MARK = "built_in"  # a column in which a file may say which it is

_ANY_AXIS = {name for model in MODELS.values() for name in model.axes}
_FIGURES = re.compile(r"[\d\W]*\d[\d\Wx]*")  # such as 160, 0.5 or 160x160
_DECIDE_TRAFFIC = ("precision", "optimizer", "weights")  # an import may give them any value
_ROUNDING = 0.01  # published counts have three or four digits


def built_in_workload(row: Row, own: Row, request: Row | None, numbers: Numbers) -> Workload | None:
    """Return None unless everything that the row states fits the built-in model of its name."""
    name = row["model"]
    if name not in MODELS:
        return None
    try:
        declared = truth(own[MARK]) if MARK in own else None
    except ValueError as error:
        raise ValueError(f"{MARK}: {error}") from None
    others = other_cells(name, own)
    if declared is None and any(_may_shape_a_model(*cell) for cell in others.items()):
        return None
    if declared is None and request:
        declared = {name: True, f"imported:{name}": False}.get(request.get("model"))
    if declared is False:
        return None
    axes = tuple((axis, _axis(name, axis, own.get(axis), numbers)) for axis in MODELS[name].axes)
    ran = workload_with(row, axes, built_in=True)
    try:
        MODELS[name].products({axis: [value] for axis, value in axes})
    except BadSize:
        if declared:
            raise
        return None
    if declared:
        return ran
    if others and not axes:
        return None  # a name alone is too little to call the other columns remarks
    return ran if has_id(row) or _counts_agree(row, ran) else None


def other_cells(model: str, own: Row) -> Row:
    """Return those of a row's own cells for which the built-in model has no axis."""
    known = {MARK, *MODELS[model].axes}
    return {
        name: cell
        for name, cell in own.items()
        # A file of several built-in models may have NA under the axes of the others.
        if name not in known and cell != "" and not (name in _ANY_AXIS and cell in MISSING)
    }


def built_in_counts(ran: Workload) -> Row:
    costs = costs_of(ran)
    assert costs
    counts = {"params": costs.params, "flops": costs.flops(ran)}
    if counts["flops"] > LARGEST_INTEGER:
        raise ValueError("its step is past the limit of 9.2e18 FLOP")
    if all(getattr(ran, name) in (None, *AXES[name].choices) for name in _DECIDE_TRAFFIC):
        counts["bytes_moved"] = costs.bytes_moved(ran)
    return counts


def _may_shape_a_model(name: str, cell: AxisValue) -> bool:
    return name in _ANY_AXIS or not isinstance(cell, str) or bool(_FIGURES.fullmatch(cell))


def _counts_agree(row: Row, ran: Workload) -> bool:
    stated = (name for name in ("params", "flops") if name in row)
    return all(
        math.isclose(row[name], built_in_counts(ran)[name], rel_tol=_ROUNDING) for name in stated
    )


@lru_cache(maxsize=4096, typed=True)
def _axis(model: str, name: str, cell: AxisValue, numbers: Numbers) -> AxisValue:
    axis = MODELS[model].axes[name]
    try:
        value = numbers.whole(cell) if isinstance(axis, Size) else cell
        if value is None:
            raise ValueError(
                f"needs a value for {model}; "
                f"for another model of that name, put false in a column `{MARK}`"
            )
        return axis_reader(axis)(str(value))
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None
