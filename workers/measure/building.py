"""From a job to its step, whether the model is built in, a library's or the user's."""

import time
from importlib import import_module

from workers.backends.base import Backend, Step, UserModel
from workers.device_info import Device
from workers.libraries import LIBRARIES
from workers.measure.user_code import import_model
from workers.models import costs_of, graph_of
from workers.protocol import LibraryModel, OnnxFile, StepJob, UserCode


def build_step(job: StepJob, backend: Backend) -> tuple[Step, float]:
    """Return the step and the seconds that it took to build, but for importing its model."""
    workload = job.workload
    model, imported_bytes = _model_of(job)
    started = time.perf_counter()
    if isinstance(job.code, OnnxFile):
        step = backend.file_step(job.code, workload)
    elif model and isinstance(job.code, LibraryModel):
        step = backend.library_step(model, job.code, workload)
    elif model:
        step = backend.user_step(model, workload, job.as_written)
    else:
        step = backend.step(graph_of(workload.model, workload.model_axes), workload)
    seconds = time.perf_counter() - started
    step.imported_bytes = imported_bytes
    step.compile_helpers()
    return step, seconds


def _model_of(job: StepJob) -> tuple[UserModel | None, int]:
    """Return the function that makes a model without a graph, and the bytes of its files."""
    match job.code:
        case UserCode():
            return import_model(job.code, job.workload)
        case LibraryModel(library=library):
            prepare = import_module(LIBRARIES[library].module).prepare
            return prepare(job.code, job.workload, job.memory_limit_bytes), 0
    return None, 0


def loading_bytes(job: StepJob, device: Device) -> int:
    """Return what loading may hold beyond the limit. That memory is ours, and not the step's."""
    workload, limit_bytes = job.workload, job.memory_limit_bytes
    narrowed = workload.stored_bytes == 2
    spare_bytes = max(0, device.memory_bytes * 9 // 10 - limit_bytes)
    if workload.weights == "int8" or workload.framework == "onnxruntime":  # these convert weights
        return min(3 * limit_bytes, spare_bytes)
    if costs := costs_of(workload):  # one tensor at a time, in float32 and on its way to 16 bits
        return (4 + 2 * (workload.element_bytes == 2)) * costs.largest_drawn(workload.batch)
    # A user's model is built in float32, and a library's has both of two tied weights at first.
    return min(limit_bytes, spare_bytes) if narrowed or not job.user_code else 0
