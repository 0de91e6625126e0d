"""The command `measure`."""

import re
import sys
from collections.abc import Sequence
from contextlib import nullcontext, redirect_stdout
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Context, Option, TyperException
from typer.core import TyperCommand

import orchestrator
from orchestrator.cli.launching import Label, follow_launch, with_launch_options
from orchestrator.cli.options import Json
from orchestrator.errors import InputError
from orchestrator.terminal import console, print_json, stdout_to_stderr

if TYPE_CHECKING:
    from orchestrator import Summary
    from orchestrator.spec.document import DocumentError

_MODEL_HELP = "A built-in name, hf:ID, timm:NAME, FILE.onnx, file.py:function or module:function."


class _Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except TyperException as error:
            if error.message.startswith("No such option: --"):
                axis = error.message.partition("--")[2]
                error.message += f". An axis has no dashes, as in {axis}=VALUE."
            raise


COMMAND = _Command


@with_launch_options
def measure(
    context: Context,
    model: Annotated[str, Argument(metavar="MODEL", help=_MODEL_HELP)],
    words: Annotated[
        list[str] | None,
        Argument(metavar="AXIS=VALUE[,VALUE…]", help="Such as batch=1,8 or mode=forward."),
    ] = None,
    name: Annotated[
        str | None, Option(help="The sweep's name. Default: the model's, with a hash of the rest.")
    ] = None,
    debug: Annotated[
        bool, Option("--debug", help="Run the first point in this process, and store nothing.")
    ] = False,
    as_json: Json = False,
    rounds: Annotated[
        str | None, Option(metavar="N", help="Processes for each point; 3 give an interval.")
    ] = None,
    time: Annotated[
        str | None, Option(metavar="DURATION", help="Of timed steps in a round. Default: 1s.")
    ] = None,
    steps: Annotated[
        str | None,
        Option(metavar="N", help="Without gradients, steps to time singly; 300 give a p99."),
    ] = None,
    max_step: Annotated[
        str | None, Option(metavar="DURATION", help="A longer step is too slow. Default: 30s.")
    ] = None,
    price: Annotated[
        list[str] | None,
        Option(metavar="[DEVICE=]PRICE", help="Of one chip for an hour, such as 3.5 or H100=3.5."),
    ] = None,
    label: Label = None,
    *,
    require_complete: bool,
    **options: Any,
) -> None:
    """Measure a model without a sweep file, and show its rows. The same command resumes.

    Example: orchestrate measure hf:gpt2 mode=prefill,decode batch=1,8 length=128 precision=bf16
    """
    from orchestrator.spec.document import DocumentError
    from orchestrator.spec.words import read_axes

    if re.match(r"\w+=", model):
        raise InputError(f"The model comes first, by itself: orchestrate measure fc {model}")
    options.update(name=name, rounds=rounds, time=time, steps=steps, max_step=max_step)
    options.update(price=_prices(price or ()), label=label)
    start = partial(orchestrator.measure, model.split(","), read_axes(words or ()), **options)
    try:
        if debug:
            _debug(start, as_json)
        else:
            close = partial(_close, db=options["db"], as_json=as_json)
            follow_launch(lambda watcher: start(watcher=watcher).summary, close, require_complete)
    except DocumentError as error:
        raise _as_typed(error, context) from None


def _prices(words: Sequence[str]) -> dict[str, str] | None:
    from orchestrator.spec.axes import EVERY_DEVICE

    prices: dict[str, str] = {}
    for device, _, price in (word.rpartition("=") for word in words):
        if prices.setdefault(device or EVERY_DEVICE, price) != price:
            raise InputError(f"--price: {device or 'every device'} has two prices")
    return prices or None


def _debug(start: "partial[orchestrator.MeasuredRows]", as_json: bool) -> None:
    from orchestrator.cli.display import Lines
    from orchestrator.cli.rows import print_rows

    with stdout_to_stderr() if as_json else nullcontext():
        rows = start(debug=True, watcher=Lines(console(stderr=True))).rows
    if as_json:
        print_json({"rows": rows})
    else:
        print_rows(rows)


def _close(summary: "Summary", db: str | None, as_json: bool) -> None:
    from orchestrator.api.measure import launched_rows
    from orchestrator.cli.summary import print_summary

    rows = launched_rows(summary, db)
    with redirect_stdout(sys.stderr) if as_json else nullcontext():
        print_summary(summary, db, () if as_json else rows)
    if as_json:
        print_json({"rows": rows})


def _as_typed(error: "DocumentError", context: Context) -> InputError:
    """Name the axis or the option that the user typed, in place of a sweep file's keys."""
    flags = {str(option.name): option.opts[0] for option in context.command.params}
    flags = {name: flag for name, flag in flags.items() if flag.startswith("--")}
    flags["prices"] = flags["price"]
    match error.keys:
        case ["grid", key] if key in flags and error.problem.startswith(
            ("unknown ax", "is not an")
        ):
            return InputError(f"{key}: is not an axis; use the option {flags[key]}")
        case ["grid", *keys]:
            return InputError(": ".join([*keys, error.problem]))
        case ["measure", key] | [key, *_] if key in flags:
            return InputError(f"{flags[key]}: {error.problem}")
    return error
