"""The libraries that a step runs in beyond its framework, and the models that they name.

This module imports none of them, so the driver may use it.
"""

from typing import NamedTuple, Self

from workers.workload import Workload


class Library(NamedTuple):
    module: str  # which a warm process imports ahead of its rounds
    extra: str  # of this project, which installs it
    rests_on: tuple[str, ...] = ()  # further dependencies that choose its kernels


# By the name of each package.
LIBRARIES = {
    "transformers": Library(
        "workers.libraries.hf", "hf", ("package causal_conv1d", "package fla", "package mamba_ssm")
    ),
    "peft": Library("peft", "hf"),
    "timm": Library("workers.libraries.timm", "timm", ("variable TIMM_FUSED_ATTN",)),
    "torchao": Library("torchao.quantization", "int8"),
    "torch": Library("torch", "onnx"),
    "onnx_ir": Library("onnx_ir", "onnx"),
    "onnxscript": Library("workers.backends.onnxruntime.exporter", "onnx"),
}
MODEL_PREFIXES = {"hf": "transformers", "timm": "timm"}


def library_of(model: str) -> str | None:
    """Return the package that builds a model such as `timm:resnet50`."""
    prefix, colon, _ = model.partition(":")
    return MODEL_PREFIXES.get(prefix) if colon else None


def is_onnx_file(model: str) -> bool:
    return model.lower().endswith(".onnx")


class Stack(NamedTuple):
    """A framework, and the packages with which we build a step in it."""

    framework: str
    libraries: tuple[str, ...] = ()

    @classmethod
    def of(cls, workload: Workload) -> Self:
        packages = [library] if (library := library_of(workload.model)) else []
        if packages and dict(workload.model_axes).get("lora"):
            packages.append("peft")
        if workload.framework == "torch" and workload.weights == "int8":
            packages.append("torchao")
        if workload.framework == "onnxruntime" and not is_onnx_file(workload.model):
            packages += ["torch", "onnx_ir", "onnxscript"]  # they export it
        return cls(workload.framework, tuple(packages))


def missing(package: str, extra: str) -> str:
    return f"{package} is not installed; it is in the extra `{extra}`: make install EXTRAS={extra}"
