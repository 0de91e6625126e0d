"""One random batch for a transformers model, and the labels with which it gives its own loss."""

from inspect import signature
from typing import Any

import torch
from torch import Tensor

from workers.errors import Unsupported

Inputs = dict[str, Any]

_USUAL_IMAGE = 224
_FRAMES_A_LABEL = 4  # in CTC, where a frame is 20 ms and a label a letter


def inputs_of(model: Any, batch: int, length: int, dtype: torch.dtype) -> Inputs:
    """Return the inputs of a forward pass. No example is padded, so there is no attention mask."""
    config, takes = model.config, signature(model.forward).parameters
    names = [model.main_input_name]
    if {"input_ids", "pixel_values"} <= takes.keys() and not model.can_generate():
        names = ["input_ids", "pixel_values"]  # two towers, as in CLIP
    inputs: Inputs = {
        name: _tokens(config, batch, length)
        if name == "input_ids"
        else torch.empty(batch, *_signal_shape(config, name, length), dtype=dtype).normal_()
        for name in names
    }
    if config.is_encoder_decoder and "decoder_input_ids" in takes:
        inputs["decoder_input_ids"] = _tokens(config, batch, length)
    if "use_cache" in takes:
        inputs["use_cache"] = False
    return inputs


def labels_of(model: Any, inputs: Inputs, length: int) -> Inputs:
    """Return the inputs with labels. A head that is not known here gets the default loss."""
    config, head = model.config, type(model).__name__
    batch = len(next(iter(inputs.values())))
    if model.can_generate() or head.endswith("ForMaskedLM"):
        return inputs | {"labels": _tokens(config, batch, length)}
    if head.endswith("ForCTC"):
        return inputs | {"labels": _tokens(config, batch, max(1, length // _FRAMES_A_LABEL))}
    if head.endswith("ForQuestionAnswering"):
        positions = torch.randint(length, (batch,))
        return inputs | {"start_positions": positions, "end_positions": positions}
    if head.endswith("ForTokenClassification"):
        return inputs | {"labels": torch.randint(config.num_labels, (batch, length))}
    if head.endswith("Classification") and "Frame" not in head:
        if config.num_labels > 1 and config.problem_type in (None, "single_label_classification"):
            return inputs | {"labels": torch.randint(config.num_labels, (batch,))}
        return inputs | {"labels": torch.rand(batch, config.num_labels, dtype=model.dtype)}
    return inputs


def _tokens(config: Any, batch: int, length: int) -> Tensor:
    """Return tokens without padding, and with one end each, where a classifier reads them."""
    text = config.get_text_config(decoder=True) if config.sub_configs else config
    padding, end = (getattr(text, name, None) for name in ("pad_token_id", "eos_token_id"))
    vocabulary = torch.arange(text.vocab_size)
    special = torch.tensor([token if isinstance(token, int) else -1 for token in (padding, end)])
    words = vocabulary[~torch.isin(vocabulary, special)]
    tokens = words[torch.randint(len(words), (batch, length))]
    if isinstance(end, int) and end != padding and end < text.vocab_size:
        tokens[:, -1] = end
    return tokens


def _signal_shape(config: Any, name: str, length: int) -> tuple[int, ...]:
    """Return the shape of one image, video or sound."""
    config = getattr(config, "vision_config", None) or getattr(config, "encoder", config)
    if name == "pixel_values":
        size = getattr(config, "image_size", None) or _USUAL_IMAGE
        sides = (size, size) if isinstance(size, int) else size
        frames = [config.num_frames] if hasattr(config, "num_frames") else []
        return (*frames, getattr(config, "num_channels", 3), *sides)
    if name == "input_features" and hasattr(config, "num_mel_bins"):  # Whisper's 30 seconds
        return config.num_mel_bins, 2 * config.max_source_positions
    if name == "input_values" and hasattr(config, "conv_stride"):  # samples for `length` frames
        for kernel, stride in zip(config.conv_kernel[::-1], config.conv_stride[::-1], strict=True):
            length = (length - 1) * stride + kernel
        return (length,)
    if name == "input_values" and hasattr(config, "num_mel_bins"):  # a spectrogram of fixed size
        return config.max_length, config.num_mel_bins
    raise Unsupported(f"its `{name}` cannot be made from its config; write a function for it")
