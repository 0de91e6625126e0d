"""From a function object to the name under which a measuring process can import it."""

import os
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

_MAIN_GUARD = re.compile(rb"^if\b.*__name__.*:", re.MULTILINE)


def model_name(function: Callable[..., Any]) -> str:
    """Return the value of `model`, or raise ValueError with a message for the user."""
    name, module = function.__name__, sys.modules.get(function.__module__)
    file = Path(getattr(module, "__file__", None) or "")
    advice = "define it at the top level of a .py file, which the measuring process can import"
    if module is None or getattr(module, name, None) is not function:
        raise ValueError(f"{function.__qualname__} is a lambda, a method or nested; {advice}")
    if file.suffix != ".py" or not file.is_file():
        raise ValueError(f"{name} has no source file, as in a notebook; {advice}")
    if module.__name__ != "__main__":
        if module.__package__ or file.parent.name.endswith("-packages"):
            return f"{module.__name__}:{name}"
    elif not _MAIN_GUARD.search(file.read_bytes()):
        raise ValueError(
            f"the measuring process imports {file.name} to get {name}, which would run this call "
            'again; put the call under `if __name__ == "__main__":`'
        )
    return f"{os.path.relpath(file)}:{name}"
