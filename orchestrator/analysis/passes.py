"""The framework study's table: forward, backward, both, and peak memory."""

from dataclasses import dataclass

from orchestrator.analysis.setup import Setup
from orchestrator.analysis.study import Shape, Study
from orchestrator.spec.point import idle_axes

_MODES = ("forward", "forward_backward")


@dataclass
class Passes:
    setup: Setup  # with no mode
    shape: Shape
    batch: int
    forward_ms: float | None = None
    both_ms: float | None = None
    peak_memory_bytes: int | None = None  # of both
    status: str = ""  # why a figure is missing, if that is known

    @property
    def backward_ms(self) -> float | None:
        """The difference of two measurements, since no framework runs the backward pass alone."""
        if self.forward_ms and self.both_ms and self.both_ms > self.forward_ms:
            return self.both_ms - self.forward_ms
        return None


def passes(study: Study) -> list[Passes]:
    """Return the table's lines, or none if nothing was measured in `forward_backward`."""
    if not any(setup.mode == "forward_backward" for setup in study.in_use):
        return []
    # A count of threads past the machine's cores is no gap in the table.
    threads = {setup.threads for setup in study.in_use if setup.mode in _MODES}
    lines: dict[tuple[Setup, Shape, int], Passes] = {}
    for group in study.groups:
        if group.setup.mode not in _MODES or group.setup.threads not in threads:
            continue
        for batch in *group.ran, *group.refused:
            key = group.setup._replace(mode=""), group.shape, batch
            line = lines.setdefault(key, Passes(*key))
            line.status = group.refused.get(batch, line.status)
            row = group.ran[batch].row if batch in group.ran else {}
            if group.setup.mode == "forward":
                line.forward_ms = row.get("step_ms")
            else:
                line.both_ms = row.get("step_ms")
                line.peak_memory_bytes = row.get("peak_memory_bytes")
    for (setup, shape, batch), line in lines.items():
        # A setting such as checkpointing has no effect on the forward pass.
        plain = setup._replace(**idle_axes(setup.framework, "forward"))
        if forward := lines.get((plain, shape, batch)):
            line.forward_ms = forward.forward_ms
    return list(lines.values())
