"""Devices in terms of Ray's resources."""

from collections.abc import Iterator, Mapping
from typing import Any

from ray.util import accelerators

from orchestrator.cluster.settings import PRIVATE_TPU
from orchestrator.spec.selector import words
from workers.protocol import Seat

Options = dict[str, Any]  # of a Ray task or actor


def seats_of(node: str, resources: Mapping[str, float]) -> Iterator[tuple[Seat, Options]]:
    """Together they take the whole node, so that Ray puts no other job beside a timer."""
    cpus = int(resources.get("CPU", 0))
    chips: list[tuple[str, Options]] = [("gpu", {"num_gpus": 1})] * int(resources.get("GPU", 0))
    for name in ("TPU", PRIVATE_TPU):
        chips += [("tpu", {"resources": {name: 1}})] * int(resources.get(name, 0))
    each = int(cpus > len(chips))
    for number, (kind, options) in enumerate(chips):
        yield Seat(node, kind, number, len(chips), cpus), options | {"num_cpus": each}
    if cpus:
        yield Seat(node, "cpu", 0, len(chips), cpus), {"num_cpus": cpus - each * len(chips)}


def demand_for(device: str, device_type: str | None, chips: int) -> Options | None:
    """What an autoscaler must see to add a node with such a device. None if Ray has no word."""
    if device_type == "cpu":
        return {"num_cpus": 1}
    name = words(device.lower().replace("v5e", "v5litepod")) | {"tpu"}
    known = (getattr(accelerators, each) for each in dir(accelerators) if each.isupper())
    model = max((each for each in known if words(each) <= name), key=len, default=None)
    if model is None and device_type is None:
        return None
    options: Options = {"num_cpus": 0, "accelerator_type": model}
    is_tpu = device_type == "tpu" or (model or "").startswith("TPU")
    return options | ({"resources": {"TPU": chips}} if is_tpu else {"num_gpus": chips})
