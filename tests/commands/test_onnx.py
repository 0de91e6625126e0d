"""Launches of an ONNX file."""

import re
import shutil

import pytest

pytest.importorskip("workers.backends.onnxruntime")

from onnx_files import dense

SWEEP = "grid: {model: net.onnx, batch: [4, 8, max], threads: 1}\nmeasure: {time: 50ms}"


@pytest.mark.long
@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_a_file_is_measured_on_loopback_and_again_once_it_is_edited(user):
    user.write(SWEEP)
    user.environment.pop("ORT_DISABLE_TELEMETRY")
    dense(user.folder / "net.onnx", batch=4, external=True)
    strace = ["strace", "-f", "--seccomp-bpf", "-e", "trace=connect,sendto,sendmmsg", "-o", "log"]
    user.run("launch", "sweep.yaml", prefix=strace)
    log = (user.folder / "log").read_text()
    addresses = re.findall(r'(?:inet_addr\(|inet_pton\(AF_INET6, )"([^"]+)"', log)
    assert all(re.search(r"127\.0\.0\.1|::1$", address) for address in addresses)
    assert "htons(53)" not in log
    before = {row["batch_requested"]: row for row in user.rows()}
    assert before["4"]["flops_utilization"] and before["8"]["status"] == "unsupported"
    assert all(row["batch"] == "4" for row in before.values() if row["status"] == "ok")

    user.run("resume", "sweep")
    assert {row["batch_requested"]: row for row in user.rows()} == before
    data = user.folder / "net.onnx.data"
    data.write_bytes(bytes(data.stat().st_size))
    assert "file net.onnx.data" in user.run("resume", "sweep").err
    after = {row["batch_requested"]: row for row in user.rows()}
    assert after["4"]["measurement_id"] != before["4"]["measurement_id"]
