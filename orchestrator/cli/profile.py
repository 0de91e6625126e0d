"""The command `profile`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import orchestrator
from orchestrator.terminal import console
from orchestrator.units import counted, format_duration


def profile(
    model: Annotated[str, Argument(help="A built-in name, or file.py:function.")],
    side: Annotated[str, Option(metavar="mobile|cloud", help="Which side this machine is.")],
    output: Annotated[Path, Option("--output", "-o", help="The layer profile, YAML or JSON.")],
    device: Annotated[str, Option(metavar="cpu|gpu")] = "cpu",
    threads: Annotated[int | None, Option(help="Cores to use. Default: all.")] = None,
    power_w: Annotated[float | None, Option(help="The mobile's power while it computes.")] = None,
    axes: Annotated[
        list[str] | None,
        Option("--set", metavar="AXIS=VALUE", help="Such as batch=8, mode=train or length=200."),
    ] = None,
) -> None:
    """Time a model's layers on this machine, into one side of a layer profile.

    Example: orchestrate profile alexnet --side mobile --threads 1 --power-w 7.5 -o alexnet.yaml
    """
    from orchestrator.cli.display import Lines
    from orchestrator.spec.words import read_axes

    written = orchestrator.profile(
        model,
        side=side,
        output=output,
        device=device,
        threads=threads,
        power_w=power_w,
        axes=read_axes(axes or []),
        watcher=Lines(console(stderr=True)),
    )
    total_ms = sum(getattr(layer, f"{side.lower()}_ms") for layer in written.layers)
    layers, took = counted(len(written.layers), "layer"), format_duration(total_ms / 1000)
    console(stderr=True).print(f"Wrote the {side} side to {output}: {layers}, {took} forward.")
