"""What a graph costs, counted once so that any batch is only arithmetic.

Any size may be an array, as in `workers.models.bulk`, so nothing here branches on one.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from math import prod

from workers.models import ops
from workers.models.elementwise import larger, rounded_down
from workers.models.graph import INPUT, Graph, Layer
from workers.optimizers import STATE_TENSORS
from workers.workload import Workload

# Each block adds to the other counts.
_MAXIMA = (
    "largest_parameter", "experts", "active_experts", "routed_tokens",
    "widest", "patches", "block_scores", "largest_cache",
)  # fmt: skip


@dataclass(slots=True)
class Costs:
    """Counts of elements and FLOPs. From `inputs` on, they are for one example."""

    layers: int = 0
    params: int = 0
    frozen: int = 0
    largest_parameter: int = 0
    weights_read: int = 0  # in one forward pass, if it uses every expert
    matrices: int = 0  # the weights of products, which int8 quantizes
    blocks: int = 0  # that checkpointing computes again
    expert_weights: int = 0
    experts: int = 1
    active_experts: int = 1

    inputs: int = 0
    outputs: int = 0
    activations: int = 0  # all layers' outputs
    kept: int = 0  # those of them that the backward pass needs, and its scratch
    block_activations: int = 0  # the part of `activations` that is in blocks
    block_kept: int = 0  # the part of `kept` that is in blocks
    block_outputs: int = 0
    cache: int = 0  # all keys and values
    largest_cache: int = 0  # the keys of one layer
    routed_tokens: int = 0
    recurrent: int = 0  # the values of all gates at all time steps
    scores: int = 0  # all matrices of `Attention`
    block_scores: int = 0  # those of `SelfAttention`, in one block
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
        scratch: dict[str, int] = {}
        for layer in graph.layers:
            op, name = layer.op, layer.name
            size = sizes[name] = prod(layer.shape)
            weights[name] = costs._note_parameters(layer)
            if any(parameter.trainable for parameter in layer.parameters):
                trained.add(name)
            touched = sum((sizes[source] for source in layer.inputs), size)
            if isinstance(op, ops.Experts):
                touched += op.scratch(layer.input_shapes)
            costs.activations += size
            costs.widest = larger(costs.widest, touched)
            if op.keeps_inputs or isinstance(op, ops.ClippedRecurrence):
                costs.traffic += touched
                costs.weights_read += weights[name] + weights[layer.borrows]
            costs._note_special(layer)

            # A product costs as much again for the gradient of each operand that needs one.
            passes_on = not learning.isdisjoint(layer.inputs)
            attends = isinstance(op, ops.Attention | ops.SelfAttention)
            learns = name in trained or layer.borrows in trained or attends
            costs.forward_flops += 2 * layer.multiply_adds
            costs.backward_flops += 2 * (passes_on + learns) * layer.multiply_adds
            if passes_on or learns:
                learning.add(name)
                if op.keeps_inputs:
                    kept.update(layer.inputs)
                if op.keeps_output:
                    kept.add(name)
                scratch[name] = op.scratch(layer.input_shapes)

        def kept_of(layers: Iterable[Layer]) -> int:
            return sum(scratch.get(name, 0) + sizes[name] * (name in kept) for name, *_ in layers)

        costs.kept = kept_of(graph.layers)
        for block in graph.blocks()[:-1]:
            costs.blocks += 1
            costs.block_activations += sum(sizes[layer.name] for layer in block)
            costs.block_kept += kept_of(block)
            costs.block_outputs += sizes[block[-1].name]
        return costs

    def counts(self) -> list[int]:
        return [getattr(self, name) for name in self.__slots__]

    def beyond(self, shallower: "Costs", blocks: int) -> "Costs":
        """Return the costs with further blocks like the last, which `shallower` lacks."""
        pairs = zip(self.counts(), shallower.counts(), strict=True)
        deeper = Costs(*(own + blocks * (own - fewer) for own, fewer in pairs))
        for name in _MAXIMA:
            setattr(deeper, name, getattr(self, name))
        return deeper

    def _note_parameters(self, layer: Layer) -> int:
        """Count the layer's parameters, and return how many values they have."""
        total = 0
        for parameter in layer.parameters:
            count = prod(parameter.shape)
            total += count
            if parameter.trainable:
                self.params += count
                self.largest_parameter = larger(self.largest_parameter, count)
            else:
                self.frozen += count
            if len(parameter.shape) > 1 and not isinstance(layer.op, ops.Embedding | ops.Positions):
                self.matrices += count
        return total

    def _note_special(self, layer: Layer) -> None:
        inputs = layer.input_shapes
        match op := layer.op:
            case ops.Recurrent():
                self.recurrent += op.scratch(inputs)
            case ops.Attention():
                self.scores += op.heads * inputs[0][0] * inputs[1][0]
            case ops.SelfAttention():
                keys = op.cache_shape(inputs)
                self.block_scores = op.heads * inputs[0][0] * keys[1]
                if op.has_cache:  # `prefill` writes all of it, and `decode` reads all of it
                    self.cache += 2 * prod(keys)
                    self.traffic += 2 * prod(keys)
                    self.largest_cache = larger(self.largest_cache, prod(keys))
            case ops.Experts():
                self.routed_tokens, width = inputs[0]
                self.experts, self.active_experts = op.count, op.active
                self.expert_weights += 3 * op.count * op.ffn * width
            case ops.Conv() if op.kernel > 1:
                unfolded = prod(layer.shape[:2]) * op.kernel**2 * inputs[0][-1]
                self.patches = larger(self.patches, unfolded)

    def largest_drawn(self, batch: int) -> int:
        """Return the values of the largest tensor that loading draws."""
        return max(self.largest_parameter, batch * self.inputs, batch * self.largest_cache)

    def flops(self, workload: Workload) -> int:
        backward = self.backward_flops if workload.has_gradients else 0
        return workload.batch * (self.forward_flops + backward)

    def bytes_moved(self, workload: Workload) -> int:
        """Model the memory traffic, with perfect fusion of element-wise layers and no cache."""
        passes = 3 if workload.has_gradients else 1
        weights = workload.chips * self._weight_bytes_read(workload)
        moved = passes * (weights + workload.batch * self.traffic * workload.element_bytes)
        if workload.optimizer:  # reads the gradient, and reads and writes the weight and its state
            tensors = 3 + 2 * STATE_TENSORS[workload.optimizer]
            moved += workload.stored_bytes * workload.chips * self.params * tensors
        return moved

    def _weight_bytes_read(self, workload: Workload) -> int:
        """An expert is read if any of a chip's tokens picks it, and each is as likely as any."""
        tokens = workload.batch // workload.chips * self.routed_tokens
        unused = rounded_down(
            self.expert_weights * (1 - self.active_experts / self.experts) ** tokens
        )
        size = workload.element_bytes if workload.has_gradients else workload.stored_bytes
        if workload.weights == "int8":
            return size * (self.weights_read - self.matrices) + self.matrices - unused
        return size * (self.weights_read - unused)
