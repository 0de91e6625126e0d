"""One side of a split step. Both sides walk the same segments, and only one works at a time."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, final

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves, tree_map_only

from workers.backends.user_model import call_with
from workers.errors import Unsupported
from workers.models.graph import INPUT
from workers.offload import codec
from workers.offload.layered_step import LayeredStep
from workers.offload.link import PacedLink
from workers.offload.program import Program
from workers.offload.protocol import Segment

_ROUNDING = 1e-4


class Half:
    def __init__(self, step: LayeredStep, segments: Sequence[Segment], side: str) -> None:
        self._step, self._segments, self._side = step, segments, side
        program = step.program
        self._last = list(program.layers)[-1]
        self._shapes = {INPUT: _hollow(tree_leaves(step.whole.inputs))}
        step.probed(lambda name, value: self._shapes.update({name: _hollow(value)}))()

        self._takes = [_inputs_from_outside(segment, program) for segment in segments]
        wanted = {self._last}.union(*self._takes)
        self._gives = [[name for name in segment.layers if name in wanted] for segment in segments]
        self._modules, self._optimizers = {}, {}  # by the index of a segment of this side
        for index, (its_side, layers, *_) in enumerate(segments):
            if its_side == side and layers:
                self._modules[index] = program.part(layers, self._takes[index], self._gives[index])
                if weights := set().union(*map(program.weights, layers)):
                    self._optimizers[index] = step.whole.new_optimizer(list(weights))

    def run(self, link: PacedLink, quantize: bool) -> float:
        """Run one step in turns with the other side, and return the seconds that this computed."""
        self._all_forward(link, quantize)
        if self._step.has_backward:
            self._all_backward()
        return self._busy_s

    def check(self, link: PacedLink) -> float:
        """On the mobile, return how far the outputs are from the unsplit model's, over the largest.

        It runs forward with whole tensors and no dropout, so that they can be equal.
        """
        with _WithoutDropout():
            self._all_forward(link, quantize=False)
            if self._side != "mobile":
                return 0
            whole = self._step.whole
            with self._step.computing(), torch.no_grad():
                expected, again = (call_with(whole.module, whole.inputs) for _ in range(2))
        if _difference(again, expected) > _ROUNDING:
            raise Unsupported("its outputs are random, so a split cannot be checked against them")
        return _difference(self._values[self._last], expected)

    def _all_forward(self, link: PacedLink, quantize: bool) -> None:
        self._link, self._quantize, self._busy_s = link, quantize, 0.0
        inputs = tree_leaves(self._step.whole.inputs)
        self._values = {INPUT: inputs} if self._side == "mobile" else {}
        self._taken: dict[int, dict[str, Any]] = {}  # by segment, the values that get gradients
        self._step.program.module.zero_grad()
        for index, segment in enumerate(self._segments):
            if index:
                paces = {name: seconds for name, seconds, _ in segment.incoming}
                self._take_turns(segment.side, self._values, paces)
            if index in self._modules:
                with self._working(), self._step.computing():
                    self._forward(index)

    def _forward(self, index: int) -> None:
        given = {name: self._values[name] for name in self._takes[index]}
        if self._step.has_backward:
            # Cut from earlier segments, and copied because a layer may work in place.
            self._taken[index] = {name: _cut(given[name]) for name in given if name != INPUT}
            given = tree_map_only(Tensor, torch.clone, given | self._taken[index])
        outputs = self._modules[index](*given.values())
        self._values.update(zip(self._gives[index], outputs, strict=True))

    def _all_backward(self) -> None:
        gradients: dict[str, Any] = {}
        if self._side == "mobile":
            with self._working():
                outputs = _cut(self._values[self._last])
                self._step.loss(outputs).backward()
                gradients[self._last] = _gradients(outputs)
        for index, segment in reversed(list(enumerate(self._segments))):
            is_own = segment.side == self._side
            if index in self._modules:
                with self._working():
                    self._backward(index, gradients)
            if segment.update_bytes and is_own:
                self._link.send([memoryview(bytes(segment.update_bytes))], segment.update_s)
            elif segment.update_bytes:
                self._link.receive()
            if index:
                paces = {name: seconds for name, _, seconds in segment.incoming if name != INPUT}
                arrived: dict[str, Any] = {}
                next_side = self._segments[index - 1].side
                self._take_turns(next_side, gradients if is_own else arrived, paces)
                for name, gradient in arrived.items():
                    _accumulate(gradients, name, gradient)

    def _backward(self, index: int, gradients: dict[str, Any]) -> None:
        outputs = codec.tensors_in([self._values[name] for name in self._gives[index]])
        theirs = codec.tensors_in([gradients[name] for name in self._gives[index]])
        pairs = [pair for pair in zip(outputs, theirs, strict=True) if pair[0].requires_grad]
        if pairs:
            torch.autograd.backward([pair[0] for pair in pairs], [pair[1] for pair in pairs])
        for name, value in self._taken.pop(index).items():
            _accumulate(gradients, name, _gradients(value))
        if optimizer := self._optimizers.get(index):
            optimizer.step()

    def _take_turns(self, next_side: str, values: dict[str, Any], paces: dict[str, float]) -> None:
        """Send these values and hand over to the other side, or receive them and take over."""
        for name, seconds in paces.items():
            if next_side == self._side:
                values[name] = self._receive(name)
            else:
                with self._working():
                    tensors = codec.tensors_in(values[name])
                    parts = [
                        part for tensor in tensors for part in codec.encode(tensor, self._quantize)
                    ]
                self._link.send(parts, seconds)
        if next_side == self._side:
            self._link.take_over()
        else:
            self._link.hand_over(self._busy_s)

    def _receive(self, name: str) -> Any:
        parts = iter(self._link.receive())

        def decoded(like: Tensor) -> Tensor:
            return codec.decode([next(parts), next(parts)], like, self._step.whole.device)

        with self._working():
            return tree_map_only(Tensor, decoded, self._shapes[name])

    @contextmanager
    def _working(self) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self._step.whole.wait()
        self._busy_s += time.perf_counter() - started


@final
class _WithoutDropout(TorchFunctionMode):
    """Two processes cannot draw the same masks."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name, kwargs = getattr(func, "__name__", ""), kwargs or {}
        if "dropout" in name and "native" not in name:
            return args[0]
        if name.startswith("scaled_dot_product_attention"):
            args = (*args[:4], 0.0, *args[5:]) if len(args) > 4 else args
            kwargs = {key: value for key, value in kwargs.items() if key != "dropout_p"}
        return func(*args, **kwargs)


def _inputs_from_outside(segment: Segment, program: Program) -> list[str]:
    inputs = (source for name in segment.layers for source in program.layers[name].inputs)
    return list(dict.fromkeys(name for name in inputs if name not in segment.layers))


def _difference(got: Any, expected: Any) -> float:
    """Return the largest error over the largest value, which is infinite for a NaN."""
    errors = []
    for tensor, right in zip(codec.tensors_in(got), codec.tensors_in(expected), strict=True):
        error = (tensor.float() - right.float()).abs().max()
        errors.append(error / right.float().abs().max().clamp(min=1e-30))
    return float(torch.stack(errors).detach().nan_to_num(torch.inf, torch.inf).max())


def _hollow(value: Any) -> Any:
    return tree_map_only(Tensor, lambda leaf: leaf.detach().to("meta"), value)


def _cut(value: Any) -> Any:
    return tree_map_only(
        Tensor, lambda leaf: leaf.detach().requires_grad_(leaf.is_floating_point()), value
    )


def _gradients(value: Any) -> list[Tensor]:
    return [
        torch.zeros_like(leaf) if leaf.grad is None else leaf.grad
        for leaf in codec.tensors_in(value)
    ]


def _accumulate(gradients: dict[str, Any], name: str, more: Any) -> None:
    new = codec.tensors_in(more)
    gradients[name] = list(map(torch.add, gradients[name], new)) if name in gradients else new
