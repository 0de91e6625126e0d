"""`weights: int8`: linear layers by torchao, with one scale for each output."""

from typing import Any

import torch
from torch import Tensor, nn

from workers.errors import Unsupported

_LEAST_SHARE = 0.5  # of the weights outside embedding tables, of which a step reads a few rows


def quantize(module: nn.Module, device: torch.device) -> None:
    """Quantize each linear layer on the device, so that its floats need never all be there."""
    from torchao.quantization import Int8WeightOnlyConfig, quantize_

    # The config also turns on the tuning with which Inductor fuses a GPU's cast into its product.
    config = Int8WeightOnlyConfig()
    replaced: dict[int, Any] = {}  # by the identity of a weight that layers may share
    layers = [(layer, id(layer.weight)) for layer in module.modules() if _is_linear(layer)]
    for layer, identity in layers:
        if identity not in replaced:
            weight: Any = layer.weight
            if not isinstance(layer, nn.Linear):
                weight = weight.t().contiguous()
            holder = nn.Linear(1, 1, bias=False, device="meta")
            holder.weight = nn.Parameter(weight.detach().to(device))
            quantize_(holder, config)
            replaced[identity] = holder.weight
        layer.weight = replaced[identity]
        if not isinstance(layer, nn.Linear):
            layer.__class__ = _Transposed


def check_quantized(module: nn.Module) -> None:
    tables = (nn.Embedding, nn.EmbeddingBag)
    looked_up = {id(layer.weight) for layer in module.modules() if isinstance(layer, tables)}
    share = _share([weight for weight in module.parameters() if id(weight) not in looked_up])
    if share < _LEAST_SHARE:
        raise Unsupported(
            f"torchao quantizes linear layers alone, and they hold {share:.0%} of the weights"
        )


def quantized_note(module: nn.Module) -> str | None:
    share = f"{_share(list(module.parameters())):.0%}"
    return None if share == "100%" else f"{share} of the weights are in int8"


def _share(weights: list[Any]) -> float:
    quantized = sum(weight.numel() for weight in weights if hasattr(weight, "qdata"))
    return float(quantized / max(1, sum(weight.numel() for weight in weights)))


def _is_linear(layer: nn.Module) -> bool:
    # `nn.MultiheadAttention` hands its projection's weight to a kernel that takes only floats.
    if isinstance(layer, nn.modules.linear.NonDynamicallyQuantizableLinear):
        return False
    is_gpt2s = type(layer).__name__ == "Conv1D" and hasattr(layer, "nf")
    is_linear = isinstance(layer, nn.Linear) or is_gpt2s
    return is_linear and type(layer._parameters.get("weight")) is nn.Parameter


class _Transposed(nn.Module):
    """What transformers' `Conv1D` becomes: a linear layer whose weight was stored transposed."""

    weight: Tensor
    bias: Tensor

    def forward(self, values: Tensor) -> Tensor:
        return nn.functional.linear(values, self.weight, self.bias)
