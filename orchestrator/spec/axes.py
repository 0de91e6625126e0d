"""The general axes as the driver uses them. `workers.workload.Workload` declares them."""

import re
import unicodedata
from dataclasses import dataclass
from typing import get_args

from orchestrator.spec.scalars import Reader, boolean, one_of, quantity, whole_number
from workers import device_types
from workers.workload import SETTINGS, Axis, AxisValue, Workload

EVERY_DEVICE = "any"
DEVICE_TYPES = tuple(device_types.DEVICE_TYPES)
_READERS: dict[type, Reader] = {bool: boolean, float: quantity, str: str}


@dataclass(frozen=True, kw_only=True)
class GeneralAxis(Axis):
    """An axis that every model has."""

    name: str
    type: type
    default: AxisValue = None
    idle: AxisValue = None  # its value where it has no effect

    def read(self, text: str) -> AxisValue:
        """Return the value of a text, or raise ValueError with a message for the user."""
        if text.lower() in self.keywords:
            return self.keywords[text.lower()]
        if self.choices:
            return one_of(self.choices)(text)
        if self.type is int:
            return whole_number(text, maximum=self.maximum)
        return _READERS[self.type](text)


def read_device(text: str) -> str:
    if not re.search(r"\w", text) or "," in text:
        raise ValueError(f"'{text}' is not cpu, gpu, tpu or a name; write a list as [cpu, gpu]")
    plain = unicodedata.normalize("NFKC", text).lower().removesuffix(".")
    return plain if plain in (*DEVICE_TYPES, EVERY_DEVICE) else text.lower()


def _declared(name: str) -> GeneralAxis:
    hint, axis = get_args(Workload.__annotations__[name])
    value_type, *may_be_empty = get_args(hint) or [hint]
    default = Workload._field_defaults.get(name)
    idle = None if may_be_empty else default
    return GeneralAxis(**vars(axis), name=name, type=value_type, default=default, idle=idle)


AXES = {name: _declared(name) for name in ("model", "batch", *SETTINGS)}
GENERAL_AXES = (*AXES, "device")
AUTO = "auto"
# What `auto` comes to depends on the model. A row holds that value, and its point keeps None.
AUTO_AXES = tuple(name for name in SETTINGS if AUTO in AXES[name].keywords)
