"""The step of a model that a library builds, in the test's own process."""

from support import sweep_of

from workers.backends import load_backend
from workers.measure.building import build_step
from workers.protocol import RoundJob, Timeouts


def loaded_step(axes, files=None, limit_bytes=2**32):
    """Return the step of the one point that these axes give, after one run."""
    grid = sweep_of(f"grid: {{{axes}}}", files=files).grid
    (point,) = grid.points()
    job = RoundJob(point, 1, limit_bytes, Timeouts(1, 1), grid.model_code()[point.model])
    step, _ = build_step(job, load_backend(point.framework)("cpu", 1))
    step.load()
    step.run()
    return step
