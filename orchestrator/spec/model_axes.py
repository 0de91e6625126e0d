"""A model as a grid sees it, built in or the user's: its axes and their values."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

from orchestrator.spec.aliases import RESERVED, axis_of
from orchestrator.spec.arguments import read_argument
from orchestrator.spec.axes import GENERAL_AXES
from orchestrator.spec.document import Data, Place, normal_key
from orchestrator.spec.named_model import NamedModel
from orchestrator.spec.scalars import Reader, one_of, whole_number
from orchestrator.spec.user_model import UserModel
from orchestrator.spec.values import read_values
from workers.models.model import BadSize, Choice, Model, Size
from workers.workload import AxisValue

AnyModel = Model | NamedModel | UserModel

LONGEST_NAME = 63  # of a column in PostgreSQL
_NEVER_ARGUMENTS = RESERVED.intersection(GENERAL_AXES)


@dataclass(frozen=True)
class Block:
    """One mapping of a grid."""

    data: dict[str, Data]
    place: Place

    def values(self, key: str, read: Callable[[str], Any], default: Any) -> list[Any]:
        if key not in self.data:
            return [default]
        return read_values(self.data[key], self.place.at(key), read)


def own_keys(model: AnyModel, block: Block) -> list[str]:
    """Return the keys of the block that the model would take."""
    if not isinstance(model, UserModel):
        return list(model.axes)
    extra = [key for key in block.data if model.takes_any and key not in _NEVER_ARGUMENTS]
    return [*map(normal_key, model.arguments), *extra]


def without_arguments(models: Iterable[AnyModel], block: Block) -> Block:
    """Leave out each key that a user's function takes, although a newer axis has its name."""
    users = (model for model in models if isinstance(model, UserModel))
    taken = {key for model in users for key in own_keys(model, block)} - RESERVED
    return Block({key: data for key, data in block.data.items() if key not in taken}, block.place)


def own_values(model: AnyModel, block: Block) -> list[dict[str, list[AxisValue]]]:
    """Return the values of the model's axes, as several products where some depend on others."""
    if isinstance(model, UserModel):
        return [_arguments(model, block)]
    values = {
        name: block.values(name, axis_reader(axis), axis.default)
        for name, axis in model.axes.items()
    }
    if isinstance(model, NamedModel):
        for name, size in model.axes.items():
            if size.default < size.minimum and name not in block.data:  # it has no default
                raise block.place.at("model").error(f"{model.name} needs a value for `{name}`")
        return [values]
    try:
        return model.products({name: values[name] for name in values if name in block.data})
    except BadSize as error:
        raise block.place.at(error.axis).error(error.problem) from None


def axis_reader(axis: Size | Choice) -> Reader:
    if isinstance(axis, Choice):
        return one_of(axis.options)
    return partial(whole_number, minimum=axis.minimum, maximum=axis.maximum)


def _arguments(model: UserModel, block: Block) -> dict[str, list[AxisValue]]:
    """Plain defaults are axes too, so that a row says what ran and writing one out adds nothing."""
    names = {key: key for key in own_keys(model, block)}
    names |= {normal_key(name): name for name in model.arguments}
    values = {}
    for key, name in sorted(names.items()):
        if key in RESERVED:
            if name in model.required or (key in block.data and key not in GENERAL_AXES):
                problem = f"`{name}` of {model.name} is the name of a result column; rename it"
                raise block.place.at(key).error(problem)
        elif key in block.data or name in model.defaults:
            if len(name.encode()) > LONGEST_NAME:
                raise block.place.at(key).error(f"is past the limit of {LONGEST_NAME} letters")
            if not name.isidentifier():
                raise block.place.at(key).error("is not a name that a Python argument can have")
            default = model.defaults.get(name)
            values[axis_of(name)] = [default]
            if key in block.data:
                values[axis_of(name)] = read_argument(block.data[key], block.place.at(key), default)
        elif name in model.required:
            raise block.place.at("model").error(f"{model.name} needs a value for `{name}`")
    return values
