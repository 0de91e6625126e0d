"""The manual names everything that exists and nothing else, and its examples are valid."""

import inspect
import re
import runpy
import typing
from pathlib import Path

import pytest
import typer
from support import sweep_of

import orchestrator
from orchestrator.cli import app
from orchestrator.kinds import KIND_COLUMNS
from orchestrator.offload.decision import Decision

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
MANUAL = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]
PAGES = [*MANUAL, ROOT / "CHANGELOG.md"]  # a changelog may name what no longer exists
COMMANDS = typer.main.get_command(app).commands
LINK = re.compile(r"\]\(([\w./-]*)(?:#([\w-]+))?\)")


def for_each(paths):
    return pytest.mark.parametrize("path", paths, ids=lambda path: path.name)


def page(name):
    return (DOCS / name).read_text()


def blocks(text, language=r"\w*"):
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def prose(path):
    return re.sub(r"```.*?```", "", path.read_text(), flags=re.DOTALL)


def spans(text):
    return re.findall(r"`([^`]+)`", text)


def options_of(command):
    return {option for parameter in command.params for option in parameter.opts}


def members(kind):
    return {*dir(kind), *(name for base in kind.__mro__ for name in inspect.get_annotations(base))}


def anchors(path):
    headings = re.findall(r"^#+ (.*)", prose(path), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def assert_leads_somewhere(target, anchor):
    assert target.exists()
    assert not anchor or anchor in anchors(target)


def test_every_command_and_option_is_documented_with_an_example():
    for name, command in COMMANDS.items():
        assert f"`orchestrate {name}" in page("commands.md")
        assert f"Example: orchestrate {name}" in command.help
        for option in options_of(command):
            assert not option.startswith("--") or f"`{option}" in page("commands.md")


def test_the_reference_tables_follow_from_the_declarations():
    reference = runpy.run_path(str(DOCS / "reference.py"))
    for path in reference["TABLES"]:
        assert path.read_text() == reference["rewritten"](path), "run `make format`"


def test_every_offload_column_model_shipped_sweep_and_public_name_is_documented():
    assert [name for name in KIND_COLUMNS if f"`{name}`" not in page("offloading.md")] == []
    for model in orchestrator.models():
        assert {model.name, *model.axes} <= set(spans(page("models.md")))
    for sweep in (ROOT / "sweeps").glob("*.yaml"):
        assert f"`{sweep.name}`" in page("sweep-file.md")
    for name in orchestrator.__all__:
        assert getattr(orchestrator, name) and f"`{name}" in page("python.md")


def test_the_readme_lists_every_page():
    linked = {ROOT / target for target, _ in LINK.findall((ROOT / "README.md").read_text())}
    assert set(DOCS.glob("*.md")) <= linked


def test_the_python_api_has_the_parameters_and_members_that_it_is_said_to():
    table = re.findall(r"^\| `(\w+)\((.*)\)` \| (.*) \|$", page("python.md"), re.MULTILINE)
    assert len(table) > 10
    for name, listed, returns in table:
        function = getattr(orchestrator, name)
        parameters = inspect.signature(function).parameters
        assert set(re.findall(r"(?:^|, )(?:\*\*)?(\w+)", listed)) == set(parameters), name
        if promised := re.findall(r"`([a-z_]+)(\(\))?`", returns):
            kind = typing.get_type_hints(function, localns={"Decision": Decision})["return"]
            for member, brackets in promised:
                assert member in members(kind), f"{kind.__name__}.{member}"
                assert callable(getattr(kind, member, None)) == bool(brackets), member


def test_a_summary_has_the_fields_that_it_is_said_to():
    table = re.search(r"A `Summary` has.*?\n\n(.*?)\n\n", page("python.md"), re.DOTALL)[1]
    named = set(re.findall(r"`([a-z_]+)`", table))
    endings = typing.get_args(typing.get_type_hints(orchestrator.Summary)["ending"])
    assert set(endings) <= named <= {*members(orchestrator.Summary), *endings}


@for_each(MANUAL)
def test_every_function_command_option_and_target_that_is_named_exists(path):
    code = "\n".join([*blocks(path.read_text()), *spans(prose(path))])
    for name, rest in re.findall(r"(?:^|[ /])orchestrate ([a-z]+)\b([^|#\n]*)", code, re.MULTILINE):
        assert set(re.findall(r"--[a-z-]+", rest)) <= {"--help", *options_of(COMMANDS[name])}, name
    if path.name == "commands.md":
        every_option = set().union(*map(options_of, COMMANDS.values()))
        assert set(re.findall(r"^--[a-z-]+", code, re.MULTILINE)) <= every_option
    assert set(re.findall(r"\borchestrator\.(\w+)\(", code)) <= set(orchestrator.__all__)
    targets = re.findall(r"^([a-z-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
    assert set(re.findall(r"^make ([a-z][a-z-]*)", code, re.MULTILINE)) <= set(targets)


@for_each(MANUAL)
def test_every_file_of_the_project_that_is_named_exists(path):
    folders = "orchestrator|workers|tests|benchmarks|sweeps|docs|docker"
    named = re.findall(rf"(?<![\w/])(?:{folders})/[\w./]*\w", "\n".join(spans(prose(path))))
    assert [name for name in named if not (ROOT / name).exists()] == []


@for_each(MANUAL)
def test_example_sweeps_are_valid(path):
    files = {"convnet.py": blocks(page("your-own-model.md"), "python")[0].encode()}
    files["hf:HuggingFaceTB/SmolLM2-135M-Instruct"] = b'{"model_type": "llama", "vocab_size": 9}'
    for example in blocks(path.read_text(), "yaml"):
        assert "grid:" not in example or sweep_of(example, files=files).size()


@for_each(PAGES)
def test_links_lead_somewhere(path):
    for target, anchor in LINK.findall(path.read_text()):
        assert_leads_somewhere(path.parent / target if target else path, anchor)


def test_the_pages_that_the_code_names_exist():
    sources = [*ROOT.glob("orchestrator/**/*.py"), *ROOT.glob("workers/**/*.py")]
    sources += [*ROOT.glob("sweeps/*.yaml"), *ROOT.glob("docker/*")]
    text = "".join(source.read_text() for source in sources)
    named = re.findall(r"(?:\]\(|docs/)([\w-]+\.md)(?:#([\w-]+))?", text)
    assert ("method.md", "the-batch-cap") in named
    for name, anchor in named:
        assert_leads_somewhere(DOCS / name, anchor)


@for_each(PAGES)
def test_prose_is_wrapped_at_100_columns(path):
    lines = [line for line in prose(path).splitlines() if not line.startswith("|")]
    assert [line for line in lines if len(line) > 100 and "https://" not in line] == []
