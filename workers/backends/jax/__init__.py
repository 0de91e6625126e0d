"""JAX: the whole step as one compiled function that updates its weights in place."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, final

import jax
import jax.numpy as jnp

from workers.backends.base import Backend, Runnable, Step, UserModel
from workers.backends.jax.chips import Placement
from workers.backends.jax.graph_step import GraphStep
from workers.backends.jax.programs import ProgramCache
from workers.backends.jax.step import DTYPES
from workers.backends.jax.tensors import spec, tensors_for
from workers.backends.jax.user_step import UserStep
from workers.backends.tensors import RandomTensor
from workers.devices.tpu import STILL_HELD
from workers.errors import Busy, Unavailable
from workers.models.graph import Graph
from workers.workload import Workload

_PLATFORMS = {"cpu": "cpu", "gpu": "cuda,cpu"}  # any other has the name of its device type


@final
class JaxBackend(Backend):
    def __init__(self, device_type: str, threads: int, cache: Path | None = None) -> None:
        if device_type == "cpu":  # an accelerator's compiler takes every core that it is given
            os.environ["PJRT_NPROC"] = str(threads)  # JAX ignores OMP_NUM_THREADS
        jax.config.update("jax_platforms", _PLATFORMS.get(device_type, f"{device_type},cpu"))
        self._programs = ProgramCache(cache, on_gpu=device_type == "gpu")
        try:
            self._devices = jax.devices()
        except RuntimeError as error:
            error_type = Busy if STILL_HELD.search(str(error)) else Unavailable
            raise error_type(f"JAX cannot start on it: {str(error).splitlines()[0]}") from None
        if self._devices[0].platform != device_type:
            raise Unavailable(f"JAX finds no {device_type.upper()}, and would use the CPU")

    def step(self, graph: Graph, workload: Workload) -> Step:
        step = GraphStep(graph, workload, self._place(workload), self._programs)
        step.compile()
        return step

    def user_step(self, model: UserModel, workload: Workload, as_written: bool = False) -> Step:
        self._programs.keep_traced_programs()
        return UserStep(model, workload, self._place(workload), self._programs)

    def compile_ahead(self, graph: Graph, workload: Workload) -> None:
        self._programs.forbid_autotuning()
        with suppress(jax.errors.JaxRuntimeError):  # the round will compile it, on its turn
            self.step(graph, workload).compile_helpers()

    def reset(self) -> bool:
        jax.clear_caches()
        return not jax.live_arrays()

    def matrix_product(self, left: RandomTensor, right: RandomTensor, precision: str) -> Runnable:
        _multiply_in(precision)
        placement = Placement(self._visible(1), left.shape[0])
        tensors, dtype = tensors_for(self._programs, placement.devices), DTYPES[precision]
        rows = tensors.draw(left, spec(left.shape, placement.sharded, dtype))
        columns = tensors.draw(right, spec(right.shape, placement.replicated, dtype))
        return _Repeated(lambda _: rows @ columns, rows)

    def stream(self, size: int) -> Runnable:
        values = jnp.ones(size, device=Placement(self._visible(1), size).sharded)
        return _Repeated(jax.jit(jnp.negative, donate_argnums=0), values)

    def _place(self, workload: Workload) -> Placement:
        _multiply_in(workload.precision)
        return Placement(self._visible(workload.chips), workload.batch)

    def _visible(self, chips: int) -> list[Any]:
        """Return the devices of so many chips. On a TPU v2 or v3, a chip is two devices."""
        if len(self._devices) < chips:
            raise Unavailable(f"JAX sees only {len(self._devices)} of {chips} chips")
        if self._devices[0].platform != "tpu":
            return self._devices[:chips]
        if (seen := len({tuple(core.coords) for core in self._devices})) != chips:
            raise Unavailable(f"JAX took {seen} chips where it was given {chips}")
        return self._devices


BACKEND = JaxBackend


def _multiply_in(precision: str) -> None:
    """Override JAX, which multiplies float32 in bfloat16 on a TPU and in TF32 on newer GPUs."""
    modes = {"fp32": "highest", "tf32": "tensorfloat32"}
    jax.config.update("jax_default_matmul_precision", modes.get(precision, "default"))


@final
class _Repeated(Runnable):
    """Calls a function on its own last result."""

    def __init__(self, call: Callable[[jax.Array], jax.Array], first: jax.Array) -> None:
        self._call = call
        self._value = call(first)

    def run(self) -> None:
        self._value = self._call(self._value)

    def wait(self) -> None:
        self._value.block_until_ready()
