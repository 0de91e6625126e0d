"""The commands `report` and `predict`."""

from pathlib import Path
from typing import Annotated

import typer

import orchestrator
from orchestrator.cli.options import Db, Json, OptionalSweep, SweepArgument, TableOutput
from orchestrator.cli.output import console, print_json, print_table
from orchestrator.units import counted


def report(
    sweep: OptionalSweep = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="Default: report.html, or with --json no file."),
    ] = None,
    as_json: Json = False,
    db: Db = None,
) -> None:
    """Write the findings and charts of a sweep, or of every sweep, as one HTML file.

    Example: orchestrate report paradnn_fc -o fc.html
    """
    output = output or (None if as_json else Path("report.html"))
    found = orchestrator.report(sweep, output=output, db=db)
    if as_json:
        print_json(found.as_json())
    else:
        console().print(" ".join(found.basis), style="bold")
        for finding in found.findings:
            console().print(f"- {finding}")
    if output:
        console(stderr=True).print(f"Wrote {output}.")


def predict(
    sweep: SweepArgument,
    output: TableOutput,
    db: Db = None,
) -> None:
    """Predict a sweep's unmeasured points from its measured ones.

    Example: orchestrate predict paradnn_fc -o predicted.csv
    """
    found = orchestrator.predict(sweep, output=output, db=db)
    rows = [
        [
            each.device,
            each.series,
            each.measured,
            "too few rows" if each.median_error is None else f"{each.median_error:.1%}",
            f"{each.predicted:,} of {each.unmeasured:,}",
            each.extrapolated,
            each.would_not_fit,
        ]
        for each in found.series
    ]
    if rows:
        headers = ["device", "series", "measured", "error", "predicted", "extrapolated"]
        print_table([*headers, "would not fit"], rows, left=2)
        console().print(
            "The error is the median by cross-validation, so it is for points like the measured "
            "ones.\nFar from those, go by each row's interval."
        )
    console(stderr=True).print(f"Wrote {counted(len(found.rows), 'unmeasured point')} to {output}.")
