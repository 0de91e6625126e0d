"""Arguments of users' models whose names have since been given to a column or an axis.

Such an argument is an axis under an alias: `weights` is `weights_arg`. The function, the grid, the
ids and the stored facts keep its own name, so a new column breaks no sweep and no store.
"""

import json
import re
from collections.abc import Container, Mapping
from typing import TypeVar

from orchestrator.kinds import FIXED_COLUMNS
from workers.workload import Alias

_Value = TypeVar("_Value")

# No argument could ever have one of these names, which release 0.1.0 reserved.
RESERVED = frozenset(
    """
    sweep label point_id model batch framework mode optimizer precision compile infeed threads chips
    device device_type status detail batch_requested capped params flops step_ms step_ms_low
    step_ms_high step_ms_mean samples rounds first_step_ms throughput examples_per_cost flops_per_s
    flops_utilization peak_flops_per_s peak_source bytes_moved bandwidth_utilization
    peak_memory_bytes memory_estimate_bytes infeed_share step_energy_mj throttled breakdown
    measurement_id measured_at host origin environment framework_version driver_version
    network minimize max_latency_ms max_energy_mj max_cloud_ms update_fraction compression split
    pattern partition_points latency_ms energy_mj cloud_ms verified_latency_ms latency_p95_ms
    fixed_split_loss mobile_only_latency_ms cloud_only_latency_ms mobile_only_energy_mj
    cloud_only_energy_mj mobile_speed cloud_speed energy_source cloud_device placement
    """.split()  # noqa: SIM905 (a list would take a line for each)
)
NEWER_NAMES = frozenset(FIXED_COLUMNS) - RESERVED

_SUFFIXES = re.compile(f"({Alias.SUFFIX})+$")


def axis_of(argument: str, known: Container[str] = ()) -> str:
    """Return the name of an argument's axis. Names that are `known` have their aliases already.

    An argument that looks like an alias gets one too, so that no two share an axis.
    """
    stem = _SUFFIXES.sub("", argument.lower())
    return Alias(argument + Alias.SUFFIX) if stem in NEWER_NAMES and stem not in known else argument


def argument_of(axis: str) -> str:
    argument = axis.removesuffix(Alias.SUFFIX)
    return argument if argument != axis and axis_of(argument) == axis else axis


def by_argument(axes: Mapping[str, _Value]) -> dict[str, _Value]:
    """Undo the aliases, but for one that stands beside the general axis of its name."""
    general = NEWER_NAMES.intersection(axes)
    return {
        name if argument_of(name) in general else argument_of(name): value
        for name, value in axes.items()
    }


def by_axis(axes: Mapping[str, _Value], known: Container[str] = ()) -> dict[str, _Value]:
    return {axis_of(name, known): value for name, value in axes.items()}


def aliased_request(requested_axes: str, known: Container[str]) -> str:
    """Bring up to date the `requested_axes` of a release that had only the `known` columns."""
    return json.dumps(by_axis(json.loads(requested_axes), known), sort_keys=True)
