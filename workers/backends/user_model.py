"""What a user's function must return."""

from typing import Any

from workers.errors import Unsupported

_PARTS = {"torch": ("module", "inputs"), "JAX": ("apply", "params", "inputs")}


def unpack_user_model(made: Any, framework: str) -> tuple[Any, ...]:
    """Its parts in `framework`, torch or JAX, and then its loss or None."""
    parts = _PARTS[framework]
    first = made[0] if isinstance(made, tuple | list) and made else None
    is_torch = any(each.__module__.startswith("torch.nn.") for each in type(first).__mro__)
    returned = "torch" if is_torch else "JAX"
    if callable(first) and returned != framework and len(made) >= len(_PARTS[returned]):
        raise Unsupported(f"the function returned a {returned} model; let it take `framework`")
    if first is None or len(made) - len(parts) not in (0, 1):
        raise TypeError(f"the function must return ({', '.join(parts)}), and may add a loss")
    if not isinstance(made[len(parts) - 1], tuple | list):
        raise TypeError("the inputs must be a tuple, such as (x,)")
    return (*made, None)[: len(parts) + 1]
