import pytest

from rawcall import Aids, Emulator, ScriptedBackend
from rawcall.aids.which import Shortlists
from rawcall_parsers import Toolset

FILLERS = [{"name": f"poll_sensor_{number}", "description": f"Poll sensor {number}."} for number in range(55)]


def shown(tools, request, earlier="", required=False):
    shortlists = Shortlists(Toolset(tools), required, narrow=True, small=True)
    return [tool.name for tool in shortlists.to_show(request, earlier)]


@pytest.mark.parametrize(
    ("request_", "earlier", "names"),
    [
        ("What is the weather in Turku?", "", ["get_weather"]),
        ("And in Oulu?", "What is the weather in Turku?", ["get_weather"]),
        ("Book a cabin from Kiel, then set a timer for 5 minutes.", "", ["set_timer", "book_cabin"]),
        ("List the loans of ada@example.org", "", ["find_member", "list_loans"]),
    ],
)
def test_a_small_model_is_shown_the_few_that_matter(definitions, request_, earlier, names):
    assert shown([*FILLERS, *definitions], request_, earlier) == names


def test_where_no_word_matches_a_few_tools_are_all_shown(definitions):
    assert shown(definitions, "Wird es morgen regnen?") == [tool["name"] for tool in definitions]


@pytest.mark.parametrize(
    "output",
    [
        {"name": "final_result", "description": "Ends the conversation."},
        {"name": "Forecast", "description": "A forecast."},
        {"name": "emit"},
        {"name": "hand_over", "description": "Hands the work over."},
    ],
)
def test_under_required_the_output_tool_is_never_hidden(definitions, output):
    assert shown([*definitions, output], "What is the weather in Turku?", required=True) == [
        "get_weather",
        output["name"],
    ]


def test_each_part_of_a_request_gets_its_tool(toolset):
    parts = Shortlists(toolset, False, True, True).parts("Set a timer for 5 minutes and get the weather in Turku.")
    assert [(part.tool.name, "Turku" in part.text) for part in parts] == [("set_timer", False), ("get_weather", True)]


def test_a_tool_that_is_forced_or_in_use_is_shown(definitions):
    emulator = Emulator(ScriptedBackend(lambda job: "[poll_sensor_54()]"))
    tools, request = [*definitions, *FILLERS], {"role": "user", "content": "What is the weather in Turku?"}
    forced = emulator.complete([request], tools=tools, tool_choice="poll_sensor_54")
    assert forced.trace.shown_tools == ("poll_sensor_54",)
    later = emulator.complete([request, forced.message, {"role": "tool", "content": "7"}], tools=tools)
    assert {"get_weather", "poll_sensor_54"} <= set(later.trace.shown_tools)
    assert len(later.trace.shown_tools) < 10


@pytest.mark.parametrize("aids", [False, Aids(which=False)])
def test_switched_off_it_shows_them_all(definitions, aids):
    reply = Emulator(ScriptedBackend("Fine."), aids=aids).complete("Weather in Turku?", tools=[*definitions, *FILLERS])
    assert len(reply.trace.shown_tools) == 60
