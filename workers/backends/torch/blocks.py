"""A lowered graph whose backward pass computes each block again."""

from typing import Any, final

from torch import Tensor, fx, nn
from torch.fx.passes.split_module import split_module
from torch.utils.checkpoint import checkpoint

from workers.models.graph import Graph


def with_recomputed_blocks(module: fx.GraphModule, graph: Graph) -> fx.GraphModule:
    """Return a module with the very same layers, which must already have their weights."""
    blocks = graph.blocks()
    block_of = {layer.name: index for index, block in enumerate(blocks) for layer in block}
    split = split_module(module, module, lambda node: block_of[node.meta["layer"]])
    for index in range(len(blocks) - 1):
        name = f"submod_{index}"
        split.set_submodule(name, _Recomputed(split.get_submodule(name)))
    return split


@final
class _Recomputed(nn.Module):
    def __init__(self, block: nn.Module) -> None:
        super().__init__()
        self.block = block
        self.is_random = any(isinstance(layer, nn.Dropout) for layer in block.modules())

    def forward(self, *inputs: Tensor) -> Any:
        return checkpoint(
            self.block, *inputs, use_reentrant=False, preserve_rng_state=self.is_random
        )
