"""What `make install` would install beside a stand-in for nvidia-smi."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
V100, H100 = "580.65.06, 7.0", "580.65.06, 9.0"

pytestmark = pytest.mark.skipif(not shutil.which("make"), reason="needs make")


@pytest.fixture
def plan(tmp_path):
    for name in ("Makefile", "pyproject.toml"):
        shutil.copy(ROOT / name, tmp_path)

    def dry_run(gpus, *variables, system="Linux"):
        for program, output in {"nvidia-smi": gpus, "uname": system}.items():
            (tmp_path / program).write_text(f"#!/bin/sh\necho '{output}'\n")
            (tmp_path / program).chmod(0o755)
        return subprocess.run(
            ["make", "-n", "install", *variables],
            cwd=tmp_path,
            env={"PATH": f"{tmp_path}:{os.environ['PATH']}"},  # without the outer make's EXTRAS
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        ).stdout

    return dry_run


def chosen(commands):
    """PyTorch's index if one is used, the requirement for torch, and the extras."""
    index = re.search(r"/whl/(\w+)", commands)
    return index and index[1], *re.search(r"'(\S+)' --editable '\.\[(.*)\]'", commands).groups()


@pytest.mark.parametrize(
    ("gpus", "build"),
    [
        (V100, "cu126"),
        ("535.183.01, 8.0", "cu126"),
        ("575.57.08, 9.0", "cu126"),
        (f"{H100}\n{V100}\n{H100}", "cu126"),
        ("570.133.20, 10.0", "cu129"),
        ("570.133.20, 12.0\n570.133.20, 8.9", "cu129"),
    ],
)
def test_an_old_gpu_or_driver_gets_cuda_12_in_both_frameworks(plan, gpus, build):
    assert chosen(plan(gpus)) == (build, f"torch==2.13.0+{build}", "dev,cuda12")


@pytest.mark.parametrize("gpus", ["580.65.06, 7.5", H100, "590.44.01, 12.0"])
def test_any_other_gpu_gets_the_default_torch_in_place_of_a_cpu_build(plan, gpus):
    assert chosen(plan(gpus)) == (None, "torch!=2.13.0+cpu", "dev,cuda")


@pytest.mark.parametrize(
    "output",
    [
        "",
        "No devices were found",
        'Field "compute_cap" is not a valid field to query.',
        "Failed to initialize NVML: Driver/library version mismatch\nNVML library version: 580.65",
        "515.105.01, 8.0",
    ],
)
def test_without_a_usable_gpu_linux_gets_the_cpu_build(plan, output):
    assert chosen(plan(output)) == ("cpu", "torch==2.13.0+cpu", "dev")


def test_a_mac_gets_the_default_torch(plan):
    assert chosen(plan("", system="Darwin")) == (None, "torch", "dev")


@pytest.mark.parametrize("extras", ["dev,tensorflow", "dev,cuda,tensorflow"])
def test_the_users_extras_leave_both_frameworks_on_the_right_cuda(plan, extras):
    expected = ("cu126", "torch==2.13.0+cu126", "dev,tensorflow,cuda12")
    assert chosen(plan(V100, f"EXTRAS={extras}")) == expected


def test_a_login_node_can_install_for_the_gpus_of_others(plan):
    assert chosen(plan("", "TORCH_BUILD=cu129")) == ("cu129", "torch==2.13.0+cu129", "dev,cuda12")


@pytest.mark.parametrize(("held", "refused", "accepted"), [(13, V100, H100), (12, H100, V100)])
def test_one_cuda_is_not_installed_over_the_other(plan, tmp_path, held, refused, accepted):
    packages = tmp_path / ".venv/lib/python3.11/site-packages"
    (packages / f"nvidia_cudnn_cu{held}-9.20.0.48.dist-info").mkdir(parents=True)
    assert "run make clean first" in plan(refused) and "pip" not in plan(refused)
    assert "--editable" in plan(accepted) and "--editable" in plan("")


def test_timm_gets_the_torchvision_of_torchs_build(plan):
    assert "torchvision==0.28.0+cu126" in plan(V100, "EXTRAS=timm")
    assert "torchvision" not in plan(H100, "EXTRAS=timm") + plan(V100)
