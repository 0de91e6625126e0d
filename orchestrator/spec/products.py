"""Products of axes, and their union, which is found without holding its points."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import product, repeat, starmap
from math import prod
from operator import and_
from typing import Any

from orchestrator.spec.model_axes import AnyModel
from workers.models.model import Model
from workers.workload import Argument, ModelAxes, Workload

Selectors = frozenset[str]  # the values of `device` that ask for a point
Batches = dict[int, Selectors]


@dataclass(frozen=True)
class Product:
    """Every combination of some values, for one model."""

    model: AnyModel
    model_axes: dict[str, list[Any]]
    batches: list[int]
    settings: list[tuple[Any, ...]]
    devices: Selectors

    @property
    def names(self) -> tuple[str, ...]:
        """The model and its own axes. Products that differ in these share no point."""
        return self.model.name, *self.model_axes

    def axes(self) -> list[list[Any]]:
        return [*self.model_axes.values(), self.batches, self.settings]

    def size(self) -> int:
        return prod(map(len, self.axes()))

    def shapes(self) -> Iterator[ModelAxes]:
        """Yield each combination of the model's own axes."""
        pair: Any = tuple if isinstance(self.model, Model) else Argument
        axes = (map(pair, product([name], values)) for name, values in self.model_axes.items())
        return product(*axes)

    def corners(self, end: Callable[[list[Any]], Any]) -> Iterator[ModelAxes]:
        """Yield a built-in model's shape for every choice, with all sizes at `min` or `max`."""
        axes = self.model_axes.items()
        ends = {
            name: values if isinstance(values[0], str) else [end(values)] for name, values in axes
        }
        return replace(self, model_axes=ends).shapes()

    def points(self, batches: Sequence[int]) -> Iterator[Workload]:
        for shape in self.shapes():
            for batch, settings in product(batches, self.settings):
                yield Workload._make((self.model.name, shape, batch, *settings))


class Union:
    """The distinct points of some products. A point belongs to the first product that has it.

    A set of products is a mask with a bit for each, and a point's is the AND of its values' masks.
    """

    def __init__(self, products: Sequence[Product]) -> None:
        self._products = products
        self._rivals = Counter(part.names for part in products)
        self._device_masks: dict[Selectors, int] = defaultdict(int)
        # By a product's names and the position of an axis. `repr` tells 1 from 1.0 and True.
        self._value_masks: dict[object, dict[str, int]] = defaultdict(lambda: defaultdict(int))
        for index, part in enumerate(products):
            self._device_masks[part.devices] |= 1 << index
            for position, values in enumerate(part.axes() if self._rivals[part.names] > 1 else []):
                masks = self._value_masks[part.names, position]
                for value in values:
                    masks[repr(value)] |= 1 << index
        self._selectors = lru_cache(maxsize=1024)(self._merge_selectors)
        self._batches = lru_cache(maxsize=1024)(self._merge_batches)

    def counts(self) -> Counter[Selectors]:
        counts: Counter[Selectors] = Counter()
        for index in range(len(self._products)):
            for mask, points in Counter(self._masks(index)).items():
                if _lowest_bit(mask) == index:
                    counts[self._selectors(mask)] += points
        return counts

    def points(self) -> Iterator[tuple[Workload, Selectors]]:
        for index, part in enumerate(self._products):
            earlier = (1 << index) - 1
            for point, mask in zip(part.points(part.batches), self._masks(index), strict=True):
                if not mask & earlier:
                    yield point, self._selectors(mask)

    def families(self) -> Iterator[tuple[Workload, Batches]]:
        for index, part in enumerate(self._products):
            earlier = (1 << index) - 1
            masks = self._masks(index, with_batch=False)
            for family, mask in zip(part.points([0]), masks, strict=True):
                if not mask & earlier:
                    yield family, self._batches(mask)

    def _masks(self, index: int, with_batch: bool = True) -> Iterable[int]:
        """Return the mask of each point of one product in order, or of each of its families."""
        part = self._products[index]
        axes = dict(enumerate(part.axes()))
        if not with_batch:
            del axes[len(part.model_axes)]
        if self._rivals[part.names] == 1:
            return repeat(1 << index, prod(map(len, axes.values())))
        masks: Iterable[int] = [-1]
        for position, values in axes.items():
            known = self._value_masks[part.names, position]
            masks = starmap(and_, product(masks, [known[repr(value)] for value in values]))
        return masks

    def _merge_selectors(self, mask: int) -> Selectors:
        asking = (devices for devices, own in self._device_masks.items() if own & mask)
        return frozenset().union(*asking)

    def _merge_batches(self, mask: int) -> Batches:
        masks: dict[int, int] = defaultdict(int)
        while mask:
            index = _lowest_bit(mask)
            for batch in self._products[index].batches:
                masks[batch] |= 1 << index
            mask ^= 1 << index
        return {batch: self._selectors(own) for batch, own in masks.items()}


def _lowest_bit(mask: int) -> int:
    return (mask & -mask).bit_length() - 1
