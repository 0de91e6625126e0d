"""How long a round will hold its device, learned from the rounds so far.

The time is linear in a few counts from the graph. Weights are fitted for each series by least
squares on relative error, kept non-negative, and drawn toward a rough prior while data are few.
"""

from collections.abc import Mapping, Sequence
from operator import mul

import numpy as np
from scipy.optimize import nnls

from orchestrator.schedule.evidence import Finding
from orchestrator.schedule.limits import Limits
from workers.models import costs_of
from workers.protocol import Workload

Features = tuple[float, ...]
Series = tuple[object, ...]

_PRIOR_STRENGTH = 0.05  # in rounds
_STEPS_IN_A_SLOW_ROUND = 4
_FLOPS_PER_S_FOR_A_CORE = 50e9
_CORES_LIKE_A_CHIP = 200
_ELEMENTS_WITHOUT_A_GRAPH = 10_000
# For a model, and for each of its layers.
_COMPILING_S = {
    ("torch", True): (20, 0.3),
    ("jax", True): (0.4, 0.01),
    ("tensorflow", False): (0.5, 0.02),
    ("tensorflow", True): (1, 0.03),
    ("pytensor", True): (8, 0.5),
}


def series_of(workload: Workload) -> Series:
    """The model and every setting: workloads of a series differ only in size."""
    return (workload.model, *workload.settings)


def features_of(workload: Workload) -> Features:
    costs = costs_of(workload)
    if costs is None:
        return 1, 0, 0, workload.batch * _ELEMENTS_WITHOUT_A_GRAPH, 0
    elements = workload.batch * (costs.inputs + costs.activations)
    return 1, costs.layers, costs.params, elements, costs.flops(workload)


def least_round_seconds(batch: int, findings: Mapping[int, Finding], limits: Limits) -> float:
    """`batch: max` leaps far past what the weights were fitted on, so scale a measured step."""
    ran = max((each for each in findings if each <= batch and findings[each].rounds), default=0)
    step_s = findings[ran].step_s * batch / ran if ran else 0
    return step_s if step_s > limits.max_step_s else _STEPS_IN_A_SLOW_ROUND * step_s


class SeriesCost:
    def __init__(self, member: Workload, time_s: float) -> None:
        cores = member.threads or _CORES_LIKE_A_CHIP * member.chips
        per_flop = _STEPS_IN_A_SLOW_ROUND / (_FLOPS_PER_S_FOR_A_CORE * cores)
        fixed, per_layer = _COMPILING_S.get((member.framework, member.compile), (0.2, 1e-3))
        self._prior = np.array([fixed + time_s / 2, per_layer, 4e-8, 1e-8, per_flop])
        # Normal equations for multipliers of the prior, so learning takes constant time and memory.
        self._gram = _PRIOR_STRENGTH * np.eye(len(self._prior))
        self._moments = _PRIOR_STRENGTH * np.ones(len(self._prior))
        self._weights: list[float] | None = None

    def learn(self, features: Features, wall_s: float) -> None:
        shares = self._prior * np.array(features, dtype=float) / wall_s
        self._gram += np.outer(shares, shares)
        self._moments += shares
        self._weights = None

    def seconds(self, features: Sequence[float]) -> float:
        """Being linear, this also prices a sum of features."""
        if self._weights is None:
            root = np.linalg.cholesky(self._gram)
            multipliers, _ = nnls(root.T, np.linalg.solve(root, self._moments))
            self._weights = (self._prior * np.maximum(multipliers, 1e-3)).tolist()
        return float(sum(map(mul, self._weights, features)))
