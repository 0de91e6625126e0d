"""A torch step whose layers can be watched, and run apart."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, fx
from torch.utils._pytree import tree_leaves

from workers.backends.base import Step
from workers.backends.torch.graph_step import GraphStep
from workers.backends.torch.step import TorchStep
from workers.errors import Unsupported
from workers.models.graph import INPUT
from workers.offload.program import Program, export_program


class LayeredStep:
    """A loaded step, taken apart into its layers. It can no longer run by itself."""

    def __init__(self, step: Step) -> None:
        if not isinstance(step, TorchStep):
            raise Unsupported("layers are profiled and split in torch only")
        step.optimizer = None  # its state would be held twice
        self.whole = step
        self.has_backward = step.workload.has_gradients
        if isinstance(step, GraphStep) and isinstance(step.module, fx.GraphModule):
            self.program = Program(step.module)
        else:
            self.program = export_program(step.module, step.inputs)

    @contextmanager
    def computing(self) -> Iterator[None]:
        with torch.inference_mode(not self.has_backward), self.whole.precision():
            yield

    def loss(self, outputs: Any) -> Tensor:
        with self.whole.precision():
            return self.whole.loss(self.program.restore(outputs))

    def probed(self, probe: Callable[[str, Any], None]) -> Callable[[], Any]:
        """Return a forward pass that calls `probe` with the name and value of each layer."""
        names = list(self.program.layers)
        module = self.program.part(names, [INPUT], names[-1:], probe)

        def forward() -> Any:
            with self.computing():
                return module(tree_leaves(self.whole.inputs))[0]

        return forward
