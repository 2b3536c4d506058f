import pytest

from rawcall import Agent, Tool
from rawcall.agent import ToolResult

THREE = '[get_weather(city="Paris"), get_weather(city="Rome"), get_weather(city="Oslo")]'
CONFIDENCE = {"Paris": 0.9, "Rome": 0.4, "Oslo": None}


@pytest.fixture(autouse=True)
def confidences(confident):
    confident(lambda call: CONFIDENCE[call.arguments["city"]])


@pytest.mark.parametrize(
    ("ask_below", "marked", "run"),
    [(None, False, []), (0.9, False, ["Paris"]), (0.95, False, []), (0, False, [*CONFIDENCE]), (0, True, [])],
)
def test_only_sure_calls_of_unmarked_tools_run_unasked(scripted, get_weather, ask_below, marked, run):
    tools = [Tool(get_weather, needs_approval=marked)]
    Agent(scripted(THREE, "Done."), tools, approve=lambda call: False, ask_below=ask_below).run("Weather?")
    assert sorted(get_weather.cities) == sorted(run)


def test_a_marked_tool_is_not_run_where_nobody_can_be_asked(scripted, get_weather, results, caplog):
    agent = Agent(scripted(THREE, "Done."), [Tool(get_weather, needs_approval=True)])
    agent.run("Weather?")
    assert get_weather.cities == [] and "approval" in results(agent)[0] and "no approve function" in caplog.text


def test_the_confidence_and_the_trace_reach_approve_the_events_and_the_result(scripted, get_weather):
    asked = []

    def approve(call, trace):
        asked.append((call.confidence, trace))
        return call.confidence > 0.5

    reply = '[get_weather(city="Paris"), get_weather(city="Rome")]'
    *events, result = Agent(scripted(reply, "Done."), [get_weather], approve=approve).stream("Weather?")
    first, _ = result.traces
    assert reply in first.raw_output and asked == [(0.9, first), (0.4, first)]
    assert [(event.confidence, event.trace) for event in events if isinstance(event, ToolResult)] == asked
    assert result.confidence == 0.4


def test_a_round_has_no_confidence_without_calls_or_with_an_unknown_one(scripted, get_weather):
    agent = Agent(scripted("Hello.", THREE, "Done."), [get_weather])
    assert agent.run("Hi").confidence is None and agent.run("Weather?").confidence is None


def test_a_second_parameter_with_a_default_is_not_given_the_trace(scripted, get_weather):
    def approve(call, allowed=("Rome",)):
        return call.arguments["city"] in allowed

    Agent(scripted(THREE, "Done."), [get_weather], approve=approve).run("Weather?")
    assert get_weather.cities == ["Rome"]
