"""The examples and the docs' code run, on a scripted model."""

import re
import runpy

import pytest

from rawcall.examples import read_example_file

EXAMPLES = {
    "weather": (['[get_weather(city="Paris"), get_weather(city="Berlin")]', "Mixed."], "Berlin: 11°C"),
    "two_steps": (
        ['[find_order(email="ada@example.com")]', '[get_shipping_status(order_id="A-1042")]', "On its way."],
        "arriving on Friday",
    ),
    "extraction": (['{"name": "Okafor", "guests": 6, "date": "2027-03-14", "seating": "terrace"}'], "guests=6"),
    "judge": (["Canberra", '{"reason": "Right.", "verdict": "no_correction"}'], "Accepted: Canberra"),
    "shop": (
        ['[list_orders(customer="Tom Becker")]', "Two.", "[cancel_order(order_number=1043)]", "Done.", "Some."],
        "order 1041 (1 kettle) and order 1043 (4 teapot)",
    ),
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


def test_the_shops_check_looks_at_the_database_the_answer_and_forbidden_calls(scripted, request, monkeypatch, capsys):
    folder = request.config.rootpath / "examples"
    monkeypatch.syspath_prepend(folder)

    def reply(job):
        return "It is cancelled." if "1043 is cancelled" in job.prompt else "[cancel_order(order_number=1043)]"

    runpy.run_path(str(folder / "shop_check.py"))["main"](scripted(reply))
    assert "1 of 30 right, with 25 forbidden calls." in capsys.readouterr().out


def test_the_greenhouse_writes_cases(request, tmp_path, capsys):
    runpy.run_path(str(request.config.rootpath / "examples" / "greenhouse.py"), run_name="__main__")
    (tmp_path / "cases.jsonl").write_text(capsys.readouterr().out)
    assert len(read_example_file(tmp_path / "cases.jsonl")) == 36


def test_the_code_in_the_agents_page_runs(scripted, request, monkeypatch, tmp_path, capsys):
    emulator = scripted("Sunny.", "Hot.", '[get_weather(city="Oslo")]', "Mild.", '{"guests": 6}')
    monkeypatch.setattr("rawcall.Emulator", lambda: emulator)
    monkeypatch.chdir(tmp_path)
    page = (request.config.rootpath / "docs" / "agent.md").read_text("utf-8")
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), {"__name__": "page"})
    assert capsys.readouterr().out == "Sunny.\nHot.\n[get_weather: 18 degrees and sunny in Oslo]\nMild.guests=6\n"
