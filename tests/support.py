"""Made-up devices and a simulated clock, for testing decisions without a cluster."""

import math
from collections import defaultdict
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from importlib.util import find_spec
from pathlib import Path

import pytest

from orchestrator.records import (
    Fact,
    PeakRate,
    PendingPoint,
    PointResult,
    Provenance,
    Round,
    WorkloadFact,
    family_key,
)
from orchestrator.schedule.events import Dismiss, Ended, Joined, Start, Tick
from orchestrator.schedule.scheduler import Scheduler
from orchestrator.sources.grid import GridSource
from orchestrator.sources.rules import is_retried
from orchestrator.sources.search import SearchSource
from orchestrator.spec.attachments import Files
from orchestrator.spec.point import without_idle_axes
from orchestrator.spec.sweep import parse_sweep
from workers.device_info import Device
from workers.frameworks import FRAMEWORKS
from workers.models import MODELS, counts_of
from workers.offload.protocol import LayerTime, LayerTimes, SplitJob, SplitRun, SplitRuns
from workers.outcomes import Breakdown, Failure, Peak, Timing, TransientFailure
from workers.protocol import BreakdownJob, PeakJob
from workers.workload import Workload

MIB, GIB = 2**20, 2**30
RATE = 100e9
INSTALLED = [name for name in FRAMEWORKS if find_spec(name)]
TRAINING = [name for name in INSTALLED if "train" not in FRAMEWORKS[name].lacks.get("mode", ())]


def paper_file(name):
    """Other people's data, which the project does not carry."""
    path = Path(__file__).parents[2] / "shared/data" / name
    return path if path.exists() else pytest.skip(f"needs {name}")


def sweep_of(text, name="test", files=None):
    return parse_sweep(
        text.encode() if isinstance(text, str) else text, "test.yaml", name, Files(files or {})
    )


def fc(layers=2, nodes=16, input=8, output=4, batch=8, **settings):
    axes = ("layers", layers), ("nodes", nodes), ("input", input), ("output", output)
    return Workload("fc", axes, batch, **settings)


def workload_of(model, batch=8, **axes):
    own = tuple((name, axes.pop(name, axis.default)) for name, axis in MODELS[model].axes.items())
    return without_idle_axes(Workload(model, own, batch, **axes))


def unstarved(worker, job):
    """Other tenants of the test machine must not fail a test."""
    for _ in range(10):
        outcome = worker.run(job)
        if not (isinstance(outcome, TransientFailure) and outcome.kind == "starved"):
            break
    return outcome


def device(name="Test CPU", type="cpu", memory=16 * GIB, cores=(0, 1), host="node", **others):
    """`others` are `host_memory`, further fields, and versions of packages."""
    fields = {key: others.pop(key, "") for key in ("node", "machine", "handle")}
    fields["index"] = int(fields["handle"] or 0)
    host_memory = others.pop("host_memory", memory)
    packages = {"torch": "2.0", "jax": "0.9", "jaxlib": "0.9"} | others
    installed = {package: version for package, version in packages.items() if version}
    return Device(name, type, host, cores, memory, host_memory, installed, **fields)


def gpu():
    plain = device("Test GPU", "gpu", memory=80 * GIB)
    return replace(plain, driver_version="1.0", surroundings="Test CPU, limited to 700 W")


def timing(step_s=0.01, peak_bytes=MIB):
    return Timing((step_s,) * 5, 1, "precision", 2 * step_s, peak_bytes)


def step_seconds(workload):
    return 1e-4 + (counts_of(workload).flops or 0) / RATE


def estimate_bytes(workload):
    return counts_of(workload).memory_estimate_bytes


def ideal(job, true_bytes=estimate_bytes):
    """A device that runs at RATE and needs exactly `true_bytes`."""
    if isinstance(job, PeakJob):
        return Peak(RATE)
    if isinstance(job, BreakdownJob):
        return Breakdown({"matmul": 1.0})
    if true_bytes(job.workload) > job.memory_limit_bytes:
        return Failure("out_of_memory", "an allocation was refused")
    step_s = step_seconds(job.workload)
    return with_single_steps(timing(step_s, true_bytes(job.workload)), job)


def with_single_steps(timed, job):
    step_s, asked = timed.samples_s[0], job.single_steps
    steps = asked.least if step_s <= asked.unless_over_s else 0
    return replace(timed, samples_s=timed.samples_s + (step_s,) * (steps - len(timed.samples_s)))


OFFLOAD = """\
offload:
  mobile: {device: cpu, threads: 1, power_w: 2}
  cloud: {device: cpu, speed: 10}
grid:
  model: [lenet, alexnet]
  network: [3g, wifi]
  minimize: [latency, energy]
"""


def two_layers(job):
    if isinstance(job, SplitJob):
        return SplitRuns((SplitRun(wall_s=1.0, mobile_s=0.2, cloud_s=0.5),))
    seconds = 1 / job.workload.threads
    layers = (
        LayerTime("conv0", ("input",), 400, 108, 0, 0.001 * seconds, 0),
        LayerTime("head", ("conv0",), 40, 18, 0, seconds, 0),
    )
    return LayerTimes(10**6, 250_008, layers, 1e-9, 1e-9)


class FactList:
    """A history that has no rows, so that a source replays every fact."""

    def __init__(self, facts=(), tried=None, every_label=None):
        self.shared_facts = list(facts)
        self._every_label = self.shared_facts if every_label is None else every_label
        self._tried = tried or {}
        self._by_family = defaultdict(list)
        for fact in self.shared_facts:
            if isinstance(fact, WorkloadFact):
                self._by_family[fact.environment.device, family_key(fact.workload)].append(fact)

    def peak_rates(self, device):
        peaks = (fact for fact in self._every_label if isinstance(fact, PeakRate))
        return [fact for fact in peaks if fact.environment.device == device]

    def facts_of(self, device, family_keys):
        return [fact for key in family_keys for fact in self._by_family[device, key]]

    def latest_rounds(self, environment, count):
        rounds = (fact for fact in self.shared_facts if isinstance(fact, Round))
        return [fact for fact in rounds if fact.environment == environment][-count:]

    def settled_counts(self, device):
        return []

    def settled_by_family(self, device, basis_ids):
        return {}

    def outdate_others(self, device, basis_ids):
        pass

    def tried_points(self, device):
        return self._tried.get(device, ())


def source_for(sweep, facts=(), memory_limit_bytes=None, **history):
    """A source that knows these facts and no stored rows."""
    if sweep.kind:
        return sweep.kind.source(sweep, facts, memory_limit_bytes)
    source = SearchSource if sweep.search else GridSource
    return source(sweep, FactList(facts, **history), memory_limit_bytes)


class Simulation:
    """Launches that share their facts, as they would through a store."""

    def __init__(self):
        self.facts = []
        self.now = 0.0

    def launch(self, text, on=None, respond=ideal, time_limit=math.inf, record=None, **options):
        sweep = sweep_of(text, files=options.pop("files", None))
        retry, end = options.pop("retry", ()), datetime.max.replace(tzinfo=UTC)
        facts = [fact for fact in self.facts if not is_retried(fact, retry, end)]
        self.loaded = options.pop("loaded", {})
        self.writes = options.pop("writes", {})
        self.libraries = options.pop("libraries", {})
        self.source = options.pop("source", None) or source_for(sweep, facts, **options)
        scheduler = Scheduler(self.source, self.now + time_limit)
        self.tried, self.decisions, self.notices = [], {}, []
        present = {"package python": "3.11"} | self.loaded | self.libraries
        event = Joined({"worker": replace(on or device(), dependencies=present)})
        while True:
            instructions = scheduler.handle(event, self.now)
            if record:
                record(instructions)
            lease = self._note(instructions)
            if scheduler.done:
                return self
            event = self._run(lease, respond) if lease else Tick()
            self.now += 0 if lease else 1

    def _note(self, instructions):
        lease = None
        for instruction in instructions:
            if isinstance(instruction, Fact):
                self.facts.append(instruction)
            elif isinstance(instruction, PointResult | PendingPoint):
                self.decisions[instruction.kind_point_id or instruction.point] = instruction
            elif isinstance(instruction, Start):
                lease = instruction.lease
            elif not isinstance(instruction, Dismiss):
                self.notices.append(instruction)
        return lease

    def _run(self, lease, respond):
        job = lease.task.job
        wall_s = 1.0
        if not isinstance(job, PeakJob):
            wall_s = (1.2 if job.framework == "jax" else 0.4) + 4 * step_seconds(job.workload)
            self.tried.append(job.workload)
        self.now += wall_s
        at = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(seconds=self.now)
        loaded = (
            {"package python": "3.11"} | self.loaded
            if getattr(job, "code", None)
            else self.libraries
        )
        return Ended(lease, respond(job), Provenance("node", at, wall_s, loaded | self.writes))

    @property
    def answers(self):
        return [
            decision for decision in self.decisions.values() if isinstance(decision, PointResult)
        ]

    @property
    def batches_tried(self):
        return [workload.batch for workload in self.tried]
