"""The commands that measure nothing."""

import shlex
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

import orchestrator
from orchestrator.cli.options import Address, Db, Json, OptionalSweep, SweepArgument
from orchestrator.cli.output import console, print_json, print_table, status_counts
from orchestrator.units import counted, format_flops, format_size


def init(
    name: Annotated[
        str, typer.Argument(help="A shipped sweep, such as paradnn_fc or choose_hardware.")
    ] = "starter",
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Default: NAME.yaml.")
    ] = None,
) -> None:
    """Write a sweep file to start from.

    Example: orchestrate init choose_hardware
    """
    written = orchestrator.init(name, output=output)
    console().print(f"Wrote {' and '.join(map(str, written))}. Next:")
    console().print("  " + shlex.join(["orchestrate", "launch", str(written[0])]))


def plan(
    sweep: SweepArgument,
    as_json: Json = False,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="Write a row for each point, as .parquet or .csv."),
    ] = None,
    db: Db = None,
) -> None:
    """Count a sweep's points and their cost, without running anything.

    Example: orchestrate plan sweeps/paradnn_fc.yaml -o points.csv
    """
    found = orchestrator.plan(sweep, db=db, output=output)
    if as_json:
        print_json({name: value for name, value in vars(found).items() if name[0] != "_"})
        return
    lines = [f"{found.sweep}: {counted(found.points, 'point')}."]
    if found.trials:
        lines.append(f"Its search tries {found.trials:,} of them on each device.")
    if found.largest_params:
        lines.append(f"The largest built-in model has {found.largest_params:,} parameters.")
    if memory := found.largest_memory_estimate_bytes:
        lines.append(
            f"Of those with a fixed batch, one step of each is {format_flops(found.total_flops)}, "
            f"and the largest needs about {format_size(memory)}."
        )
    console().print("\n".join(lines))


def status(sweep: OptionalSweep = None, as_json: Json = False, db: Db = None) -> None:
    """Show how far a sweep, or every sweep, has come. Works during a launch.

    Example: orchestrate status paradnn_fc --json
    """
    found = orchestrator.sweeps(db=db) if sweep is None else [orchestrator.status(sweep, db=db)]
    if as_json:
        print_json({"sweeps": list(map(asdict, found))} if sweep is None else asdict(found[0]))
        return
    out = console()
    if not found:
        out.print("No sweep is stored yet. Start one with `orchestrate launch`.")
    for each in found:
        done = f"{each.total - each.pending:,} of {counted(each.total, 'point')} done"
        done += f"; {counted(each.imported, 'row')} imported" * bool(each.imported)
        out.print(f"{each.sweep} (label {each.label}): {done}", style="bold")
        if each.running:
            out.print(f"  running: {each.running}")
        for device, tally in each.devices.items():
            out.print(f"  {device}: {status_counts(tally.statuses | {'pending': tally.pending})}")


def export(
    output: Annotated[Path, typer.Option("--output", "-o", help="A .parquet or .csv file.")],
    sweep: OptionalSweep = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Add earlier environments and points since removed.")
    ] = False,
    db: Db = None,
) -> None:
    """Write the results of a sweep, or of every sweep, to a file.

    Example: orchestrate export paradnn_fc -o fc.parquet
    """
    rows = orchestrator.export(sweep, output=output, db=db, all=everything)
    console(stderr=True).print(f"Wrote {counted(rows, 'row')} to {output}.")


def import_(
    file: Annotated[Path, typer.Argument(help="A CSV or Parquet file in the export's columns.")],
    name: Annotated[
        str | None, typer.Option(help="Default: the rows' `sweep`, then the file's stem.")
    ] = None,
    label: Annotated[str | None, typer.Option(help="Default: the rows' own.")] = None,
    device: Annotated[
        str | None, typer.Option(help="Another name for the file's one device.")
    ] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Take the file's row where an imported one differs.")
    ] = False,
    db: Db = None,
) -> None:
    """Add another machine's export, or other people's measurements.

    Example: orchestrate import h100.parquet --name choose_hardware
    """
    done = orchestrator.import_rows(
        file, name=name, label=label, device=device, replace=replace, db=db
    )
    for notice in done.notices:
        console(stderr=True).print(notice)
    parts = [f"Added {counted(done.added, 'row')} to {', '.join(done.sweeps)}"]
    parts += [f"replaced {done.replaced:,}"] * bool(done.replaced)
    parts += [f"the store already had {done.known:,}"] * bool(done.known)
    console().print(f"{'; '.join(parts)}.")
    if done.hidden:
        console().print(
            f"For {done.hidden:,} of them, a later row of the point or one measured here is shown. "
            "See them with `export --all`, or import them under another --label."
        )


def devices(address: Address = None, as_json: Json = False) -> None:
    """List what can be measured on.

    Example: orchestrate devices --address auto
    """
    from orchestrator.cli.display import Lines

    found = orchestrator.devices(address=address, watcher=Lines(console(stderr=True)))
    if as_json:
        print_json({"devices": list(map(asdict, found))})
        return
    rows = (
        [
            each.name,
            each.type,
            each.host,
            ", ".join(" ".join(package) for package in each.packages.items()),
            len(each.cores),
            format_size(each.memory_bytes),
        ]
        for each in found
    )
    print_table(["device", "type", "host", "packages", "cores", "memory"], rows, left=4)


def models(as_json: Json = False) -> None:
    """List the built-in models, with their axes and defaults.

    Example: orchestrate models
    """
    found = [
        {
            "name": model.name,
            "summary": model.summary,
            "axes": {name: axis.default for name, axis in model.axes.items()},
            "batch": model.batch,
        }
        for model in orchestrator.models()
    ]
    if as_json:
        print_json({"models": found})
        return
    out = console()
    for model in orchestrator.models():
        defaults = [f"{name}={axis.default}" for name, axis in model.axes.items()]
        out.print(
            f"{model.name}: {model.summary}\n  {' '.join([*defaults, f'batch={model.batch}'])}"
        )
