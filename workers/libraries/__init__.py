"""The libraries that a step runs in beyond its framework, and the models that they name.

This module imports none of them, so the driver may use it.
"""

from typing import NamedTuple

from workers.workload import Workload


class Library(NamedTuple):
    module: str  # which a warm process imports ahead of its rounds
    extra: str  # of this project, which installs it


# By the name of each package.
LIBRARIES = {
    "transformers": Library("workers.libraries.hf", "hf"),
    "peft": Library("peft", "hf"),
    "timm": Library("workers.libraries.timm", "timm"),
    "torchao": Library("torchao.quantization", "int8"),
}
MODEL_PREFIXES = {"hf": "transformers", "timm": "timm"}


def library_of(model: str) -> str | None:
    """Return the package that builds a model such as `timm:resnet50`."""
    prefix, colon, _ = model.partition(":")
    return MODEL_PREFIXES.get(prefix) if colon else None


def libraries_of(workload: Workload) -> tuple[str, ...]:
    """Return the packages that we build the workload's step with."""
    library = library_of(workload.model)
    adapts = library and dict(workload.model_axes).get("lora")
    quantizes = workload.framework == "torch" and workload.weights == "int8"
    return tuple(filter(None, [library, adapts and "peft", quantizes and "torchao"]))  # type: ignore[list-item]
