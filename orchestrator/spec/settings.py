"""What a sweep file says beside its points: its name, limits, method and prices."""

import math
import re
import unicodedata
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import partial
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, field_validator

from orchestrator.kinds import KINDS
from orchestrator.spec.axes import GENERAL_AXES
from orchestrator.spec.document import scalar_text
from orchestrator.spec.prices import price_of
from orchestrator.spec.scalars import boolean, whole_number
from orchestrator.spec.validation import KeyProblem, StrictModel, from_text
from orchestrator.units import parse_duration, parse_time_limit, parse_wait
from workers.models import MODELS

SECTIONS = ("grid", *KINDS, "search")  # the other keys of a sweep file
_AXES = {*GENERAL_AXES, *(axis for model in MODELS.values() for axis in model.axes)}
_AXES |= {axis for kind in KINDS.values() for axis in kind.axes}


def check_name(text: str) -> str:
    """Return the name of a sweep or a label in its normal form, or raise ValueError."""
    name = unicodedata.normalize("NFC", text.strip())  # macOS spells accents differently
    if not 0 < len(name) <= 200 or {"Cc", "Cs"} & set(map(unicodedata.category, name)):
        raise ValueError("must be 1 to 200 printable characters")
    return name


def plain_name(text: str) -> str:
    """Return the text as a word that is safe as a file's name and on a command line."""
    return re.sub(r"[^\w.-]+", "-", text).strip("-.") or "sweep"


def _read_price(data: Any) -> float:
    with suppress(ValueError):
        if 0 < (price := float(scalar_text(data))) < math.inf:
            return price
    raise ValueError("must be a number above zero, such as 3.5")


Duration = Annotated[float, from_text(parse_duration)]
Switch = Annotated[bool, from_text(boolean)]


class Measure(StrictModel):
    example = "{rounds: 3, time: 1s}"

    rounds: Annotated[int, from_text(partial(whole_number, maximum=1000))] = 1
    time: Duration = 1.0
    steps: Annotated[int, from_text(partial(whole_number, minimum=0, maximum=100_000))] = 0
    gap: Annotated[float, from_text(parse_wait)] = 20.0
    breakdown: Switch = False
    cold: Switch = False


class Settings(StrictModel):
    """Durations are in seconds."""

    name: Annotated[str, from_text(check_name)]
    time_limit: Annotated[float | None, from_text(parse_time_limit, if_empty="none")] = None
    max_step: Duration = 30.0
    max_compile: Duration = 300.0
    measure: Measure = Measure()
    prices: dict[str, Annotated[float, BeforeValidator(_read_price)]] = Field({})

    @classmethod
    def check_keys(cls, given: Iterable[str], valid: Collection[str]) -> None:
        for key in given:
            if key in _AXES:
                raise KeyProblem("is an axis; put it under `grid`", key)
        super().check_keys(given, [*SECTIONS, *valid])

    @field_validator("prices", mode="before")
    @classmethod
    def _check_prices(cls, prices: Any) -> Any:
        if not isinstance(prices, dict):
            raise ValueError("must be a mapping such as {H100: 3.5}")
        return prices

    def price(self, device_name: str, device_type: str) -> float | None:
        return price_of(self.prices, device_name, device_type)
