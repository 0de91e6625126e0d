"""Are the step times and peak memory of `hf:` and `timm:` models those of plain loops?

Run it on an otherwise idle machine. It uses a GPU if there is one. The two sides of a pair each
have a new process, and take turns to go first. Only `--pretrained` needs the network.
"""

import os
import tempfile
from contextlib import closing
from importlib.util import find_spec
from statistics import median
from typing import Any, NamedTuple, cast

import typer

from benchmarks.pairs import (
    CONFIGS,
    Names,
    PlainLoop,
    best_device,
    environment_for,
    our_round,
    ratio,
)
from benchmarks.tables import print_header, print_row
from workers.actor import Worker
from workers.device_info import Device
from workers.libraries import library_of
from workers.outcomes import Outcome, Timing

SMOL_LM = f"hf:{CONFIGS}/SmolLM2-135M"
BERT = f"hf:{CONFIGS}/bert-base-uncased"


class Case(NamedTuple):
    model: str
    mode: str
    # The batch, and the length of a text or the side of an image.
    cpu: tuple[int, int]
    gpu: tuple[int, int]
    framework: str = "torch"

    @property
    def package(self) -> str:
        return (self.framework == "torch" and library_of(self.model)) or self.framework

    def axes(self, device: Device) -> dict[str, Any]:
        batch, size = getattr(self, device.type)
        narrow = device.type == "gpu" and self.framework == "torch"
        return {
            "model": self.model,
            "mode": self.mode,
            "precision": "bf16" if narrow else "fp32",
            "batch": batch,
            "image" if self.model.startswith("timm:") else "length": size,
        }


CASES = {
    "prefill": Case(SMOL_LM, "prefill", (1, 128), (8, 1024)),
    "decode": Case(SMOL_LM, "decode", (1, 512), (8, 1024)),
    "train": Case(BERT, "train", (2, 64), (32, 512)),
    "onnxruntime": Case(BERT, "forward", (1, 128), (32, 128), "onnxruntime"),
    "timm": Case("timm:resnet50.a1_in1k", "forward", (4, 224), (256, 224)),
}


def plain_words(case: Case, device: Device, pretrained: bool) -> list[str]:
    place = "cuda" if device.type == "gpu" else "cpu"
    weights = "--pretrained" if pretrained else "--no-pretrained"
    return [*map(str, case.axes(device).values()), f"--device={place}", weights]


def compare(worker: Worker, device: Device, case: Case, words: list[str], pairs: int) -> list[str]:
    """Return the cells of the case's figures, or of the reason that it has none."""
    axes = case.axes(device) | {"framework": case.framework, "optimizer": "adamw"}
    ours: list[Outcome] = []
    plain: list[list[float]] = []
    for pair in range(pairs):
        loop = PlainLoop("plain_libraries", words, environment_for(device))
        loop.wait_until_ready()
        if pair % 2:
            plain.append(loop.figures())
        ours.append(our_round(worker, device, axes))
        if not pair % 2:
            plain.append(loop.figures())
        if not isinstance(ours[-1], Timing):
            return [str(ours[-1]).replace("|", "/"), "", "", ""]
    timings = cast(list[Timing], ours)
    seconds, peaks = zip(*plain, strict=True)
    cells = [
        f"{1000 * median(seconds):.1f}",
        ratio((median(timing.samples_s) for timing in timings), seconds),
    ]
    if not all(peaks):  # torch's counter does not see ONNX Runtime's memory on a GPU
        return [*cells, "", ""]
    our_peaks = (timing.peak_memory_bytes for timing in timings)
    return [*cells, f"{median(peaks) / 2**20:,.0f}", ratio(our_peaks, peaks)]


def main(pairs: int = 5, case: Names = None, pretrained: bool = False) -> None:
    """With --pretrained, the plain loops load real weights, while ours stay random."""
    device = best_device()
    print_header(
        "case", "workload", "plain, ms", "ours ÷ plain", "plain, MiB", "ours ÷ plain in memory"
    )
    with closing(Worker(device)) as worker, tempfile.TemporaryDirectory() as folder:
        for name in case or CASES:
            chosen = CASES[name]
            model, *settings = chosen.axes(device).values()
            shape = "{} {}, {}, {} × {}".format(model.rpartition("/")[2], *settings)
            if not find_spec(chosen.package):
                print_row(name, shape, f"needs {chosen.package}", "", "", "")
                continue
            words = plain_words(chosen, device, pretrained)
            if chosen.framework == "onnxruntime":
                words.append(f"--onnx-file={folder}/{name}.onnx")
                PlainLoop("plain_libraries", [*words, "--export"], os.environ).figures()
            print_row(name, shape, *compare(worker, device, chosen, words, pairs))


if __name__ == "__main__":
    typer.run(main)
