"""Axes as a command line gives them: `batch=1,8 mode=decode`."""

import re
from collections.abc import Sequence

from orchestrator.errors import InputError
from orchestrator.spec.document import normal_key, read_document
from orchestrator.spec.mapping import Yaml

_FORM = "AXIS=VALUE[,VALUE…]"


def read_axes(words: Sequence[str]) -> dict[str, Yaml]:
    """Return each axis with its values, which are read as the items of a list in a sweep file."""
    axes: dict[str, Yaml] = {}
    for index, word in enumerate(words):
        name, _, values = word.partition("=")
        if not (name and values) or values.endswith(","):
            raise InputError(f"'{word}' is not of the form {_FORM}; {_advice(words, index)}")
        if (key := normal_key(name)) in axes:
            both = f"{key}={axes[key][1:-1]},{values}"
            raise InputError(f"{key}: is given twice; list its values once, as in {both}")
        axes[key] = Yaml(f"[{values}]")
        try:
            read_document(f"[{axes[key]}]".encode(errors="surrogateescape"), key)
        except InputError:
            quoting = f"""'{key}="TEXT"'"""
            problem = f"'{values}' is not a list of values; write other text as {quoting}"
            raise InputError(f"{key}: {problem}") from None
    return axes


def _advice(words: Sequence[str], index: int) -> str:
    """Guess what was meant by a word that a space has cut off from its neighbours."""
    word, before = words[index], words[index - 1] if index else ""
    loose = []  # the later words that begin no axis of their own
    for later in words[index + 1 :]:
        if re.match(r"[^=]+=", later):
            break
        loose.append(later)
    if "=" in word or (loose and re.match(r"[^\W\d]", word)):
        parts = [word, *loose]
    else:
        parts = [before, word, *loose]
    name, *values = re.findall(r"[^=,]+", ",".join(parts)) or [""]
    if not (name and values) or word.startswith("="):
        return "an example is batch=1,8"
    return f"did you mean {name}={','.join(values)}, without spaces?"
