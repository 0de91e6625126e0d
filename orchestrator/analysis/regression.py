"""ParaDnn's weights: least squares on raw axis values, with axes and target standardized."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from orchestrator.analysis.study import Series, Study

_ROWS_FOR_AN_AXIS = 3


@dataclass(frozen=True)
class Regression:
    series: Series
    target: str
    weights: dict[str, float]
    r_squared: float


def regressions(study: Study) -> Iterator[Regression]:
    for series in study.series:
        for target in (series.target(), "step_ms"):
            if found := _regress(series, target):
                yield found


def _regress(series: Series, target: str) -> Regression | None:
    """None where the rows are too few, or cannot tell the axes apart."""
    sizes = [each.shape.sizes | {"batch": each.batch} for each in series.members]
    names = [name for name in sizes[0] if len({each.get(name) for each in sizes} - {None}) > 1]
    names = [name for name in names if all(name in each for each in sizes)]
    if not names or len(sizes) < _ROWS_FOR_AN_AXIS * (len(names) + 1):
        return None
    table = np.array(
        [
            [*(size[name] for name in names), each.row[target]]
            for size, each in zip(sizes, series.members, strict=True)
        ],
        dtype=float,
    )
    if not np.ptp(table[:, -1]):
        return None
    standard = (table - table.mean(axis=0)) / table.std(axis=0)
    weights, missed, rank, _ = np.linalg.lstsq(standard[:, :-1], standard[:, -1], rcond=1e-8)
    if rank < len(names):
        return None
    explained = float(1 - missed[0] / len(sizes))
    return Regression(series, target, dict(zip(names, weights.tolist(), strict=True)), explained)
