"""What torch does with a module: its inputs, its loss and the settings of its step."""

from collections import UserDict
from contextlib import contextmanager
from types import SimpleNamespace

import pytest
import torch
from support import workload_of
from torch import nn

from workers.backends import load_backend
from workers.backends.torch.cuda_graph import CapturedStep
from workers.errors import Unsupported
from workers.models import graph_of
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


def perceptron(width=64):
    layers = nn.Linear(width, width), nn.LayerNorm(width), nn.Linear(width, width)
    return nn.Sequential(*layers), (torch.rand(8, width),)


@pytest.mark.parametrize(
    ("mode", "weights", "stored"),
    [
        ("forward", None, "bf16"),
        ("forward", "fp32", "fp32"),
        ("train", None, "fp32"),
        ("train", "bf16", "bf16"),
    ],
)
def test_weights_are_stored_as_asked_under_one_precision(mode, weights, stored):
    step = stepped(perceptron(), mode, "adamw", precision="bf16", weights=weights)
    assert step.result_is_finite()
    counts = step.count()
    assert (counts.weights, counts.precision) == (stored, "bf16")


def test_auto_keeps_a_modules_own_type_and_a_named_type_replaces_it():
    def stored(**settings):
        made = nn.Linear(4, 4).bfloat16(), (torch.ones(4).bfloat16(),)
        return stepped(made, **settings).count().weights

    assert (stored(), stored(weights="fp32")) == ("bf16", "fp32")


def test_a_librarys_module_keeps_what_it_holds_in_float32():
    module = nn.Linear(4, 4).bfloat16()
    module.register_buffer("frequencies", torch.ones(4))
    stepped((module, (torch.ones(4).bfloat16(),)), model="hf:any", precision="bf16")
    assert module.frequencies.dtype == torch.float32


def test_adamw_is_fused_and_decays():
    optimizer = stepped(perceptron(), "train", "adamw").optimizer
    assert isinstance(optimizer, torch.optim.AdamW)
    assert optimizer.defaults["fused"] and optimizer.defaults["weight_decay"] == 0.01


@pytest.mark.parametrize("precision", ["fp32", "bf16"])
def test_int8_keeps_the_outputs_and_the_counts_in_a_byte_a_weight(precision):
    pytest.importorskip("torchao")
    steps = []
    for weights in (None, "int8"):
        torch.manual_seed(0)
        steps.append(stepped(perceptron(256), "decode", precision=precision, weights=weights))
    floats, quantized = steps
    torch.testing.assert_close(quantized._result, floats._result, atol=0.05, rtol=0)
    assert quantized.result_is_finite() and max(quantized.weight_magnitudes().values()) == 1
    assert quantized.held_bytes() < 1.2 * 2 * 256**2
    counts = quantized.count()
    assert counts[:2] == floats.count()[:2]
    assert (counts.weights, counts.precision) == ("int8", precision)
    assert counts.bytes_moved == pytest.approx(2 * 256**2, rel=0.05)
    assert counts.note == "99% of the weights are in int8"


def test_int8_counts_a_tied_head_once_and_keeps_shared_weights_shared():
    pytest.importorskip("torchao")
    table, first, second = nn.Embedding(16, 16), *(nn.Linear(16, 16, False) for _ in range(2))
    first.weight = second.weight = table.weight
    step = stepped((nn.Sequential(table, first, second), (torch.arange(4),)), weights="int8")
    assert step.count().params == 256 and first.weight is second.weight


class Transposing(nn.Linear):
    def forward(self, values):
        return values @ self.weight.t()


@pytest.mark.parametrize(
    ("module", "why"),
    [
        (nn.Sequential(nn.Conv1d(4, 64, 1), nn.Linear(4, 4)), "hold 5% of the weights"),
        (nn.ReLU(), "hold 0% of the weights"),
        (Transposing(4, 4), "does not allow"),
    ],
)
def test_int8_is_unsupported_where_it_would_not_be_what_ran(module, why):
    pytest.importorskip("torchao")
    with pytest.raises(Unsupported, match=why):
        stepped((module, (torch.ones(4, 4),)), weights="int8")


def test_a_built_in_model_runs_in_int8():
    pytest.importorskip("torchao")
    results = []
    for weights in (None, "int8"):
        workload = workload_of("decoder", 1, mode="decode", weights=weights, layers=1, vocab=9)
        step = load_backend("torch")("cpu", 1).step(graph_of(*workload[:2]), workload)
        step.load()
        step.run()
        results.append(step.result())
    assert 0 < abs(results[1] - results[0]).max() < 0.05 * abs(results[0]).max()


def convnet(channels=16, layout=torch.contiguous_format):
    module = nn.Sequential(nn.Conv2d(1, channels, 3), nn.Conv2d(channels, 16, 1, 2))
    module.register_buffer("cache", torch.ones(2, 2, 2, 2))
    module[1].to(memory_format=layout), module[0].to(memory_format=layout)
    return module, (torch.rand(2, 1, 8, 8),)


@pytest.mark.parametrize(
    ("model", "written", "asked", "ran"),
    [
        ("m.py:f", torch.contiguous_format, None, "channels_first"),
        ("m.py:f", torch.channels_last, None, "channels_last"),
        ("m.py:f", torch.contiguous_format, "channels_last", "channels_last"),
        ("m.py:f", torch.channels_last, "channels_first", "channels_first"),
        ("timm:any", torch.contiguous_format, None, "channels_last"),
        ("timm:any", torch.contiguous_format, "channels_first", "channels_first"),
    ],
)
def test_the_memory_format_that_is_named_is_that_of_the_images(model, written, asked, ran):
    step = stepped(convnet(layout=written), model=model, memory_format=asked)
    assert step._result.is_contiguous() == (ran == "channels_first")
    assert step.count().memory_format == ran
    assert step.module.cache.is_contiguous()


def test_a_model_without_images_has_no_memory_format():
    assert stepped(perceptron(), memory_format="channels_last").count().memory_format is None


def test_a_narrow_convolution_is_never_trained_with_its_channels_last():
    assert stepped(convnet(8), "train", model="timm:any").count().memory_format == "channels_first"
    with pytest.raises(Unsupported, match="crashes oneDNN"):
        stepped(convnet(8), "train", memory_format="channels_last")


class Block(nn.Sequential):
    def __init__(self):
        super().__init__(nn.Linear(16, 16), nn.Tanh(), nn.Linear(16, 16), nn.Tanh())
        self.calls = 0

    def forward(self, values):
        self.calls += 1
        return super().forward(values)


def test_checkpointing_computes_each_block_twice_for_the_same_gradients_and_flops():
    def run(checkpointing):
        torch.manual_seed(0)
        stages = [nn.Sequential(Block(), Block()) for _ in range(2)]
        made = nn.Sequential(*stages), (torch.rand(8, 16),)
        step = stepped(made, "forward_backward", checkpointing=checkpointing)
        assert {block.calls for stage in stages for block in stage} == {1 + checkpointing}
        return dict(step.gradients()), step.count().flops

    torch.testing.assert_close(run(True), run(False))


class Ignoring(nn.Linear):
    def set_grad_checkpointing(self, enable):
        pass


@pytest.mark.parametrize(
    ("module", "why"),
    [(perceptron(16)[0], "no repeated blocks"), (Ignoring(16, 16), "nothing was checkpointed")],
)
def test_checkpointing_that_would_do_nothing_is_unsupported(module, why):
    with pytest.raises(Unsupported, match=why):
        stepped((module, (torch.rand(8, 16),)), "train", checkpointing=True).count()


def test_a_checkpoint_is_seen_even_if_it_repeats_no_product():
    blocks = (nn.Sequential(nn.LayerNorm(16), nn.Linear(16, 16)) for _ in range(2))
    assert stepped(
        (nn.Sequential(*blocks), (torch.rand(8, 16),)), "train", checkpointing=True
    ).count()


def language_model(kind, **settings):
    transformers = pytest.importorskip("transformers")
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4, "vocab_size": 50}
    config = transformers.AutoConfig.for_model(kind, use_cache=False, **sizes, **settings)
    tokens = torch.arange(16).view(2, 8)
    torch.manual_seed(0)
    model = transformers.AutoModelForCausalLM.from_config(config)
    return model, {"input_ids": tokens, "labels": tokens}


@pytest.mark.parametrize("kernel", ["eager", "grouped_mm", "batched_mm"])
def test_only_active_experts_count_in_each_of_transformers_kernels(kernel):
    sizes = {"intermediate_size": 64, "num_key_value_heads": 2, "num_local_experts": 8}
    made = language_model("mixtral", experts_implementation=kernel, **sizes)
    layer = 16 * 32 * (2 * 32 + 2 * 16 + 8 + 2 * 3 * 64) + 2 * 32 * 8 * 9
    flops = stepped(made, "train", model="hf:any").count().flops
    assert flops == pytest.approx(6 * (2 * layer + 16 * 32 * 50), abs=100)  # rotary angles


def test_gpt2s_transposed_layers_are_quantized():
    pytest.importorskip("torchao")
    floats, quantized = (
        stepped(language_model("gpt2", n_positions=8), weights=weights)
        for weights in (None, "int8")
    )
    torch.testing.assert_close(quantized._result.logits, floats._result.logits, atol=0.02, rtol=0)
    assert quantized.count().note == "90% of the weights are in int8"


def test_checkpointing_trains_adapters_behind_frozen_embeddings_for_the_same_flops():
    peft = pytest.importorskip("peft")

    def run(checkpointing):
        model, inputs = language_model("llama", intermediate_size=64)
        adapters = peft.LoraConfig(r=2, target_modules="all-linear", init_lora_weights=False)
        made = peft.get_peft_model(model, adapters), inputs
        step = stepped(made, "forward_backward", checkpointing=checkpointing)
        return dict(step.gradients()), step.count().flops

    torch.testing.assert_close(run(True), run(False))


@pytest.fixture
def capture(monkeypatch):
    """A capture that is spoilt as torch's is: its end raises another error than its cause."""

    @contextmanager
    def graph(*_, stream):
        try:
            yield
        except RuntimeError:
            raise RuntimeError("operation failed due to a previous error during capture") from None

    stream = SimpleNamespace(wait_stream=lambda _: None, synchronize=lambda: None)
    segments = [
        {"segment_pool_id": pool, "total_size": 100, "allocated_size": 30}
        for pool in [(0, 0), (1, 0), (1, 0)]
    ]
    monkeypatch.setattr(torch.cuda, "Stream", lambda: stream)
    monkeypatch.setattr(torch.cuda, "current_stream", lambda: stream)
    monkeypatch.setattr(torch.cuda, "stream", lambda _: torch.enable_grad())
    monkeypatch.setattr(torch.cuda, "graph", graph)
    monkeypatch.setattr(torch.cuda, "memory_snapshot", lambda: segments)
    monkeypatch.setattr(
        torch.cuda, "CUDAGraph", lambda: SimpleNamespace(replay=None, pool=lambda: (1, 0))
    )

    def capture(error=None):
        warmed_up = []

        def run():
            if warmed_up and error:
                raise error

        return CapturedStep(run, lambda: warmed_up.append(True))

    return capture


def test_a_graphs_free_pool_counts_as_memory(capture):
    assert capture().unseen_bytes == 140


def test_a_failed_capture_gives_its_first_cause(capture):
    with pytest.raises(Unsupported, match=r"CUDA graph: not permitted when stream is capturing$"):
        capture(RuntimeError("not permitted when stream is capturing\nSearch for it"))
    with pytest.raises(MemoryError):
        capture(torch.OutOfMemoryError("CUDA out of memory"))


def test_a_captured_step_is_fed_where_its_graph_reads(capture):
    inputs = {"values": torch.ones(8, 16), "scale": 2}
    step = stepped((Keywords(), inputs), infeed="host")
    step.feed()
    step._captured, place = capture(), step.inputs["values"].zero_()
    step.feed()
    assert step.inputs["values"] is place and place.all()
