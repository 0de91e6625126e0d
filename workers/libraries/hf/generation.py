"""The two steps of generating text, with the caches that transformers' `generate` would use."""

from inspect import signature
from typing import Any, Self, final

import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_map_only
from transformers import cache_utils
from transformers.modeling_outputs import BaseModelOutput

from workers.backends.torch.step import DTYPES
from workers.errors import Unsupported
from workers.libraries.hf.inputs import Inputs
from workers.libraries.weights import QuickDraws
from workers.workload import Workload

# These layers of a cache hold more than keys, values and a state of fixed size.
_NOT_REPEATABLE = ("Compressed", "Index", "Quantized")


@final
class Prefill(nn.Module):
    """Fills a cache from a prompt, and gives the logits of the first new token."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model
        self._settings: Inputs = {"use_cache": True}
        if "logits_to_keep" in signature(model.forward).parameters:
            self._settings["logits_to_keep"] = 1
        else:
            model.get_output_embeddings().register_forward_pre_hook(_last_position)

    @classmethod
    def of(cls, model: Any, inputs: Inputs) -> tuple[Self, Inputs]:
        inputs.pop("use_cache", None)
        if "input_ids" in inputs and "decoder_input_ids" in inputs:  # the prompt is the encoder's
            inputs["decoder_input_ids"] = inputs["decoder_input_ids"][:, :1].clone()
        return cls(model), inputs

    def forward(self, **inputs: Any) -> Any:
        return self.model(**inputs, **self._settings)


def _last_position(head: nn.Module, inputs: tuple[Tensor]) -> Tensor:
    return inputs[0][:, -1:]


@final
class Decode(nn.Module):
    """Gives one token's logits from a full cache, and takes that token out of the cache again."""

    def __init__(self, model: Any, tokens_name: str, context: Inputs, layers: list[Any]) -> None:
        super().__init__()
        self.model = model
        self._tokens_name = tokens_name
        self._context = context
        self._marks = list(map(_Mark, layers))

    @classmethod
    def of(cls, model: Any, inputs: Inputs, length: int, workload: Workload) -> tuple[Self, Inputs]:
        """One real token shows the cache's shapes, and random values stand in for the rest."""
        if length < 2:
            raise Unsupported("decode needs a `length` of 2 or more")
        name = "decoder_input_ids" if "decoder_input_ids" in inputs else "input_ids"
        tokens = inputs[name][:, :1].clone()
        casts = workload.element_bytes < workload.stored_bytes
        autocast = torch.autocast(tokens.device.type, DTYPES[workload.precision], casts)
        with torch.no_grad(), autocast:
            context = {"use_cache": True} | _encoded(model.eval(), inputs)
            if workload.compile or workload.cuda_graphs:  # these need tensors that stay in place
                context |= _static_cache(model, length)
            outputs = model(**{name: tokens}, **context)
            context |= {key: cache for key, cache in outputs.items() if _is_cache(cache)}
            layers = _own_layers(context)
            for layer in layers:
                _extend(layer, length - 2)
        return cls(model, name, context, layers), {"tokens": tokens}

    def forward(self, tokens: Tensor) -> Any:
        logits = self.model(**{self._tokens_name: tokens}, **self._context).logits
        for mark in self._marks:
            mark.rewind()
        return logits

    def _apply(self, fn: Any, recurse: bool = True) -> Self:
        """Have the cache follow the weights, when those were quantized on their way to a GPU."""
        super()._apply(fn, recurse)  # type: ignore[no-untyped-call]
        device = next(self.parameters()).device
        cache = next(filter(_is_cache, self._context.values()))
        cross = getattr(cache, "cross_attention_cache", None)
        layers = [*_own_layers(self._context), *(cross.layers if cross else ())]
        for holder in (*layers, *self._marks):
            vars(holder).update(tree_map_only(Tensor, lambda part: part.to(device), vars(holder)))
        for layer in layers:
            layer.device = device
        if encoded := self._context.get("encoder_outputs"):
            encoded.last_hidden_state = encoded.last_hidden_state.to(device)
        return self


@final
class _Mark:
    """How far one layer of a cache was filled. Its own `crop` refuses a full sliding window."""

    def __init__(self, layer: Any) -> None:
        self._layer = layer
        self._positions = layer.keys.shape[-2] if _has_keys(layer) else None
        self._counters = {
            name: value.clone() if isinstance(value, Tensor) else value
            for name, value in vars(layer).items()
            if name.startswith("cumulative_length")
        }

    def rewind(self) -> None:
        layer, positions = self._layer, self._positions
        if positions and layer.keys.shape[-2] > positions:
            layer.keys = layer.keys[..., :positions, :]
            layer.values = layer.values[..., :positions, :]
        for name, value in self._counters.items():
            if isinstance(value, Tensor):
                getattr(layer, name).copy_(value)
            else:
                setattr(layer, name, value)


def _encoded(model: Any, inputs: Inputs) -> Inputs:
    """Return an encoder's outputs. One example's serve for the whole batch."""
    if "decoder_input_ids" not in inputs:
        return {}
    source = inputs[model.main_input_name]
    states = model.get_encoder()(source[:1]).last_hidden_state
    return {"encoder_outputs": BaseModelOutput(states.repeat(len(source), 1, 1))}


def _static_cache(model: Any, length: int) -> Inputs:
    cache = cache_utils.StaticCache(model.config, max_cache_len=length)
    if model.config.is_encoder_decoder:
        cross = cache_utils.DynamicCache(config=model.config)  # which only the first token fills
        cache = cache_utils.EncoderDecoderCache(cache, cross)
    takes = signature(model.forward).parameters
    return {"cache" if "cache" in takes else "past_key_values": cache}


def _is_cache(value: object) -> bool:
    return isinstance(value, cache_utils.Cache)


def _own_layers(context: Inputs) -> list[Any]:
    """Return the layers of the cache that each token adds to."""
    cache = next(filter(_is_cache, context.values()), None)
    layers: list[Any] = getattr(getattr(cache, "self_attention_cache", cache), "layers", [])
    if not layers or any(
        word in type(layer).__name__ for layer in layers for word in _NOT_REPEATABLE
    ):
        raise Unsupported("the model keeps a kind of cache that cannot be held at one length")
    return layers


def _has_keys(layer: Any) -> bool:
    return isinstance(getattr(layer, "keys", None), Tensor) and layer.keys.ndim == 4


def _extend(layer: Any, positions: int) -> None:
    if positions and _has_keys(layer):
        with QuickDraws():
            keys, values = (
                like.new_empty(*like.shape[:2], positions, like.shape[3]).normal_()
                for like in (layer.keys, layer.values)
            )
        layer.update(keys, values)
    if hasattr(layer, "cumulative_length_linear"):
        layer.cumulative_length_linear += positions
