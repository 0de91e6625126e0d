"""`timm:` models run from their name alone. `make test-timm` installs what these need."""

import json
import subprocess
import sys

import pytest
import torch
from library_steps import loaded_step
from support import sweep_of

from orchestrator import InputError
from workers.errors import OverLimit

pytest.importorskip("timm")
pytestmark = pytest.mark.long

FAMILIES = ["resnet10t", "efficientnet_b0", "convnext_atto", "vit_tiny_patch16_224", "regnety_002"]
FAMILIES += [
    "mobilenetv3_small_050",
    "mixer_s32_224",
    "levit_128s",
    "nf_regnet_b0",
    "xcit_nano_12_p16_224",
]


@pytest.fixture(scope="module", autouse=True)
def own_list_of_names(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.mark.parametrize("name", FAMILIES)
def test_each_family_has_flops_in_training_and_inference(name):
    point = f"model: timm:{name}, batch: 2, image: 64"
    training, forward = loaded_step(point), loaded_step(f"{point}, mode: forward")
    assert training.result_is_finite() and forward.result_is_finite()
    assert 2 < training.count().flops / forward.count().flops <= 3


def test_resnet50_has_the_counts_of_the_built_in_one():
    counts = loaded_step("model: timm:resnet50, mode: forward").count()
    assert (counts.params, counts.flops) == (25_557_032, 8_178_368_512)


def test_values_neither_fade_nor_vanish_in_inference():
    step = loaded_step("model: timm:efficientnet_b0, mode: forward")
    with torch.no_grad():
        assert 0.05 < step.module.forward_features(*step.inputs).std() < 20
    norms = loaded_step("model: timm:resnet10t, batch: 2, image: 32").module.modules()
    assert all(norm.weight.all() for norm in norms if isinstance(norm, torch.nn.BatchNorm2d))


def test_the_default_image_is_the_models_own():
    points = sweep_of("grid: {model: [timm:inception_v3, timm:resnet50.a1h_in1k]}").grid.points()
    assert [point.axes()["image"] for point in points] == [299, 176]


def test_a_mistyped_name_gets_the_nearest():
    with pytest.raises(InputError, match="no model 'resnet_50'; did you mean 'resnet50'"):
        sweep_of("grid: {model: timm:resnet_50}")


def test_a_model_past_the_limit_is_not_built():
    with pytest.raises(OverLimit, match="not built"):
        loaded_step("model: timm:vit_gigantic_patch14_224", limit_bytes=2**30)


def test_one_command_measures_a_model_in_both_frameworks(tmp_path):
    words = "measure timm:resnet10t mode=forward image=64 framework=torch,onnxruntime --json"
    command = [sys.executable, "-m", "orchestrator", *words.split()]
    rows = json.loads(subprocess.check_output(command, cwd=tmp_path))["rows"]
    assert [row["status"] for row in rows] == ["ok", "ok"]
    assert all(row["flops_utilization"] and "timm" in row["dependencies"] for row in rows)
