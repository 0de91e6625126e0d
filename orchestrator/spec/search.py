"""The `search` of a sweep file: what to optimize, within which conditions, in how many points."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import chain
from typing import Annotated, Any

from pydantic import BeforeValidator, PlainValidator, ValidationInfo

from orchestrator.spec.aliases import argument_of
from orchestrator.spec.axes import AXES
from orchestrator.spec.columns import COLUMNS, LENGTH_AXES, OF_TOKENS, PERCENTILES, PRICED, Row
from orchestrator.spec.conditions import Condition, read_column, read_conditions
from orchestrator.spec.document import Data, Place, scalar_text
from orchestrator.spec.grid import Grid
from orchestrator.spec.products import Product
from orchestrator.spec.scalars import whole_number
from orchestrator.spec.validation import StrictModel, from_text, validate
from workers.models import MODELS
from workers.workload import GRADIENT_MODES, SETTINGS, AxisValue, Workload

MAX_TRIALS = 2_000


@dataclass(frozen=True)
class Search:
    objective: str
    maximize: bool
    trials: int  # distinct points for each device
    where: tuple[Condition, ...] = ()
    seed: int = 0

    def __str__(self) -> str:
        conditions = " and ".join(map(str, self.where))
        goal = f"{'highest' if self.maximize else 'lowest'} {self.objective}"
        return f"{goal} where {conditions}" if conditions else goal

    def uses(self, column: str) -> bool:
        return column == self.objective or self.limits(column)

    def limits(self, column: str) -> bool:
        return any(condition.column == column for condition in self.where)

    @property
    def single_steps(self) -> int:
        """How many steps a trial must time one by one, for the percentiles that it is judged by."""
        used = filter(self.uses, PERCENTILES)
        return max((PERCENTILES[name].fewest_steps for name in used), default=0)

    @property
    def longest_step_s(self) -> float:
        """The lowest ceiling that `where` puts on a step's time or on one of its percentiles."""
        ceilings_ms = (
            float(condition.value or 0)
            for condition in self.where
            if condition.column in ("step_ms", *PERCENTILES) and condition.relation in ("<", "<=")
        )
        return min(ceilings_ms, default=math.inf) / 1000

    def admits(self, row: Row) -> bool:
        known = row["status"] == "ok" and row.get(self.objective) is not None
        return known and all(condition.holds(row) for condition in self.where)

    def allows(self, column: str, value: AxisValue) -> bool:
        """Return whether a point with this value, known before any trial, may meet `where`."""
        if column in AXES and value in AXES[column].keywords.values():  # such as `batch: max`
            return True
        if column == "mode" and value in GRADIENT_MODES and self.single_steps:
            return False
        for condition in self.where:
            if condition.column == column and not condition.holds({column: value}):
                return False
        return True

    def may_admit(self, points: Sequence[Workload]) -> list[bool]:
        """Return False for each point that breaks a condition on its axes or its size."""
        from workers.models.bulk import counts_in_bulk

        if not (self.where or self.single_steps):
            return [True] * len(points)
        sizes = counts_in_bulk(points)["params"] if self.limits("params") else [None] * len(points)
        allows = lru_cache(maxsize=2**16, typed=True)(self.allows)
        return [
            (params is None or allows("params", params))
            and all(allows(name.lower(), value) for name, value in point.axes().items())
            for point, params in zip(points, sizes, strict=True)
        ]

    def best(self, rows: Iterable[Row]) -> Row | None:
        """Return the best row. Of requests that share a measurement, the uncapped one wins."""
        sign = -1 if self.maximize else 1
        admitted = filter(self.admits, rows)
        return min(
            admitted,
            key=lambda row: (sign * float(row[self.objective]), row["capped"]),
            default=None,
        )


def _read_objective(data: Data, info: ValidationInfo) -> str:
    types = info.context or {}
    name = read_column(scalar_text(data), types)
    if types[name] not in (int, float):
        raise ValueError(f"{name} is not a column of numbers")
    return name


def _read_conditions(data: Data, info: ValidationInfo) -> list[Condition]:
    return read_conditions(scalar_text(data), info.context or {})


def _as_list(data: Data) -> Data:
    return data if isinstance(data, list) else [data] if data else []


_Objective = Annotated[str | None, PlainValidator(_read_objective)]
_Conditions = Annotated[list[Condition], PlainValidator(_read_conditions)]


class _Section(StrictModel):
    """A search as it is written. The context of its validation has the columns' types."""

    maximize: _Objective = None
    minimize: _Objective = None
    trials: Annotated[int, from_text(partial(whole_number, maximum=MAX_TRIALS))] = 0
    where: Annotated[tuple[_Conditions, ...], BeforeValidator(_as_list)] = ()
    seed: Annotated[int, from_text(partial(whole_number, minimum=0))] = 0


def read_search(data: Data, place: Place, grid: Grid, priced: bool) -> Search:
    types = {name: column.type for name, column in COLUMNS.items() if column.searchable}
    own = grid.axis_types()
    # An argument's name means what it does in the grid, even where a newer column has it too.
    axes = {argument_of(name): name for name in own}
    types |= own | {argument: own[axis] for argument, axis in axes.items()}
    section = validate(_Section, data, place, context=types)
    objective = section.maximize or section.minimize
    if not objective or (section.maximize and section.minimize):
        raise place.error("needs either `maximize` or `minimize`, such as `maximize: throughput`")
    if not section.trials:
        raise place.error("needs `trials`, the number of points to try on each device")
    objective = axes.get(objective, objective)
    where = tuple(
        replace(condition, column=axes.get(condition.column, condition.column))
        for condition in chain.from_iterable(section.where)
    )
    search = Search(objective, bool(section.maximize), section.trials, where, section.seed)
    if lack := _lacking(search, grid, priced):
        raise place.error(lack)
    if where and not any(_may_admit_any(search, part) for part in grid.products):
        raise place.at("where").error("no point of the grid can meet these conditions")
    return search


def _lacking(search: Search, grid: Grid, priced: bool) -> str | None:
    """Return why one of the search's columns would be empty in every row, if one would."""
    position = SETTINGS.index("mode")
    modes = {settings[position] for part in grid.products for settings in part.settings}
    has_tokens = "decode" in modes or not grid.axis_types().keys().isdisjoint(LENGTH_AXES)
    for name in filter(search.uses, COLUMNS):
        if name in PRICED and not priced:
            return f"{name} needs `prices`"
        if name in PERCENTILES and modes <= set(GRADIENT_MODES):
            return f"{name} needs a `mode` without gradients, such as `forward`"
        if name in OF_TOKENS and not has_tokens:
            return f"{name} needs a model of sequences, with an axis such as `length`"
    return None


def _may_admit_any(search: Search, part: Product) -> bool:
    """Return whether `Search.may_admit` holds for any point, without trying each."""
    allowed = {
        name: [value for value in values if search.allows(name.lower(), value)]
        for name, values in part.model_axes.items()
    }
    if not (
        search.allows("model", part.model.name)
        and all(allowed.values())
        and any(search.allows("batch", batch) for batch in part.batches)
        and any(all(map(search.allows, SETTINGS, settings)) for settings in part.settings)
    ):
        return False
    if not search.limits("params") or part.model.name not in MODELS:
        return True
    from workers.models.bulk import chunks, costs_in_bulk

    part = replace(part, model_axes=allowed)
    corners = [*part.corners(min), *part.corners(max)]  # these settle a one-sided limit at once
    for shapes in chain([corners], chunks(part.shapes())):
        sizes: Any = costs_in_bulk(part.model.name, shapes).params
        if any(search.allows("params", params) for params in set(sizes)):
            return True
    return False
