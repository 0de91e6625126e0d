"""An offload sweep: its two sides, and a grid whose points are scenarios."""

from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain, product
from math import prod
from typing import Annotated, Any

from orchestrator.offload.columns import SCENARIO_AXES
from orchestrator.offload.layer_profile import SIDES
from orchestrator.offload.network import Network, read_network
from orchestrator.offload.query import QUERY_READERS, OffloadQuery
from orchestrator.spec.attachments import Files
from orchestrator.spec.axes import AXES, read_device
from orchestrator.spec.document import Data, Place, one_or_many
from orchestrator.spec.grid import Grid, blocks_of, read_grid
from orchestrator.spec.model_axes import Block
from orchestrator.spec.point import digest, distinctive_axes
from orchestrator.spec.scalars import boolean, quantity
from orchestrator.spec.validation import PositiveQuantity, StrictModel, Text, from_text, validate
from workers.models import MODELS, graph_of
from workers.workload import CACHE_MODES, MAX, AxisValue, Workload

FRAMEWORK = "torch"
MAX_SCENARIOS = 10_000

_DEFAULTS = {name: getattr(OffloadQuery, name) for name in QUERY_READERS}
_DEFAULT_AXES = _DEFAULTS | {"compression": "none"}
_FIXED_FRACTIONS = {"forward": None, "forward_backward": 0.0}  # neither mode changes a weight
_REFUSED_AXES = {
    **dict.fromkeys(("device", "threads"), "belongs to a side; move it under `offload`"),
    **dict.fromkeys(("chips", "compile", "infeed"), "has no place in an offload sweep"),
}
_REFUSED_VALUES: dict[tuple[str, AxisValue], str] = {
    **{("mode", mode): "a cache is not split between the sides" for mode in CACHE_MODES},
    ("weights", "int8"): "layers with int8 weights cannot be traced apart",
    ("cuda_graphs", True): "a CUDA graph is replayed whole, so it has no layers to split",
    ("checkpointing", True): "a split does not compute a block again",
}


class SideSettings(StrictModel):
    device: Annotated[str, from_text(read_device)] = "cpu"
    host: Text | None = None
    threads: Annotated[int | None, from_text(AXES["threads"].read, if_empty="all")] = None
    speed: Annotated[float, from_text(partial(quantity, positive=True), if_empty="1")] = 1

    def __str__(self) -> str:
        return f"'{self.device}' on {self.host}" if self.host else f"'{self.device}'"

    def identity(self) -> dict[str, Any]:
        """Return the device and the other keys that are not at their defaults."""
        given = self.model_dump(exclude_defaults=True) | {"device": self.device}
        return given | {"threads": float(self.threads)} if self.threads else given


class MobileSettings(SideSettings):
    power_w: PositiveQuantity | None = None


class OffloadSettings(StrictModel):
    mobile: MobileSettings
    cloud: SideSettings
    verify: Annotated[bool, from_text(boolean)] = False


@dataclass(frozen=True, eq=False)
class Scenario:
    workload: Workload
    query: OffloadQuery
    verify: bool
    mobile: MobileSettings
    cloud: SideSettings

    def axes(self) -> dict[str, AxisValue]:
        query = self.query
        split = None if query.split is None else " ".join(query.split) or "none"
        words = {"network": query.network.name, "compression": str(query.compression)}
        return {name: getattr(query, name) for name in QUERY_READERS} | words | {"split": split}

    @cached_property
    def id(self) -> str:
        """Like a point's id, it leaves out what is at its default."""
        axes = {
            name: value
            for name, value in self.axes().items()
            if value != _DEFAULT_AXES.get(name, value)
        }
        setting = (part.identity() for part in (self.query.network, self.mobile, self.cloud))
        return digest([distinctive_axes(self.workload), axes, *setting])


def read_offload(data: Data, grid: Data, root: Place, files: Files) -> tuple[Grid, list[Scenario]]:
    """Return the grid of the models alone, and every scenario."""
    settings = _read_settings(data, root.at("offload"))
    models = Grid(())
    scenarios: dict[str, Scenario] = {}
    for block in blocks_of(grid, root.at("grid")):
        part = _read_models(block, files)
        models += part
        axes: dict[str, list[Any]] = {"network": _read_networks(block, files)}
        for name, default in (_DEFAULTS | {"update_fraction": 1.0}).items():
            axes[name] = block.values(name, QUERY_READERS[name], default)
        verify = any(block.values("verify", boolean, settings.verify))
        if len(scenarios) + part.size() * prod(map(len, axes.values())) > MAX_SCENARIOS:
            raise block.place.error(f"is past the limit of {MAX_SCENARIOS:,} scenarios")
        for workload in part.points():
            _check(workload, axes["split"], block.place)
            own = dict(axes)
            if workload.mode in _FIXED_FRACTIONS:
                own["update_fraction"] = [_FIXED_FRACTIONS[workload.mode]]
            for values in product(*own.values()):
                query = OffloadQuery(**dict(zip(own, values, strict=True)))
                scenario = Scenario(workload, query, verify, settings.mobile, settings.cloud)
                scenarios[scenario.id] = scenario
    return models, list(scenarios.values())


def _read_settings(data: Data, place: Place) -> OffloadSettings:
    if isinstance(data, dict) and set(data) <= set(OffloadSettings.model_fields):
        for name in SIDES:
            if name not in data:
                raise place.error(f"needs a `{name}`, such as {name}: {{device: cpu}}")
    return validate(OffloadSettings, data, place)


def _read_models(block: Block, files: Files) -> Grid:
    for key in block.data:
        if key in _REFUSED_AXES:
            raise block.place.at(key).error(_REFUSED_AXES[key])
    own = {key: value for key, value in block.data.items() if key not in SCENARIO_AXES}
    defaults: dict[str, Data] = {"mode": "forward", "batch": "1"}
    return read_grid(defaults | own, block.place, files, also_valid=SCENARIO_AXES)


def _read_networks(block: Block, files: Files) -> list[Network]:
    if not (data := block.data.get("network")):
        raise block.place.error("needs a `network`: 3g, 4g, wifi or one of your own")
    networks: dict[str, Network] = {}
    for item, place in one_or_many(data, block.place.at("network")):
        network = read_network(item, place, files)
        if networks.setdefault(network.name, network) != network:
            raise place.error(f"two networks are named '{network.name}'")
    return list(networks.values())


def _check(workload: Workload, splits: list[tuple[str, ...] | None], place: Place) -> None:
    if workload.framework != FRAMEWORK:
        raise place.at("framework").error("layers are profiled in torch only")
    for (axis, value), why in _REFUSED_VALUES.items():
        if getattr(workload, axis) == value:
            raise place.at(axis).error(f"cannot be `{str(value).lower()}` in offloading: {why}")
    if workload.batch == MAX:
        raise place.at("batch").error("both sides need one batch; give a number")
    if any(splits) and workload.model in MODELS:
        names = {layer.name for layer in graph_of(workload.model, workload.model_axes).layers}
        for name in chain.from_iterable(filter(None, splits)):
            if name not in names:
                raise place.at("split").error(
                    f"{workload.model} has no layer '{name}'; `orchestrate profile` lists them"
                )
