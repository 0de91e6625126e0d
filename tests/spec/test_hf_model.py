"""The driver reads an `hf:` model's config from a folder, or once from a hub."""

import json
import os
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from support import sweep_of

from orchestrator import InputError
from orchestrator.spec.sweep import read_sweep

LLAMA = {"model_type": "llama", "vocab_size": 100, "max_position_embeddings": 64}


def grid_of(model, config, axes=""):
    content = config if isinstance(config, bytes) else json.dumps(config).encode()
    return sweep_of(f"grid: {{model: '{model}', {axes}}}", files={"net/config.json": content}).grid


@pytest.mark.parametrize("model", ["hf:net", "hf:./net/", "HF: net", "hf:net/config.json"])
def test_a_folder_gives_one_point_however_it_is_written(model):
    (point,) = grid_of(model, LLAMA).points()
    assert (point.model, point.model_axes) == ("hf:net", (("length", 64), ("lora", 0)))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_config_that_windows_saved_is_the_same_model(encoding):
    saved = json.dumps(dict(reversed(LLAMA.items())), indent=2).replace("\n", "\r\n")
    assert (
        grid_of("hf:net", saved.encode(encoding)).model_code()
        == grid_of("hf:net", LLAMA).model_code()
    )


def test_only_a_model_of_sequences_has_a_length():
    with pytest.raises(InputError, match="length: unknown axis"):
        grid_of("hf:net", {"model_type": "vit"}, "length: 8")


@pytest.mark.parametrize(
    ("model", "config", "cause"),
    [
        ("hf:./other", LLAMA, "no config.json in the folder other"),
        ("hf:net", b'{"model_type": "llama",}', "config.json of net is not JSON"),
        ("hf:net", [1], "has no `model_type`"),
        ("hf:net", {"architecture": "resnet50", "pretrained_cfg": {}}, "write timm:resnet50"),
        ("org/net", LLAMA, "write hf:org/net"),
    ],
)
def test_a_wrong_model_is_refused_with_the_cause(model, config, cause):
    with pytest.raises(InputError, match=cause):
        grid_of(model, config)


def test_an_edited_config_outdates_its_model(tmp_path):
    (tmp_path / "net").mkdir()
    (tmp_path / "sweep.yaml").write_text("grid: {model: [hf:net, fc]}")
    forms = []
    for config in (LLAMA, LLAMA | {"hidden_size": 8}):
        (tmp_path / "net/config.json").write_text(json.dumps(config))
        forms.append(read_sweep(tmp_path / "sweep.yaml"))
    assert forms[1].outdated_models(forms[0]) == {"hf:net"}


class Hub(BaseHTTPRequestHandler):
    """It has org/net, and org/gated behind a licence."""

    def do_HEAD(self):
        found = self.path.startswith("/org/net/")
        self.send_response(200 if found else 401)
        body = json.dumps(LLAMA).encode()
        headers = {"X-Repo-Commit": "a" * 40, "ETag": '"b"', "Content-Length": len(body)}
        if not found:
            headers = {"X-Error-Code": "GatedRepo" if "gated" in self.path else "RepoNotFound"}
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()
        if found and self.command == "GET":
            self.wfile.write(body)

    do_GET = do_HEAD  # noqa: N815

    def log_message(self, *_):
        pass


def test_a_hubs_config_is_fetched_once_and_a_wrong_id_is_bad_input(tmp_path):
    pytest.importorskip("huggingface_hub")

    def plan(model, port):
        (tmp_path / "sweep.yaml").write_text(f"grid: {{model: 'hf:{model}'}}")
        environment = {name: value for name, value in os.environ.items() if name[:3] != "HF_"}
        environment |= {"HF_HOME": str(tmp_path), "HF_ENDPOINT": f"http://127.0.0.1:{port}"}
        command = [sys.executable, "-m", "orchestrator", "plan", "sweep.yaml"]
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        return done.returncode, done.stderr

    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        assert plan("org/net", hub.server_port) == (0, "")
        for model, cause in {"org/nte": "has no such model", "org/gated": "is gated"}.items():
            status, message = plan(model, hub.server_port)
            assert status == 2 and cause in message
        hub.shutdown()
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        assert plan("org/net", closed.getsockname()[1]) == (0, "")
        status, message = plan("org/other", closed.getsockname()[1])
        assert status == 2 and "the hub did not give one" in message
