"""A model that needs no code from the user, and whose axes are sizes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.util import find_spec

from workers.libraries import missing
from workers.models.model import Size
from workers.protocol import ModelCode
from workers.workload import AxisValue


@dataclass(frozen=True)
class NamedModel:
    name: str
    code: ModelCode
    axes: dict[str, Size]
    batch: int = 1
    settings: Mapping[str, AxisValue] = field(default_factory=dict)  # its own defaults for them


def require_extra(package: str, extra: str) -> None:
    """Raise ValueError with a message for the user if the driver lacks the package."""
    if not find_spec(package):
        raise ValueError(missing(package, extra))
