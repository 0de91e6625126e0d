"""`measure`, from its words to its table."""

import gc
import json
import os
import shlex
import sys
from pathlib import Path

import pytest

import orchestrator
from orchestrator import cli

NETS = """\
import torch
from .sizes import WIDTH

def net(batch=2, fails=False, stops=False):
    print("building it")
    if stops:
        breakpoint()
    return torch.nn.Linear(WIDTH, 1 // (not fails)), (torch.ones(batch, WIDTH),)
"""
QUICK = "--time", "20ms"


def write_package(folder):
    (folder / "zoo").mkdir(parents=True)
    (folder / "zoo/__init__.py").write_text("from .nets import net")
    (folder / "zoo/nets.py").write_text(NETS)
    (folder / "zoo/sizes.py").write_text("WIDTH = 4")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fc bach=8", "error: bach: unknown axis; did you mean 'batch'?"),
        ("fc nodes=4 batch 8", "did you mean batch=8,"),
        ("fc batch = 8", "did you mean batch=8,"),
        ("fc batch=1, 8 nodes=4", "did you mean batch=1,8,"),
        ("fc batch=1 8", "did you mean batch=1,8,"),
        ("fc mode=train forward", "did you mean mode=train,forward,"),
        ("fc --batch 8", "An axis has no dashes, as in batch="),
        ("fc batch=1 Batch=8", "given twice; list its values once, as in batch=1,8"),
        ("fc model=cnn", "model: is given twice"),
        ("fc batch=[1", "batch: '[1' is not a list of values"),
        ("fc batch=1,024", "looks like the end of 1,024"),
        ("batch=8 fc", "The model comes first"),
        ("fc rounds=3", "rounds: is not an axis; use the option --rounds"),
        ("fc max-step=1s", "use the option --max-step"),
        ("fc --time soon", "--time: 'soon' is not a duration"),
        ("fc --price H100=free", "--price: must be a number above zero"),
        ("fc --debug --address auto", "takes no address"),
    ],
)
def test_a_typo_exits_2_with_its_cause(line, message, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["orchestrate", "measure", *line.split()])
    with pytest.raises(SystemExit, match="2"):
        cli.main()
    gc.unfreeze()
    assert message in capfd.readouterr().err
    assert not list(tmp_path.iterdir())


def test_debugging_leaves_the_process_as_it_was_and_follows_an_edit(tmp_path, monkeypatch):
    def state():
        variables = dict(os.environ), list(sys.path), Path.cwd()
        return variables, resource.getrlimit(resource.RLIMIT_DATA)

    resource = pytest.importorskip("resource")
    write_package(tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    before = state()
    try:
        with pytest.raises(ZeroDivisionError):
            orchestrator.measure("zoo:net", fails=True, debug=True)
        (tmp_path / "zoo/sizes.py").write_text("WIDTH = 1 + ''")
        with pytest.raises(TypeError, match="unsupported operand"):
            orchestrator.measure("zoo:net", debug=True)
    finally:
        for name in "zoo", "zoo.nets", "zoo.sizes":
            sys.modules.pop(name, None)
    assert state() == before
    assert not (tmp_path / "results").exists()


@pytest.mark.long
def test_debug_stops_at_a_breakpoint_and_keeps_json_apart(user):
    write_package(user.folder)
    user.write("p 'batch is', batch\ncontinue\n", "typed")
    typing = "sh", "-c", 'exec "$@" < typed', "sh"
    words = "measure", "zoo:net", "batch=3,4", "stops=true", "--debug", "--json", *QUICK
    done = user.run(*words, prefix=typing)
    (row,) = json.loads(done.out)["rows"]
    assert (row["status"], row["batch"], row["params"]) == ("ok", 3, 5)
    for text in "the first of 2 points", "building it", "('batch is', 3)":
        assert text in done.err
    assert not (user.folder / "results").exists()


@pytest.mark.long
def test_an_installed_model_is_measured_once_and_its_next_commands_work(user):
    write_package(site := user.folder / "site")
    path = [str(site), *filter(None, [user.environment.get("PYTHONPATH")])]
    user.environment["PYTHONPATH"] = os.pathsep.join(path)
    words = "measure", "zoo:net", "fails=false,true", "--name", "a:b/c", "--price", "2", *QUICK
    first = user.run(*words, expect=1)
    assert "cost/M examples" in first.out
    assert "[1] zoo.nets:8: ZeroDivisionError" in first.out
    for line in first.out.partition("Next:\n")[2].splitlines():
        if "resume" not in line:
            assert user.start(*shlex.split(line)[1:]).wait() == 0

    again = user.run(*words, "--json", expect=1)
    assert "0 rounds measured" in again.err
    good, bad = json.loads(again.out)["rows"]
    assert (good["status"], bad["status"]) == ("ok", "error")
    assert "module zoo/sizes.py" in good["dependencies"]
