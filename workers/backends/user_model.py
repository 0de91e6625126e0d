"""What a user's function must return, and the arrays in what its model returns."""

from collections import deque
from collections.abc import Callable, Mapping
from types import ModuleType
from typing import Any, TypeVar

from workers.errors import Unsupported

Inputs = tuple[Any, ...] | list[Any] | dict[str, Any]  # by position, or by keyword

_Array = TypeVar("_Array")
_PARTS = {"torch": ("module", "inputs"), "JAX": ("apply", "params", "inputs")}


def unpack_user_model(made: Any, framework: str) -> tuple[Any, ...]:
    """Check what the function returned, and return its parts followed by its loss or None.

    Inputs in any mapping become a plain `dict`, which every framework can look into.
    """
    parts = _PARTS[framework]
    first = made[0] if isinstance(made, tuple | list) and made else None
    is_torch = any(base.__module__.startswith("torch.nn.") for base in type(first).__mro__)
    returned = "torch" if is_torch else "JAX"
    if callable(first) and returned != framework and len(made) >= len(_PARTS[returned]):
        raise Unsupported(f"the function returned a {returned} model; let it take `framework`")
    if first is None or len(made) - len(parts) not in (0, 1):
        raise TypeError(f"the function must return ({', '.join(parts)}), and may add a loss")
    *model, inputs, loss = (*made, None)[: len(parts) + 1]
    if isinstance(inputs, Mapping) and all(isinstance(name, str) for name in inputs):
        return *model, dict(inputs), loss
    if not isinstance(inputs, tuple | list):
        raise TypeError("the inputs must be a tuple, such as (x,), or a mapping of argument names")
    return *model, inputs, loss


def arguments(inputs: Inputs) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """Return the positional and the keyword arguments."""
    return ((), inputs) if isinstance(inputs, dict) else (tuple(inputs), {})


def call_with(function: Callable[..., Any], inputs: Inputs) -> Any:
    return function(**inputs) if isinstance(inputs, dict) else function(*inputs)


def loss_in(outputs: Any, array_type: type[_Array]) -> _Array | None:
    """Return the array that the outputs hold as the key or attribute `loss`, or None."""
    loss = outputs.get("loss") if isinstance(outputs, Mapping) else getattr(outputs, "loss", None)
    return loss if isinstance(loss, array_type) else None


def arrays_in(value: Any, array_type: type) -> list[Any]:
    """Return the arrays in any nest of containers and objects, whether or not it is a pytree."""
    arrays, visited, unvisited = [], set(), [value]
    while unvisited:
        node = unvisited.pop()
        if isinstance(node, array_type):
            arrays.append(node)
        elif id(node) not in visited:  # objects may refer to each other
            visited.add(id(node))
            unvisited += reversed(_parts(node))
    return arrays


def _parts(node: Any) -> list[Any]:
    if isinstance(node, Mapping):
        return list(node.values())
    if isinstance(node, list | tuple | deque):
        return list(node)
    # A layer's weights and a language model's cache are state, and no part of an output.
    is_state = callable(node) or type(node).__module__ == "transformers.cache_utils"
    if is_state or isinstance(node, ModuleType):
        return []
    state = object.__getstate__(node)  # its attributes, or a pair of those and its slots
    attributes, slots = state if isinstance(state, tuple) else (state, {})
    return [*(attributes or {}).values(), *slots.values()]
