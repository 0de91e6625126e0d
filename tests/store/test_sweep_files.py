"""Sweep files and mappings that share a name, or that are edited after a launch."""

import shutil

import pytest

import orchestrator
from orchestrator.api.lookup import given_sweep
from orchestrator.store.database import Database
from orchestrator.store.names import with_stored_name
from workers.dependencies import fingerprint
from workers.outcomes import Peak, Timing
from workers.protocol import PeakJob

GRID = "grid: {model: [fc, m.py:net], batch: [1, 2]}\n"


def respond(job):
    return Peak(1e15) if isinstance(job, PeakJob) else Timing((0.1,), 1, "time", 0.1, 1)


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ORCHESTRATE_DB", str(tmp_path / "results.db"))

    def write(path, text=GRID):
        (file := tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        file.with_name("m.py").write_text("def net(batch): ...")
        return file

    return write


@pytest.fixture
def launch(sqlite_store):
    def launch(given, label="default"):
        with Database(sqlite_store.location, writing=True) as store, store.transaction() as reader:
            sweep = with_stored_name(reader, given_sweep(given), label)
        loaded = {"file config.json": fingerprint(sweep.folder / "config.json")}
        sqlite_store.launch_sweep(sweep, label, respond=respond, loaded=loaded)
        return sweep.name

    return launch


def test_two_files_of_one_name_keep_their_own_rows(write, launch):
    vision = write("vision/sweep.yaml", "grid: {model: lenet}")
    speech = write("speech/sweep.yaml", "grid: {model: rnn}")
    assert launch(vision) == "sweep"
    with pytest.raises(orchestrator.InputError, match="neither launched nor imported"):
        orchestrator.results(speech)
    assert (launch(speech), launch(vision), launch(speech)) == (
        "speech-sweep",
        "sweep",
        "speech-sweep",
    )
    models = [orchestrator.results(file)["model"].to_pylist() for file in (vision, speech)]
    assert models == [["lenet"], ["rnn"]]


def test_a_name_that_another_file_gives_itself_is_refused(write, launch):
    launch(write("a.yaml", "name: gate\ngrid: {model: lenet}"))
    with pytest.raises(orchestrator.InputError, match=r"'gate' is taken by .*a\.yaml"):
        launch(write("b.yaml", "name: gate\ngrid: {model: rnn}"))


def test_a_sweep_stays_itself_when_it_moves_or_is_checked_out_again(write, launch, tmp_path):
    launch(write("old/bench/gate.yaml"))
    assert launch(write("new/bench/gate.yaml"), label="new") == "gate"
    shutil.rmtree(tmp_path / "new")
    assert launch(write("moved/bench/gate.yaml", "grid: {model: fc}")) == "gate"
    uploads = [f"working_dir_files/_ray_pkg_{n}/job.yaml" for n in (1, 2)]
    assert [launch(write(path, f"grid: {{model: fc}} # {path}")) for path in uploads] == ["job"] * 2


@pytest.mark.parametrize(
    ("path", "text", "total", "pending"),
    [
        ("sweep.yaml", GRID + "# a remark", 4, 0),
        ("sweep.yaml", GRID.replace("[1, 2]", "[2, 3, 4]"), 6, 4),
        ("sweep.yaml", GRID.replace("}", ", device: [cpu, tpu]}"), 8, 4),
        ("sweep.yaml", GRID + "measure: {rounds: 3}", 4, 4),
        ("m.py", "def net(batch): pass", 4, 2),
        ("config.json", "2", 4, 2),
    ],
)
def test_the_status_of_a_file_follows_an_edit(write, launch, tmp_path, path, text, total, pending):
    (tmp_path / "config.json").write_text("1")
    launch(file := write("sweep.yaml"))
    assert not orchestrator.status(file).edited
    (tmp_path / path).write_text(text)
    status = orchestrator.status(file)
    assert (status.edited, status.total, status.pending) == (True, total, pending)
    assert orchestrator.status("sweep").pending == 0


def mapping(batch, **others):
    return {"grid": {"model": "m.py:net", "batch": batch}, **others}


def test_two_mappings_keep_their_own_rows_and_each_finds_its_own(write, launch):
    write("sweep.yaml")
    names = [launch(mapping(batch)) for batch in (1, 2, 1)]
    assert names[0] == names[2] != names[1]
    for batch in 1, 2:
        assert orchestrator.results(mapping(batch))["batch"].to_pylist() == [batch]
        assert orchestrator.status(mapping(batch)).pending == 0
    assert orchestrator.status(mapping(3)).pending == 1
    assert orchestrator.plan(names[0]).points == 1
    assert orchestrator.report(mapping(1)).title == names[0]
    assert orchestrator.compare(mapping(1), mapping(1)).changes


def test_a_mapping_may_add_to_the_sweep_of_its_name_and_replace_none(write, launch):
    launch(write("file.yaml"))
    assert launch(mapping(1, name="own")) == launch(mapping([1, 2], name="own")) == "own"
    for other in mapping(3, name="own"), mapping([1, 2], name="file"):
        with pytest.raises(orchestrator.InputError, match=r"^name: '\w+' is taken by"):
            launch(other)
    assert launch(write("bench/own.yaml")) == "bench-own"


def test_one_mapping_in_two_folders_is_two_sweeps_of_their_models(write, launch, monkeypatch):
    names = set()
    for folder in "ab":
        monkeypatch.chdir(write(f"{folder}/sweep.yaml").parent)
        names.add(launch(mapping(1)))
    assert len(names) == 2
