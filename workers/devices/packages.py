"""The installed software that decides a device's speed."""

from contextlib import suppress
from importlib import metadata

from workers.device_types import DEVICE_TYPES
from workers.frameworks import FRAMEWORKS


def packages_for(device_type: str) -> dict[str, str]:
    """Return the versions of the frameworks that can use this type of device here."""
    versions = {}
    for framework in FRAMEWORKS.values():
        for package in framework.packages if device_type in framework.device_types else ():
            if version := next(filter(None, map(_version, _wheels(package, device_type))), None):
                versions[package] = version
    if device_type != "cpu" and versions.get("torch", "").endswith("+cpu"):
        del versions["torch"]
    if plugins := DEVICE_TYPES[device_type].jax_plugins:
        jaxlib, plugin = versions.pop("jaxlib", None), next(filter(_version, plugins), None)
        if jaxlib and plugin:
            versions["jaxlib"] = f"{jaxlib} with {plugin} {_version(plugin)}"
    return versions


def _wheels(package: str, device_type: str) -> list[str]:
    """Return the names under which a package is installed for this type of device."""
    if package == "onnxruntime":  # its GPU build runs on a CPU too
        return ["onnxruntime-gpu"] if device_type == "gpu" else [package, "onnxruntime-gpu"]
    return [package, f"{package}-cpu"]


def _version(distribution: str) -> str | None:
    with suppress(metadata.PackageNotFoundError):
        return metadata.version(distribution)
    return None
