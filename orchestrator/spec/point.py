"""A point is a workload as it was requested. This is its identity, and where it may run."""

import hashlib
import json
import re
from functools import lru_cache
from typing import Any

from orchestrator.spec.axes import DEVICE_TYPES, EVERY_DEVICE
from workers.models import MODELS
from workers.protocol import FRAMEWORKS, MAX, AxisValue, Workload

_to_json = json.JSONEncoder(sort_keys=True).encode


def digest(value: Any) -> str:
    return hashlib.sha256(_to_json(value).encode()).hexdigest()[:16]


def point_id(point: Workload) -> str:
    """The same on every machine and in every release: a new axis at its default is left out."""
    return digest(distinctive_axes(point))


def distinctive_axes(point: Workload) -> dict[str, AxisValue]:
    """The axes that have an effect and are not at their defaults."""
    defaults = _defaults(point.model, point.framework, point.mode)
    settings = zip(Workload._fields[2:], point[2:], strict=True)
    axes = ("model", point.model), *point.model_axes, *settings
    return {name: value for name, value in axes if value != defaults.get(name)}


def without_idle_axes(point: Workload) -> Workload:
    """Give each axis that has no effect its one true value, so that it does not multiply points."""
    known = FRAMEWORKS.get(point.framework)  # an imported row may name any
    return point._replace(
        optimizer=point.optimizer if point.mode == "train" else None,
        compile=point.compile or bool(known and known.always_compiles),
    )


@lru_cache
def _defaults(model: str, framework: str, mode: str) -> dict[str, AxisValue]:
    plain = Workload(model, (), batch=-1)  # a user's defaults may change, so none is left out
    if model in MODELS:
        own = tuple((name, axis.default) for name, axis in MODELS[model].axes.items())
        plain = Workload(model, own, MODELS[model].batch)
    idle = without_idle_axes(plain._replace(framework=framework, mode=mode))
    return idle.axes() | {"model": None, "framework": plain.framework, "mode": plain.mode}


def describe(workload: Workload) -> str:
    """A line such as `torch fc layers=4 nodes=64 input=2000 output=200 batch=64`."""
    always = {
        **dict(workload.model_axes),
        "batch": "max" if workload.batch == MAX else workload.batch,
    }
    unusual = distinctive_axes(workload)
    axes = always | {name: unusual[name] for name in Workload._fields[4:] if name in unusual}
    settings = " ".join(f"{name}={value}" for name, value in axes.items())
    return f"{workload.framework} {workload.model} {settings}"


@lru_cache
def selects(selector: str, device_name: str, device_type: str) -> bool:
    """Whether a value of `device` means this one: by type, or by whole words of its name."""
    if selector in DEVICE_TYPES:
        return selector == device_type
    return selector == EVERY_DEVICE or words(selector) <= words(device_name)


def words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", text.lower()))
