import asyncio
import contextvars
from concurrent.futures import ThreadPoolExecutor

import pytest

from rawcall import Agent, Emulator, ScriptedBackend, Tool
from rawcall.agent import Correction, Result, ToolResult
from rawcall.errors import ContextOverflowError, RequestError
from rawcall.reply import TextDelta
from rawcall_templates.messages import Message

PARIS = '[get_weather(city="Paris")]'


def test_it_goes_round_until_there_is_an_answer(scripted, get_weather):
    emulator = scripted(PARIS, '[get_weather(city="Rome")]', "Sunny in both.")
    result = Agent(emulator, [get_weather]).run("Weather?")
    assert (result.text, result.stop_reason) == ("Sunny in both.", "answer")
    assert [message.role for message in result.messages] == ["user", *["assistant", "tool"] * 2, "assistant"]
    assert "sunny in Rome" in emulator.backend.jobs[-1].prompt
    assert result.usage.prompt_tokens > emulator.backend.count_tokens(emulator.backend.jobs[-1].prompt)


def test_the_next_question_sees_the_conversation(scripted):
    emulator = scripted("Hello, Ada.", "Ada.")
    agent = Agent(emulator, instructions="Be brief.")
    agent.run("I am Ada.")
    agent.run("Who am I?")
    assert [message.text for message in agent.history] == ["Be brief.", "I am Ada.", "Hello, Ada.", "Who am I?", "Ada."]
    assert "Hello, Ada." in emulator.backend.jobs[-1].prompt
    agent.history = []
    assert agent.history == (Message("system", "Be brief."),)


def test_blocking_and_async_streams_yield_the_same_round(scripted, get_weather):
    def agent():
        return Agent(scripted(PARIS, "It is sunny."), [get_weather])

    async def collect():
        return [event async for event in agent().astream("Weather?")]

    for events in list(agent().stream("Weather?")), asyncio.run(collect()):
        whole = [type(event) for event in events if not isinstance(event, TextDelta)]
        assert whole == [Message, ToolResult, Message, Result]
        assert "".join(event.text for event in events if isinstance(event, TextDelta)) == "It is sunny."


def test_the_emulators_own_corrections_are_in_the_stream(scripted, get_weather):
    events = Agent(scripted('[get_weather(town="Paris")]', PARIS, "Sunny."), [get_weather]).stream("Weather?")
    (correction,) = [event for event in events if isinstance(event, Correction)]
    assert correction.source == "emulator" and "city" in correction.text


def test_the_text_helper_takes_a_formatter(scripted, get_weather):
    def results_only(event):
        return f"<{event.text}>" if isinstance(event, ToolResult) else None

    async def collect(agent):
        return [text async for text in agent.astream_text("Weather?", results_only)]

    agent = Agent(scripted(PARIS, "Sunny.", PARIS, "Sunny."), [get_weather])
    assert "".join(agent.stream_text("Weather?")) == "Sunny."
    assert asyncio.run(collect(agent)) == ["<sunny in Paris>"]


def test_run_works_where_a_loop_is_already_running(scripted):
    async def ask_colleague() -> str:
        return Agent(scripted("Inner.")).run("Well?").text

    async def notebook_cell():
        return Agent(scripted("[ask_colleague()]"), [Tool(ask_colleague, ends_round=True)]).run("Go").text

    assert asyncio.run(notebook_cell()) == "Inner."


def test_async_tools_keep_their_loop_between_questions(scripted):
    loops = []

    async def ping():
        loops.append(asyncio.get_running_loop())

    agent = Agent(scripted("[ping()]", "Done.", "[ping()]", "Done."), [ping])
    agent.run("One")
    agent.run("Two")
    assert loops[0] is loops[1]


def test_tools_see_the_callers_context_variables(scripted, results):
    user = contextvars.ContextVar("user")
    user.set("ada")
    agent = Agent(scripted("[who()]", "Done."), [Tool(lambda: user.get(), name="who")])
    agent.run("Who?")
    assert results(agent) == ["ada"]


def test_a_named_tool_is_forced_only_on_the_first_turn(scripted, get_weather):
    result = Agent(scripted(PARIS, "Sunny."), [get_weather], tool_choice="get_weather").run("Weather?")
    assert (result.text, result.stop_reason) == ("Sunny.", "answer")


def test_a_question_that_does_not_fit_leaves_the_history_usable(scripted):
    agent = Agent(scripted("Hello.", context_size=512))
    with pytest.raises(ContextOverflowError):
        agent.run("word " * 5000)
    assert agent.history == ()
    assert agent.run("Hi").text == "Hello."


def test_one_agent_answers_one_question_at_a_time(scripted):
    async def both(agent):
        return await asyncio.gather(agent.arun("One"), agent.arun("Two"), return_exceptions=True)

    first, second = asyncio.run(both(Agent(scripted("First answer.", delay=0.01))))
    assert first.text == "First answer."
    assert isinstance(second, RequestError)


def test_a_question_from_another_thread_is_refused_between_two_events_too(scripted, get_weather):
    agent = Agent(scripted(PARIS, "Sunny.", "Next."), [get_weather])
    with ThreadPoolExecutor(1) as other:
        for event in agent.stream("Weather?"):
            if not isinstance(event, Result):
                assert "already answering" in str(other.submit(agent.run, "Me first").exception())
        assert event.text == "Sunny."
        assert other.submit(agent.run, "And now?").result().text == "Next."


@pytest.mark.parametrize("method", ["astream", "astream_text"])
def test_another_task_waits_for_a_stream_until_it_is_dropped(scripted, method):
    async def scenario(agent):
        stream = getattr(agent, method)("One")
        await anext(stream)
        with pytest.raises(RequestError, match="already answering"):
            await asyncio.create_task(agent.arun("Two"))
        later = asyncio.create_task(agent.arun("Three"))
        del stream
        return await later

    assert asyncio.run(scenario(Agent(scripted("First answer.", "Next.")))).text == "Next."


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"max_rounds": 0}, "max_rounds"),
        ({"tool_timeout": -1}, "tool_timeout"),
        ({"tool_choice": "missing"}, "missing"),
        ({"tool_choice": "required"}, "no tools"),
        ({"tool_timeout": float("nan")}, "tool_timeout"),
        ({"ask_below": 80, "approve": bool}, "from 0 to 1"),
        ({"ask_below": 0.8}, "needs an approve"),
        ({"approve": True}, "approve"),
        ({"tools": [{"name": "f"}]}, "dict"),
        ({"tools": len}, "list"),
        ({"tools": [len, len]}, "len"),
        ({"output": asyncio.Lock}, "output"),
        ({"output": {"type": "object"}}, "output"),
        ({"judge": "model.gguf"}, "Emulator"),
    ],
)
def test_a_bad_option_is_refused_at_once(scripted, options, cause):
    with pytest.raises(RequestError, match=cause):
        Agent(scripted("Unused."), **options)


def test_a_tools_examples_are_shown_to_the_model(get_weather):
    tool = Tool(get_weather, examples=[{"request": "Do I need a coat up north?", "arguments": {"city": "Tromsø"}}])
    emulator = Emulator(ScriptedBackend("Hello."))
    Agent(emulator, [tool]).run("Do I need a coat?")
    assert "Tromsø" in emulator.backend.jobs[0].prompt
