"""The jobs that the driver gives a worker."""

import math
import os
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Self

from workers.outcomes import Outcome
from workers.workload import Workload

UNKNOWN_FOLDER = "/unknown"  # of a sweep that release 0.1.0 stored


@dataclass(frozen=True)
class UserCode:
    """A user's function, with its file and the local modules that this imports."""

    function: str
    takes_framework: bool
    files: tuple[tuple[str, bytes], ...]  # by path from the function's folder, its own file first
    folder: str = "."  # the function's, from the sweep file's
    sweep_folder: str = UNKNOWN_FOLDER  # on the driver
    package_depth: int = 0  # how many folders name its module, if it has relative imports
    data: tuple[tuple[str, bytes], ...] = ()  # that a node lacked, by path from the sweep's folder
    # Of `package.module:function`. An installed one has no files, and others' start at the sweep's.
    module: str | None = None

    def all_files(self) -> dict[str, bytes]:
        """Return its sources and data by path from the sweep file's folder."""
        sources = {os.path.normpath(Path(self.folder, name)): text for name, text in self.files}
        return dict(self.data) | sources


@dataclass(frozen=True)
class LibraryModel:
    """A model that a library builds from a name or a config, with random weights."""

    library: str  # the name of its package
    files: tuple[tuple[str, bytes], ...] = ()


@dataclass(frozen=True)
class OnnxFile:
    """An ONNX file. Its content is a dependency, like a user's data files."""

    paths: tuple[str, ...]  # from the sweep file's folder: its own, and then its external data's
    sweep_folder: str  # on the driver
    files: tuple[tuple[str, bytes], ...] = ()  # it has no sources
    data: tuple[tuple[str, bytes], ...] = ()  # all of `paths`, if a node lacked any


# What travels with the jobs of a model that is not built in.
ModelCode = UserCode | LibraryModel | OnnxFile

_CONTROLS_S = 600  # for a worker to check its device after a failure


@dataclass(frozen=True)
class Timeouts:
    """How long a measuring process may stay silent before it is stopped."""

    setup_s: float
    step_s: float

    @classmethod
    def for_limits(cls, max_compile_s: float, max_step_s: float) -> "Timeouts":
        # A first step also pays for allocation, so passing max_step once proves nothing.
        return cls(setup_s=max_compile_s, step_s=1.5 * max_step_s + 5)


@dataclass(frozen=True)
class SingleSteps:
    """How many of a round's steps to time one by one, for the percentiles."""

    wanted: int = 0  # if they fit in the round's time
    least: int = 0  # however long they take
    unless_over_s: float = math.inf  # a step that is longer than this is spared the `least`


@dataclass(frozen=True)
class StepJob:
    """A job that builds a workload's step. Each kind of job is a subclass."""

    workload: Workload
    time_s: float
    memory_limit_bytes: int
    timeouts: Timeouts
    code: ModelCode | None = None
    cold: bool = False  # whether it starts in a new process, with the compilers' caches empty
    # A worker changes these to try a failed job again.
    refuse_allocations: bool = True  # past the limit; otherwise only the supervisor guards it
    as_written: bool = False  # whether a user's module forgoes what torch advises for speed
    single_steps: SingleSteps = SingleSteps()

    # The `module:function` that does it. Only a measuring process imports that, and calls it with
    # the job, its `Backend`, its `Hardware` and a `Reporter`.
    runner: ClassVar[str]
    activity: ClassVar[str] = ""  # shown beside its point while it runs
    most_steps: ClassVar[int] = 12  # that it runs beyond `time_s`
    may_be_kept: ClassVar[bool] = False  # whether its process is fit for another job afterwards

    @property
    def framework(self) -> str:
        return self.workload.framework

    @property
    def user_code(self) -> UserCode | None:
        return self.code if isinstance(self.code, UserCode) else None

    @property
    def longest_s(self) -> float:
        """The driver's own deadline, which is more than the supervisor would ever allow."""
        steps = self.most_steps + self.single_steps.least
        try_s = 2 * self.timeouts.setup_s + steps * self.timeouts.step_s + self.time_s
        return 3 * try_s + _CONTROLS_S


class RoundJob(StepJob):
    """Time one round of the whole step."""

    runner = "workers.measure.round:measure_round"
    may_be_kept = True


class BreakdownJob(StepJob):
    """Find the share of the step that each kind of operation takes."""

    runner = "workers.measure.breakdown:measure_breakdown"
    activity = "profiling"


class PairedJob(StepJob, ABC):
    """A job for two measuring processes that talk to each other, on one worker or on two.

    Neither can be run again alone, so it has no fallbacks.
    """

    @abstractmethod
    def pair(self, address: tuple[str, int], key: bytes) -> tuple[Self, Self]:
        """Return its own worker's job and its partner's, which listens at `address` for `key`."""

    @abstractmethod
    def joint_outcome(self, own: Outcome, partners: Outcome) -> Outcome: ...


@dataclass(frozen=True)
class PeakJob:
    """Find the best rates at which a framework multiplies matrices and moves memory."""

    framework: str
    precision: str
    threads: int | None
    timeouts: Timeouts = Timeouts(setup_s=300, step_s=120)
    longest_s: float = 900 + _CONTROLS_S

    runner: ClassVar[str] = "workers.measure.peak:measure_peak"


Job = StepJob | PeakJob
