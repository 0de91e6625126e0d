"""Ray's side of a worker. Unlike the rest of this package, it runs on the nodes."""

import secrets
import socket
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import ray
from ray.exceptions import RayError

from workers import code_digest
from workers.device_info import Device, DeviceSlot
from workers.libraries import Stack
from workers.outcomes import Failure, JobReport, TransientFailure
from workers.protocol import Job, PairedJob, StepJob


def ping() -> None:
    pass


class WorkerActor:
    def open(
        self,
        slot: DeviceSlot,
        drivers_code: str,
        variables: Mapping[str, str],
        stacks: Collection[Stack],
        dependencies: Collection[str],
    ) -> Device | Failure | TransientFailure:
        """Find out which device Ray granted. After a transient failure it is worth asking again."""
        from workers.actor import Worker
        from workers.devices import describe
        from workers.errors import JobError

        if code_digest() != drivers_code:
            return Failure("unavailable", "it has another version of orchestrate than the driver")
        granted = ray.get_runtime_context().get_accelerator_ids().get(slot.type.upper())
        try:
            device = describe(slot, granted[0] if granted else str(slot.number))
            self._worker = Worker(device, variables, stacks)
            return self._worker.with_software(dependencies)
        except JobError as error:
            return error.outcome()

    def run(
        self, job: Job, chips: Sequence[Device], ahead: Sequence[StepJob] = (), *_released: None
    ) -> JobReport:
        """Ray waits for the results of `release` that it is given for the job's other chips."""
        return self._worker.report(self._worker.run(job, chips, ahead))

    def release(self) -> None:
        self._worker.release()

    def free_address(self) -> tuple[str, int]:
        host = ray.util.get_node_ip_address()
        with socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET) as probe:
            probe.bind((host, 0))
            return host, probe.getsockname()[1]

    def run_pair(self, job: PairedJob, chips: Sequence[Device], partner: Any | None) -> JobReport:
        """`partner` is the other worker's actor, or None if this worker runs both jobs."""
        key = secrets.token_bytes(32)
        if partner is None:
            outcomes = self._worker.run_pair(*job.pair(self.free_address(), key))
            return self._worker.report(job.joint_outcome(*outcomes))
        try:
            own, partners = job.pair(ray.get(partner.free_address.remote()), key)
            running = partner.run.remote(partners, chips[1:])
            outcome, theirs = self._worker.run(own), ray.get(running)
        except RayError:
            lost = TransientFailure("starved", "the other worker of its job went away")
            return JobReport(lost, {}, partner_lost=True)
        report = self._worker.report(job.joint_outcome(outcome, theirs.outcome))
        return report._replace(partner_spent=theirs.spent)
