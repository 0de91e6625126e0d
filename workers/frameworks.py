"""The frameworks that can be measured, as the driver knows them without importing any."""

from collections.abc import Mapping
from typing import NamedTuple


class Framework(NamedTuple):
    packages: tuple[str, ...]  # those whose versions decide its speed, its own first
    device_types: tuple[str, ...] = ("cpu",)
    always_compiles: bool = False
    several_chips: bool = False
    compiles_ahead: bool = False  # whether it can compile a built-in model without running it
    reserves_memory: bool = False  # whether it takes a pool of an accelerator's memory for good
    # Packages that do its work but that it does not pin, by the type of device.
    libraries: Mapping[str, tuple[str, ...]] = {}
    variables: str = ""  # a pattern for the starts of the environment variables that steer it
    # The values that it cannot run, by the name of their axis.
    lacks: Mapping[str, tuple[object, ...]] = {}
    extra: str | None = None  # of this project, which installs it, unless that has its name
    plans_for_threads: bool = True  # whether what it caches depends on their number
    multiplies_in_int8: bool = False  # with int8 weights; others widen them for use


_TORCH_ONLY = {"cuda_graphs": (True,), "weights": ("int8",), "memory_format": ("channels_first",)}
_TORCH_AND_JAX_ONLY = _TORCH_ONLY | {"mode": ("prefill", "decode"), "checkpointing": (True,)}


FASTEST = ("torch", "jax")  # whose peaks are measured, whichever framework a sweep uses

# Each is lowered by the module of its name in `workers.backends`.
FRAMEWORKS = {
    "torch": Framework(
        ("torch",),
        ("cpu", "gpu"),
        libraries={"gpu": ("nvidia", "triton")},
        variables=r"(PY)?TORCH(_|INDUCTOR_|DYNAMO_)|ATEN_|TRITON_|LRU_CACHE_CAPACITY|THP_MEM_|CXX$",
    ),
    "jax": Framework(
        ("jax", "jaxlib"),
        ("cpu", "gpu", "tpu"),
        always_compiles=True,
        several_chips=True,
        compiles_ahead=True,
        reserves_memory=True,
        libraries={"gpu": ("nvidia",)},
        variables=r"XLA_|JAX_",
        lacks=_TORCH_ONLY,
    ),
    "tensorflow": Framework(
        ("tensorflow",),
        variables=r"XLA_|TF_(XLA|ENABLE|DISABLE|NUM|USE|DETERMINISTIC|ONEDNN|MKL|AUTO_MIXED|SYNC)",
        lacks=_TORCH_AND_JAX_ONLY,
    ),
    "pytensor": Framework(
        ("pytensor", "numba"),
        always_compiles=True,
        libraries={"cpu": ("numpy", "scipy")},
        variables=r"PYTENSOR_FLAGS|NUMBA_",
        lacks=_TORCH_AND_JAX_ONLY,
    ),
    "onnxruntime": Framework(
        ("onnxruntime",),
        ("cpu", "gpu"),
        always_compiles=True,
        libraries={"gpu": ("nvidia",)},
        variables=r"ORT_(?!DISABLE_TELEMETRY)",
        lacks={
            "mode": ("train", "forward_backward", "prefill", "decode"),
            "memory_format": ("channels_last",),
            "cuda_graphs": (True,),
        },
        extra="onnx",
        plans_for_threads=False,
        multiplies_in_int8=True,
    ),
}
IN_INT8 = [name for name, framework in FRAMEWORKS.items() if framework.multiplies_in_int8]


def multiplied_in(framework: str, precision: str, weights: str | None) -> str:
    """Return the type whose peak rate bounds a step."""
    return "int8" if weights == "int8" and framework in IN_INT8 else precision
