"""What torch does with a module: its inputs, its loss and the settings of its step."""

from collections import UserDict
from types import SimpleNamespace

import pytest
import torch
from torch import nn

from workers.backends import load_backend
from workers.workload import Workload


def stepped(made, mode="forward", optimizer="sgd", model="m.py:f", **settings):
    workload = Workload(model, (), 8, "torch", mode, optimizer if mode == "train" else None)
    step = load_backend("torch")("cpu", 1).user_step(lambda: made, workload._replace(**settings))
    step.load()
    step.run()
    return step


class Keywords(nn.Linear):
    def __init__(self, wrap=lambda outputs: outputs):
        super().__init__(16, 16)
        self.wrap = wrap

    def forward(self, *, values, scale):
        return self.wrap(super().forward(values) * scale)


@pytest.mark.parametrize("mapping", [dict, UserDict])
def test_inputs_in_any_mapping_are_narrowed_fed_and_passed_by_keyword(mapping):
    inputs = mapping(scale=2, values=torch.ones(8, 16))
    step = stepped((Keywords(), inputs), precision="bf16", infeed="host")
    step.feed()
    step.run()
    assert step.count().precision == "bf16"


@pytest.mark.parametrize("holder", [dict, SimpleNamespace])
@pytest.mark.parametrize(
    ("own", "function", "expected"),
    [
        (lambda y: 0 * y.sum() + 3, None, 3),
        (lambda y: 0 * y.sum(1) + 3, None, 3),
        (lambda y: None, None, 4),
        (lambda y: y.sum().detach(), None, 4),
        (lambda y: y.sum(), lambda _: torch.tensor(5.0, requires_grad=True), 5),
    ],
    ids=["own", "for each example", "none", "only logged", "a function comes first"],
)
def test_an_output_with_a_loss_needs_no_loss_function(holder, own, function, expected):
    module = Keywords(lambda y: holder(logits=y + 2, loss=own(y)))
    made = module, {"values": torch.ones(8, 16), "scale": 0}, function
    assert stepped(made, "train").result() == expected
