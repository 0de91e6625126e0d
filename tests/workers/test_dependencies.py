"""What a real round of a user's model is found to rest on."""

import os
import re
from dataclasses import replace

import pyarrow.parquet
import pytest
from support import GIB

from orchestrator.driver.model_files import ModelFiles, TooLargeToTravel
from orchestrator.spec.sweep import read_sweep
from workers.actor import Worker
from workers.dependencies import ABSENT, OUTPUT
from workers.dependencies.variables import steering_variables
from workers.device_info import DeviceSlot
from workers.devices import describe
from workers.outcomes import TransientFailure
from workers.protocol import RoundJob, Timeouts

MODEL = """\
import importlib, importlib.metadata, json, os, pathlib, torch
import editable.layers, wheeled
from . import sizes
from ..common import DEPTH
HERE = pathlib.Path(__file__).parent
def net(batch=2, name="a", hidden=None):
    importlib.metadata.version("unused")
    importlib.util.find_spec("faster_kernels")
    dict(os.environ), {**os.environ}, os.environ.copy()
    os.environ["DATA"], os.getenv("CUDA_VISIBLE_DEVICES"), os.environ.get("HF_TOKEN")
    with open("log.txt", "a") as log:
        print("built", file=log)
    config = HERE / "configs" / f"{name}.json"
    width = json.loads(config.read_text()) if config.exists() else 1
    width *= importlib.import_module(f"project.models.{name}_plugin").FACTOR
    width *= int(os.environ.get("SCALE", 1)) * sizes.UNIT * DEPTH * hidden[1]
    torch.from_file("read_by_compiled_code.bin", size=1)
    return torch.nn.Linear(width, 1, bias=False), (torch.ones(batch, width),)
def another_model(batch):
    open("configs/b.json")
"""
FILES = {
    "work/sweep.yaml": "grid: {model: project/models/net.py:net, hidden: [[1, 7]], threads: 1}",
    "work/read_by_compiled_code.bin": "1234",
    "work/project/common.py": "DEPTH = 2",
    "work/project/models/net.py": MODEL,
    "work/project/models/sizes.py": "UNIT = 3",
    "work/project/models/a_plugin.py": "FACTOR = 11",
    "work/project/models/configs/a.json": "5",
    "work/project/models/configs/b.json": "1",
    "source/editable/__init__.py": "",
    "source/editable/layers.py": "",
    "source/editable/unused.py": "",
    "site/wheeled.py": "",
    "site/wheeled-1.0.dist-info/RECORD": "wheeled.py,sha256=x,0\n",
    "site/unused.py": "",
    "site/unused-1.0.dist-info/RECORD": "unused.py,sha256=x,0\n",
    "site/unused-1.0.dist-info/METADATA": "Name: unused\nVersion: 1.0\n",
}
PARAMS = 2 * 3 * 11 * 5 * 7


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return tmp_path_factory.mktemp("dependencies")


@pytest.fixture(autouse=True)
def sweep(root):
    for name, text in FILES.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return read_sweep(root / "work/sweep.yaml")


@pytest.fixture(scope="module")
def worker(root):
    path = [root / "source", root / "site", *filter(None, [os.environ.get("PYTHONPATH")])]
    variables = {
        "PYTHONPATH": ":".join(map(str, path)),
        "HF_TOKEN": "hunter2",
        "DATA": "/data",
        "PYTHONDONTWRITEBYTECODE": "",
    }
    worker = Worker(describe(DeviceSlot()), variables)
    yield worker
    worker.close()


def job_of(sweep):
    (point,), (code,) = sweep.grid.points(), sweep.grid.model_code().values()
    return RoundJob(point, 0.01, GIB, Timeouts(120, 60), code)


def run(worker, job):
    reports = (worker.report(worker.run(job)) for _ in range(10))
    return next(report for report in reports if not isinstance(report.outcome, TransientFailure))


def test_a_round_rests_on_what_it_loaded_and_on_nothing_else(worker, sweep, root):
    report = run(worker, job_of(sweep))
    assert report.outcome.counts.params == PARAMS
    loaded = report.dependencies
    assert loaded["package wheeled"].startswith("1.0 (")
    assert not [name for name in loaded if re.search("TOKEN|PATH|CUDA", name)]
    assert "file log.txt" not in loaded and "file read_by_compiled_code.bin" in loaded

    def changed():
        now = worker.with_software(loaded).dependencies | sweep.file_values(loaded)
        return {name for name in loaded if now[name] != loaded[name]}

    for name in (
        "site/unused.py",
        "source/editable/unused.py",
        "work/project/models/configs/b.json",
    ):
        (root / name).write_text("2")
    assert changed() == set()
    edited = "site/wheeled.py", "source/editable/layers.py", "work/project/models/configs/a.json"
    for name in (*edited, "site/faster_kernels.py"):
        (root / name).write_text("2")
    assert loaded["variable SCALE"] == "absent" and "/" not in loaded["variable DATA"]
    assert changed() == {
        "package wheeled",
        "package faster_kernels",
        "module editable/layers.py",
        "file project/models/configs/a.json",
    }
    (root / "site/faster_kernels.py").unlink()
    assert run(worker, job_of(sweep)).dependencies["package wheeled"] != loaded["package wheeled"]


READER = """\
import glob, os, pathlib, sqlite3, numpy, pyarrow.parquet, torch, wheeled
def net(batch=1, folder="data"):
    torch.from_file(os.path.join(folder, "joined"), size=1)
    torch.from_file(str(pathlib.Path(folder) / "divided"), size=1)
    pyarrow.parquet.read_table("shards")
    table = numpy.memmap(f"{folder}/mapped")
    sqlite3.connect(f"{folder}/base")
    glob.glob("*.shard"), os.path.expandvars("$WIDTH")
    try:
        import editable.faster
    except ImportError:
        os.makedirs("runs", exist_ok=True)
        os.mkdir(f"runs/{len(os.listdir('runs'))}")
    return torch.nn.Linear(1, 1), (torch.ones(batch, 1),)
"""


def test_files_that_compiled_code_reads_count_and_the_models_own_output_does_not(worker, root):
    for folder in ("data", "shards"):
        (root / "reader" / folder).mkdir(parents=True)
    data = [f"data/{name}" for name in ("joined", "divided", "mapped", "base")]
    for name in data:
        (root / "reader" / name).write_text("1234")
    pyarrow.parquet.write_table(pyarrow.table({"a": [1]}), root / "reader/shards/0.parquet")
    (root / "site/wheeled.py").write_text(
        "import os; os.getenv('WHEELED_FUSED'), os.getenv('TERM')"
    )
    (root / "reader/net.py").write_text(READER)
    (root / "reader/sweep.yaml").write_text("grid: {model: net.py:net, threads: 1}")
    sweep = read_sweep(root / "reader/sweep.yaml")
    loaded = run(worker, job_of(sweep)).dependencies
    files = {
        name.removeprefix("file ") for name in sweep.file_values(loaded) if loaded[name] != ABSENT
    }
    assert files == {"net.py", *data, "shards", "shards/0.parquet", "*.shard", "runs"}
    assert (loaded["file runs"], loaded["module editable/faster.py"]) == (OUTPUT, ABSENT)
    assert {"variable WIDTH", "variable WHEELED_FUSED"} < loaded.keys()
    assert "variable TERM" not in loaded
    (root / "reader/new.shard").touch()
    assert sweep.file_values(loaded)["file *.shard"] != loaded["file *.shard"]


def test_a_node_without_the_folder_gets_the_files_that_the_model_looks_for(worker, sweep):
    files, job = ModelFiles(sweep), job_of(sweep)
    job = replace(job, code=replace(job.code, sweep_folder="/nowhere/work"))
    while files.send_missing(
        (report := run(worker, files.attach(job))).dependencies, files.attach(job)
    ):
        pass
    assert report.outcome.counts.params == PARAMS
    sent = dict(files.attach(job).code.data)
    assert sent.keys() == {
        "project/models/configs/a.json",
        "project/models/a_plugin.py",
        "read_by_compiled_code.bin",
    }


def test_a_file_that_is_too_large_to_travel_is_named(sweep, root):
    (root / "work/weights.bin").write_bytes(bytes(9 * 2**20))
    with pytest.raises(TooLargeToTravel, match=r"it reads weights\.bin, which the node lacks"):
        ModelFiles(sweep).send_missing({"file weights.bin": "absent"}, job_of(sweep))


def test_only_variables_that_steer_a_framework_count_and_none_is_a_secret(tmp_path):
    for name in ("libcudnn.so.9.1", "libgomp.so.1", "libz.so.1"):
        (tmp_path / name).touch()
    steering = {"ONEDNN_MAX_CPU_ISA": "AVX2", "LD_PRELOAD": "libjemalloc.so"}
    environment = steering | {
        "XLA_FLAGS": "--xla_dump_to=s3://me:hunter2@bucket",
        "LD_LIBRARY_PATH": f"/nowhere:{tmp_path}",
        **dict.fromkeys(["TORCH_API_KEY", "TORCHINDUCTOR_REDIS_URL", "TF_VAR_db"], "hunter2"),
        **dict.fromkeys(["TORCH_HOME", "PYTORCH_VERSION", "OMP_NUM_THREADS", "CUDNN_X"], "1"),
    }
    on_cpu = steering | {"LD_LIBRARY_PATH": "libgomp.so.1"}
    assert steering_variables(environment, "torch", "cpu") == on_cpu
    on_gpu = steering_variables(environment, "jax", "gpu")
    assert on_gpu.keys() == {*on_cpu, "XLA_FLAGS", "CUDNN_X"} and "hunter2" not in str(on_gpu)
    assert on_gpu["LD_LIBRARY_PATH"] == "libcudnn.so.9.1 libgomp.so.1"
