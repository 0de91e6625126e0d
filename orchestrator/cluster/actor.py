"""Ray's side of a worker. Unlike the rest of this package, it runs on the nodes."""

import hashlib
import secrets
import socket
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import ray
from ray.exceptions import RayError

import workers
from workers.protocol import (
    ALONE,
    Device,
    Failure,
    Job,
    Mishap,
    Outcome,
    RoundJob,
    Seat,
    Spent,
    together,
)

CLOUD_LOST = Mishap("starved", "the cloud's worker went away")


def code_digest() -> str:
    """A node with other measuring code would give other numbers under the same environment."""
    files = sorted(Path(workers.__file__).parent.rglob("*.py"))
    return hashlib.sha256("".join(file.read_text("utf-8") for file in files).encode()).hexdigest()


def ping() -> None:
    pass


class WorkerActor:
    def open(
        self, seat: Seat, drivers_code: str, variables: Mapping[str, str]
    ) -> Device | Failure | Mishap:
        """Find out which device Ray granted. After a mishap it is worth asking again."""
        from workers.actor import Worker
        from workers.devices import describe
        from workers.errors import Obstacle

        if code_digest() != drivers_code:
            return Failure("unavailable", "it has another version of orchestrate than the driver")
        granted = ray.get_runtime_context().get_accelerator_ids().get(seat.type.upper())
        try:
            device = describe(seat, granted[0] if granted else str(seat.number))
        except Obstacle as obstacle:
            return obstacle.outcome()
        self._worker = Worker(device, variables)
        return device

    def run(self, job: Job, chips: Sequence[Device]) -> tuple[Outcome, Spent]:
        return self._worker.run(job, chips), self._worker.take_spent()

    def free_address(self) -> tuple[str, int]:
        host = ray.util.get_node_ip_address()
        with socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET) as probe:
            probe.bind((host, 0))
            return host, probe.getsockname()[1]

    def run_split(
        self, job: RoundJob, chips: Sequence[Device], cloud: Any | None
    ) -> tuple[Outcome, Spent]:
        """As the mobile side. `cloud` is the other's actor, or None if this is both."""
        key, clouds = secrets.token_bytes(32), Spent()
        try:
            if cloud is None:
                own, other = job.halves(self.free_address(), key, one_device=True)
                self._worker.cloud.begin(other, chips[1:])
                mine, theirs = self._worker.run(own), self._worker.cloud.outcome()
            else:
                own, other = job.halves(ray.get(cloud.free_address.remote()), key, one_device=False)
                running = cloud.run.remote(other, chips[1:])
                mine, (theirs, clouds) = self._worker.run(own), ray.get(running)
        except RayError:
            return CLOUD_LOST, {}
        if isinstance(theirs, Failure):  # and no reason to set the mobile aside
            kind = "error" if theirs.kind == "unavailable" else theirs.kind
            theirs = Failure(kind, f"in the cloud: {theirs.detail}")
        return min(mine, theirs, key=_vagueness), together(self._worker.take_spent(), clouds)


def _vagueness(outcome: Outcome) -> int:
    """When one side fails, the other only finds that it is alone."""
    if not isinstance(outcome, Failure | Mishap):
        return 2
    return 1 if ALONE in outcome.detail else 0
