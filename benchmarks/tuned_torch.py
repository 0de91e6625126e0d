"""A step in torch as an engineer would tune it, sharing no code with the product.

Usage: python -m benchmarks.tuned_torch DEVICE PRECISION OPTIMIZER MODEL BATCH [SIZE ...]
The optimizer `none` means inference. Prints the median seconds of a step.
"""

import sys
from functools import partial
from typing import Any

import torch
from torch import nn

from benchmarks import plain_torch
from benchmarks.loop_timer import median_seconds

OPTIMIZERS: dict[str, Any] = {
    "sgd": partial(torch.optim.SGD, fused=True),
    "adam": partial(torch.optim.Adam, fused=True),
    "rmsprop": partial(torch.optim.RMSprop, alpha=0.9, eps=1.0, momentum=0.9),
}


def main(device: str, precision: str, optimizer_name: str, name: str, *sizes: str) -> None:
    device = "cuda" if device == "gpu" else "cpu"
    with torch.device(device):
        model, x, y = plain_torch.build(name, *sizes)
    if optimizer_name == "none":
        model, x = model.eval().bfloat16(), x.bfloat16()
    else:
        optimizer = OPTIMIZERS[optimizer_name](model.parameters(), lr=1e-6)

    def infer() -> None:
        with torch.inference_mode():
            model(x)

    def train() -> None:
        optimizer.zero_grad()
        with torch.autocast(device, torch.bfloat16, enabled=precision == "bf16"):
            loss = nn.functional.cross_entropy(model(x).flatten(0, -2), y.flatten())
        loss.backward()
        optimizer.step()

    wait = torch.get_device_module(device).synchronize
    print(median_seconds(infer if optimizer_name == "none" else train, wait))


if __name__ == "__main__":
    main(*sys.argv[1:])
