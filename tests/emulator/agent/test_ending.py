import asyncio
import itertools
import threading

import pytest

from rawcall import Agent, Emulator, ScriptedBackend, Tool
from rawcall.errors import Cancelled
from rawcall.reply import TextDelta
from rawcall_templates.messages import Message


def calls(*cities):
    return [f'[get_weather(city="{city}")]' for city in cities]


@pytest.mark.parametrize("cities", ["AA", "ABAB", "XABCABC"])
def test_repeats_and_cycles_are_caught(scripted, get_weather, cities):
    result = Agent(scripted(*calls(*cities), "Sunny."), [get_weather]).run("Weather?")
    assert (result.text, result.stop_reason) == ("Sunny.", "repeat")
    assert get_weather.cities == list(cities)


def test_a_repeat_that_the_emulator_masks_is_reported_too(scripted, get_weather):
    result = Agent(scripted(*calls("A", "A"), "Sunny.", repeat_limit=1), [get_weather]).run("Weather?")
    assert (result.stop_reason, get_weather.cities) == ("repeat", ["A"])


def test_coming_back_to_a_call_is_not_a_cycle(scripted, get_weather):
    assert Agent(scripted(*calls(*"ABACA"), "Sunny."), [get_weather]).run("Weather?").stop_reason == "answer"


def test_polling_goes_on_while_the_result_changes(scripted):
    ticks = itertools.count()
    poll = Tool(lambda: next(ticks), name="poll")
    assert Agent(scripted(*["[poll()]"] * 4, "Ready."), [poll]).run("Wait").stop_reason == "answer"


@pytest.mark.parametrize("turns", [["[poll()]"] * 5, ["[poll()]", "[sleep()]"] * 4], ids=["at once", "with sleeps"])
def test_polling_goes_on_while_the_result_says_not_yet(scripted, turns):
    tools = [Tool(lambda: {"status": "running"}, name="poll"), Tool(lambda: None, name="sleep")]
    assert Agent(scripted(*turns, "Slow."), tools).run("Wait").stop_reason == "answer"


def test_polling_does_not_go_on_for_ever(scripted, results):
    agent = Agent(scripted(lambda job: "[poll()]"), [Tool(lambda: "pending", name="poll")], max_rounds=99)
    assert (agent.run("Wait").stop_reason, len(results(agent))) == ("repeat", 20)


def test_a_repeatable_tool_is_stopped_by_neither_agent_nor_emulator(scripted, results):
    emulator = scripted(*["[poll()]"] * 5, "Fertig.", repeat_limit=1)
    agent = Agent(emulator, [Tool(lambda: "läuft", name="poll", repeatable=True)])
    assert (agent.run("Warte").stop_reason, len(results(agent))) == ("answer", 5)


def test_when_the_rounds_run_out_there_is_one_turn_with_tools_off(scripted, get_weather):
    result = Agent(scripted(*calls(*"AB"), "So far, sunny."), [get_weather], max_rounds=2).run("Weather?")
    assert (result.text, result.stop_reason) == ("So far, sunny.", "max_rounds")


@pytest.mark.parametrize("tool_choice", ["auto", "required"])
def test_a_model_that_only_ever_calls_is_stopped(scripted, get_weather, tool_choice):
    numbers = itertools.count()
    emulator = scripted(lambda job: calls(next(numbers))[0])
    result = Agent(emulator, [get_weather], max_rounds=3, tool_choice=tool_choice).run("Weather?")
    assert (result.stop_reason, len(get_weather.cities)) == ("max_rounds", 3)


def test_a_model_that_never_gives_a_valid_call_is_stopped(scripted, get_weather):
    result = Agent(scripted(lambda job: '[get_weather(town="Paris")]'), [get_weather]).run("Weather?")
    assert (result.stop_reason, get_weather.cities) == ("tool_error", [])


def test_prose_where_a_call_is_required_is_not_an_answer(scripted, get_weather):
    agent = Agent(scripted(lambda job: "I would rather not."), [get_weather], tool_choice="required")
    assert agent.run("Weather?").stop_reason == "tool_error"


def test_a_cut_reply_says_so(scripted):
    assert Agent(scripted("word " * 100), max_tokens=5).run("Talk").stop_reason == "length"


def test_cancelling_keeps_finished_results_and_answers_the_other_calls(scripted, results):
    async def scenario():
        stopped = asyncio.Event()

        async def slow():
            try:
                await asyncio.sleep(60)
            finally:
                stopped.set()

        agent = Agent(scripted("[slow(), quick()]", "Going on."), [slow, Tool(lambda: "done", name="quick")])
        task = asyncio.create_task(agent.arun("Go"))
        async with asyncio.timeout(10):
            while "done" not in results(agent):
                await asyncio.sleep(0.01)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        assert stopped.is_set()
        assert "Cancelled while running" in results(agent)[0] and results(agent)[1] == "done"
        assert (await agent.arun()).text == "Going on."

    asyncio.run(scenario())


def test_closing_a_stream_keeps_the_prose_that_was_seen(scripted):
    agent = Agent(scripted("one two three four five six seven", "Next.", delay=0.01))
    stream = agent.stream("Count")
    seen = next(event for event in stream if isinstance(event, TextDelta))
    stream.close()
    assert agent.history == (Message("user", "Count"), Message("assistant", seen.text))
    assert agent.run("Again").text == "Next."


def test_a_stream_that_was_left_open_gives_way_to_the_next_question(scripted, get_weather, results):
    agent = Agent(scripted(*calls("Paris"), "Never mind."), [get_weather])
    stream = agent.stream("Weather?")
    assert next(stream).tool_calls
    assert agent.run("Forget it").text == "Never mind."
    with pytest.raises(Cancelled):
        next(stream)
    assert get_weather.cities == [] and "not run" in results(agent)[0]


@pytest.mark.parametrize("place", ["tool", "approve"])
def test_a_keyboard_interrupt_reaches_the_caller_and_the_agent_goes_on(scripted, place):
    def interrupt(_=None):
        raise KeyboardInterrupt

    agent = Agent(scripted("[interrupt()]", "Still here."), [interrupt], approve={"approve": interrupt}.get(place))
    with pytest.raises(KeyboardInterrupt):
        agent.run("Go")
    assert agent.run("Hello?").text == "Still here."


def test_a_threads_loop_ends_with_the_thread(scripted):
    loops = []

    async def note():
        loops.append(threading.current_thread())

    caller = threading.Thread(target=Agent(scripted("[note()]", "Done."), [note]).run, args=["Go"])
    caller.start()
    caller.join()
    loops[0].join(10)
    assert not loops[0].is_alive()


@pytest.mark.parametrize(
    "turns",
    [
        ["[run_tests()]", '[edit(text="a")]', "[run_tests()]", '[edit(text="b")]', "[run_tests()]"],
        ["[poll()]"] * 5,
    ],
    ids=["tests and edits", "polling"],
)
def test_real_work_passes_both_guards_at_their_defaults(turns, results):
    tools = [
        Tool(lambda: "1 red", name="run_tests"),
        Tool(lambda text: "saved", name="edit"),
        Tool(lambda: "running", name="poll"),
    ]
    agent = Agent(Emulator(ScriptedBackend([*turns, "Done."])), tools)
    assert (agent.run("Go").stop_reason, len(results(agent))) == ("answer", len(turns))
