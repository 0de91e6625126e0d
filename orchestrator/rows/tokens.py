"""How many tokens a step works through."""

from orchestrator.spec.columns import LARGEST_INTEGER, LENGTH_AXES
from workers.workload import Workload


def step_tokens(workload: Workload) -> int | None:
    """Return None for a model that is not of sequences."""
    if workload.mode == "decode":
        return workload.batch
    axes = {name.lower(): value for name, value in workload.model_axes}
    length = next((axes[name] for name in LENGTH_AXES if name in axes), None)
    if isinstance(length, bool) or not isinstance(length, int | float) or length % 1:
        return None
    tokens = workload.batch * int(length)
    return tokens if 0 < tokens <= LARGEST_INTEGER else None
