"""`timm:` models. As a program, it prints each name's image size as JSON."""

import json
from contextlib import suppress
from functools import partial
from typing import Any

import timm
import torch
from torch import Tensor, nn

from workers.backends.base import UserModel
from workers.backends.torch.step import DTYPES
from workers.libraries.weights import (
    QuickDraws,
    check_fits,
    settle_batch_norms,
    without_memory,
)
from workers.protocol import LibraryModel
from workers.workload import Workload


def prepare(code: LibraryModel, workload: Workload, limit_bytes: int) -> UserModel:
    """Check that the model may fit, and return the function that builds it."""
    name, side = workload.model.partition(":")[2], int(str(dict(workload.model_axes)["image"]))
    create = partial(_create, name, side)
    with suppress(RuntimeError):  # a few read a tensor's values as they are built
        check_fits(without_memory(create), workload, limit_bytes)

    def build() -> tuple[Any, ...]:
        with QuickDraws():
            module = create()
            shape = _config(name).input_size[0], side, side
            images = torch.randn(workload.batch, *shape, dtype=DTYPES[workload.stored_precision])
        calibrate = None if workload.has_gradients else lambda: module(torch.randn(2, *shape))
        settle_batch_norms(module, calibrate)
        return module.to(images.dtype), (images,), _cross_entropy

    return build


def _config(name: str) -> Any:
    return timm.models.get_pretrained_cfg(name) or timm.models.PretrainedCfg()


def _create(name: str, side: int) -> nn.Module:
    if side != _config(name).input_size[-1]:
        with suppress(TypeError):  # only a model that is made for one size takes it
            return timm.create_model(name, img_size=side)  # type: ignore[no-any-return]
    return timm.create_model(name)  # type: ignore[no-any-return]


def _cross_entropy(logits: Tensor) -> Tensor:
    """Every example is of the first class, which any model has and which costs the same."""
    labels = logits.new_zeros(logits[:, 0].shape, dtype=torch.long)
    return nn.functional.cross_entropy(logits.float(), labels)


if __name__ == "__main__":
    names = [*timm.list_models(), *timm.list_models(include_tags=True)]
    print(json.dumps({name: _config(name).input_size[-1] for name in names}))
