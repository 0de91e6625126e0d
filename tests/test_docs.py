"""The manual names everything that exists, and its examples are valid."""

import re
from pathlib import Path

import pytest
import typer
from support import sweep_of

import orchestrator
from orchestrator.cli import app
from orchestrator.spec.axes import GENERAL_AXES
from orchestrator.spec.columns import OFFLOAD_COLUMNS
from orchestrator.store.database import Database

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def page(name):
    return (ROOT / "docs" / name).read_text()


def test_every_command_and_option_is_documented_with_an_example():
    for name, command in typer.main.get_command(app).commands.items():
        assert f"`orchestrate {name}" in page("commands.md")
        assert f"Example: orchestrate {name}" in command.help
        for option in (each for parameter in command.params for each in parameter.opts):
            assert not option.startswith("--") or f"`{option}" in page("commands.md")


def test_every_axis_column_and_public_name_is_documented(tmp_path):
    with Database(tmp_path / "db", writing=True):
        columns = orchestrator.results(db=tmp_path / "db").column_names
    text = page("results.md") + page("sweep-file.md")
    assert [name for name in [*columns, *GENERAL_AXES] if f"`{name}`" not in text] == []
    assert [name for name in OFFLOAD_COLUMNS if f"`{name}`" not in page("offloading.md")] == []
    for model in orchestrator.models():
        assert all(f"`{name}`" in page("models.md") for name in [model.name, *model.axes])
    for name in orchestrator.__all__:
        assert getattr(orchestrator, name) and f"`{name}" in page("python.md")


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_sweeps_are_valid_and_links_lead_somewhere(path):
    text = path.read_text()
    for example in re.findall(r"```yaml\n(.*?)```", text, re.DOTALL):
        assert sweep_of(example).size()
    for target, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", text):
        linked = (path.parent / target if target else path).read_text(errors="replace")
        headings = re.findall(r"^#+ (.*)", linked, re.MULTILINE)
        slugs = [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
        assert not anchor or anchor in slugs
