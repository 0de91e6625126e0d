"""A YAML file as plain data that remembers its lines.

Every scalar stays text, and the key that it stands under decides how to read it. So `64`, `"64"`
and `6.4e1` can be one value, and `no` is never taken for a boolean by accident.
"""

import re
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import TypeVar

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError, YAMLWarning
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode
from ruamel.yaml.reader import ReaderError

from orchestrator.errors import InputError

MAX_BYTES = 128 * 1024
_MAX_VALUES = 200_000  # aliases can multiply a small file
MAX_DEPTH = 20

Data = dict[str, "Data"] | list["Data"] | str | None
KeyPath = tuple[str | int, ...]
T = TypeVar("T")


class Quoted(str):
    """A scalar that stood in quotes. Only a user's argument tells it from a plain one."""

    exact: str  # with the spaces at its ends


def normal_key(key: str) -> str:
    return re.sub(r"[\s-]+", "_", key.strip().lower())


class DocumentError(InputError):
    """A problem with the value under some keys. `location` is a file and a line, or is empty."""

    def __init__(self, problem: str, keys: Sequence[str] = (), location: str = "") -> None:
        super().__init__(": ".join(filter(None, [location, ".".join(keys), problem])))
        self.problem = problem
        self.keys = keys


@dataclass(frozen=True)
class Place:
    """A position in a document, for errors."""

    origin: str  # empty for a text that the user never saw, in which only the keys mean anything
    lines: dict[KeyPath, int]
    path: KeyPath = ()

    def at(self, *keys: str | int) -> "Place":
        return Place(self.origin, self.lines, (*self.path, *keys))

    def error(self, problem: str) -> InputError:
        known = self.path
        while known and known not in self.lines:
            known = known[:-1]
        keys = [key for key in self.path if isinstance(key, str)]
        location = self.origin and f"{self.origin}:{self.lines.get(known, 1)}"
        return DocumentError(problem, keys, location)


def one_or_many(data: Data, place: Place) -> list[tuple[Data, Place]]:
    """Return the items of a list, or anything else by itself, each with its place."""
    if isinstance(data, list) and data:
        return [(item, place.at(index)) for index, item in enumerate(data)]
    return [(data, place)]


def scalar_text(data: object) -> str:
    """Return the text of one value, or raise ValueError with a message for the user."""
    if not data:
        raise ValueError("needs a value")
    if not isinstance(data, str):
        raise ValueError("must be one value")
    return data


def read_scalar(data: Data, place: Place, read: Callable[[str], T]) -> T:
    """Return one value. `read` raises ValueError with a message for the user."""
    try:
        return read(scalar_text(data))
    except ValueError as error:
        raise place.error(str(error)) from None


def read_start(path: Path, max_bytes: int = MAX_BYTES) -> bytes:
    """Read enough of a file to tell whether it is past the limit."""
    try:
        with path.open("rb") as file:
            return file.read(max_bytes + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def read_file(path: Path, max_bytes: int = MAX_BYTES) -> tuple[Data, Place]:
    return read_document(read_start(path, max_bytes), str(path), max_bytes)


def read_document(content: bytes, origin: str, max_bytes: int = MAX_BYTES) -> tuple[Data, Place]:
    if len(content) > max_bytes:
        problem = f"larger than the limit of {max_bytes // 1024:,} KiB"
        raise InputError(f"{origin or 'the sweep'}: {problem}")
    root = Place(origin, {})
    content = content.replace("\N{NO-BREAK SPACE}".encode(), b" ")  # as pasted from a web page
    try:
        with warnings.catch_warnings(action="ignore", category=YAMLWarning):
            node = YAML(typ="safe", pure=True).compose(BytesIO(content))
        return (_convert(node, root) if node else None), root
    except ReaderError as error:
        raise InputError(f"{origin}: not UTF-8 text; save it as UTF-8 ({error.reason})") from None
    except MarkedYAMLError as error:
        raise InputError(_syntax_message(error, origin)) from None
    except (YAMLError, AssertionError, RecursionError):
        raise InputError(f"{origin}: not valid YAML, or nested too deeply") from None


def _syntax_message(error: MarkedYAMLError, origin: str) -> str:
    problem = str(error.problem)
    if "'\\t'" in problem:
        problem = "found a tab; YAML is indented with spaces"
    elif error.context and error.context_mark:
        problem += f" ({error.context} that starts on line {error.context_mark.line + 1})"
    return f"{origin}:{error.problem_mark.line + 1}: not valid YAML: {problem}"


def _convert(node: Node, place: Place) -> Data:
    place.lines.setdefault(place.path, node.start_mark.line + 1)
    if len(place.path) > MAX_DEPTH or len(place.lines) > _MAX_VALUES:
        outermost = Place(place.origin, place.lines, place.path[:1])
        raise outermost.error("is nested too deeply, or its aliases expand to too much")
    if isinstance(node, SequenceNode):
        return [_convert(item, place.at(index)) for index, item in enumerate(node.value)]
    if isinstance(node, MappingNode):
        mapping = {}
        for key, (line, value) in _entries(node, place, {}).items():
            place.lines[*place.path, key] = line
            mapping[key] = _convert(value, place.at(key))
        return mapping
    if isinstance(node, ScalarNode) and node.style:
        text = Quoted(node.value.strip())
        text.exact = node.value
        return text
    return None if str(node.tag).endswith(":null") else str(node.value).strip()


_Entries = dict[str, tuple[int, Node]]


def _entries(node: Node, place: Place, merged_before: dict[int, _Entries]) -> _Entries:
    """Return a mapping's lines and values by key, with those of any `<<` beneath its own."""
    if not isinstance(node, MappingNode):
        raise place.error("`<<` takes a mapping or a list of mappings")
    if id(node) in merged_before:
        return merged_before[id(node)]
    own: _Entries = {}
    for key_node, value in node.value:
        if not isinstance(key_node, ScalarNode):
            raise place.error("a key must be a plain word")
        key, line = normal_key(key_node.value), key_node.start_mark.line + 1
        if key in own:
            place.lines[*place.path, key] = line
            raise place.at(key).error(f"repeated; it is also on line {own[key][0]}")
        own[key] = line, value
    if "<<" in own:
        _, merged = own.pop("<<")
        for base in merged.value if isinstance(merged, SequenceNode) else [merged]:
            own = _entries(base, place, merged_before) | own
    merged_before[id(node)] = own
    return own
