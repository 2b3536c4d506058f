"""A call that follows a lookup has to be for the entry that the request is about."""

import json

import pytest

from .weak_model import ACTS, arguments, use_weights

ALARMS = [
    {"id": 71, "label": "Work", "volume": 4},
    {"id": 58, "label": "Nap", "volume": 2},
    {"id": 93, "label": "Pills morning", "volume": 5},
    {"id": 64, "label": "Pills evening", "volume": 6},
]
PICK = {"shares_less": 6, "explains": 1, "doubt": -3, "tie": 9, "no_share": 9}


def cancel(alarm_id: int):
    """Set an alarm to off."""


def adjust(alarm_id: int, volume: int):
    """Set how loud an alarm is."""


def get_alarms():
    """Get the alarms."""


@pytest.fixture
def after_a_lookup(led, monkeypatch):
    def reply(said, *drafts, result=ALARMS, beliefs=(), tools=(cancel,), due=9, later=(), **options):
        use_weights(monkeypatch, pick=PICK, next_call={"bias": due}, arguments={"form": 3, "old_value": -9})
        messages = [
            {"role": "user", "content": said},
            {"role": "assistant", "tool_calls": [{"id": "c", "function": {"name": "get_alarms", "arguments": "{}"}}]},
            {"role": "tool", "tool_call_id": "c", "content": result if isinstance(result, str) else json.dumps(result)},
            *later,
        ]
        emulator = led(*drafts, beliefs=ACTS | dict(beliefs))
        return emulator.complete(messages, tools=[*tools, get_alarms], **options)

    return reply


@pytest.mark.parametrize("result", [ALARMS, {"ok": True, "data": {"alarms": ALARMS}}])
def test_the_entry_that_the_request_names_takes_the_place_of_the_first(after_a_lookup, calls, result):
    assert calls(after_a_lookup("cancel the nap", "cancel(alarm_id=71)", result=result)) == [("cancel", 58)]


@pytest.mark.parametrize(
    "result",
    [
        str(ALARMS),
        "2 alarms:\n1. Work at 7 (id 71)\n2. Nap (id 58)",
        "| id | label |\n|---|---|\n| 71 | Work |\n| 58 | Nap |",
        "ID: 71\nLabel: Work\nVolume: 10\n\nID: 58\nLabel: Nap\nVolume: 20",
        '"71 Work\\n58 Nap"',
    ],
)
def test_it_is_found_in_plain_text(after_a_lookup, calls, result):
    assert calls(after_a_lookup("cancel the nap", "cancel(alarm_id=71)", result=result)) == [("cancel", 58)]


def test_prose_that_has_an_id_is_no_list(after_a_lookup, calls):
    result = "Your alarm is 71.\nIt was set on Monday."
    assert calls(after_a_lookup("cancel the nap", "cancel(alarm_id=71)", result=result)) == [("cancel", 71)]


def test_it_is_found_in_a_long_list(after_a_lookup, calls):
    result = [*({"id": 100 + at, "label": "Work"} for at in range(40)), {"id": 58, "label": "Nap"}]
    assert calls(after_a_lookup("cancel the nap", "cancel(alarm_id=100)", result=result)) == [("cancel", 58)]


def test_shared_words_do_not_overrule_the_model(after_a_lookup):
    reply = after_a_lookup("cancel the nap", "cancel(alarm_id=71)", beliefs={r"Work, 4\nUser: .*\n\Z": 3})
    assert not reply.tool_calls
    assert "amend" not in [it.action for it in reply.trace.decisions]


@pytest.mark.parametrize(
    "said", ["cancel the pills", "cancel the gym one", "cancel all but the nap", "cancel all for the gym"]
)
def test_the_user_is_asked_where_no_one_entry_fits(after_a_lookup, said):
    reply = after_a_lookup(said, "cancel(alarm_id=71)")
    assert not reply.tool_calls
    assert reply.text.splitlines() == [
        "I need to know which one you mean before I do this: Set an alarm to off. Is it one of these?",
        "1. Work, 4",
        "2. Nap, 2",
        "3. Pills morning, 5",
        "4. Pills evening, 6",
    ]


def test_a_required_call_is_made_all_the_same(after_a_lookup):
    assert after_a_lookup("cancel the pills", "cancel(alarm_id=93)", tool_choice="required").tool_calls


def test_an_id_that_the_user_gave_is_left_alone(after_a_lookup, calls):
    assert calls(after_a_lookup("cancel 71, not the nap", "cancel(alarm_id=71)")) == [("cancel", 71)]


def test_each_entry_of_a_request_for_all_gets_what_the_first_got(after_a_lookup):
    drafts = "adjust(alarm_id=71, volume=9)", "adjust(alarm_id=58, volume=2)"
    reply = after_a_lookup("adjust both pills to 9", *drafts, tools=[adjust])
    assert arguments(reply) == [{"alarm_id": 93, "volume": 9}, {"alarm_id": 64, "volume": 9}]


def test_a_further_call_gets_no_entry_that_was_not_asked_for(after_a_lookup, calls):
    reply = after_a_lookup("cancel the nap", "cancel(alarm_id=58),", "cancel(alarm_id=71)")
    assert calls(reply) == [("cancel", 58)]


def test_an_entrys_old_value_gives_way_to_the_new_one(after_a_lookup):
    beliefs = {r"volume: 9\n$": 0.1}
    reply = after_a_lookup("adjust the nap to 9", "adjust(alarm_id=58, volume=2)", tools=[adjust], beliefs=beliefs)
    assert arguments(reply) == [{"alarm_id": 58, "volume": 9}]


def test_a_value_that_the_request_lacks_comes_from_the_entry_that_is_meant(after_a_lookup):
    reply = after_a_lookup("adjust the nap", "adjust(alarm_id=71, volume=4)", tools=[adjust])
    assert arguments(reply) == [{"alarm_id": 58, "volume": 2}]


def test_a_doubtful_action_is_put_to_the_user_with_its_entry(after_a_lookup):
    reply = after_a_lookup("cancel the nap", "cancel(alarm_id=71)", due=0)
    assert reply.text.endswith("Set an alarm to off (alarm_id: 58) [Nap, 2]?")


@pytest.fixture
def after_the_question(after_a_lookup):
    def reply(said, *later, drafts=("cancel(alarm_id=71)",)):
        question = after_a_lookup("cancel the pills", "cancel(alarm_id=71)").text
        turns = [{"role": "assistant", "content": question}, {"role": "user", "content": said}, *later]
        return after_a_lookup("cancel the pills", *drafts, later=turns, due=-9)

    return reply


@pytest.mark.parametrize("said", ["4", "No. 4", "the last one please", "evening", "Sorry, I meant Pills evening."])
def test_a_reply_that_names_one_entry_lets_the_request_go_on(after_the_question, calls, said):
    reply = after_the_question(said)
    assert (calls(reply), reply.trace.decisions[0].action) == ([("cancel", 64)], "resume")


@pytest.mark.parametrize("said", ["not 4", "4?", "3 and 4", "pills", "yes", "7", "4, after lunch", "snooze 4"])
def test_any_other_reply_is_a_message_like_another(after_the_question, said):
    assert "resume" not in [it.action for it in after_the_question(said).trace.decisions]


def test_once_the_chosen_entry_is_served_no_other_is(after_the_question):
    made = {"id": "d", "function": {"name": "cancel", "arguments": '{"alarm_id": 64}'}}
    later = {"role": "assistant", "tool_calls": [made]}, {"role": "tool", "tool_call_id": "d", "content": "ok"}
    reply = after_the_question("4", *later, drafts=["cancel(alarm_id=93)"])
    assert (reply.tool_calls, reply.text) == ((), "In words.")


def test_entries_that_read_alike_are_told_apart_by_their_ids(after_a_lookup):
    result = [{"id": 71, "label": "Nap"}, {"id": 58, "label": "Nap"}]
    reply = after_a_lookup("cancel the nap", "cancel(alarm_id=71)", result=result)
    assert reply.text.endswith("\n1. Nap, 71\n2. Nap, 58")


def test_a_list_with_a_pending_entry_has_served_the_request(after_a_lookup):
    result = [{"id": 71, "label": "Nap", "state": "pending"}]
    assert not after_a_lookup("cancel the nap", "cancel(alarm_id=71)", result=result, due=-9).tool_calls
