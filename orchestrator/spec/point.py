"""A point is a workload as it was requested. This is its identity."""

import hashlib
import json
from functools import lru_cache
from typing import Any

from orchestrator.spec.aliases import by_argument
from orchestrator.spec.axes import AXES
from workers.device_info import Device
from workers.frameworks import FRAMEWORKS
from workers.models import MODELS
from workers.workload import MAX, SETTINGS, AxisValue, Workload

canonical_json = json.JSONEncoder(sort_keys=True, check_circular=False).encode


def digest(value: Any) -> str:
    return hashlib.sha256(canonical_json(value).encode()).hexdigest()[:16]


def point_id(point: Workload) -> str:
    """Return an id that no machine or release changes: a new axis at its default is left out."""
    return digest(distinctive_axes(point))


def distinctive_axes(point: Workload) -> dict[str, AxisValue]:
    """Return the requested axes as every id hashes them, which is without aliases."""
    axes = requested_axes(point)
    return axes if point.model in MODELS else by_argument(axes)


def requested_axes(point: Workload) -> dict[str, AxisValue]:
    """Return the axes that have an effect and are not at their defaults."""
    defaults = _defaults(point.model, point.framework, point.mode)
    axes: dict[str, AxisValue] = {"model": point.model}
    for name, value in (*point.model_axes, ("batch", point.batch)):
        if value != defaults.get(name):
            axes[name] = value
    axes.update(_distinctive_settings(*point.settings))
    return axes


@lru_cache(maxsize=1024, typed=True)
def _distinctive_settings(*settings: Any) -> dict[str, AxisValue]:
    point = Workload("", (), 1, *settings)
    defaults = _defaults("", point.framework, point.mode)
    named = zip(SETTINGS, settings, strict=True)
    return {name: value for name, value in named if value != defaults[name]}


def without_idle_axes(point: Workload) -> Workload:
    """Give each axis that has no effect its one true value, so that it does not multiply points."""
    return point._replace(**idle_axes(point.framework, point.mode))


@lru_cache
def idle_axes(framework: str, mode: str) -> dict[str, Any]:
    """Return the axes that have no effect in this framework and mode, with their true values."""
    idle = {name: axis.idle for name, axis in AXES.items() if axis.modes and mode not in axis.modes}
    if framework in FRAMEWORKS and FRAMEWORKS[framework].always_compiles:  # imports may name any
        idle["compile"] = True
    return idle


def on_device(point: Workload, device: Device) -> Workload:
    """Return the point as this device runs it: with a count of threads, and no idle axes."""
    settings = _settings_on(device.type, len(device.cores), *point.settings)
    return Workload._make(point[:3] + settings)


@lru_cache(maxsize=1024, typed=True)
def _settings_on(device_type: str, cores: int, *settings: Any) -> tuple[Any, ...]:
    values = dict(zip(SETTINGS, settings, strict=True))
    values["threads"] = values["threads"] or cores
    for name, axis in AXES.items():
        if axis.device_types and device_type not in axis.device_types:
            values[name] = axis.idle
    return tuple(values.values())


@lru_cache(maxsize=1024)
def _defaults(model: str, framework: str, mode: str) -> dict[str, AxisValue]:
    plain = Workload(model, (), batch=-1)  # a user's defaults may change, so none is left out
    if model in MODELS:
        own = tuple((name, axis.default) for name, axis in MODELS[model].axes.items())
        plain = Workload(model, own, MODELS[model].batch)
    idle = without_idle_axes(plain._replace(framework=framework, mode=mode))
    return idle.axes() | {"model": None, "framework": plain.framework, "mode": plain.mode}


def describe(workload: Workload) -> str:
    """Return a line such as `torch fc layers=4 nodes=64 input=2000 output=200 batch=64`."""
    always = {
        **dict(workload.model_axes),
        "batch": "max" if workload.batch == MAX else workload.batch,
    }
    unusual = requested_axes(workload)
    shown = (name for name in SETTINGS if name in unusual and name != "framework")
    axes = always | {name: unusual[name] for name in shown}
    settings = " ".join(f"{name}={value}" for name, value in axes.items())
    return f"{workload.framework} {workload.model} {settings}"
