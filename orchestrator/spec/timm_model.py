"""`model: timm:NAME`. A process of its own lists the names, since timm imports torch."""

import json
import os
import subprocess
import sys
from contextlib import suppress
from difflib import get_close_matches
from functools import cache, partial
from importlib import metadata
from pathlib import Path

from orchestrator.spec.attachments import Files
from orchestrator.spec.named_model import NamedModel, require_extra
from workers.libraries import LIBRARIES
from workers.models.model import Size
from workers.protocol import LibraryModel

_LARGEST_IMAGE = 2**14


def read_timm_model(name: str, files: Files) -> NamedModel:
    """Find the model's image size, or raise ValueError with a message for the user."""
    name = name.lower().removeprefix("timm/")
    side = int(files.fetch(f"timm:{name}", partial(_image_size, name)))
    return NamedModel(f"timm:{name}", LibraryModel("timm"), {"image": Size(side, _LARGEST_IMAGE)})


def _image_size(name: str) -> bytes:
    require_extra("timm", "timm")
    version = metadata.version("timm")
    sizes = _image_sizes(version)
    if name not in sizes:
        nearest = get_close_matches(name, sizes, n=1)
        hint = f"did you mean '{nearest[0]}'?" if nearest else "`timm.list_models()` has the names"
        raise ValueError(f"timm {version} has no model '{name}'; {hint}")
    return str(sizes[name]).encode()


@cache
def _image_sizes(version: str) -> dict[str, int]:
    """Listing takes seconds, so the list is kept for each version."""
    folder = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / "orchestrate"
    kept = folder / f"timm-{version}.json"
    with suppress(OSError, ValueError):
        return dict(json.loads(kept.read_bytes()))
    command = [sys.executable, "-P", "-m", LIBRARIES["timm"].module]
    listing = subprocess.run(command, capture_output=True, text=True, check=False)
    if listing.returncode:
        cause = listing.stderr.strip().rpartition("\n")[2]
        raise ValueError(
            f"timm cannot be imported ({cause}); torch and torchvision must be of one build"
        )
    with suppress(OSError):  # the home may be read-only
        folder.mkdir(parents=True, exist_ok=True)
        kept.write_text(listing.stdout)
    return dict(json.loads(listing.stdout))
