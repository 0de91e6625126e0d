"""`report`."""

from pathlib import Path

from orchestrator.analysis.study import Study
from orchestrator.analysis.table_rows import as_rows
from orchestrator.api.lookup import PathLike, SweepLike, reading
from orchestrator.api.status import status_in
from orchestrator.errors import InputError
from orchestrator.reporting.report import Report, build_report
from orchestrator.rows.rates import rates
from orchestrator.spec.columns import PRICED, Row
from orchestrator.spec.sweep import Sweep
from orchestrator.store.results import read_history
from orchestrator.store.sweeps import load_sweep, stored_names, sweep_names


def report(
    sweep: SweepLike | None = None, *, output: PathLike | None = None, db: PathLike | None = None
) -> Report:
    """Analyse a sweep, or every sweep together. `output` gets the report as one HTML file."""
    if output is not None and Path(output).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{output}: the name must end in .html")
    with reading(db, sweep) as store:
        names = [store.name] if store.name else stored_names(store.connection)
        if not names:
            raise InputError(f"{store.database.name} holds no sweep yet.")
        launched = [name for name in sweep_names(store.connection) if name in names]
        statuses = [status_in(store, name, store.file) for name in launched]
        if store.file:
            sweeps = {store.name: store.file}
        else:
            sweeps = {name: load_sweep(store.connection, name)[0] for name in launched}
        rows, earlier = map(as_rows, read_history(store.connection, store.name or None))
    for row in *rows, *earlier:
        if row["sweep"] in sweeps:
            _apply_prices(row, sweeps[row["sweep"]])
    settled = [status.sweep for status in statuses if not status.pending]
    finished = {name for name in settled if not sweeps[name].search}
    study = Study(rows, earlier, finished)
    built = build_report(", ".join(names), study, statuses, sweeps)
    if output is not None:
        from orchestrator.reporting.html import write_html

        write_html(built, Path(output))
    return built


def _apply_prices(row: Row, sweep: Sweep) -> None:
    """A sweep's prices replace stored ones. An import keeps its own if the sweep has none."""
    if sweep.settings.prices or row["origin"] == "measured":
        price = sweep.settings.price(row["device"], row["device_type"] or "")
        priced = rates(row, price=price)
        row |= {name: priced.get(name) for name in PRICED}
