"""How long a round will hold its device, learned from the rounds so far.

The time is linear in a few counts from the graph. Weights are fitted by least squares on relative
error and kept non-negative. Those of a device are drawn toward a rough prior while data are few,
and those of each configuration toward the device's, so a new one starts from all that is known.
"""

from collections import defaultdict
from collections.abc import Sequence
from operator import mul
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import nnls

from orchestrator.rows.tokens import step_tokens
from workers.models import costs_of
from workers.workload import Workload

Configuration = tuple[object, ...]
Vector = NDArray[np.float64]

_PRIOR_STRENGTH = 0.05  # in rounds
_LEAST_MULTIPLIER = 0.02  # of the prior, for a device; a configuration can go lower
STEPS_IN_A_SLOW_ROUND = 4
_FEWEST_STEPS = 3  # the first, one to warm up, and one that is timed
_FLOPS_PER_S_FOR_A_CORE = 50e9
_FLOPS_PER_S_FOR_A_CHIP = {4: 10e12, 2: 60e12}  # by the bytes of a value
_ELEMENTS_WITHOUT_A_GRAPH = 10_000  # of an example, or of so many tokens:
_USUAL_LENGTH = 128
_USERS_MODEL_S = 2  # to import and build it
_TUNING_S = 3  # for the kernels of one layer
# By framework and `compile`: the seconds for a model, and for each of its layers.
_COMPILING_S = {
    ("torch", True): (20, 0.3),
    ("jax", True): (0.4, 0.01),
    ("tensorflow", True): (1, 0.03),
    ("pytensor", True): (8, 0.5),
}
_BUILDING_S = {("torch", True): (4, 0.02), ("tensorflow", False): (0.5, 0.02)}


class Features(NamedTuple):
    """The counts in which the time of one or more rounds is linear."""

    rounds: float = 0
    layers: float = 0
    params: float = 0
    elements: float = 0
    flops: float = 0
    users_models: float = 0
    compiled_models: float = 0
    compiled_layers: float = 0
    tuned_layers: float = 0


def configuration_of(workload: Workload) -> Configuration:
    """Return the model and every setting. Workloads of one configuration differ only in size."""
    return workload.model, workload.settings


def features_of(workload: Workload, rounds: int = 1, compilations: int = 0) -> Features:
    costs, examples = costs_of(workload), rounds * workload.batch
    if costs is None:
        tokens = step_tokens(workload)
        elements = _ELEMENTS_WITHOUT_A_GRAPH * (
            rounds * tokens / _USUAL_LENGTH if tokens else examples
        )
        return Features(rounds, 0, 0, elements, 0, rounds, compilations)
    layers, params = rounds * costs.layers, rounds * costs.params
    elements = examples * (costs.inputs + costs.activations + costs.cache)
    flops = rounds * costs.flops(workload)
    compiled_layers = compilations * costs.layers
    return Features(rounds, layers, params, elements, flops, 0, compilations, compiled_layers)


def dot(weights: Sequence[float], features: Sequence[float]) -> float:
    seconds: float = sum(map(mul, weights, features))
    return seconds


def seconds_at_peak(workload: Workload, peak_flops_per_s: float | None) -> float:
    """Return the least time of a long round, of which a fit to short ones knows little, or zero."""
    if not (peak_flops_per_s and (costs := costs_of(workload))):
        return 0
    seconds = _FEWEST_STEPS * costs.flops(workload) / peak_flops_per_s
    return seconds if seconds > 1 else 0


def _prior(workload: Workload, time_s: float) -> Features:
    """Return the seconds for one of each feature, before anything is measured."""
    kind = workload.framework, workload.compile
    fixed, per_layer = _BUILDING_S.get(kind, (0.2, 1e-3))
    if workload.threads:
        per_param, per_element, rate = 4e-8, 1e-8, _FLOPS_PER_S_FOR_A_CORE * workload.threads
    else:
        rate = _FLOPS_PER_S_FOR_A_CHIP[workload.element_bytes] * workload.chips
        per_param, per_element = 3e-10, 1e-10
    sizes = per_layer, per_param, per_element, STEPS_IN_A_SLOW_ROUND / rate
    compiling = _COMPILING_S.get(kind, (0, 0))
    return Features(fixed + time_s / 2, *sizes, _USERS_MODEL_S, *compiling, _TUNING_S)


# The rough costs on a small CPU, by which every device ranks workloads alike. Half of the
# frameworks compile, at a cost for each layer.
REFERENCE_WEIGHTS = _prior(Workload("", (), 1, threads=4), time_s=1)._replace(layers=5e-3)


class _Fit:
    """Normal equations for multipliers of a prior, so that learning takes constant time."""

    def __init__(self) -> None:
        size = len(Features._fields)
        self._gram, self._moments = np.zeros((size, size)), np.zeros(size)
        self._rounds = 0

    def learn(self, shares: Vector) -> None:
        """`shares` are the prior's seconds for each feature, over the measured seconds."""
        self._gram += np.outer(shares, shares)
        self._moments += shares
        self._rounds += 1

    def multipliers(self, expected: Vector) -> Vector:
        if self._rounds:
            # A prediction that is far too low is off by only 100%, which would never outweigh the
            # prior. So the features that carry the prediction are first scaled to fit.
            carried = self._moments * expected
            expected = expected * (self._rounds / carried.sum()) ** (carried / carried.max())
        root = np.linalg.cholesky(self._gram + np.diag(_PRIOR_STRENGTH / expected**2))
        solution, _ = nnls(
            root.T, np.linalg.solve(root, self._moments + _PRIOR_STRENGTH / expected)
        )
        return np.asarray(solution)


class CostModel:
    """The costs of rounds on one model of device."""

    def __init__(self, time_s: float) -> None:
        self._time_s = time_s
        self._device_fit = _Fit()
        self._fits: defaultdict[Configuration, _Fit] = defaultdict(_Fit)
        # These two are cached until the next round is learned.
        self._device_multipliers: Vector | None = None
        self._weights: dict[Configuration, Features] = {}

    def learn(self, workload: Workload, features: Features, wall_s: float) -> None:
        shares = np.array(_prior(workload, self._time_s)) * np.array(features, float) / wall_s
        self._fits[configuration_of(workload)].learn(shares)
        self._device_fit.learn(shares)
        self._device_multipliers, self._weights = None, {}

    def weights(self, workload: Workload) -> Features:
        """Return the seconds for one of each feature, in the workload's configuration."""
        key = configuration_of(workload)
        if key not in self._weights:
            if self._device_multipliers is None:
                pooled = self._device_fit.multipliers(np.ones(len(Features._fields)))
                self._device_multipliers = np.maximum(pooled, _LEAST_MULTIPLIER)
            multipliers = np.maximum(self._fits[key].multipliers(self._device_multipliers), 1e-3)
            self._weights[key] = Features(*(multipliers * _prior(workload, self._time_s)).tolist())
        return self._weights[key]
