"""A sweep in optimum-benchmark with its quickest settings. It runs in that tool's own venv.

Usage: in_optimum_benchmark.py weights MODEL_FOLDER, or LAUNCHER MODEL_FOLDER THREADS POINTS_JSON.
Each point's report goes to the current folder.
"""

import json
import sys
from importlib import import_module

import transformers
from optimum_benchmark import (  # type: ignore[import-not-found]
    Benchmark,
    BenchmarkConfig,
    InferenceConfig,
    InlineConfig,
    ProcessConfig,
    PyTorchConfig,
)


def write_weights(folder: str) -> None:
    """Its `no_weights` needs the hub, and draws them for each point. Mapping a file is quicker."""
    config = transformers.AutoConfig.from_pretrained(folder)
    transformers.AutoModelForMaskedLM.from_config(config).save_pretrained(folder)


def sweep(launcher: str, folder: str, threads: int, points: list[tuple[int, int, float]]) -> None:
    if launcher == "fork":  # what the parent has imported, no point imports again
        import_module("optimum_benchmark.backends.pytorch.backend")
        import_module("optimum_benchmark.scenarios.inference.scenario")
        import_module("transformers.models.bert.modeling_bert")
    for batch, length, seconds in points:
        backend = PyTorchConfig(
            model=folder,
            library="transformers",  # with these three, it does not ask the hub
            task="fill-mask",
            model_type="bert",
            device="cpu",
            torch_dtype="float32",
            inter_op_num_threads=threads,  # which it passes to `torch.set_num_threads`
        )
        scenario = InferenceConfig(
            input_shapes={"batch_size": batch, "sequence_length": length},
            warmup_runs=1,  # after a first step, which is the least that we run
            iterations=1,
            duration=seconds,
            memory=False,
            energy=False,
        )
        start = InlineConfig() if launcher == "inline" else ProcessConfig(start_method=launcher)
        config = BenchmarkConfig("sweep", backend, scenario, start, {}, log_report=False)
        Benchmark.launch(config).save_json(f"{batch}x{length}.json")


if __name__ == "__main__":
    if sys.argv[1] == "weights":
        write_weights(sys.argv[2])
    else:
        sweep(sys.argv[1], sys.argv[2], int(sys.argv[3]), json.loads(sys.argv[4]))
