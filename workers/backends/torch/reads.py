"""The bytes of weights and cache that a step reads, each counted once."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from math import prod
from typing import Any, final

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

from workers.backends.torch.tensors import tensors_in


@final
class ReadMeter(TorchDispatchMode):
    """Notes the parts of older tensors that operations read. Enter it before a `FlopCounter`."""

    def __init__(self, inputs: Iterable[Tensor]) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._activations = set(map(_address, inputs))
        # By the address of a storage: its size, and the bytes read from each offset.
        self._sizes: dict[int, int] = {}
        self._spans: defaultdict[int, dict[int, int]] = defaultdict(dict)

    @property
    def bytes_read(self) -> int:
        return sum(
            min(self._sizes[address], sum(spans.values())) for address, spans in self._spans.items()
        )

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        result = func(*args, **kwargs)
        if func.is_view:
            return result
        operands = tensors_in((args, kwargs))
        for part in tensors_in(_parts_read(func, args, kwargs, self._is_old)):
            if self._is_old(part):
                self._note(part)
        self._activations |= {*map(_address, tensors_in(result))} - {*map(_address, operands)}
        return result

    def _is_old(self, tensor: Tensor) -> bool:
        return _address(tensor) not in self._activations

    def _note(self, part: Tensor) -> None:
        address, offset = _address(part), int(part.storage_offset())
        sides = (side for side, stride in zip(part.shape, part.stride(), strict=True) if stride)
        size = prod(sides) * part.element_size()
        self._sizes[address] = part.untyped_storage().nbytes()
        self._spans[address][offset] = max(size, self._spans[address].get(offset, 0))


def _parts_read(
    func: Any, args: Any, kwargs: dict[str, Any], is_old: Callable[[Tensor], bool]
) -> Any:
    """Return the tensors that an operation reads, or those of their rows that it does."""
    name = func.overloadpacket.__name__
    if name.startswith("new_") or name.endswith("_like"):
        return []
    if name.endswith("_"):  # it writes to the first, as when a token is put into a cache
        return args[1:]
    match name, args:
        case "embedding", (table, rows, *_) if is_old(table):
            return _rows(table, rows)
        case "index_select", (table, dimension, rows) if is_old(table):
            return _rows(table.movedim(dimension, 0), rows)
        case "index", (table, indices) if is_old(table):
            dimension = next(place for place, index in enumerate(indices) if index is not None)
            rows = indices[dimension]
            rows = rows.nonzero()[:, 0] if rows.dtype == torch.bool else rows
            return _rows(table.movedim(dimension, 0), rows)
        case "_grouped_mm" | "grouped_mm_fallback", (tokens, experts, ends, *_) if (
            experts.ndim == 3
        ):
            if ends is not None:
                return tokens, _rows(experts, ends.diff(prepend=ends.new_zeros(1)).nonzero())
    return args, [value for key, value in kwargs.items() if key != "out"]


def _rows(table: Tensor, indices: Tensor) -> list[Tensor]:
    return [table[row] for row in indices.unique().tolist()]


def _address(tensor: Tensor) -> int:
    return tensor.untyped_storage().data_ptr()
