"""`hf:` models: transformers' own classes, made from a config with random weights."""

import os

# These are read on import. A model might otherwise fetch a backbone, or run a kernel from the hub.
os.environ.update(HF_HUB_OFFLINE="1", USE_HUB_KERNELS="0")

from functools import partial
from typing import Any

import torch
import transformers.generation.utils
import transformers.modeling_layers  # noqa: F401 (every model needs these, which take a second)
from torch import nn
from transformers.pytorch_utils import Conv1D

from workers.backends.base import UserModel
from workers.backends.torch.step import DTYPES
from workers.errors import Unsupported
from workers.libraries.hf.config import check_length, class_of, read_config
from workers.libraries.hf.generation import Decode, Prefill
from workers.libraries.hf.inputs import inputs_of, labels_of
from workers.libraries.weights import (
    QuickDraws,
    check_fits,
    settle_batch_norms,
    without_memory,
)
from workers.protocol import LibraryModel
from workers.workload import CACHE_MODES, Workload


def prepare(code: LibraryModel, workload: Workload, limit_bytes: int) -> UserModel:
    """Check that the model can do the step and may fit, and return the function that builds it."""
    config = read_config(code.files[0][1])
    model_class = class_of(config)
    sizes: dict[str, Any] = dict(workload.model_axes)
    length, dtype = sizes.get("length", 0), DTYPES[workload.stored_precision]
    if workload.mode in CACHE_MODES and not model_class.can_generate():
        raise Unsupported(f"{model_class.__name__} generates no text, so it has no {workload.mode}")
    create = partial(_create, model_class, config, dtype, sizes["lora"])
    outline = without_memory(create)
    check_length(outline, length)
    check_fits(outline, workload, limit_bytes)

    def build() -> tuple[nn.Module, dict[str, Any]]:
        with QuickDraws():
            model = create()
            if sizes["lora"] and not workload.has_gradients:
                model.requires_grad_()  # or `params` would count the adapters alone
            draw = partial(inputs_of, model, length=length, dtype=dtype)
            settle_batch_norms(model, None if workload.has_gradients else lambda: model(**draw(2)))
            inputs = draw(workload.batch)
        if workload.mode == "prefill":
            return Prefill.of(model, inputs)
        if workload.mode == "decode":
            return Decode.of(model, inputs, length, workload)
        if workload.has_gradients:
            inputs = labels_of(model, inputs, length)
        return model, inputs

    return build


def _create(model_class: Any, config: Any, dtype: torch.dtype, lora_rank: int) -> Any:
    model = model_class._from_config(config, dtype=dtype)
    return _with_adapters(model, lora_rank) if lora_rank else model


def _with_adapters(model: Any, rank: int) -> Any:
    """PEFT's `all-linear` would also take stacked experts, and merge all of them at every step."""
    import peft

    linear = [
        name
        for name, layer in model.named_modules()
        if isinstance(layer, nn.Linear | Conv1D) and layer is not model.get_output_embeddings()
    ]
    adapters = peft.LoraConfig(r=rank, target_modules=linear, init_lora_weights=False)
    try:
        return peft.inject_adapter_in_model(adapters, model)
    except ValueError as error:
        cause = str(error).partition(". ")[0]
        raise Unsupported(f"PEFT cannot adapt its linear layers: {cause}") from None
