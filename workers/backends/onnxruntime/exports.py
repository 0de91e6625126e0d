"""Finds a torch model's export in the node's cache, or has it made in a process of its own."""

import os
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import final

from workers.backends.base import UserModel
from workers.backends.onnxruntime.export import EXAMPLE_BATCH, Export
from workers.backends.onnxruntime.forked import in_own_process
from workers.dependencies.packages import FROM_SOURCE, describe
from workers.libraries import LIBRARIES
from workers.measure.cache import onnx_entry
from workers.models.graph import Graph
from workers.protocol import LibraryModel
from workers.workload import Workload

Source = Graph | UserModel


@final
class Exports:
    """The name of the cache's folder covers our own code, and the version of every package."""

    def __init__(self, workload: Workload, cache: Path, threads: int) -> None:
        from workers.backends.onnxruntime.exporter import Exporter  # an ONNX file needs no torch

        self._workload, self._cache = workload, cache
        self._exporter = partial(Exporter, threads=threads)

    def of_graph(self, graph: Graph) -> Export:
        return self._by_name(None, lambda _: graph)

    def of_library(self, model: UserModel, code: LibraryModel) -> Export:
        if (version := describe(code.library)) == FROM_SOURCE:  # which may be edited at any time
            return self.of_function(model)
        prepare = import_module(LIBRARIES[code.library].module).prepare
        own = f"{code.library.upper()}_"
        variables = sorted(entry for entry in os.environ.items() if entry[0].startswith(own))
        # Making `model` has checked that it may fit the limit.
        return self._by_name((code, version, variables), lambda step: prepare(code, step, 2**62))

    def of_function(self, model: UserModel) -> Export:
        """Anything may decide a user's model, so it is built and traced, and known by the trace."""

        def find() -> Path:
            exporter = self._exporter(model, self._workload)
            return onnx_entry(self._cache, exporter.trace_digest(), exporter.write)

        return Export(in_own_process(find))

    def _by_name(self, origin: object, source_for: Callable[[Workload], Source]) -> Export:
        """Export the model once for all batches, or for each if it does not allow that."""
        workload = self._workload
        key = origin, workload.model, workload.model_axes, workload.stored_precision

        def for_any_batch(folder: Path) -> None:
            example = workload.with_batch(EXAMPLE_BATCH)
            self._exporter(source_for(example), example).write_for_any_batch(folder)

        def for_this_batch(folder: Path) -> None:
            self._exporter(source_for(workload), workload).write(folder)

        export = Export(self._entry(key, for_any_batch), any_batch=True)
        if export.model.exists():
            return export
        return Export(self._entry((key, workload.batch), for_this_batch))

    def _entry(self, key: object, write: Callable[[Path], None]) -> Path:
        return onnx_entry(self._cache, key, lambda folder: in_own_process(partial(write, folder)))
