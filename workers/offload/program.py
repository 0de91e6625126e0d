"""A module as a list of layers, any run of which can be made a module of its own."""

import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, final

import torch
from torch import Tensor, fx, nn
from torch.utils._pytree import tree_leaves

from workers.backends.user_model import Inputs, arguments
from workers.errors import Unsupported
from workers.models.graph import INPUT

_OUTPUT = "output"


@dataclass(frozen=True)
class _Layer:
    nodes: tuple[fx.Node, ...]
    inputs: tuple[str, ...]


@final
class Program:
    """A layer is a node that depends on the input. Any other is repeated wherever it is needed.

    The value of `input` is the list of the inputs, and that of the last layer the outputs.
    """

    def __init__(self, module: fx.GraphModule, restore: Callable[[Any], Any] = lambda y: y) -> None:
        self.module = module
        self.restore = restore  # gives the last layer's value the form that the loss expects
        self.layers: dict[str, _Layer] = {}
        self._placeholders = module.graph.find_nodes(op="placeholder")
        self._owner = dict.fromkeys(self._placeholders, INPUT)

        output = module.graph.output_node()
        results = tree_leaves(output.args)
        if len(results) > 1:
            with module.graph.inserting_before(output):
                results = [module.graph.call_function(_gather, tuple(results))]
                results[0].meta["layer"] = _OUTPUT
        needed = _ancestors(results[0])
        for node in filter(needed.__contains__, module.graph.nodes):
            if node not in self._owner and not self._owner.keys().isdisjoint(node.all_input_nodes):
                self._add(node)
        if results[0] not in self._owner or not self.layers:
            raise Unsupported("its output is not computed from its input")

    def _add(self, node: fx.Node) -> None:
        sources = [self._owner[source] for source in node.all_input_nodes if source in self._owner]
        layer = _Layer((node,), tuple(dict.fromkeys(sources)))
        name = node.meta.get("layer") or (f"{node.name}_" if node.name == INPUT else node.name)
        if node.target is operator.getitem and sources != [INPUT]:
            whole = self.layers[sources[0]]
            if all(user is node or not user.users for user in whole.nodes[-1].users):
                del self.layers[sources[0]]  # the one part that is used stands for a tuple
                layer = _Layer((*whole.nodes, node), whole.inputs)
                name = node.meta.get("layer", sources[0])
        self.layers[name] = layer
        self._owner |= dict.fromkeys(layer.nodes, name)

    def part(
        self,
        names: Sequence[str],
        takes: Sequence[str],
        gives: Sequence[str],
        probe: Callable[[str, Any], None] | None = None,
    ) -> nn.Module:
        """Return straight-line code from the values in `takes` to a list of those in `gives`."""
        graph = fx.Graph()
        copies: dict[fx.Node, fx.Node] = {}

        def copy(node: fx.Node) -> fx.Node:
            if node not in copies:
                copies[node] = graph.node_copy(node, copy)
            return copies[node]

        given = {name: graph.placeholder(f"value{index}") for index, name in enumerate(takes)}
        for name, value in given.items():
            if name != INPUT:
                copies[self.layers[name].nodes[-1]] = value
        for index, node in enumerate(self._placeholders if INPUT in given else ()):
            copies[node] = graph.call_function(operator.getitem, (given[INPUT], index))
        for name in names:
            value = copy(self.layers[name].nodes[-1])
            if probe:
                graph.call_function(_probing(probe), (name, value))
        graph.output([copies[self.layers[name].nodes[-1]] for name in gives])
        return fx.GraphModule(self.module, graph)

    def weights(self, name: str) -> set[Tensor]:
        return {tensor for tensor in self._tensors(self.layers[name].nodes) if tensor.requires_grad}

    def weight_bytes(self, name: str) -> int:
        return sum(weight.nbytes for weight in self.weights(name))

    def _tensors(self, nodes: Sequence[fx.Node]) -> Iterator[Tensor]:
        for node in nodes:
            if node.op in ("get_attr", "call_module"):
                found = operator.attrgetter(str(node.target))(self.module)
                yield from found.parameters() if isinstance(found, nn.Module) else [found]
            yield from self._tensors([n for n in node.all_input_nodes if n not in self._owner])


def export_program(module: nn.Module, inputs: Inputs) -> Program:
    try:
        exported = torch.export.export(module, *arguments(inputs))
        if _writes_through_views(exported.graph):
            exported = exported.run_decompositions({})
    except Exception as error:
        first_line = str(error).strip().partition("\n")[0]
        raise Unsupported(f"torch.export cannot trace it: {first_line}") from None
    traced, layout = exported.module(), exported.call_spec.out_spec
    for node in traced.graph.find_nodes(op="call_function", target=torch.ops.aten.copy.default):
        node.target = _copied  # which, unlike it, has a derivative
    return Program(traced, lambda value: layout.unflatten(tree_leaves(value)))


def _writes_through_views(graph: fx.Graph) -> bool:
    """Whether an operation, such as `x[0] = 1`, reaches its readers by no edge of the graph."""
    for node in graph.nodes:
        if getattr(getattr(node.target, "_schema", None), "is_mutable", False):
            target = node.all_input_nodes[0]
            is_view = getattr(target.target, "is_view", False)
            if is_view or (target.op != "placeholder" and not node.users):
                return True
    return False


def _ancestors(last: fx.Node) -> set[fx.Node]:
    found, todo = {last}, [last]
    while todo:
        new = set(todo.pop().all_input_nodes) - found
        found |= new
        todo += new
    return found


def _copied(like: Tensor, source: Tensor, non_blocking: bool = False) -> Tensor:
    return torch.empty_like(like).copy_(source)


def _gather(*outputs: Any) -> list[Any]:
    return list(outputs)


def _probing(probe: Callable[[str, Any], None]) -> Callable[[str, Any], None]:
    def look(name: str, value: Any) -> None:  # fx wants a plain, named function
        probe(name, value)

    return look
