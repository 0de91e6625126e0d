"""The layers of a language model."""

from typing import final

import torch
from torch import Tensor, nn
from torch.nn import functional

from workers.models import ops


@final
class SelfAttention(nn.Module):
    """Its buffers are given to it when the step is loaded."""

    rotary: Tensor
    keys: Tensor
    values: Tensor

    def __init__(self, op: ops.SelfAttention) -> None:
        super().__init__()
        self.op = op
        for name in ("rotary", "keys", "values"):
            self.register_buffer(name, None, persistent=False)

    def forward(self, projected: Tensor) -> Tensor:
        op = self.op
        heads = projected.unflatten(-1, (-1, op.head))
        unrotated, value = heads.split([op.heads + op.kv_heads, op.kv_heads], 2)
        swapped = unrotated.roll(op.head // 2, -1)
        rotated = torch.addcmul(unrotated * self.rotary[0], swapped, self.rotary[1])
        query, key = rotated.split([op.heads, op.kv_heads], 2)
        query, key, value = (part.transpose(1, 2) for part in (query, key, value))
        if op.has_cache:
            self.keys[:, :, op.earlier :] = key
            self.values[:, :, op.earlier :] = value
        if op.earlier:
            # A group's heads stand as the positions of one head, so every kernel reads the cache
            # once and none copies it.
            groups = query.reshape(-1, op.kv_heads, op.heads // op.kv_heads, op.head)
            mixed = functional.scaled_dot_product_attention(groups, self.keys, self.values)
            return mixed.flatten(1).unsqueeze(1)
        return _causal_attention(query, key, value).transpose(1, 2).flatten(2)


def _causal_attention(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    group = query.shape[1] // key.shape[1]
    if group > 1 and query.is_cuda and not _has_flash_attention(query):
        # Given groups, torch would fall back to the kernel that keeps every score.
        key, value, group = key.repeat_interleave(group, 1), value.repeat_interleave(group, 1), 1
    return functional.scaled_dot_product_attention(
        query, key, value, is_causal=True, enable_gqa=group > 1
    )


def _has_flash_attention(query: Tensor) -> bool:
    fits = query.dtype != torch.float32 and query.shape[-1] <= 256
    return fits and torch.cuda.get_device_capability(query.device)[0] >= 8


def gated_silu(both: Tensor) -> Tensor:
    gate, value = both.chunk(2, -1)
    return functional.silu(gate) * value


@final
class Experts(nn.Module):
    """Sorts the tokens by expert, so that one grouped product serves all the experts."""

    def __init__(self, op: ops.Experts, width: int) -> None:
        super().__init__()
        self.op = op
        self.router = nn.Parameter(torch.empty(op.count, width))
        self.gate_up = nn.Parameter(torch.empty(op.count, 2 * op.ffn, width))
        self.down = nn.Parameter(torch.empty(op.count, width, op.ffn))

    def forward(self, sequences: Tensor) -> Tensor:
        tokens, active = sequences.flatten(0, 1), self.op.active
        scores, chosen = functional.linear(tokens, self.router).topk(active)
        experts, order = chosen.flatten().sort()
        numbers = torch.arange(self.op.count, device=experts.device)
        ends = torch.searchsorted(experts, numbers, right=True, out_int32=True)

        dtype = scores.dtype  # autocast does not know the grouped product
        rows = tokens.to(dtype).index_select(0, order // active)
        hidden = gated_silu(functional.grouped_mm(rows, self.gate_up.to(dtype).mT, offs=ends))
        rows = functional.grouped_mm(hidden, self.down.to(dtype).mT, offs=ends)

        by_token = rows.index_select(0, order.argsort()).unflatten(0, (-1, active))
        shares = scores.softmax(-1).to(dtype).unsqueeze(-1)
        return torch.sum(by_token * shares, 1).view_as(sequences)
