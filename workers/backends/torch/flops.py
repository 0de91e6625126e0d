"""FLOPs by torch's own formulas, and when not to believe them."""

import re
from collections.abc import Callable
from typing import Any, final

from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.flop_counter import flop_registry

# Operations that multiply matrices. torch's counter takes those without a formula as free.
_PRODUCTS = re.compile(
    r"rnn|lstm|gru|attention|transformer|^(?!_?upsample).*linear|conv(?!ert)|mm$|mv$|dot$|cdist"
)
_GROUPS_ARGUMENT = 9  # of convolution_backward, whose formula ignores it


def count_flops(run: Callable[[], None]) -> int | None:
    try:
        with _Counter() as counter:
            run()
    except (RuntimeError, MemoryError):  # such as for `torch.cond`; the timing stands without
        return None
    return int(counter.flops) if counter.trusted else None


@final
class _Counter(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.flops = 0
        self.trusted = True

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs, packet = kwargs or {}, func._overloadpacket
        if packet in flop_registry:
            result = func(*args, **kwargs)
            self.flops += flop_registry[packet](*args, **kwargs, out_val=result)
            if packet.__name__ == "convolution_backward" and args[_GROUPS_ARGUMENT] != 1:
                self.trusted = False
            if "attention" in packet.__name__:  # its formulas count masked and recomputed scores
                self.trusted = False
            return result
        # In inference mode, composite operations arrive whole; count what they are made of.
        with self:
            result = func.decompose(*args, **kwargs)
        if result is not NotImplemented:
            return result
        if func.namespace not in ("aten", "prim", "profiler") or _PRODUCTS.search(packet.__name__):
            self.trusted = False
        return func(*args, **kwargs)
