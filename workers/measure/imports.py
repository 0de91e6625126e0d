"""Importing a stack, with a message that names the part which is missing or broken."""

import gc
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec

from workers.backends import load_backend
from workers.backends.base import Backend
from workers.errors import Unavailable
from workers.libraries import LIBRARIES, Stack, missing


def import_stack(stack: Stack) -> type[Backend]:
    """Import without starting anything, so that the process can still be forked."""
    with _importing(stack.framework):
        backend = load_backend(stack.framework)
    for name in stack.libraries:
        if not find_spec(name):
            raise Unavailable(missing(name, LIBRARIES[name].extra))
        with _importing(name):
            import_module(LIBRARIES[name].module)
    return backend


@contextmanager
def _importing(package: str) -> Iterator[None]:
    gc.disable()  # it would scan the growing heap again and again
    logging.disable(logging.WARNING)  # torchao warns of kernels that no step of ours uses
    try:
        yield
    except Exception as error:
        raise Unavailable(f"{package} cannot be imported: {error}") from None
    finally:
        logging.disable(logging.NOTSET)
        gc.enable()
