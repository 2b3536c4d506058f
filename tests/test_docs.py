"""The examples in the README and the library's manual run, and no link is dead."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def run(page):
    """Runs a page's Python blocks one after another."""
    names = {}
    for block in re.findall(r"^```python\n(.*?)^```", (ROOT / page).read_text("utf-8"), re.DOTALL | re.MULTILINE):
        exec(block, names)
    return names


@pytest.fixture
def run_examples(instruct_model_path, monkeypatch):
    """On a smaller model than the default."""
    monkeypatch.setattr("rawcall.models.resolve.DEFAULT_MODEL", str(instruct_model_path))
    return run


def test_the_guides_backend_calls_and_reports_a_cut():
    names = run("docs/backends.md")
    assert [(call.name, call.arguments) for call in names["reply"].tool_calls] == [("get_weather", {"city": "Oslo"})]
    cut = names["emulator"].complete("Is it raining in Oslo?", tools=[names["get_weather"]], max_tokens=1)
    assert (cut.finish_reason, cut.tool_calls) == ("length", ())


def test_the_readmes_example_makes_its_calls(run_examples):
    calls = run_examples("README.md")["reply"].tool_calls
    assert [(call.name, call.arguments["city"]) for call in calls] == [
        ("get_weather", "Paris"),
        ("get_weather", "Berlin"),
    ]


def test_the_librarys_examples_run(run_examples, capsys):
    run_examples("docs/library.md")
    assert "sunny" in capsys.readouterr().out


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!\w+://)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
