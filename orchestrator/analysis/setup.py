"""How a step ran: its device, its software and every setting in the table of axes."""

from collections import namedtuple
from collections.abc import Collection, Sequence
from operator import attrgetter
from typing import TYPE_CHECKING, Any, Self

from orchestrator.rows.points import auto_axes_of
from orchestrator.spec.axes import AXES
from orchestrator.spec.columns import DEFAULT_LABEL, Row
from orchestrator.units import counted
from workers.frameworks import FRAMEWORKS
from workers.workload import SETTINGS

# In the order of a setup's name. `version` is the framework's.
FIELDS = tuple(dict.fromkeys(["device", "framework", "version", "precision", *SETTINGS, "label"]))
_DEFAULTS = {name: AXES[name].default for name in SETTINGS} | {"label": DEFAULT_LABEL}

if TYPE_CHECKING:  # mypy cannot follow computed fields
    _Fields = Any
else:
    _Fields = namedtuple("_Fields", FIELDS)


class Setup(_Fields):  # type: ignore[misc]
    """Figures are summed up only within one setup. Across setups they are compared."""

    __slots__ = ()

    @classmethod
    def of(cls, row: Row) -> Self:
        """Keep `auto` as None. What it comes to differs between the models of one setup."""
        own = {"version": row["framework_version"] or "", **auto_axes_of(row)}
        return cls(*[own[name] if name in own else row[name] for name in FIELDS])

    def unequal(self, other: Self) -> set[str]:
        return {
            name for name, own, theirs in zip(FIELDS, self, other, strict=True) if own != theirs
        }

    def differences(self, other: Self) -> set[str]:
        """Return the unequal fields, without those that another difference brings with it."""
        fields = self.unequal(other)
        if fields & {"device", "framework", "label"}:
            fields.discard("version")
        if "device" in fields:
            fields -= {"threads", "label"}
        if "framework" in fields and (self._always_compiles or other._always_compiles):
            fields.discard("compile")
        if "precision" in fields and self._stores_as_it_computes and other._stores_as_it_computes:
            fields.discard("weights")
        return fields

    def name(self, fields: Collection[str], in_full: bool = False) -> str:
        """Return words for these fields. Only a name `in_full` mentions default values."""
        words = {field: self._words(field, in_full) for field in fields}
        if "version" in fields:
            words |= {"framework": f"{self.framework} {self.version}".strip(), "version": ""}
        name = ", ".join(filter(None, map(words.get, FIELDS)))
        if name or not in_full:
            return name
        return "uncompiled" if "compile" in fields else f"default {', '.join(sorted(fields))}"

    def _words(self, field: str, in_full: bool) -> str:
        value = getattr(self, field)
        is_default = value == _DEFAULTS.get(field)
        match field:
            case "device" | "framework" | "precision" | "mode" | "optimizer":
                return value or ""
            case _ if value is None or (is_default and not in_full):
                return ""
            case "compile" if value:
                return "compiled" if in_full or not self._always_compiles else ""
            case "compile":
                return "eager" if self.framework == "torch" else ""
            case "infeed":
                return f"{value} data"
            case "weights":
                return f"{value} weights"
            case "memory_format":
                return str(value).replace("_", " ")
            case "threads" | "chips":
                return counted(value, field.removesuffix("s"))
            case _ if isinstance(value, bool):
                return field if value else f"no {field}"
        return f"{field} {value}"

    @property
    def _stores_as_it_computes(self) -> bool:
        return self.weights in (None, self.precision)

    @property
    def _always_compiles(self) -> bool:
        return self.framework in FRAMEWORKS and FRAMEWORKS[self.framework].always_compiles


def varying_fields(setups: Sequence[Setup]) -> set[str]:
    """Return the fields that a name needs to tell these setups apart."""

    def varies(field: str, *within: str) -> bool:
        """Return whether the field has several values among setups that agree in `within`."""
        groups, values = attrgetter(*within), attrgetter(*within, field)
        return len(set(map(values, setups))) > len(set(map(groups, setups)))

    # An empty value counts only beside another on one device and in one mode: elsewhere the axis
    # may have no effect.
    fields = {
        field
        for field in FIELDS
        if len({getattr(setup, field) for setup in setups} - {None}) > 1
        or varies(field, "device", "mode")
    }
    if not varies("version", "device", "framework", "label"):
        fields.discard("version")
    if not varies("compile", "framework"):
        fields.discard("compile")
    return fields
