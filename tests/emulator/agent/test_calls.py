import asyncio
import datetime
import enum
import sys
import threading
from dataclasses import replace

import pytest
from pydantic import BaseModel, field_validator

from rawcall import Agent, Tool
from rawcall.agent import Refusal, ToolResult
from rawcall.errors import RequestError

BOTH = '[get_weather(city="Paris"), get_weather(city="Berlin")]'


class Seat(enum.Enum):
    AISLE = "aisle"


class Passenger(BaseModel):
    name: str

    @field_validator("name")
    @classmethod
    def has_a_surname(cls, name):
        if " " not in name:
            raise ValueError("give the full name")
        return name


class Airline:
    def __init__(self):
        self.booked = []

    async def book(self, who: Passenger, day: datetime.date, seat: Seat):
        self.booked.append((who, day, seat))
        return {"who": who, "day": day}


def booking(name):
    return f'[book(who={{"name": "{name}"}}, day="2027-03-14", seat="aisle")]'


def test_a_tool_receives_typed_values_and_its_result_becomes_json(scripted, results):
    airline = Airline()
    agent = Agent(scripted(booking("Ada Byron"), "Booked."), [airline.book])
    agent.run("Book")
    assert airline.booked == [(Passenger(name="Ada Byron"), datetime.date(2027, 3, 14), Seat.AISLE)]
    assert results(agent) == ['{"who": {"name": "Ada Byron"}, "day": "2027-03-14"}']


def test_arguments_that_a_validator_refuses_are_fed_back_by_field(scripted, results):
    airline = Airline()
    agent = Agent(scripted(booking("Ada"), booking("Ada Byron"), "Booked."), [airline.book])
    assert agent.run("Book").stop_reason == "answer"
    assert "who.name: give the full name" in results(agent)[0].splitlines()
    assert len(airline.booked) == 1


def test_calls_run_at_once_and_results_keep_their_order_and_ids(scripted):
    second_is_done = threading.Event()

    def first():
        return second_is_done.wait(10)

    async def second():
        second_is_done.set()
        return "second"

    _, calls, *results, _ = Agent(scripted("[first(), second()]", "Done."), [first, second]).run("Go").messages
    assert [result.text for result in results] == ["true", "second"]
    assert [result.tool_call_id for result in results] == [call.id for call in calls.tool_calls]


def test_a_tool_can_end_the_round(scripted):
    ask = Tool(lambda question: question, name="ask_user", ends_round=True)
    agent = Agent(scripted('[ask_user(question="Which day?")]', "Friday it is."), [ask])
    result = agent.run("Book a table")
    assert (result.text, result.stop_reason) == ("Which day?", "tool")
    assert agent.run("Friday").text == "Friday it is."


async def waits_for_something_cancelled():
    raise asyncio.CancelledError


@pytest.mark.parametrize(
    ("function", "told"),
    [
        (lambda: 1 / 0, "Error: ZeroDivisionError: division by zero"),
        (waits_for_something_cancelled, "Error: CancelledError"),
        (lambda: sys.exit(2), "Error: SystemExit: 2"),
        (lambda: next(iter(())), "StopIteration"),
        (lambda: int("x" * 10_000), "Error: ValueError"),
        (lambda: threading.Event().wait(2), "Error: tool timed out after 0.2 seconds."),
        (lambda: asyncio.sleep(60), "Error: tool timed out after 0.2 seconds."),
    ],
)
def test_a_failure_becomes_a_short_result_and_does_not_end_the_round(scripted, results, function, told):
    agent = Agent(scripted("[tool()]", "It failed."), [Tool(function, name="tool", timeout=0.2, ends_round=True)])
    assert agent.run("Go").text == "It failed."
    (result,) = results(agent)
    assert told in result and len(result) < 400


def test_a_failing_tool_gets_two_retries_even_where_repeats_are_masked(scripted, results):
    emulator = scripted(*["[flaky()]"] * 3, "I give up.", repeat_limit=1)
    agent = Agent(emulator, [Tool(lambda: 1 / 0, name="flaky")])
    result = agent.run("Go")
    assert (len(results(agent)), result.text, result.stop_reason) == (3, "I give up.", "tool_error")


def test_on_error_can_forbid_a_retry(scripted):
    failures = []

    def once_more(failure):
        failures.append((type(failure.error), failure.attempt))
        return failure.attempt < 2

    agent = Agent(scripted("[flaky()]", "[flaky()]", "No."), [Tool(lambda: 1 / 0, name="flaky")], on_error=once_more)
    assert agent.run("Go").stop_reason == "tool_error"
    assert failures == [(ZeroDivisionError, 1), (ZeroDivisionError, 2)]


def test_a_refused_call_does_not_run_and_the_model_hears_why(scripted, get_weather, results):
    async def approve(call):
        return call.arguments["city"] == "Paris" or Refusal("Only France.")

    agent = Agent(scripted(BOTH, "Done."), [get_weather], approve=approve)
    agent.run("Weather?")
    assert get_weather.cities == ["Paris"]
    assert "refused" in results(agent)[1] and "Only France." in results(agent)[1]


@pytest.mark.parametrize("answer", ["no", None])
def test_an_unclear_approval_runs_nothing(scripted, get_weather, answer):
    with pytest.raises(RequestError, match="approve must return"):
        Agent(scripted(BOTH), [get_weather], approve=lambda call: answer).run("Weather?")
    assert get_weather.cities == []


def test_callbacks_run_in_the_callers_thread(scripted, get_weather):
    threads = set()

    def note(_):
        threads.add(threading.current_thread())
        return True

    Agent(scripted(BOTH, "Done."), [get_weather], approve=note, on_result=note).run("Weather?")
    assert threads == {threading.current_thread()}


@pytest.mark.parametrize(
    ("on_result", "told"),
    [
        (lambda result: None, "sunny in Paris"),
        (lambda result: result.value.upper(), "SUNNY IN PARIS"),
        (lambda result: replace(result, value=[1]), "[1]"),
    ],
)
def test_on_result_replaces_a_result(scripted, get_weather, results, on_result, told):
    agent = Agent(scripted(BOTH, "Done."), [get_weather], on_result=on_result)
    agent.run("Weather?")
    assert results(agent)[0] == told


def test_a_result_is_cut_to_the_limit_with_a_mark(scripted, results):
    agent = Agent(scripted("[dump()]", "Done."), [Tool(lambda: "x" * 999, name="dump")], max_result_chars=100)
    agent.run("Go")
    (result,) = results(agent)
    assert len(result) == 100 and result.startswith("xxx") and "[truncated" in result


def test_huge_results_are_cut_until_the_whole_round_fits(scripted, results):
    def read(page: int):
        return f"page {page} " * 200_000

    agent = Agent(scripted(*(f"[read(page={page})]" for page in range(5)), "Read.", context_size=2048), [read])
    assert agent.run("Read it all").text == "Read."
    assert all(text.startswith(f"page {page}") and "[truncated" in text for page, text in enumerate(results(agent)))


def test_a_result_is_cut_further_when_the_instructions_fill_most_of_the_context(scripted, results):
    emulator = scripted("[dump()]", "Read.", context_size=2048)
    agent = Agent(emulator, [Tool(lambda: "data " * 5000, name="dump")], instructions="rule " * 1300)
    assert agent.run("Go").text == "Read."
    assert results(agent)[0] in emulator.backend.jobs[-1].prompt and results(agent)[0].count("[truncated") == 1


@pytest.mark.parametrize(("value", "text"), [(None, "null"), (b"\xff", r"b'\xff'"), ("a\udc80", r"a\udc80")])
def test_any_value_can_be_a_result(value, text):
    assert ToolResult(None, value).text == text
