"""An `hf:` model through whole launches."""

import json
import shutil

import pytest

pytest.importorskip("transformers")
pytestmark = [pytest.mark.long, pytest.mark.alone]

LLAMA = {"model_type": "llama", "hidden_size": 256, "intermediate_size": 256, "vocab_size": 100}
LLAMA |= {"num_hidden_layers": 2, "num_attention_heads": 4}
SWEEP = """
grid: {model: [hf:tiny, hf:huge], mode: decode, length: 1024, batch: [1, 256]}
measure: {time: 50ms}
"""


def test_it_is_capped_and_resumes_from_the_store_without_its_folder(user):
    for name, config in {"tiny": LLAMA, "huge": LLAMA | {"hidden_size": 2**17}}.items():
        (user.folder / name).mkdir()
        user.write(json.dumps(config), f"{name}/config.json")
    user.write(SWEEP)
    user.run("launch", "sweep.yaml", "--memory-limit", "450MiB")
    rows = {(row["model"], row["batch_requested"]): row for row in user.rows()}
    assert rows["hf:tiny", "256"]["batch"] == "64"  # an example's cache takes 4 MiB
    assert "so it was not built" in rows["hf:huge", "1"]["detail"]
    assert float(rows["hf:tiny", "1"]["bandwidth_utilization"]) > 0
    assert "package transformers" in rows["hf:tiny", "1"]["dependencies"]

    shutil.rmtree(user.folder / "tiny")
    user.run("resume", "sweep", "--memory-limit", "800MiB")
    assert {row["batch"] for row in user.rows() if row["model"] == "hf:tiny"} == {"1", "128"}


def test_a_node_without_the_library_names_the_extra(user):
    (user.folder / "tiny").mkdir()
    user.write(json.dumps(LLAMA), "tiny/config.json")
    user.write("import sys; sys.modules['transformers'] = None", "sitecustomize.py")
    paths = str(user.folder), user.environment.get("PYTHONPATH")
    user.environment["PYTHONPATH"] = ":".join(filter(None, paths))
    launch = user.run("measure", "hf:tiny", expect=3)
    assert "transformers is not installed; it is in the extra `hf`" in launch.out + launch.err
