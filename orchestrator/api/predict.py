"""`predict`."""

from pathlib import Path

from orchestrator.analysis.prediction import FIGURES, Prediction, implied_grid, predict_grid
from orchestrator.api.lookup import PathLike, SweepLike, reading
from orchestrator.errors import InputError
from orchestrator.kinds import kind_of
from orchestrator.rows.export import check_destination, table_of, write_table
from orchestrator.schedule.limits import memory_limit
from orchestrator.spec.columns import DEFAULT_LABEL
from orchestrator.store.facts import read_environments
from orchestrator.store.results import read_results
from orchestrator.store.sweeps import load_sweep, sweep_names

_TYPES = {"point_id": str, "device": str, **dict.fromkeys(FIGURES, float)}
_TYPES |= {"extrapolated": bool, "fits": bool, "detail": str}


def predict(
    sweep: SweepLike, *, output: PathLike | None = None, db: PathLike | None = None
) -> Prediction:
    """Predict a sweep's unmeasured points from the rows stored under its name."""
    if output is not None:
        check_destination(Path(output))
    label, limits = DEFAULT_LABEL, {}
    with reading(db, sweep) as store:
        name, found = store.name, store.file
        rows = read_results(store.connection, name).to_pylist()
        if name in sweep_names(store.connection):
            launched, options = load_sweep(store.connection, name)
            found, label = found or launched, options.label
            environments = read_environments(store.connection)
            for key in {(row["environment"], row["device"]) for row in rows} & environments.keys():
                size = environments[key].device_type, environments[key].memory_bytes
                limits[key[1]] = memory_limit(*size, options.memory_limit_bytes)
    if kind := next(filter(None, map(kind_of, rows)), None):
        raise InputError(f"'{name}' is a sweep of {kind.noun}s, which cost little; launch it.")
    if not any(row["status"] == "ok" for row in rows):
        raise InputError(f"'{name}' has no measurement to learn from yet.")
    points = found.grid.points() if found else implied_grid(rows)
    prediction = predict_grid(points, rows, label, limits)
    if output is not None:
        write_table(table_of(prediction.rows, _TYPES), Path(output))
    return prediction
