"""How the measuring process tells its supervisor that it is still getting somewhere."""

import time
from collections.abc import Callable
from enum import Enum
from typing import NamedTuple

from workers.device_info import Device
from workers.outcomes import Outcome, TransientFailure, Use
from workers.protocol import Job, RoundJob, StepJob

_CORES_WITH_A_METER = 3  # one launches the forward pass, one the backward pass, one reads
_HEARTBEAT_S = 1.0  # each message wakes the supervisor on a core that is being timed


class Stage(Enum):
    STARTING = "starting the framework"
    COMPILING = "building or compiling the model"
    LOADING = "loading the weights"
    FIRST_STEP = "the first step"
    STEPPING = "a later step"
    SINGLE_STEPS = "a step that is timed alone"  # the device idles between them, so none is metered
    METERING = "a step for the energy meter"
    CHECKING = "checking the result"


def metered_stage(device: Device) -> Stage:
    """The meter is read beside the timed steps only if that takes no core from them."""
    return Stage.STEPPING if len(device.cores) >= _CORES_WITH_A_METER else Stage.METERING


def use_of(stage: Stage, job: Job, outcome: Outcome) -> Use:
    """Return what a stage's time counts as, in the account of the device's time."""
    if isinstance(outcome, TransientFailure):
        return "discarded"
    if stage is Stage.STARTING:
        return "starting"
    if not isinstance(job, StepJob):
        return "peak_rates"
    if stage in (Stage.COMPILING, Stage.LOADING):
        return "building"
    only_checks = stage is Stage.CHECKING and isinstance(job, RoundJob)
    return "checking" if only_checks or stage is Stage.METERING else "stepping"


class Progress(NamedTuple):
    stage: Stage
    cores: tuple[int, ...]
    max_resident_bytes: int | None


class Reporter:
    def __init__(self, send: Callable[[Progress], None], cores: tuple[int, ...]) -> None:
        self.cores = cores
        self.max_resident_bytes: int | None = None
        self._send = send
        self.enter(Stage.STARTING)

    def enter(self, stage: Stage) -> None:
        self._stage = stage
        self._sent_at = time.monotonic()
        self._send(Progress(stage, self.cores, self.max_resident_bytes))

    def heartbeat(self) -> None:
        if time.monotonic() - self._sent_at > _HEARTBEAT_S:
            self.enter(self._stage)
