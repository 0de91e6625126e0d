"""How many steps a point times one by one, which the percentiles rest on."""

import math
from collections.abc import Sequence
from statistics import median

from orchestrator.records import Round
from orchestrator.rows.aggregate import single_steps
from orchestrator.schedule.limits import Limits
from orchestrator.spec.columns import PERCENTILES
from workers.protocol import SingleSteps
from workers.workload import Workload

_FOR_A_PERCENTILE = min(percentile.fewest_steps for percentile in PERCENTILES.values())


def missing_steps(workload: Workload, rounds: Sequence[Round], limits: Limits) -> int:
    """Return how many more single steps the limits ask of a workload that has these rounds."""
    if workload.has_gradients or not limits.steps:
        return 0
    if any(median(round_.timing.samples_s) > limits.steps_unless_over_s for round_ in rounds):
        return 0
    return max(0, limits.steps - _count(rounds))


def for_next_round(workload: Workload, rounds: Sequence[Round], limits: Limits) -> SingleSteps:
    """Spread the steps that are missing evenly over the rounds to come."""
    if workload.has_gradients:
        return SingleSteps()
    to_come = max(1, limits.rounds - len(rounds))
    return SingleSteps(
        wanted=math.ceil(_FOR_A_PERCENTILE / limits.rounds),
        least=math.ceil(missing_steps(workload, rounds, limits) / to_come),
        unless_over_s=limits.steps_unless_over_s,
    )


def _count(rounds: Sequence[Round]) -> int:
    return sum(len(single_steps(round_.timing)) for round_ in rounds)
