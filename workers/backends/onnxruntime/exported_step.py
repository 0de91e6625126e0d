"""The step of a torch model that has been exported."""

from typing import Any, final

from workers.backends.onnxruntime.export import BATCH, EXAMPLE_BATCH, Export, check_outputs
from workers.backends.onnxruntime.inputs import with_batch
from workers.backends.onnxruntime.provider import Provider
from workers.backends.onnxruntime.step import SessionStep
from workers.backends.tensors import Array
from workers.outcomes import Counts
from workers.workload import Workload


@final
class ExportedStep(SessionStep):
    def __init__(
        self, export: Export, workload: Workload, provider: Provider, has_notes: bool = True
    ) -> None:
        super().__init__(export.model, workload, provider, has_notes)
        self._export = export
        self._counts: Counts = export.read("counts")

    def draw_inputs(self) -> dict[str, Array]:
        inputs: dict[str, Array] = self._export.read("inputs")
        if not self._export.any_batch:
            return inputs
        return {name: with_batch(name, rows, self.workload.batch) for name, rows in inputs.items()}

    def options(self) -> Any:
        options = super().options()
        if self._export.any_batch:  # it then optimizes the graph as one of a fixed batch
            options.add_free_dimension_override_by_name(BATCH, self.workload.batch)
        return options

    def check_result(self) -> None:
        precision = "tf32" if self.workload.precision == "tf32" else str(self._counts.precision)
        check_outputs(self.session.outputs(), self._export.read("outputs"), precision)

    def count(self) -> Counts:
        counts = self._counts
        if self._export.any_batch and counts.flops:
            counts = counts._replace(flops=counts.flops * self.workload.batch // EXAMPLE_BATCH)
        return self.as_it_ran(counts)
