"""The command `models`."""

from typing import Any

import orchestrator
from orchestrator.cli.options import Json
from orchestrator.terminal import console, print_json

_OTHER_MODELS = {
    "hf:ID, hf:FOLDER": "A Hugging Face model, from its config alone; needs the extra `hf`",
    "timm:NAME": "A timm model, with random weights; needs the extra `timm`",
    "FILE.onnx": "An ONNX file, whose named dimensions are axes; needs the extra `onnx`",
    "file.py:function": "Your own torch or JAX model, whose function's arguments are axes",
    "package.module:function": "The same, from a package that is installed or in the folder",
}


def models(as_json: Json = False) -> None:
    """List the built-in models, with their axes and defaults, and the other kinds of model.

    Example: orchestrate models
    """
    listed: list[dict[str, Any]] = [
        {
            "name": model.name,
            "summary": model.summary,
            "axes": {name: axis.default for name, axis in model.axes.items()},
            "batch": model.batch,
        }
        for model in orchestrator.models()
    ]
    if as_json:
        others = [{"form": form, "summary": text} for form, text in _OTHER_MODELS.items()]
        print_json({"models": listed, "other_models": others})
        return
    for model in listed:
        axes = model["axes"] | {"batch": model["batch"]}
        defaults = " ".join(f"{name}={value}" for name, value in axes.items())
        console().print(f"{model['name']}: {model['summary']}\n  {defaults}")
    console().print("\nAny other model, as in `orchestrate measure hf:gpt2 mode=decode batch=1,8`:")
    for form, summary in _OTHER_MODELS.items():
        console().print(f"  {form:<25}{summary}")
