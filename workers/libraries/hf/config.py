"""A `config.json` as transformers' config, and the class of model that it names."""

import json
from typing import Any

import transformers
from torch import nn
from transformers.models.auto import modeling_auto

from workers.errors import Unsupported

# These describe a checkpoint and not the model, and an implementation may name a hub's kernel.
_DROPPED = ("quantization_config", "_implementation", "_implementation_internal", "use_kernels")
# A config may have been saved from a run that asked for more than a step's usual outputs.
_SWITCHED_OFF = ("use_cache", "output_attentions", "output_hidden_states", "gradient_checkpointing")
# For a config that names no class, the first of these that its type has.
_HEADS = (
    modeling_auto.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING,
    modeling_auto.MODEL_FOR_SPEECH_SEQ_2_SEQ_MAPPING,
    modeling_auto.MODEL_FOR_MASKED_LM_MAPPING,
    modeling_auto.MODEL_FOR_CAUSAL_LM_MAPPING,
    modeling_auto.MODEL_FOR_IMAGE_CLASSIFICATION_MAPPING,
    modeling_auto.MODEL_FOR_CTC_MAPPING,
    modeling_auto.MODEL_MAPPING,
)


def read_config(content: bytes) -> Any:
    fields = json.loads(content, object_hook=_for_measuring)
    if fields["model_type"] not in transformers.CONFIG_MAPPING:
        raise _unknown(f"the model type '{fields['model_type']}'", "auto_map" in fields)
    return transformers.CONFIG_MAPPING[fields["model_type"]].from_dict(fields)


def _for_measuring(fields: dict[str, Any]) -> dict[str, Any]:
    """Rewrite one mapping of a config. Without layer drop, every step does the same work."""
    kept = {key: value for key, value in fields.items() if not key.endswith(_DROPPED)}
    kept |= {key: 0.0 for key in kept if key.endswith("layerdrop")}
    return kept | {key: False for key in _SWITCHED_OFF if key in kept}


def class_of(config: Any) -> Any:
    name = next(iter(config.architectures or ()), "")
    named = getattr(transformers, name, None)
    if isinstance(named, type) and issubclass(named, transformers.PreTrainedModel):
        return named
    heads = [mapping for mapping in _HEADS if type(config) in mapping]
    # A language model may have an old name, as in `LLaMAForCausalLM`. Any other head is unknown.
    if not heads or hasattr(config, "auto_map") or (name and "LM" not in name):
        raise _unknown(name or f"a model for {config.model_type}", hasattr(config, "auto_map"))
    classes = heads[0][type(config)]
    return classes[0] if isinstance(classes, tuple) else classes


def _unknown(what: str, has_remote_code: bool) -> Unsupported:
    remedy = "its code on the hub is never run" if has_remote_code else "a newer release may"
    return Unsupported(f"transformers {transformers.__version__} does not know {what}; {remedy}")


def check_length(model: Any, length: int) -> None:
    """Past its positions a model fails with an index error, which on a GPU ends the process."""
    text = model.config.get_text_config()
    most = getattr(text, "max_target_positions", getattr(text, "max_position_embeddings", None))
    for name, table in model.named_modules():
        is_positions = name.endswith("position_embeddings") and isinstance(table, nn.Embedding)
        if is_positions and table.padding_idx is not None:  # RoBERTa's count on from its padding
            most = table.num_embeddings - table.padding_idx - 1
    if most and 0 < most < length:
        raise Unsupported(f"the model has only {most:,} positions")
