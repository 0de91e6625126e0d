"""`hf:` models of every kind run from their config alone."""

import json

import pytest
import torch
from library_steps import loaded_step

from workers.errors import OverLimit, Unsupported

pytest.importorskip("transformers")

BLOCKS = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2}
BLOCKS |= {"num_attention_heads": 4}
TEXT = BLOCKS | {"vocab_size": 100, "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}
LLAMA = TEXT | {"num_key_value_heads": 2}
HALVES = {"d_model": 32, "vocab_size": 100, "pad_token_id": 0, "decoder_start_token_id": 1}
HALVES |= {
    f"{half}_{size}": value
    for half in ("encoder", "decoder")
    for size, value in {"layers": 1, "attention_heads": 2, "ffn_dim": 64}.items()
}
CONFIGS = {
    "llama": LLAMA,
    "mistral": LLAMA | {"sliding_window": 4},
    "mixtral": LLAMA | {"num_local_experts": 4},
    "gpt2": {"n_embd": 32, "n_layer": 2, "n_head": 4, "vocab_size": 100, "n_positions": 12},
    "mamba": TEXT,
    "t5": {"d_model": 32, "d_ff": 64, "d_kv": 8, "num_layers": 1, "num_heads": 4} | HALVES,
    "whisper": HALVES | {"num_mel_bins": 8, "max_source_positions": 10},
    "bert": TEXT,
    "roberta": TEXT | {"max_position_embeddings": 14, "pad_token_id": 1},
    "vit": BLOCKS | {"image_size": 16, "patch_size": 8},
    "resnet": {"embedding_size": 16, "hidden_sizes": [64, 64], "depths": [1, 1], "image_size": 32},
    "wav2vec2": TEXT | {"conv_dim": [16] * 7, "num_conv_pos_embedding_groups": 2},
}
GENERATING = ["llama", "mistral", "mixtral", "gpt2", "mamba", "t5", "whisper"]


def step_of(kind, axes="", limit_bytes=2**32, **fields):
    config = CONFIGS.get(kind, {}) | {"model_type": kind} | fields
    length = "length: 12," if "vocab_size" in config and "length" not in axes else ""
    files = {"tiny/config.json": json.dumps(config).encode()}
    return loaded_step(f"model: hf:tiny, batch: 2, {length} {axes}", files, limit_bytes)


@pytest.mark.parametrize("kind", CONFIGS)
def test_each_kind_trains_on_its_own_loss_and_infers(kind):
    training, forward = step_of(kind), step_of(kind, "mode: forward")
    assert "labels" in training.inputs and training.result_is_finite()
    assert forward.result_is_finite()
    assert 2 < training.count().flops / forward.count().flops <= 3


@pytest.mark.parametrize(
    ("head", "fields", "label"),
    [
        ("BertForSequenceClassification", {"num_labels": 3}, "labels"),
        ("BertForSequenceClassification", {"num_labels": 1}, "labels"),
        ("BertForTokenClassification", {}, "labels"),
        ("BertForQuestionAnswering", {}, "start_positions"),
        ("BertModel", {}, "input_ids"),
    ],
)
def test_the_head_that_the_config_names_is_trained(head, fields, label):
    step = step_of("bert", architectures=[head], **fields)
    assert type(step.module).__name__ == head and label in step.inputs
    assert step.result_is_finite() and any(values.any() for _, values in step.gradients())


@pytest.mark.parametrize("kind", GENERATING)
def test_prefill_gives_the_last_logits_alone(kind):
    step = step_of(kind, "mode: prefill")
    assert step.module(**step.inputs).logits.shape == (2, 1, 100)


@pytest.mark.parametrize("settings", ["", "cuda_graphs: true"], ids=["dynamic", "static"])
@pytest.mark.parametrize(
    ("kind", "keys"), [("llama", 12), ("gpt2", 12), ("mistral", 4), ("t5", 12)]
)
def test_every_decode_step_attends_to_the_same_full_cache(kind, keys, settings, monkeypatch):
    from workers.libraries.hf.generation import Decode

    step = step_of(kind, "mode: forward")
    workload = step.workload._replace(mode="decode", cuda_graphs=bool(settings))
    decode, inputs = Decode.of(step.module, dict(step.inputs), 12, workload)
    seen, attend = set(), torch.nn.functional.scaled_dot_product_attention

    def watched(query, key, *args, **kwargs):
        seen.add(key.shape[-2])
        return attend(query, key, *args, **kwargs)

    monkeypatch.setattr(torch.nn.functional, "scaled_dot_product_attention", watched)
    with torch.inference_mode():
        logits = [decode(**inputs) for _ in range(15)]  # more than gpt2 has positions for
    assert seen == {keys}
    assert kind == "mistral" or torch.equal(logits[0], logits[-1])  # a window's content slides on


@pytest.mark.parametrize("kind", ["mamba", "mixtral", "whisper"])
def test_other_kinds_decode(kind):
    step = step_of(kind, "mode: decode")
    assert step.result_is_finite() and step.count().flops


@pytest.mark.parametrize("kind", ["llama", "t5"])
def test_the_cache_follows_the_weights_to_another_device(kind):
    step = step_of(kind, "mode: decode")
    assert step.module.to("meta")(step.inputs["tokens"].to("meta")).is_meta


def test_decode_reads_its_weights_and_cache_once():
    short, long = (step_of("llama", f"mode: decode, length: {n}").count() for n in (12, 112))
    keys_and_values = 2 * 2 * 2 * (2 * 8)  # of both layers and both examples, at one position
    assert long.bytes_moved - short.bytes_moved == 4 * 100 * keys_and_values
    assert short.bytes_moved == pytest.approx(4 * (short.params - 100 * 32), rel=0.1)


def test_lora_trains_only_its_adapters():
    step = step_of("llama", "lora: 4")
    ins_and_outs = 2 * (32 + 32) + 2 * (32 + 16) + 3 * (32 + 64)
    assert all("lora" in name and values.any() for name, values in step.gradients())
    assert step.count().params == 2 * 4 * ins_and_outs
    plain, adapted = (step_of("llama", f"mode: forward, lora: {rank}").count() for rank in (0, 4))
    assert adapted.params - plain.params == 2 * 4 * ins_and_outs


@pytest.mark.parametrize("kind", ["mixtral", "gpt2"])
def test_adapters_cost_only_their_own_products(kind):
    plain, adapted = (step_of(kind, f"mode: decode, lora: {rank}").count() for rank in (0, 4))
    assert adapted.flops - plain.flops == 2 * 2 * (adapted.params - plain.params) > 0


@pytest.mark.parametrize("mode", ["forward", "decode"])
def test_without_gradients_weights_are_built_in_16_bits(mode):
    step = step_of("llama", f"mode: {mode}, precision: bf16")
    assert {weight.dtype for weight in step.module.parameters()} == {torch.bfloat16}


def test_a_model_of_terabytes_is_refused_without_allocating():
    huge = {"hidden_size": 2**17, "intermediate_size": 2**19}
    with pytest.raises(OverLimit, match=r"515,422,\d+,\d+ parameters alone .* not built"):
        step_of("llama", "mode: forward", **huge)


def test_the_optimizers_state_counts_towards_the_limit():
    limit_bytes = 3 * 4 * step_of("llama").count().params
    step_of("llama", "optimizer: sgd", limit_bytes)
    with pytest.raises(OverLimit):
        step_of("llama", "optimizer: adamw", limit_bytes)


@pytest.mark.parametrize(
    ("kind", "axes", "fields", "why"),
    [
        ("bert", "mode: decode", {}, "BertForMaskedLM generates no text"),
        ("bert", "", {"architectures": ["HF_ColBERT"]}, "does not know HF_ColBERT"),
        ("mamba", "lora: 4", {}, "PEFT cannot adapt"),
        ("gpt2", "length: 13", {}, "only 12 positions"),
        ("roberta", "length: 13", {}, "only 12 positions"),
        ("novel", "", {}, "does not know the model type 'novel'; a newer release may"),
        ("novel", "", {"auto_map": {"AutoModel": "code.Novel"}}, "is never run"),
        ("bert", "", {"architectures": ["OtherBert"], "auto_map": {}}, "OtherBert; its code"),
    ],
)
def test_what_a_model_cannot_do_is_unsupported(kind, axes, fields, why):
    with pytest.raises(Unsupported, match=why):
        step_of(kind, axes, **fields)


def test_a_config_cannot_choose_a_kernel_from_the_hub_or_drop_layers():
    fields = {"_attn_implementation": "someone/kernel", "attn_implementation": "someone/kernel"}
    config = step_of("wav2vec2", layerdrop=0.9, **fields).module.config
    assert (config._attn_implementation, config.layerdrop) == ("sdpa", 0)


def test_large_weights_have_the_spread_that_the_model_asks_for():
    step = step_of("llama", "mode: forward", vocab_size=5000, initializer_range=0.05)
    head = step.module.lm_head.weight
    assert head.std().item() == pytest.approx(0.05, rel=0.03)
    assert len(head.unique(dim=0)) == 5000
