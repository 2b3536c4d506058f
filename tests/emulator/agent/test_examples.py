"""The examples and the docs' code run, on a scripted model."""

import re
import runpy

import pytest

EXAMPLES = {
    "weather": (['[get_weather(city="Paris"), get_weather(city="Berlin")]', "Mixed."], "Berlin: 11°C"),
    "two_steps": (
        ['[find_order(email="ada@example.com")]', '[get_shipping_status(order_id="A-1042")]', "On its way."],
        "arriving on Friday",
    ),
    "extraction": (['{"name": "Okafor", "guests": 6, "date": "2027-03-14", "seating": "terrace"}'], "guests=6"),
    "judge": (["Canberra", '{"reason": "Right.", "verdict": "no_correction"}'], "Accepted: Canberra"),
    "mcp_tools": (['[count_stock(item="bolts")]', "Plenty."], "420 bolts"),
    "environment": (
        ["[submit()]", '[write_file(path="greeting.txt", content="hello")]', '[command(line="ls")]', "[submit()]"],
        "Solved: True. Stop reason: tool.",
    ),
}


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_runs(name, scripted, request, capsys):
    replies, printed = EXAMPLES[name]
    runpy.run_path(str(request.config.rootpath / "examples" / f"{name}.py"))["main"](scripted(*replies))
    assert printed in capsys.readouterr().out


def test_the_code_in_the_agents_page_runs(scripted, request, monkeypatch, tmp_path, capsys):
    emulator = scripted("Sunny.", "Hot.", '[get_weather(city="Oslo")]', "Mild.", '{"guests": 6}')
    monkeypatch.setattr("rawcall.Emulator", lambda: emulator)
    monkeypatch.chdir(tmp_path)
    page = (request.config.rootpath / "docs" / "agent.md").read_text("utf-8")
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), {"__name__": "page"})
    assert capsys.readouterr().out == "Sunny.\nHot.\n[get_weather: 18 degrees and sunny in Oslo]\nMild.guests=6\n"
