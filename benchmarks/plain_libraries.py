"""Steps as a user of transformers, timm or ONNX Runtime writes them, sharing no code with ours.

Prints a line when the model is built, and waits for one. Then it prints the median seconds of a
step, and the peak bytes: CUDA's, or the resident size beyond that of the imported libraries.
"""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import psutil
import torch
import typer

from benchmarks.loop_timer import median_seconds

Step = Callable[[], Any]

# The names of the models' pretrained weights, by the folders of their configs.
ON_THE_HUB = {
    "SmolLM2-135M": "HuggingFaceTB/SmolLM2-135M-Instruct",
    "bert-base-uncased": "google-bert/bert-base-uncased",
}


def model_maker(name: str, pretrained: bool) -> Callable[[], Any]:
    """Import all that the model needs, so that the baseline of memory includes it."""
    library, _, name = name.partition(":")
    if library == "timm":
        import timm

        return lambda: timm.create_model(name, pretrained)
    import transformers

    config = transformers.AutoConfig.from_pretrained(name)
    model_class = getattr(transformers, config.architectures[0])
    if pretrained:
        return lambda: model_class.from_pretrained(ON_THE_HUB[Path(name).name], dtype=torch.float32)
    return lambda: model_class(config)


def prefill(model: Any, tokens: torch.Tensor) -> Step:
    return lambda: model(tokens, use_cache=True, logits_to_keep=1)


def decode(model: Any, tokens: torch.Tensor) -> Step:
    with torch.inference_mode():
        cache = prefill(model, tokens[:, :-1])().cache

    def step() -> None:
        model(tokens[:, -1:], cache=cache, use_cache=True)
        cache.crop(-1)

    return step


def train(model: Any, tokens: torch.Tensor, precision: str) -> Step:
    optimizer = torch.optim.AdamW(model.train().parameters(), lr=1e-6, fused=True)

    def step() -> None:
        optimizer.zero_grad()
        with torch.autocast(tokens.device.type, torch.bfloat16, enabled=precision == "bf16"):
            loss = model(tokens, labels=tokens).loss
        loss.backward()
        optimizer.step()

    return step


def classify(model: Any, images: torch.Tensor) -> Step:
    """Channels last, as timm's own benchmark offers and torch's tuning guide advises."""
    model = model.to(memory_format=torch.channels_last)
    images = images.contiguous(memory_format=torch.channels_last)
    return lambda: model(images)


def torch_step(model: Any, mode: str, precision: str, batch: int, size: int, device: str) -> Step:
    dtype = torch.bfloat16 if precision == "bf16" and mode != "train" else torch.float32
    model = model.to(device, dtype).eval()
    if mode == "forward":
        images = torch.randn(batch, 3, size, size, dtype=dtype, device=device)
        return torch.inference_mode()(classify(model, images))
    tokens = torch.randint(model.config.vocab_size, (batch, size), device=device)
    if mode == "train":
        return train(model, tokens, precision)
    return torch.inference_mode()({"prefill": prefill, "decode": decode}[mode](model, tokens))


def onnx_step(file: Path, tokens: Any, device: str) -> Step:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    cuda = [("CUDAExecutionProvider", {"use_tf32": 0})] if device == "cuda" else []
    session = onnxruntime.InferenceSession(file, options, [*cuda, "CPUExecutionProvider"])
    if not cuda:
        return lambda: session.run(None, {"input_ids": tokens})
    binding = session.io_binding()  # `run` would copy the logits to the host
    binding.bind_cpu_input("input_ids", tokens)
    binding.bind_output(session.get_outputs()[0].name, "cuda")
    return lambda: session.run_with_iobinding(binding)


def host_bytes(field: str) -> int:
    """Return `VmRSS` or `VmHWM` less the libraries' code, which is paged in as it first runs."""
    [kib] = re.findall(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())
    code = sum(part.rss for part in psutil.Process().memory_maps() if ".so" in part.path)
    return 1024 * int(kib) - code


def main(
    model: str,
    mode: str,
    precision: str,
    batch: int,
    size: int,
    device: str = "cpu",
    pretrained: bool = False,
    onnx_file: Path | None = None,
    export: bool = False,
) -> None:
    """SIZE is the length of a text or the side of an image. --export only writes --onnx-file."""
    make = model_maker(model, pretrained)
    if onnx_file:
        import onnxruntime  # noqa: F401
        from transformers import AutoConfig

        # From the whole vocabulary, since only the pages of the embedding that are read count.
        words = AutoConfig.from_pretrained(model.removeprefix("hf:")).vocab_size
        tokens = torch.randint(words, (batch, size))
        if export:
            torch.onnx.export(make().eval(), (tokens,), onnx_file, verbose=False)
            return

    idle_bytes = host_bytes("VmRSS")
    if onnx_file:
        step = onnx_step(onnx_file, tokens.numpy(), device)
    else:
        step = torch_step(make(), mode, precision, batch, size, device)
    input("ready\n")
    Path("/proc/self/clear_refs").write_text("5")  # resets VmHWM
    if device == "cuda":
        torch.cuda.reset_peak_memory_stats()
    seconds = median_seconds(step, torch.get_device_module(device).synchronize)
    on_host = host_bytes("VmHWM") - idle_bytes
    print(seconds, torch.cuda.max_memory_allocated() if device == "cuda" else on_host)


if __name__ == "__main__":
    typer.run(main)
