"""A placement as two workers are told to run it, with the time that each transfer is to take."""

from collections.abc import Iterable

import numpy as np

from orchestrator.offload.decision import start_times
from orchestrator.offload.problem import Piece, Placement, Problem, Transfer
from orchestrator.spec.layer_profile import SIDES
from workers.protocol import Leg


def legs_of(problem: Problem, placement: Placement) -> tuple[Leg, ...]:
    """Over a trace, the pace is that from the start whose latency is the median."""
    starts = start_times(problem)
    if starts is not None:
        by_latency = np.argsort(problem.cost(placement, starts).latency_ms)
        starts = starts[by_latency[len(starts) // 2]][None]
    clock_s = 0.0

    def link_s(pieces: Iterable[Piece]) -> float:
        """Move the clock past these pieces, and return the part of them that is transfers."""
        nonlocal clock_s
        on_link_s = 0.0
        for piece in pieces:
            cost = problem.total([piece], None if starts is None else starts + clock_s)
            seconds = float(np.sum(cost.latency_ms)) / 1000
            clock_s += seconds
            if isinstance(piece, Transfer):
                on_link_s += seconds
        return on_link_s

    turns, forward_s = problem.turns(placement), []
    for index, turn in enumerate(turns):
        waking_s = problem.waking().latency_ms / 1000 if index == 1 else 0
        clock_s += waking_s
        paces = [link_s(problem.crossing(name, turn.cloud)) for name in turn.incoming]
        if paces:
            paces[0] += waking_s
        forward_s.append(paces)
        link_s(problem.forward(layer, turn.cloud) for layer in turn.layers)

    link_s([problem.loss()])
    legs = []
    for turn, there_s in zip(reversed(turns), reversed(forward_s), strict=True):
        backward = [
            x for layer in reversed(turn.layers) for x in problem.backward(layer, turn.cloud)
        ]
        update_bytes = round(sum(x.bits for x in backward if isinstance(x, Transfer)) / 8)
        update_s = link_s(backward)
        back_s = [link_s(problem.gradient(name, turn.cloud)) for name in turn.incoming]
        names = tuple(layer.name for layer in turn.layers)
        incoming = tuple(zip(turn.incoming, there_s, back_s, strict=True))
        legs.append(Leg(SIDES[turn.cloud], names, incoming, update_bytes, update_s))
    return tuple(reversed(legs))
