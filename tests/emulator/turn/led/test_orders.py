"""The model says which tool each clause of a short request is for."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rawcall import Aids
from rawcall.aids.clauses import order_for, possible_orders, up_to

from .weak_model import ACTS, use_weights


def check_in(room: int):
    """Set a room to taken."""


def check_out(room: int):
    """Set a room to free."""


def get_bill(room: int):
    """Get a bill."""


TOOLS = [check_in, check_out, get_bill]
BELIEFS = ACTS | {
    r"check_in\(\.\.\.\)\nUser: ([Cc]heck in|Check \d in|Welcome)[^\n]*\n$": 4,
    r"check_out\(\.\.\.\)\nUser: ([Cc]heck out|check \d out|[Ee]vict)[^\n]*\n$": 4,
    r"get_bill\(\.\.\.\)\nUser: [^\n]*owe[^\n]*\n$": 4,
}
IN, OUT = "check_in(room=3)", "check_out(room=5)"
BOTH = [("check_in", 3), ("check_out", 5)]
NOT_GIVEN = {r"(?s)somebody.*room: not given\n$": 5}
GO_ON = "One thing is not done yet. Shall I go ahead with it: Set a room to free (room: 5)?"


def after(messages, *calls, result="ok"):
    made = [
        {"id": f"c{len(messages)}{at}", "function": {"name": name, "arguments": json.dumps({"room": room})}}
        for at, (name, room) in enumerate(calls)
    ]
    results = [{"role": "tool", "tool_call_id": it["id"], "content": result} for it in made]
    return [*messages, {"role": "assistant", "tool_calls": made}, *results]


def user(text):
    return [{"role": "user", "content": text}]


@pytest.fixture
def reply_to(led, monkeypatch):
    def reply(messages, *drafts, log_odds=9, beliefs=(), weights=(), tools=TOOLS, aids=None, **options):
        use_weights(monkeypatch, **{"part": {"bias": log_odds}, "next_call": {"bias": -9}, **dict(weights)})
        emulator = led(*drafts, beliefs=BELIEFS | dict(beliefs), aids=aids or Aids())
        reply = emulator.complete(messages, tools=tools, **options)
        return reply, [
            job.prompt.rpartition("Request: ")[2].partition("<")[0] for job in emulator.backend.jobs if job.logprobs
        ]

    return reply


@pytest.mark.parametrize("said", ["Check in 3 and check out 5", "Welcome 3, then evict 5"])
def test_each_clause_is_drafted_for_the_tool_that_the_model_finds_for_it(reply_to, calls, said):
    reply, shown = reply_to(said, IN, OUT)
    assert calls(reply) == BOTH
    assert ["3" in it for it in shown] == [True, False] and ["5" in it for it in shown] == [False, True]


def test_a_clause_that_is_no_order_gets_no_call(reply_to, calls):
    reply, shown = reply_to("Check in 3 and evict 5", IN, OUT, log_odds=-1)
    assert calls(reply) == BOTH[:1]
    assert shown[0] == "Check in 3 and evict 5"


@pytest.mark.parametrize(("cost", "second"), [(3, "check 5 out"), (-3, "Check 3 in and 5 out")])
def test_the_model_says_whether_a_clause_leans_on_the_verb_before(reply_to, cost, second):
    beliefs = {r"and check 5 out\n$": cost, r"check_in\(\.\.\.\)\nUser: 5 out\n$": 4}
    assert second in reply_to("Check 3 in and 5 out", IN, OUT, beliefs=beliefs)[1]


def test_a_verb_is_lent_with_the_word_that_completes_it(reply_to, calls):
    beliefs = {r"and check in the 5\n$": 3, r"check_out\(\.\.\.\)\nUser: (check )?the 5\n$": 9}
    reply, _ = reply_to("Check in 3 and the 5", IN + ",", "check_in(room=5)", beliefs=beliefs)
    assert "part" not in [it.question for it in reply.trace.weighings]
    assert calls(reply)[0] == BOTH[0]


def test_a_last_word_may_complete_the_verb_for_both_clauses(reply_to, calls):
    beliefs = {r"and check 5 out\n$": 3, r"check_in\(\.\.\.\)\nUser: Check 3\n$": 9}
    beliefs[r"check_out\(\.\.\.\)\nUser: Check 3 and 5 out\n$"] = 4
    reply, _ = reply_to("Check 3 and 5 out", "check_out(room=3)", beliefs=beliefs)
    assert "part" not in [it.question for it in reply.trace.weighings]
    assert calls(reply)[0] == ("check_out", 3)


@pytest.mark.parametrize(
    ("request_", "value", "order"),
    [
        ("Turn off the oven and the radio", "radio", "turn off the radio"),
        ("Turn the lights off in the hall and the den", "den", "turn off the den"),
        ("Turn the fan off and the lamp on", "lamp", "turn the lamp on"),
        ("Turn on the fan and off the lamp", "lamp", "turn off the lamp"),
        ("Disable billing, mail and search", "search", "disable search"),
        ("Disable billing and enable search", "search", "enable search"),
        ("Disable billing", "search", ""),
    ],
)
def test_the_order_for_a_value_is_its_clause_with_a_verb(request_, value, order):
    assert order_for(value, request_) == order


@pytest.mark.parametrize(("said", "made"), [("Check in 3 and check out 5", 2), ("Check in 3 and evict 5", 1)])
def test_a_further_action_in_other_words_has_to_be_surer(reply_to, calls, said, made):
    assert calls(reply_to(said, IN, OUT, log_odds=2)[0]) == BOTH[:made]


def test_an_action_in_doubt_is_offered_after_the_results(reply_to):
    reply, _ = reply_to(after(user("Check in 3 and evict 5"), BOTH[0]), OUT, log_odds=2)
    assert (reply.tool_calls, reply.text) == ((), f"In words.\n\n{GO_ON}")


def test_a_lookup_needs_no_yes(reply_to, calls):
    reply, _ = reply_to(
        "Check in 3 and say what 5 owes", IN, "get_bill(room=5)", weights={"part": {"bias": 0.2, "action": 9}}
    )
    assert calls(reply) == [BOTH[0], ("get_bill", 5)]


def test_a_later_order_waits_for_the_yes_to_the_one_before(reply_to):
    reply, _ = reply_to("Welcome 3 and check out 5", IN, OUT, weights={"part": {"bias": 0.5, "action_worded": 9}})
    assert not reply.tool_calls and reply.text.endswith("Set a room to taken (room: 3)?")


@pytest.mark.parametrize(("yes", "goes_on"), [("yes", True), ("Yes, but make it room 4", False)])
def test_after_a_plain_yes_and_its_call_the_rest_of_the_request_is_served(reply_to, calls, yes, goes_on):
    asked = "I have not done anything yet. Shall I go ahead with this: Set a room to taken (room: 3)?"
    messages = [*user("Welcome 3, then check out 5"), {"role": "assistant", "content": asked}, *user(yes)]
    assert calls(reply_to(after(messages, BOTH[0]), OUT)[0]) == BOTH[1:] * goes_on


def test_a_yes_to_our_question_in_another_language_is_to_the_values_that_were_shown(reply_to, calls):
    asked = "Queda una cosa sin hacer. ¿Quieres que la haga: Set a room to free (room: 5)?"
    messages = [*after(user("Registra la 3 y libera la 5"), BOTH[0]), {"role": "assistant", "content": asked}]
    reply, _ = reply_to([*messages, *user("Sí")], "check_out(room=3)", beliefs={r" agrees$": 5})
    assert calls(reply) == BOTH[1:]


def test_a_client_that_allows_one_call_gets_the_next_after_the_result(reply_to, calls):
    said = user("Welcome 3 and evict 5")
    assert calls(reply_to(said, IN, OUT, parallel_tool_calls=False)[0]) == BOTH[:1]
    assert calls(reply_to(after(said, BOTH[0]), OUT, parallel_tool_calls=False)[0]) == BOTH[1:]


def test_the_next_order_is_not_served_past_a_call_that_failed(reply_to):
    assert not reply_to(after(user("Welcome 3 and evict 5"), BOTH[0], result="Error: full"), IN)[0].tool_calls


def test_a_tool_is_not_called_again_with_the_value_of_another_clause(reply_to):
    messages, eager = (
        after(user("Check in 3 and say what 5 owes"), BOTH[0], ("get_bill", 5)),
        {"next_call": {"bias": 9}},
    )
    reply, _ = reply_to(messages, "get_bill(room=3)", "check_in(room=5)", weights=eager)
    assert not reply.tool_calls
    assert any("another tool's part" in it.reason for it in reply.trace.decisions)


@pytest.mark.parametrize(
    ("said", "room", "made"), [("somebody", 3, 1), ("somebody", 12, 1), ("the next one up", 4, 2), ("them again", 3, 2)]
)
def test_a_further_action_needs_a_value_that_the_model_finds_in_its_clause_or_one_that_it_points_back_to(
    reply_to, said, room, made
):
    draft, eager = f"check_out(room={room})", {"next_call": {"bias": 9}}
    assert (
        len(reply_to(f"Check in 3 and evict {said}", IN, draft, draft, weights=eager, beliefs=NOT_GIVEN)[0].tool_calls)
        == made
    )


def test_a_value_that_a_further_order_lacks_is_asked_for_after_the_results_and_serves_that_order_alone(reply_to, calls):
    messages = after(user("Check in 3 and evict somebody"), BOTH[0])
    asked = reply_to(messages, *["check_out(room=12)"] * 2, beliefs=NOT_GIVEN)[0].text
    assert asked.startswith("In words.\n\nI have taken no separate step for this part: “evict somebody”. Could you")
    reply, _ = reply_to([*messages, {"role": "assistant", "content": asked}, *user("5")], OUT)
    assert calls(reply) == BOTH[1:]
    assert "evict somebody" in reply.trace.prompt and "Check in 3" not in reply.trace.prompt


def test_once_the_first_order_has_its_value_the_next_is_served(reply_to, calls):
    said = user("Welcome somebody and check out 5")
    asked, _ = reply_to(said, "check_in(room=12)", OUT, beliefs=NOT_GIVEN)
    assert not asked.tool_calls
    messages = after([*said, {"role": "assistant", "content": asked.text}, *user("3")], BOTH[0])
    assert calls(reply_to(messages, OUT)[0]) == BOTH[1:]


def test_an_order_that_has_been_served_is_not_repeated_however_sure_the_model_is(reply_to):
    messages = after(after(user("Check in 3 and check out 5"), BOTH[0], result="key K-1"), BOTH[1])
    assert not reply_to(messages, IN, OUT, IN, beliefs={r"assistant\n\[$": 0.9999})[0].tool_calls


@pytest.mark.parametrize(("said", "is_asked"), [("Check in 3 and check out 5", True), ("On Monday, and for 5", False)])
def test_after_a_question_only_plain_orders_are_taken_by_clause(reply_to, said, is_asked):
    messages = [*after(user("What does 1 owe?"), ("get_bill", 1)), {"role": "assistant", "content": "Anything else?"}]
    reply, _ = reply_to([*messages, *user(said)], IN, OUT, IN, OUT, weights={"topic": {"bias": -9}})
    assert ("part" in [it.question for it in reply.trace.weighings]) is is_asked


def test_what_follows_a_tool_for_a_text_may_be_that_text(reply_to):
    def send_note(text: str):
        """Set a note down."""

    reply, _ = reply_to("Send a note. Evict 5 today", 'send_note(text="Evict 5 today")', tools=[send_note, check_out])
    assert "part" not in [it.question for it in reply.trace.weighings]


@pytest.mark.parametrize("aid", ["whether", "which", "how_many"])
def test_each_of_three_aids_switches_it_off(reply_to, aid):
    reply, _ = reply_to("Welcome 3 and evict 5", IN, OUT, aids=Aids(**{aid: False}))
    assert "part" not in [it.question for it in reply.trace.weighings]


@pytest.mark.parametrize(
    ("said", "clauses"),
    [
        ("Please lock 3 and 4, then unlock 5.", ["Please lock 3", "unlock 5"]),
        ("把灯打开，然后把门关上", ["把灯打开", "然后把门关上"]),
        ("Lock 3 and 4", []),
        ("Sleep 2 hours and 10 minutes", []),
        ("Lock 3, no wait, unlock 3", []),
        ('Say "lock 3 and unlock 5"', []),
        ("Note: lock 3 and unlock 5", []),
        ("Lock 3 and\nunlock 5", []),
        ("Lock 3 and unlock 5 " * 20, []),
    ],
)
def test_clauses_are_proposed_unless_one_may_be_quoted_or_taken_back(said, clauses):
    assert [said[it] for it in possible_orders(said)] == clauses


@given(st.lists(st.sampled_from(["lock 3", "5", "open it", "and", "then", ",", ".", "&", "。", "?"]), max_size=10))
def test_no_value_is_lost_between_the_parts(words):
    said = " ".join(words)
    starts = [0, *(it.start for it in possible_orders(said)[1:]), len(said)]
    parts = " ".join(up_to(said, *it) for it in zip(starts, starts[1:], strict=False))
    assert [parts.count(it) for it in ("lock 3", "5", "open it")] == [
        said.count(it) for it in ("lock 3", "5", "open it")
    ]
