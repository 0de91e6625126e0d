"""`checkpointing` for a module: by its library's own switch, or else around its repeated blocks."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from torch import nn
from torch.utils.checkpoint import checkpoint

from workers.errors import Unsupported

_LISTS = (nn.ModuleList, nn.ModuleDict)  # which cannot be called


def checkpoint_blocks(module: nn.Module) -> None:
    """No checkpoint is reentrant, since that kind trains nothing behind a frozen input."""
    if _switch_on(module):
        return
    blocks = set(_repeated_blocks(module))
    if not blocks:
        raise Unsupported("the module has no repeated blocks to checkpoint")
    for block in blocks:
        block.forward = partial(checkpoint, block.forward, use_reentrant=False)


def _switch_on(module: Any) -> bool:
    """Use the outermost switches of transformers and timm, and return whether there was one."""
    if getattr(type(module), "supports_gradient_checkpointing", False):
        enable = getattr(module, "activation_checkpointing_enable", None)
        with suppress(ValueError):  # a class may claim it, and have no layer that obeys
            (enable or module.gradient_checkpointing_enable)({"use_reentrant": False})
            module.disable_input_require_grads()  # it would add gradients of frozen embeddings
            return True
    if hasattr(type(module), "set_grad_checkpointing"):
        with suppress(AssertionError, NotImplementedError):  # which is how a timm model refuses
            module.set_grad_checkpointing(True)
            return True
    return sum(map(_switch_on, module.children())) > 0


def _repeated_blocks(module: nn.Module) -> Iterator[nn.Module]:
    """Yield the outermost blocks that have a sibling of their class, looking inside stages."""
    kinds = Counter(map(type, module.children()))
    for child in module.children():
        inner = list(_repeated_blocks(child))
        is_stage = isinstance(child, _LISTS) or (isinstance(child, nn.Sequential) and inner)
        if kinds[type(child)] > 1 and not is_stage and _is_block(child):
            yield child
        else:
            yield from inner


def _is_block(module: nn.Module) -> bool:
    """A single layer keeps its input in any case, so its checkpoint would save nothing."""
    has_weights = next(module.parameters(), None) is not None
    return has_weights and next(module.children(), None) is not None
