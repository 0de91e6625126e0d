"""The command `launch`."""

from typing import Any

import orchestrator
from orchestrator.cli.launching import Label, launching
from orchestrator.cli.options import SweepArgument


@launching
def launch(sweep: SweepArgument, label: Label = None, **options: Any) -> "orchestrator.Summary":
    """Measure what the store lacks of a sweep. The same command resumes.

    Example: orchestrate launch sweeps/paradnn_fc.yaml --time-limit 5m --memory-limit 4GiB
    """
    return orchestrator.launch(sweep, label=label, **options)
