"""Reasons why a job does not run that are neither its own fault nor a crash. Each says why."""

from abc import ABC, abstractmethod
from typing import final

from workers.protocol import Failure, Mishap


class Obstacle(Exception, ABC):
    @abstractmethod
    def outcome(self) -> Failure | Mishap: ...


@final
class Unsupported(Obstacle):
    """The framework or the device cannot do this."""

    def outcome(self) -> Failure:
        return Failure("unsupported", str(self))


@final
class Unavailable(Obstacle):
    """The device, or a framework's support for it, is not there."""

    def outcome(self) -> Failure:
        return Failure("unavailable", str(self))


@final
class Busy(Obstacle):
    """Another process has the device for now."""

    def outcome(self) -> Mishap:
        return Mishap("starved", str(self))
