"""Compiled programs, kept in the node's cache for later rounds and for other processes.

JAX's own cache finds a program by its traced code, and tracing a deep model takes a second.
These are found by what they were made from.
"""

import hashlib
import math
import pickle
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, final

import jax
from jax.experimental.serialize_executable import deserialize_and_load, serialize

# On a CPU, XLA would otherwise compute all checkpointed blocks again at once, and save nothing.
_IN_LEAST_MEMORY = {"xla_cpu_scheduler_type": "CPU_SCHEDULER_TYPE_MEMORY_OPTIMIZED"}


class Program(NamedTuple):
    call: Any
    memory_bytes: int  # on each device, by the compiler's analysis

    @classmethod
    def of(cls, compiled: Any) -> "Program":
        usage = compiled.memory_analysis()
        size = usage.argument_size_in_bytes + usage.output_size_in_bytes + usage.temp_size_in_bytes
        return cls(compiled, int(size - usage.alias_size_in_bytes))


@final
class ProgramCache:
    def __init__(self, folder: Path | None, on_gpu: bool) -> None:
        """Keep programs in `folder`, or nowhere if it is None."""
        self._folder = folder
        self._on_gpu = on_gpu
        self._timed_options: dict[str, Any] = {}
        jax.config.update("jax_enable_compilation_cache", folder is not None)
        if folder:
            # JAX's cache holds the autotuning results of every program, but no program of ours.
            jax.config.update("jax_compilation_cache_dir", str(folder / "jax"))
            jax.config.update("jax_persistent_cache_min_compile_time_secs", math.inf)
            jax.config.update(
                "jax_persistent_cache_enable_xla_caches", "xla_gpu_per_fusion_autotune_cache_dir"
            )

    def keep_traced_programs(self) -> None:
        """Let JAX's own cache keep a user's step, which only its trace identifies."""
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.0)

    def forbid_autotuning(self) -> None:
        """From now on, fail to compile a step for which kernels would have to be tried out."""
        self._timed_options["xla_gpu_require_complete_aot_autotune_results"] = True

    def get(
        self,
        key: object,
        devices: Sequence[Any],
        lower: Callable[[], Any],
        is_timed: bool = True,
        saves_memory: bool = False,
    ) -> Program:
        """Load a program, or else compile it. The `repr` of `key` must hold all that decides it."""
        name = hashlib.sha256(repr((key, len(devices))).encode()).hexdigest()
        path = self._folder / f"{name}.xla" if self._folder else None
        if path:
            with suppress(Exception):  # it is missing, or a power cut has damaged it
                parts, memory_bytes = pickle.loads(path.read_bytes())
                path.touch()  # the cache drops what has gone unused longest
                loaded = deserialize_and_load(*parts, execution_devices=devices)  # type: ignore[misc]
                return Program(loaded, memory_bytes)
        options = self._timed_options if is_timed else {"xla_gpu_autotune_level": 0}
        if not self._on_gpu:
            options = _IN_LEAST_MEMORY if saves_memory and devices[0].platform == "cpu" else {}
        program = Program.of(lower().compile(options or None))
        if path:
            with suppress(Exception):  # such as a full disk, which only costs a later compilation
                _write_whole(path, pickle.dumps((serialize(program.call), program.memory_bytes)))
        return program


def _write_whole(path: Path, content: bytes) -> None:
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
        file.write(content)
    Path(file.name).replace(path)
