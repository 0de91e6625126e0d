"""`model: hf:ID` and `hf:FOLDER`. The driver reads the config, which then travels and is stored."""

import json
import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from orchestrator.spec.attachments import MAX_BYTES, Files
from orchestrator.spec.named_model import NamedModel, require_extra
from workers.models.model import Size
from workers.protocol import LibraryModel

_CONFIG = "config.json"
_USUAL_LENGTH = 128
_POSITIONS = ("max_position_embeddings", "max_target_positions", "n_positions")
_OF_SEQUENCES = ("vocab_size", "conv_stride", "text_config")
_HUB_TIMEOUT_S = 10
_HUB_ADDRESS = "https://huggingface.co/"


def read_hf_model(source: str, files: Files) -> NamedModel:
    """Read a folder's config or else the hub's, or raise ValueError with a message for the user."""
    source = source.removeprefix(_HUB_ADDRESS).replace("\\", "/").removesuffix(f"/{_CONFIG}")
    is_path = source.startswith((".", "/", "~"))
    source = os.path.normpath(source)
    content = files.read(f"{source}/{_CONFIG}")
    if content is None and is_path:
        raise ValueError(f"there is no {_CONFIG} in the folder {source}")
    if content is None:
        content = files.fetch(f"hf:{source}", partial(_download, source))
    config = _parse(content, source)
    axes = {"lora": Size(0, minimum=0, maximum=4096)}
    fields = dict(_fields(config))
    if not fields.keys().isdisjoint(_OF_SEQUENCES):
        limits = [fields[key] for key in _POSITIONS if isinstance(fields.get(key), int)]
        axes = {
            "length": Size(min([_USUAL_LENGTH, *(most for most in limits if most > 0)])),
            **axes,
        }
    # As plain JSON, so that saving the file in another way measures nothing again.
    code = LibraryModel("transformers", ((_CONFIG, json.dumps(config, sort_keys=True).encode()),))
    return NamedModel(f"hf:{source}", code, axes)


def _parse(content: bytes, source: str) -> dict[str, Any]:
    where = f"the {_CONFIG} of {source}"
    if len(content) > MAX_BYTES:
        raise ValueError(f"{where} is past the limit of {MAX_BYTES >> 20} MiB")
    try:
        config = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{where} is not JSON: {error}") from None
    if isinstance(config, dict) and isinstance(config.get("model_type"), str):
        return config
    if isinstance(config, dict) and "pretrained_cfg" in config:
        raise ValueError(f"{source} is a model of timm; write timm:{config.get('architecture')}")
    raise ValueError(f"{where} has no `model_type`, so it is not a model of transformers")


def _fields(config: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """Yield the config's fields, with those of its parts."""
    for key, value in config.items():
        if value is not None:
            yield key, value
        if isinstance(value, dict):
            yield from _fields(value)


def _download(model_id: str) -> bytes:
    """The hub is asked only if its cache lacks the file, so later commands need no network."""
    require_extra("huggingface_hub", "hf")
    import huggingface_hub as hub
    from huggingface_hub import errors

    neither = f"'{model_id}' is no folder with a {_CONFIG}, and"
    try:
        if not isinstance(path := hub.try_to_load_from_cache(model_id, _CONFIG), str):
            # A download would try an unreachable hub again for half a minute.
            hub.get_hf_file_metadata(hub.hf_hub_url(model_id, _CONFIG), timeout=_HUB_TIMEOUT_S)
            path = hub.hf_hub_download(model_id, _CONFIG)
    except errors.HFValidationError:
        raise ValueError(f"{neither} no id such as openai-community/gpt2") from None
    except errors.GatedRepoError:
        raise ValueError(
            f"{model_id} is gated: ask for access on its page, and run `hf auth login`"
        ) from None
    except errors.RepositoryNotFoundError:
        raise ValueError(
            f"{neither} the hub has no such model; for a private one, run `hf auth login`"
        ) from None
    except errors.RemoteEntryNotFoundError:
        raise ValueError(f"the hub has no {_CONFIG} for {model_id}") from None
    except (OSError, errors.HTTPError) as error:
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise ValueError(f"{neither} the hub did not give one ({cause})") from None
    return Path(path).read_bytes()
