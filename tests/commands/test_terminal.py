"""No command lets a user's text steer the terminal."""

import gc
import json
import logging
import re
import sys
from pathlib import Path

import pytest
from support import device, ideal

import orchestrator
from orchestrator import cli
from orchestrator.cli.display import display
from orchestrator.driver.progress import Activity, Progress
from orchestrator.store.status import Tally
from orchestrator.terminal import print_table
from workers.outcomes import Failure
from workers.protocol import PeakJob

# A window title, a colour that the tool never uses, C1's CSI, a bidi override, and Rich's markup.
TEXT = "x\x1b]0;t\x07\x1b[45m\x9b2J\u202e[blink]y"
SHOWN = r"x\x1b]0;t\x07\x1b[45m\x9b2J\u202e[blink]y"
QUOTED = json.dumps(TEXT)
OWN_CODES = re.compile(r"\x1b\[(?!45m|5m)[0-9;?]*[mKAhl]|\r")
SWEEP = f"grid: {{model: 'm.py:f', kind: [a, {QUOTED}]}}"
MODEL = "def f(batch=2, kind='a'): ..."
PROFILE = "input_bytes: 9\nlayers: [{name: %s, output_bytes: 9, mobile_ms: 1, cloud_ms: 1}]"

# Each line must show the text, whether the command succeeds or not.
LINES = [
    ["init", "-o", f"{TEXT}/new.yaml"],
    ["measure", "fc", TEXT],
    ["measure", "fc", f"--{TEXT}"],
    ["launch", "key.yaml"],
    ["launch", f"{TEXT}.yaml"],
    ["resume", TEXT],
    ["plan", "key.yaml"],
    ["plan", "value.yaml"],
    ["plan", "twice.yaml"],
    ["plan", "sweep.yaml", "-o", f"{TEXT}.txt"],
    ["status", "test"],
    ["status", "test", "--db", f"{TEXT}\udc9b.db"],
    ["logs", "test"],
    ["logs", "test", "--where", TEXT],
    ["export", "-o", f"{TEXT}.csv"],
    ["import", "cells.csv"],
    ["report", "-o", f"{TEXT}.html"],
    ["compare", "test@label=default", "test@label=broken"],
    ["predict", "test", "-o", f"{TEXT}.csv"],
    ["profile", TEXT, "--side", "cloud", "-o", "p.yaml"],
    ["partition", "profile.yaml", "--network", "4g"],
    ["devices", "--address", TEXT],
    ["models", TEXT],
    [f"--{TEXT}"],
]


def assert_harmless(output):
    plain = OWN_CODES.sub("", output)
    assert plain.replace("\n", "").isprintable(), ascii(output)
    assert "[blink]y" in re.sub(r"[\s│]", "", plain), ascii(output)


@pytest.fixture(params=["terminal", "pipe"])
def screen(request, monkeypatch, capfd):
    monkeypatch.setenv("TTY_COMPATIBLE", str(int(request.param == "terminal")))
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "400")
    return lambda: "".join(capfd.readouterr())


@pytest.fixture
def run(monkeypatch, screen):
    def run(*words):
        monkeypatch.setattr(sys, "argv", ["orchestrate", *words])
        with pytest.raises(SystemExit):
            cli.main()
        gc.unfreeze()
        return screen()

    return run


def failing(job):
    return ideal(job) if isinstance(job, PeakJob) else Failure("error", TEXT, log=TEXT)


def test_every_command_is_tried():
    assert {command.name for command in cli.app.registered_commands} <= {line[0] for line in LINES}


def test_no_command_passes_a_control_on(run, sqlite_store, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ORCHESTRATE_DB", str(sqlite_store.db))
    files = {
        "m.py": MODEL,
        "sweep.yaml": SWEEP,
        "key.yaml": f"grid: {{model: fc, {QUOTED}: 1}}",
        "value.yaml": f"grid: {{model: fc, precision: {QUOTED}}}",
        "twice.yaml": f"{QUOTED}: 1\n{QUOTED}: 2",
        "cells.csv": f"model,batch,framework,device,status,step_ms\nfc,{TEXT},torch,CPU,ok,1",
        "profile.yaml": PROFILE % QUOTED,
    }
    for name, content in files.items():
        Path(name).write_text(content)
    options = {"on": device(TEXT, host=TEXT), "files": {"m.py": MODEL.encode()}}
    sqlite_store.launch(SWEEP, respond=lambda job: ideal(job, lambda _: 1), **options)
    sqlite_store.launch(SWEEP, "broken", respond=failing, **options)
    for line in LINES:
        output = run(*line)
        assert "Traceback" not in output
        assert_harmless(output)
    assert TEXT in json.loads(run("status", "test", "--json"))["devices"]


def test_a_traceback_is_escaped_too(run, monkeypatch):
    def fail(**_):
        raise RuntimeError(TEXT)

    monkeypatch.setattr(orchestrator, "sweeps", fail)
    assert f"RuntimeError: {SHOWN}" in run("status")


def test_the_display_of_a_launch_is_escaped(screen, sqlite_store):
    answers = sqlite_store.launch("grid: {model: fc}", respond=failing).answers
    progress = Progress(TEXT, Tally.of(2, {}), 1, 1, False, None, [Activity(TEXT, TEXT, TEXT, 1)])
    with display() as watcher:
        watcher.notice(TEXT)
        watcher.progress(progress)
        watcher.answered(answers, progress)
        watcher.progress(progress)
    output = screen()
    assert_harmless(output)
    assert f"error, {SHOWN}" in output and f"{SHOWN} (1s)" in output


@pytest.mark.parametrize("words", [["-v", "status"], ["status", "--verbose"], ["status"]])
def test_verbose_lines_are_stamped_and_escaped_and_hide_secrets(run, monkeypatch, words):
    def sweeps(**_):
        log = logging.getLogger("orchestrator.api.status")
        log.debug("%s\npostgresql://me:p@ss@db/x?sslpassword=b&a=1 RAY_AUTH_TOKEN=c", TEXT)
        return []

    monkeypatch.setattr(orchestrator, "sweeps", sweeps)
    for logger in map(logging.getLogger, ("orchestrator", "workers")):
        assert logger.handlers == []
        for name in ("handlers", "propagate"):
            monkeypatch.setattr(logger, name, getattr(logger, name))
    lines = re.findall(r"\d\d:\d\d:\d\d\.\d{3} orchestrator.api.status: (.*)", run(*words))
    for name in ("orchestrator", "workers"):
        logging.getLogger(name).setLevel(logging.NOTSET)
    hidden = r"\npostgresql://me:***@db/x?sslpassword=***&a=1 RAY_AUTH_TOKEN=***"
    assert lines == [SHOWN + hidden] * (len(words) - 1)


def test_a_tables_columns_line_up_and_other_scripts_stay(screen):
    print_table(["name", "ms"], [[TEXT, 1], ["é\u200dשם", 22]])
    lines = OWN_CODES.sub("", screen()).splitlines()
    assert lines[1] == f"{SHOWN}   1" and len(lines[0]) == len(lines[1])
    assert lines[2].startswith("é\u200dשם ")


@pytest.mark.long
def test_a_real_launch_escapes_a_models_error(user):
    slow = "import time\ndef f(batch=2, kind='a'):\n    time.sleep(3)  # for the display to show it"
    user.write(f"{slow}\n    raise ValueError({TEXT!a})", "m.py")
    user.write(SWEEP)
    user.environment |= {"TTY_COMPATIBLE": "1", "TERM": "xterm", "COLUMNS": "400"}
    done = user.run("launch", "sweep.yaml", "--verbose", expect=1)
    assert_harmless(done.out)
    assert_harmless(done.err)
