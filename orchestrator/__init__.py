"""Benchmark sweeps of neural networks. These are all the public names; see docs/python.md."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from orchestrator.analysis.comparison import Comparison
    from orchestrator.analysis.prediction import Prediction
    from orchestrator.api.comparing import compare
    from orchestrator.api.hardware import devices
    from orchestrator.api.importing import import_rows
    from orchestrator.api.offloading import partition, profile
    from orchestrator.api.planning import Plan, models, plan
    from orchestrator.api.predicting import predict
    from orchestrator.api.reading import export, results, status, sweeps
    from orchestrator.api.reporting import report
    from orchestrator.api.running import launch, resume
    from orchestrator.api.starting import init
    from orchestrator.driver.progress import Progress, Watcher
    from orchestrator.driver.summary import Interrupted, Summary
    from orchestrator.errors import InputError, OrchestrateError, StoreError
    from orchestrator.page.report import Report
    from orchestrator.store.imports import Imported
    from orchestrator.store.sweeps import Status

__all__ = [
    "Comparison",
    "Imported",
    "InputError",
    "Interrupted",
    "OrchestrateError",
    "Plan",
    "Prediction",
    "Progress",
    "Report",
    "Status",
    "StoreError",
    "Summary",
    "Watcher",
    "compare",
    "devices",
    "export",
    "import_rows",
    "init",
    "launch",
    "models",
    "partition",
    "plan",
    "predict",
    "profile",
    "report",
    "results",
    "resume",
    "status",
    "sweeps",
]

# Loaded on first use, so that `--help` and `plan` do not wait for SQLAlchemy or SciPy.
_HOMES = {
    "analysis.comparison": ["Comparison"],
    "analysis.prediction": ["Prediction"],
    "api.comparing": ["compare"],
    "api.importing": ["import_rows"],
    "api.predicting": ["predict"],
    "api.reporting": ["report"],
    "page.report": ["Report"],
    "store.imports": ["Imported"],
    "api.hardware": ["devices"],
    "api.offloading": ["partition", "profile"],
    "api.planning": ["Plan", "models", "plan"],
    "api.reading": ["export", "results", "status", "sweeps"],
    "api.running": ["launch", "resume"],
    "api.starting": ["init"],
    "driver.progress": ["Progress", "Watcher"],
    "driver.summary": ["Interrupted", "Summary"],
    "errors": ["InputError", "OrchestrateError", "StoreError"],
    "store.sweeps": ["Status"],
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
