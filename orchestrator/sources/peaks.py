"""The peak rates of one model of device: what is known of them, and what is still to measure."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from statistics import median

from orchestrator.datasheets import datasheet_of
from orchestrator.records import PeakRate
from orchestrator.schedule.tasks import Offer
from workers.device_info import Device
from workers.frameworks import FASTEST, multiplied_in
from workers.models import counts_of
from workers.outcomes import Timing
from workers.protocol import PeakJob
from workers.workload import PRECISIONS, Workload


def peak_job(workload: Workload) -> PeakJob:
    """Return the job that measures the peak of the type in which the step multiplies."""
    precision = multiplied_in(workload.framework, workload.precision, workload.weights)
    return PeakJob(workload.framework, precision, workload.threads)


class Peaks:
    """A peak is the published one, or else the highest that any launch measured on the device."""

    def __init__(self, device: str, stored: Iterable[PeakRate]) -> None:
        self.running: set[PeakJob] = set()
        self._datasheet = datasheet_of(device)
        self._flops_per_s: defaultdict[tuple[str, int], float] = defaultdict(float)
        self._bytes_per_s: defaultdict[int, float] = defaultdict(float)  # by threads
        self._measured: set[PeakJob] = set()  # in this environment and under this label
        self._wanted: list[PeakJob] = []
        self._asked: set[PeakJob] = set()
        self._doubted: set[PeakJob] = set()
        for fact in stored:
            self._raise_to(fact)

    def learn(self, fact: PeakRate) -> None:
        self._measured.add(
            PeakJob(fact.environment.framework, fact.precision, fact.threads or None)
        )
        self._raise_to(fact)

    def for_row(self, workload: Workload) -> tuple[float, float]:
        """Return the FLOPs and the bytes a second of all of its chips, with 0 for unknown."""
        sheet, threads = self._datasheet, workload.threads or 0
        precision = peak_job(workload).precision
        flops_per_s = sheet.flops_per_s.get(precision, self._flops_per_s[precision, threads])
        bytes_per_s = sheet.bytes_per_s or self._bytes_per_s[threads]
        return flops_per_s * workload.chips, bytes_per_s * workload.chips

    def of(self, workload: Workload) -> float | None:
        """Return the peak to judge a step by. Another framework's alone may be a third of it."""
        return self.for_row(workload)[0] if self._is_known(peak_job(workload)) else None

    def want(self, workloads: Iterable[Workload], device: Device) -> None:
        """Ask the fastest frameworks too, so that a slow one is not judged against itself."""
        kinds = {
            (step.framework, step.precision, step.weights, step.threads): step for step in workloads
        }
        for own in map(peak_job, kinds.values()):
            if own.precision not in (*PRECISIONS, "int8") or not device.has(own.framework):
                continue
            rivals = FASTEST if own.precision in PRECISIONS else ()
            for name in filter(device.has, (*rivals, own.framework)):
                job = replace(own, framework=name)
                if not self._is_known(job) and job not in self._asked:
                    self._asked.add(job)
                    self._wanted.append(job)

    def next_for(self, offer: Offer) -> PeakJob | None:
        return next((job for job in self._wanted if offer.allows(job.framework)), None)

    def start(self, job: PeakJob) -> None:
        self._wanted.remove(job)
        self.running.add(job)

    def end(self, job: PeakJob, *, again: bool = False) -> None:
        self.running.remove(job)
        if again:
            self._wanted.append(job)

    def may_rise(self, like: PeakJob) -> bool:
        """Whether another framework is still to be measured with these settings."""
        settings = ((job.precision, job.threads) for job in (*self._wanted, *self.running))
        return (like.precision, like.threads) in settings

    def check(self, workload: Workload, timing: Timing) -> float | None:
        """Return the step's rate if it beats a measured peak, which is then measured once more."""
        counts = timing.counts or counts_of(workload)
        workload = workload._replace(
            precision=counts.precision or workload.precision,
            weights=counts.weights or workload.weights,
        )
        job = peak_job(workload)
        rate, peak = (counts.flops or 0) / median(timing.samples_s), self.of(workload)
        if job not in self._measured or not peak or rate <= peak:
            return None
        if job not in self._doubted:
            self._doubted.add(job)
            self._wanted.append(job)
        return rate

    def _is_known(self, job: PeakJob) -> bool:
        return job.precision in self._datasheet.flops_per_s or job in self._measured

    def _raise_to(self, fact: PeakRate) -> None:
        key, threads = (fact.precision, fact.threads), fact.threads
        self._flops_per_s[key] = max(self._flops_per_s[key], fact.flops_per_s)
        self._bytes_per_s[threads] = max(self._bytes_per_s[threads], fact.bytes_per_s or 0)
