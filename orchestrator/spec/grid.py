"""The `grid` of a sweep file: a union of products of axes."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, product
from math import prod
from typing import Any

from orchestrator.errors import suggestion
from orchestrator.kinds import KINDS
from orchestrator.spec.attachments import Files
from orchestrator.spec.axes import AXES, EVERY_DEVICE, GENERAL_AXES, read_device
from orchestrator.spec.columns import LARGEST_INTEGER, common_type, type_names
from orchestrator.spec.document import Data, Place, one_or_many
from orchestrator.spec.hf_model import read_hf_model
from orchestrator.spec.model_axes import AnyModel, Block, own_keys, own_values, without_arguments
from orchestrator.spec.named_model import NamedModel
from orchestrator.spec.onnx_model import read_onnx_model
from orchestrator.spec.point import digest, idle_axes
from orchestrator.spec.products import Batches, Product, Selectors, Union
from orchestrator.spec.scalars import one_of
from orchestrator.spec.settings import SECTIONS, Settings
from orchestrator.spec.timm_model import read_timm_model
from orchestrator.spec.user_model import read_user_model
from orchestrator.spec.values import MAX_POINTS
from workers.libraries import Stack, is_onnx_file
from workers.models import MODELS, shape_costs
from workers.models.model import Model
from workers.protocol import ModelCode
from workers.workload import MAX, SETTINGS, AxisValue, Workload

Points = dict[Workload, Selectors]

_LIBRARIES = {"hf": read_hf_model, "timm": read_timm_model}


@dataclass(frozen=True)
class Grid:
    products: tuple[Product, ...]

    def __add__(self, other: "Grid") -> "Grid":
        return Grid(self.products + other.products)

    def size(self) -> int:
        """Return the number of points as written, in which a repeated one counts each time."""
        return sum(part.size() for part in self.products)

    def points(self) -> Points:
        return dict(self.iter_points())

    def iter_points(self) -> Iterator[tuple[Workload, Selectors]]:
        """Yield each distinct point in the file's order, without holding them all."""
        return Union(self.products).points()

    def counts(self) -> Counter[Selectors]:
        """Count the distinct points by the set of `device` values that ask for them."""
        return Union(self.products).counts()

    def families(self) -> Iterator[tuple[Workload, Batches]]:
        """Yield each distinct workload once, with batch 0, and its batches with their selectors.

        Families share their mappings of batches, so a caller must not change one.
        """
        return Union(self.products).families()

    @cached_property
    def digest(self) -> str:
        """A hash that differs between grids whose points or selectors differ.

        The order of blocks and values does not change it, but cutting a block in two does.
        """
        parts = set()
        for part in self.products:
            values = [digest(sorted(map(repr, axis))) for axis in (*part.axes(), part.devices)]
            parts.add(digest([*part.names, *values]))
        return digest(sorted(parts))

    def seeks_largest(self) -> bool:
        return any(MAX in part.batches for part in self.products)

    def frameworks(self) -> set[str]:
        position = SETTINGS.index("framework")
        return {settings[position] for part in self.products for settings in part.settings}

    def stacks(self) -> list[Stack]:
        """Return the software that its points run in, as far as one shape of each model shows."""
        points = (
            Workload(part.model.name, shape, 1, *settings)
            for part in self.products
            for shape in islice(part.shapes(), 1)
            for settings in part.settings
        )
        return sorted(set(map(Stack.of, points)))

    def models(self) -> set[str]:
        return {part.model.name for part in self.products}

    def device_selectors(self) -> set[str]:
        return {selector for part in self.products for selector in part.devices}

    def model_code(self) -> dict[str, ModelCode]:
        models = (part.model for part in self.products)
        return {model.name: model.code for model in models if not isinstance(model, Model)}

    def values(self) -> Iterator[tuple[str, str, list[Any]]]:
        """Yield a model, one of its own axes or `batch`, and the values that a product gives it."""
        for part in self.products:
            for name, values in (part.model_axes | {"batch": part.batches}).items():
                yield part.model.name, name.lower(), values

    def model_axis_values(self) -> Iterator[tuple[str, list[AxisValue]]]:
        """Yield each of the models' own axes with its values, once for each product that has it."""
        for part in self.products:
            yield from part.model_axes.items()

    def axis_types(self) -> dict[str, type]:
        """Return the type of the column of each of the models' own axes."""
        found = type_names(self.model_axis_values())
        return {name: common_type(types) for name, types in found.items()}


def blocks_of(data: Data, place: Place) -> Iterator[Block]:
    for block, where in one_or_many(data, place):
        if not isinstance(block, dict):
            raise where.error("must be a mapping of axes such as `model: fc`, or a list of those")
        yield Block(block, where)


def read_grid(data: Data, place: Place, files: Files, also_valid: Sequence[str] = ()) -> Grid:
    """Read a grid. `also_valid` are axes that the caller took out, which a typo may mean."""
    products: list[Product] = []
    size = 0
    for block in blocks_of(data, place):
        for part in _read_block(block, files, also_valid):
            size += part.size()
            _check_size(size, block.place)
            _check_largest_points(part, block.place)
            products.append(part)
    return Grid(tuple(products))


def _read_block(block: Block, files: Files, also_valid: Sequence[str]) -> Iterator[Product]:
    models = _read_models(block, files)
    _check_keys(block, models, also_valid)
    devices = frozenset(block.values("device", read_device, EVERY_DEVICE))
    general = without_arguments(models, block)
    for model in models:
        batches = block.values("batch", AXES["batch"].read, model.batch)
        if None in batches:
            raise block.place.at("model").error(f"{model.name} has no default `batch`; give one")
        settings = _read_settings(general, model.settings if isinstance(model, NamedModel) else {})
        for values in own_values(model, block):
            yield Product(model, values, batches, settings, devices)


def _read_settings(block: Block, own_defaults: Mapping[str, AxisValue]) -> list[tuple[Any, ...]]:
    """Return every combination of the settings, in which an idle axis has only one value."""
    defaults = {name: AXES[name].default for name in SETTINGS} | dict(own_defaults)
    given = {name: block.values(name, AXES[name].read, defaults[name]) for name in SETTINGS}
    settings: list[tuple[Any, ...]] = []
    for framework, mode in product(given["framework"], given["mode"]):
        fixed = {"framework": framework, "mode": mode} | idle_axes(framework, mode)
        options = [[fixed[name]] if name in fixed else given[name] for name in SETTINGS]
        _check_size(len(settings) + prod(map(len, options)), block.place)
        settings += product(*options)
    return settings


def _check_size(points: int, place: Place) -> None:
    if points > MAX_POINTS:
        raise place.error(f"{points:,} points are past the limit of {MAX_POINTS:,}")


def _read_models(block: Block, files: Files) -> list[AnyModel]:
    known: dict[AxisValue, AnyModel] = {}

    def read(text: str) -> AxisValue:
        model = _read_model(text, files)
        known[model.name] = model
        return model.name

    return [known[name] for name in block.values("model", read, None) if name]


def _read_model(text: str, files: Files) -> AnyModel:
    if is_onnx_file(text):
        return read_onnx_model(text, files)
    prefix, _, name = map(str.strip, text.partition(":"))
    if name and prefix.lower() in _LIBRARIES:
        return _LIBRARIES[prefix.lower()](name, files)
    if ".py" in text or ":" in text:
        return read_user_model(text, files)
    if "/" in text:
        raise ValueError(f"unknown value '{text}'; for a model of Hugging Face, write hf:{text}")
    try:
        return MODELS[one_of(MODELS)(text)]
    except ValueError as error:
        raise ValueError(f"{error} (or write hf:{text} or timm:{text})") from None


def _check_keys(block: Block, models: list[AnyModel], also_valid: Sequence[str]) -> None:
    own = [key for model in models or MODELS.values() for key in own_keys(model, block)]
    valid = dict.fromkeys([*GENERAL_AXES, *own, *also_valid])
    for key in block.data:
        if key in valid:
            continue
        place = block.place.at(key)
        if key != "grid" and key in (*SECTIONS, *Settings.model_fields):
            raise place.error("is not an axis; move it out of `grid`, to the top level")
        for kind in KINDS.values():
            if key == kind.axes[0]:
                raise place.error(f"needs {kind.section_hint}")
        likely = [name for name in valid if models or name != "mode"]  # `model` is required
        raise place.error(f"unknown axis; {suggestion(key, likely)}")
    if not models:
        raise block.place.error("needs a `model`; `orchestrate models` lists them")


def _check_largest_points(part: Product, place: Place) -> None:
    for shape in part.corners(max) if part.model.name in MODELS else []:
        largest = Workload(part.model.name, shape, max(1, *part.batches))
        if shape_costs(largest.model, shape).flops(largest) > LARGEST_INTEGER:
            raise place.error("one step of its largest point is past the limit of 9.2e18 FLOP")
