"""A click predictor with embedding tables, in torch and JAX. It imports nothing of orchestrate.

Each example has one id for each table. Their vectors are compared pairwise, and a small network
turns the vectors and the comparisons into one logit.
"""

from functools import cache
from typing import Any

import numpy as np

HIDDEN = 256


def recommender(
    batch: int, framework: str, tables: int = 8, rows: int = 20_000, width: int = 32
) -> tuple[Any, ...]:
    random = np.random.default_rng(0)
    ids = random.integers(rows, size=(batch, tables))
    clicks = random.integers(2, size=batch).astype(np.float32)
    build = in_torch if framework == "torch" else in_jax
    return build(ids, clicks, rows, width)


def in_torch(ids: Any, clicks: Any, rows: int, width: int) -> tuple[Any, ...]:
    import torch
    from torch import nn

    tables = ids.shape[1]

    class Recommender(nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.tables = nn.ModuleList(nn.Embedding(rows, width) for _ in range(tables))
            features = tables * (width + tables)
            self.top = nn.Sequential(nn.Linear(features, HIDDEN), nn.ReLU(), nn.Linear(HIDDEN, 1))

        def forward(self, ids: torch.Tensor) -> Any:
            vectors = torch.stack([table(ids[:, n]) for n, table in enumerate(self.tables)], 1)
            features = torch.cat([vectors, vectors @ vectors.mT / width], 2)
            return self.top(features.flatten(1))[:, 0]

    labels_on = cache(torch.from_numpy(clicks).to)  # copied to a GPU once, and not in every step

    def loss(logits: torch.Tensor) -> torch.Tensor:
        return nn.functional.binary_cross_entropy_with_logits(logits, labels_on(logits.device))

    return Recommender(), (torch.from_numpy(ids),), loss


def in_jax(ids: Any, clicks: Any, rows: int, width: int) -> tuple[Any, ...]:
    import jax
    import jax.numpy as jnp

    random, tables = np.random.default_rng(1), ids.shape[1]

    def normal(*shape: int) -> Any:
        return random.standard_normal(shape, np.float32)

    def dense(inputs: int, outputs: int) -> tuple[Any, Any]:
        return normal(inputs, outputs) / inputs**0.5, np.zeros(outputs, np.float32)

    params = {
        "tables": [normal(rows, width) for _ in range(tables)],
        "top": [dense(tables * (width + tables), HIDDEN), dense(HIDDEN, 1)],
    }

    def apply(params: Any, ids: jax.Array) -> Any:
        vectors = jnp.stack([table[ids[:, n]] for n, table in enumerate(params["tables"])], 1)
        features = jnp.concatenate([vectors, vectors @ vectors.mT / width], 2)
        (w1, b1), (w2, b2) = params["top"]
        return (jax.nn.relu(features.reshape(len(ids), -1) @ w1 + b1) @ w2 + b2)[:, 0]

    def loss(logits: jax.Array) -> jax.Array:
        return (jax.nn.softplus(logits) - clicks * logits).mean()

    return apply, params, (ids,), loss
