"""A request that asks for one tool anew is taken in parts, if a trial run shows that each is a call of its own."""

from typing import Literal

import pytest

from rawcall import Aids

from .weak_model import ACTS, arguments, use_weights

SAID = "Print a.pdf, and then print 25 copies of b.pdf."
FIRST, SECOND = 'print_file(file="a.pdf")', 'print_file(file="b.pdf", copies=25)'
BOTH = [{"file": "a.pdf"}, {"file": "b.pdf", "copies": 25}]
BELIEFS = ACTS | {r"copies: not given\n$": 0.5, r"25 copies(?s:.{0,200})copies: 25\n$": 3}


def print_file(file: str, copies: int = 1):
    """Print a file."""


@pytest.fixture(autouse=True)
def every_next_call_is_due(led, monkeypatch):
    use_weights(monkeypatch, next_call={"bias": 9})


def drafting_prompts(emulator):
    return [job.prompt for job in emulator.backend.jobs if job.logprobs]


def test_a_part_sees_the_earlier_one_and_no_later_one(led):
    emulator = led(FIRST, SECOND, FIRST, SECOND, beliefs=BELIEFS)
    reply = emulator.complete(SAID, tools=[print_file])
    first, second = drafting_prompts(emulator)[2:4]
    assert arguments(reply) == BOTH
    assert "b.pdf" not in first and FIRST in second


def test_the_trial_run_costs_no_token_of_the_budget(led):
    emulator = led(FIRST, SECOND, FIRST, SECOND, beliefs=BELIEFS)
    reply = emulator.complete(SAID, tools=[print_file])
    assert reply.usage.completion_tokens == sum(emulator.backend.count_tokens(f"[{it}]") for it in (FIRST, SECOND))


@pytest.mark.parametrize(
    ("said", "is_alone"),
    [
        ("Print b.pdf in 25 copies, and then print a.pdf.", True),
        ("Print b.pdf in 25 copies, and then do the same with a.pdf.", False),
        ("For the meeting, print b.pdf in 25 copies, and then print a.pdf.", False),
        ("Print 25 copies of b.pdf, and then of a.pdf.", False),
    ],
)
def test_after_an_option_a_part_is_drafted_alone_unless_it_may_lean_on_the_first(led, said, is_alone):
    emulator = led(SECOND, FIRST, SECOND, FIRST, beliefs=BELIEFS)
    emulator.complete(said, tools=[print_file])
    assert ("b.pdf" not in drafting_prompts(emulator)[3]) is is_alone


def test_an_earlier_parts_choice_is_not_taken_for_implied_in_a_later_one(led, monkeypatch):
    def ship(parcel: int, speed: Literal["slow", "express"] = "slow"):
        """Ship a parcel."""

    use_weights(monkeypatch, next_call={"bias": 9}, choice={"likely": 9, "explains": 9})
    drafts = ['ship(parcel=11, speed="express")', "ship(parcel=12)"] * 2
    beliefs = {r"""speed=['"]express['"]\)\nUser: .*\n$""": 9, r"speed: not given\n$": 1}
    reply = led(*drafts, beliefs=beliefs).complete("Ship 11 by express, and then ship 12.", tools=[ship])
    assert arguments(reply)[1] == {"parcel": 12}


@pytest.mark.parametrize(
    ("said", "second"),
    [
        ("Print a.pdf, and make 25 copies.", 'print_file(file="a.pdf", copies=25)'),
        ("Print a.pdf, and make 25 copies.", 'print_file(file="copies", copies=25)'),
        ("Print a.pdf 2 times, and then the other 25 times.", 'print_file(file="a.pdf", copies=25)'),
        ("Print a.pdf, and then print b.pdf, 25 copies.", SECOND),
    ],
)
def test_a_clause_that_adds_to_the_first_call_leaves_the_request_whole(led, said, second):
    emulator = led(FIRST, second, 'print_file(file="a.pdf", copies=25)', beliefs=BELIEFS)
    reply = emulator.complete(said, tools=[print_file])
    assert said in drafting_prompts(emulator)[2]
    assert [it["file"] for it in arguments(reply)] == ["a.pdf"]


def test_so_does_a_model_that_hears_only_one_value_in_it(led, monkeypatch):
    use_weights(monkeypatch, rival={"drafted": 9})
    emulator = led(FIRST, SECOND, FIRST, beliefs=BELIEFS)
    emulator.complete(SAID, tools=[print_file])
    assert SAID in drafting_prompts(emulator)[2]


@pytest.mark.parametrize(
    ("said", "options", "setup"),
    [
        ("Print a.pdf, and then never print b.pdf.", {}, {}),
        ("Print a.pdf, and I have printed b.pdf.", {}, {}),
        ("Print a.pdf, and then print b.pdf, 25 copies of each.", {}, {}),
        ("Print c.pdf, a.pdf, and the other b.pdf.", {}, {}),
        ("Open b.pdf, and then print a.pdf.", {}, {}),
        (SAID, {"parallel_tool_calls": False}, {}),
        (SAID, {}, {"aids": Aids(how_many=False)}),
    ],
)
def test_no_trial_is_run(led, said, options, setup):
    emulator = led(FIRST, beliefs=BELIEFS, **setup)
    emulator.complete(said, tools=[print_file], **options)
    assert said in drafting_prompts(emulator)[0]
