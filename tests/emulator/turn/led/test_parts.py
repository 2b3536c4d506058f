"""A request for several tools is taken one part at a time. Here words find the parts, as they do in a long one."""

import pytest

from rawcall import Aids

from .weak_model import ACTS, use_weights

SAID = "Set a timer for 5 minutes, and then tell me the weather in Oslo and Bergen."
DRAFTS = "set_timer(minutes=5)", 'get_weather(city="Oslo")', 'get_weather(city="Bergen")'
MADE = [("set_timer", 5), ("get_weather", "Oslo"), ("get_weather", "Bergen")]


@pytest.fixture(autouse=True)
def every_next_call_is_due(led, monkeypatch):
    use_weights(monkeypatch, next_call={"bias": 9})
    monkeypatch.setattr("rawcall.aids.clauses._LONGEST_REQUEST", 10)


def drafting_prompts(emulator):
    return [job.prompt for job in emulator.backend.jobs if job.logprobs]


def test_each_part_is_drafted_in_its_turn_and_sees_no_later_one(led, tools, calls):
    emulator = led(*DRAFTS, beliefs=ACTS)
    reply = emulator.complete(SAID, tools=tools)
    first, second, third = drafting_prompts(emulator)
    assert calls(reply) == MADE
    assert "Oslo" not in first
    assert second.startswith(first + "[set_timer(minutes=5)]")
    assert third == second + '[get_weather(city="Oslo"),'
    assert SAID in reply.trace.prompt


def test_a_request_in_parts_may_be_the_answer_to_a_question(led, tools, calls):
    before = [{"role": "user", "content": "Hello."}, {"role": "assistant", "content": "What can I do?"}]
    said = {"role": "user", "content": "Set a timer for 5 minutes, and then tell me the weather in Oslo or Bergen."}
    emulator = led(DRAFTS[0], 'get_weather(city="Olso")', beliefs=ACTS | {r': (5|"Oslo")\n$': 3})
    assert calls(emulator.complete([*before, said], tools=tools)) == MADE[:2]


def test_a_part_whose_call_is_withheld_does_not_end_the_request(led, tools, calls):
    emulator = led("set_timer(minutes=60)", DRAFTS[1], beliefs=ACTS | {r"minutes: not given\n$": 3})
    assert calls(emulator.complete("Set a timer, and tell me the weather in Oslo.", tools=tools)) == MADE[1:2]


def test_whether_an_action_is_forbidden_is_judged_on_the_whole_request(led, tools, calls):
    emulator = led(DRAFTS[1], beliefs=ACTS | {r"(?s)Never.{0,200}(does not want Bob to|told him not)$": 5})
    reply = emulator.complete("Never mind the weather in Oslo, and set a timer for 5 minutes.", tools=tools)
    assert "set_timer" not in [name for name, *_ in calls(reply)]


def test_a_client_that_allows_one_call_gets_the_first(led, tools, calls):
    assert calls(led(*DRAFTS, beliefs=ACTS).complete(SAID, tools=tools, parallel_tool_calls=False)) == MADE[:1]


def test_without_how_many_the_model_sees_the_whole_request(led, tools):
    emulator = led(*DRAFTS, beliefs=ACTS, aids=Aids(how_many=False))
    emulator.complete(SAID, tools=tools)
    assert SAID in drafting_prompts(emulator)[0]


def test_a_value_that_comes_before_its_tool_is_named_is_shown_with_that_tool(led, tools):
    emulator = led(DRAFTS[0], DRAFTS[0], DRAFTS[1], beliefs=ACTS)
    emulator.complete("Set a timer. Make it 5. I am in Oslo. How is the weather?", tools=tools)
    assert "Request: I am in Oslo. How is the weather?" in drafting_prompts(emulator)[-1]


@pytest.mark.parametrize(("odds", "count"), [(0.5, 1), (2, 2)])
def test_an_action_behind_a_lookup_needs_better_odds_than_even(led, monkeypatch, tools, odds, count):
    use_weights(monkeypatch, next_call={"bias": odds})
    emulator = led(DRAFTS[1], DRAFTS[0], beliefs=ACTS)
    assert len(emulator.complete("Weather in Oslo? Set a timer for 5 minutes.", tools=tools).tool_calls) == count


def test_tools_whose_names_share_a_stem_are_told_apart_by_the_word_as_written(led, monkeypatch):
    def deposits_deposit(amount: int):
        """Change a balance."""

    def deposits_withdraw(amount: int):
        """Change a balance."""

    use_weights(monkeypatch, next_call={"bias": 9}, rival={"drafted": 9, "several": 9})
    emulator = led("deposits_deposit(amount=5)", "deposits_withdraw(amount=7)")
    emulator.complete("Deposit 5 and withdraw 7.", tools=[deposits_withdraw, deposits_deposit])
    first, second = drafting_prompts(emulator)
    assert "Request: Deposit 5<" in first
    assert "withdraw 7" in second
