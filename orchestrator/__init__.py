"""Benchmark sweeps of neural networks. These are all the public names; see docs/python.md."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from orchestrator.analysis.comparison import Comparison
    from orchestrator.analysis.prediction import Prediction
    from orchestrator.api.compare import compare
    from orchestrator.api.devices import devices
    from orchestrator.api.export import export, results
    from orchestrator.api.import_ import import_rows
    from orchestrator.api.init import init
    from orchestrator.api.launch import launch
    from orchestrator.api.logs import FailureLog, logs
    from orchestrator.api.measure import MeasuredRows, measure
    from orchestrator.api.models import models
    from orchestrator.api.partition import partition
    from orchestrator.api.plan import Plan, plan
    from orchestrator.api.predict import predict
    from orchestrator.api.profile import profile
    from orchestrator.api.report import report
    from orchestrator.api.resume import resume
    from orchestrator.api.status import status, sweeps
    from orchestrator.driver.progress import Progress, Watcher
    from orchestrator.driver.summary import Interrupted, Summary
    from orchestrator.errors import InputError, OrchestrateError, StoreError
    from orchestrator.reporting.report import Report
    from orchestrator.store.imports import Imported
    from orchestrator.store.status import Status

__all__ = [
    "Comparison",
    "FailureLog",
    "Imported",
    "InputError",
    "Interrupted",
    "MeasuredRows",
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
    "logs",
    "measure",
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
# A name that is not listed is in the module of that name in `api`.
_HOMES = {
    "analysis.comparison": ["Comparison"],
    "analysis.prediction": ["Prediction"],
    "api.export": ["results"],
    "api.import_": ["import_rows"],
    "api.logs": ["FailureLog"],
    "api.measure": ["MeasuredRows"],
    "api.plan": ["Plan"],
    "api.status": ["sweeps"],
    "driver.progress": ["Progress", "Watcher"],
    "driver.summary": ["Interrupted", "Summary"],
    "errors": ["InputError", "OrchestrateError", "StoreError"],
    "reporting.report": ["Report"],
    "store.imports": ["Imported"],
    "store.status": ["Status"],
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    home = next((module for module, names in _HOMES.items() if name in names), f"api.{name}")
    return getattr(import_module(f"{__name__}.{home}"), name)
