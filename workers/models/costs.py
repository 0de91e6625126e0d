"""What a graph costs, counted once so that any batch is only arithmetic.

Any size may be an array, as in `workers.models.bulk`, so nothing here branches on one.
"""

from dataclasses import dataclass
from math import prod

from workers.models import ops
from workers.models.elementwise import larger
from workers.models.graph import INPUT, Graph
from workers.optimizers import STATE_TENSORS
from workers.workload import Workload


@dataclass(slots=True)
class Costs:
    """Counts of elements and FLOPs. From `inputs` on, they are for one example."""

    layers: int = 0
    params: int = 0
    frozen: int = 0
    largest_parameter: int = 0
    weights_read: int = 0  # in one forward pass

    inputs: int = 0
    outputs: int = 0
    activations: int = 0  # all layers' outputs
    kept: int = 0  # those of them that the backward pass needs, and its scratch
    recurrent: int = 0  # the values of all gates at all time steps
    scores: int = 0  # all attention matrices
    widest: int = 0  # the most that one layer reads and writes
    patches: int = 0  # the largest convolution's input, unfolded to a matrix
    traffic: int = 0  # read and written by the layers that cannot be fused into another
    forward_flops: int = 0
    backward_flops: int = 0

    @classmethod
    def of(cls, graph: Graph) -> "Costs":
        costs = cls(len(graph.layers), inputs=prod(graph.input_shape))
        costs.outputs = prod(graph.output.shape)
        sizes = {INPUT: costs.inputs}
        weights: dict[str | None, int] = {None: 0}
        trained: set[str | None] = set()
        learning: set[str] = set()  # layers whose output depends on a trained parameter
        kept: set[str] = set()
        for layer in graph.layers:
            op, name = layer.op, layer.name
            size = sizes[name] = prod(layer.shape)
            weights[name] = 0
            for parameter in layer.parameters:
                count = prod(parameter.shape)
                weights[name] += count
                if parameter.trainable:
                    trained.add(name)
                    costs.params += count
                    costs.largest_parameter = larger(costs.largest_parameter, count)
                else:
                    costs.frozen += count
            touched = sum((sizes[source] for source in layer.inputs), size)
            costs.activations += size
            costs.widest = larger(costs.widest, touched)
            if op.keeps_inputs or isinstance(op, ops.ClippedRecurrence):
                costs.traffic += touched
                costs.weights_read += weights[name] + weights[layer.borrows]
            costs._note_special(layer.op, layer.input_shapes, layer.shape)

            # A product costs as much again for the gradient of each operand that needs one.
            passes_on = not learning.isdisjoint(layer.inputs)
            learns = name in trained or layer.borrows in trained or isinstance(op, ops.Attention)
            costs.forward_flops += 2 * layer.multiply_adds
            costs.backward_flops += 2 * (passes_on + learns) * layer.multiply_adds
            if passes_on or learns:
                learning.add(name)
                if op.keeps_inputs:
                    kept.update(layer.inputs)
                if op.keeps_output:
                    kept.add(name)
                costs.kept += op.scratch(layer.input_shapes)
        costs.kept += sum(sizes[name] for name in kept - {INPUT})  # the input is counted apart
        return costs

    def counts(self) -> list[int]:
        return [getattr(self, name) for name in self.__slots__]

    def beyond(self, shallower: "Costs", blocks: int) -> "Costs":
        """Return the costs with further blocks like the last, which `shallower` lacks."""
        pairs = zip(self.counts(), shallower.counts(), strict=True)
        deeper = Costs(*(own + blocks * (own - fewer) for own, fewer in pairs))
        for name in ("largest_parameter", "widest", "patches"):  # maxima, where the rest are sums
            setattr(deeper, name, getattr(self, name))
        return deeper

    def _note_special(self, op: ops.Op, inputs: ops.Shapes, output: ops.Shape) -> None:
        if isinstance(op, ops.Recurrent):
            self.recurrent += op.scratch(inputs)
        elif isinstance(op, ops.Attention):
            self.scores += op.heads * inputs[0][0] * inputs[1][0]
        elif isinstance(op, ops.Conv) and op.kernel > 1:
            self.patches = larger(self.patches, prod(output[:2]) * op.kernel**2 * inputs[0][-1])

    def flops(self, workload: Workload) -> int:
        backward = self.backward_flops if workload.has_gradients else 0
        return workload.batch * (self.forward_flops + backward)

    def bytes_moved(self, workload: Workload) -> int:
        """Model the memory traffic, with perfect fusion of element-wise layers and no cache."""
        passes = 3 if workload.has_gradients else 1
        elements = workload.chips * self.weights_read + workload.batch * self.traffic
        moved = passes * elements * workload.element_bytes
        if workload.optimizer:  # reads the gradient, and reads and writes the weight and its state
            moved += 4 * workload.chips * self.params * (3 + 2 * STATE_TENSORS[workload.optimizer])
        return moved
