"""A value that a led model has worked out from the conversation stays, whatever the weights are."""

import json

import pytest

from rawcall import Tool

from .weak_model import ACTS, ASKED, arguments, on_call, pay, push, reset, takes, use_weights

BLANK = r"User: Hello\.\nForm: Pay an amount\.\namount: "


@pytest.mark.parametrize(("habit", "amount"), [(-12, 25), (0, 4471)])
def test_a_value_that_the_model_worked_out_stands_and_one_that_it_writes_by_habit_does_not(led, habit, amount):
    beliefs = {r"amount: 4471\n$": 3, BLANK + r"25\n$": habit}
    reply = led("pay(amount=25)", beliefs=beliefs).complete(ASKED, tools=[pay])
    assert arguments(reply) == [{"amount": amount}]


@pytest.mark.parametrize(("gain", "force"), [(1, {"force": True}), (-1, {})])
def test_a_flag_that_the_model_drafted_and_confirms_on_the_form_stays_whatever_the_weights(
    led, monkeypatch, gain, force
):
    use_weights(monkeypatch, arguments={"none": 50})
    emulator = led('push(branch="main", force=true)', beliefs={r"(?s)come what may.*force: true\n$": gain})
    assert arguments(emulator.complete("Push main, come what may", tools=[push])) == [{"branch": "main", **force}]


@pytest.mark.parametrize(("said", "host"), [("reset pollux", "pollux"), ("reset the big one", "atlas")])
def test_a_listed_name_counts_as_worked_out_only_where_the_request_names_no_other(led, said, host):
    beliefs = {r'host: "pollux"\n$': 3, r'(?s)User: Hello\.\nForm: .*host: "atlas"\n$': -12}
    assert arguments(led('reset(host="atlas")', beliefs=beliefs).complete(on_call(said), tools=[reset])) == [
        {"host": host}
    ]


def test_a_value_that_an_example_holds_does_not_count_as_worked_out(led, tmp_path):
    example = {"messages": [{"role": "user", "content": "Pay 25"}], "expected": [{"pay": {"amount": [25]}}]}
    (tmp_path / "examples.jsonl").write_text(json.dumps(example))
    beliefs = {r"amount: 40\n$": 3, BLANK + r"25\n$": -12}
    emulator = led("pay(amount=25)", beliefs=beliefs, examples=tmp_path / "examples.jsonl")
    assert arguments(emulator.complete("Pay 40", tools=[pay])) == [{"amount": 40}]


@pytest.mark.parametrize(
    ("said", "kind", "drafted", "sent"),
    [
        ("7,25 euros", "number", 725, 7.25),
        ("7,25 euros", "number", 7250, 7.25),
        ("1.007,25 euros", "number", 100725, 1007.25),
        ("7,25 euros", "integer", 725, 725),
        ("7.25 euros", "number", 725, 725),
        ("the invoices (7,25)", "number", 725, 725),
        ("the invoices 3,7,25", "number", 725, 725),
    ],
)
def test_a_number_that_lost_its_decimal_comma_does_not_count_as_worked_out(led, said, kind, drafted, sent):
    tool = {"name": "pay", "description": "Pay an amount.", "parameters": {"properties": {"amount": {"type": kind}}}}
    beliefs = {r"amount: (7|7\.25|1007\.25)\n$": 3, r"\.25\n$": 1, BLANK + rf"{drafted}\n$": -12}
    reply = led(f"pay(amount={drafted})", beliefs=beliefs).complete(f"Pay {said}", tools=[tool])
    assert arguments(reply) == [{"amount": sent}]


@pytest.mark.parametrize(("value", "is_kept"), [("ann@example.com", False), ("I am sorry for that", True)])
def test_a_far_fetched_optional_value_is_not_worked_out_unless_it_is_a_sentence(led, value, is_kept):
    beliefs = {rf'extra: "{value}"\n$': -6, rf'User: Hello\.\nForm: hold\nextra: "{value}"\n$': -9}
    reply = led(f'hold(extra="{value}")', beliefs=beliefs).complete("Ann", tools=[takes("extra", kind="string")])
    assert arguments(reply) == [{"extra": value} if is_kept else {}]


@pytest.mark.parametrize(
    ("purpose", "default", "habits", "is_kept"),
    [
        ("Set a tip.", "USD", {"GBP": -4}, True),
        ("Set a tip.", "USD", {}, False),
        ("Set a tip.", "USD", {"GBP": -4, "EUR": -6}, False),
        ("Set a tip.", "GBP", {"GBP": -4}, False),
        ("Get a tip.", "USD", {"GBP": -4}, False),
    ],
)
def test_an_actions_choice_that_the_message_implies_does_not_give_way_to_another_default(
    led, purpose, default, habits, is_kept
):
    properties = {"amount": {"type": "number"}, "currency": {"enum": ["USD", "GBP", "EUR"], "default": default}}
    tool = {"name": "tip", "description": purpose, "parameters": {"properties": properties, "required": ["amount"]}}
    beliefs = {rf'User: Hello\.\n.*\ncurrency: "{choice}"\n$': gain for choice, gain in habits.items()}
    emulator = led('tip(amount=4, currency="GBP")', beliefs=ACTS | beliefs | {r"currency: not given\n$": 7})
    assert ("currency" in arguments(emulator.complete("Give him £4", tools=[tool]))[0]) == is_kept


@pytest.mark.parametrize(("drafted", "sent"), [("rsds.example.org", "rds.example.org"), ("10.0.0.7", "10.0.0.7")])
def test_an_address_that_was_copied_wrongly_does_not_count_as_worked_out(led, drafted, sent):
    beliefs = {r'"rds.example.org"\n$': 3, rf'(?s)User: Hello\.\nForm: .*"{drafted}"\n$': -12}
    reply = led(f'reset(host="{drafted}")', beliefs=beliefs).complete("Wipe rds.example.org", tools=[reset])
    assert arguments(reply) == [{"host": sent}]


@pytest.mark.parametrize(("habit", "role"), [(-14, "web"), (0, "cache")])
def test_nor_does_a_choice_where_another_is_both_likelier_and_better_supported(led, habit, role):
    blank = r"(?s)User: Hello\.\nForm: .*"
    beliefs = {r'"web"\n$': 3, blank + r'"cache"\n$': -12, blank + r'"web"\n$': habit}
    reply = led('reset(role="cache")', beliefs=beliefs).complete("Wipe the front ends", tools=[reset])
    assert arguments(reply) == [{"role": role}]


@pytest.mark.parametrize(("belief", "sent"), [(1, "ATLS"), (3, "Atlas")])
def test_a_code_for_a_name_gives_way_only_if_the_form_prefers_the_name(led, monkeypatch, belief, sent):
    use_weights(monkeypatch, arguments={"said": 9})
    beliefs = {r'"ATLS"\n$': 2, r'"Atlas"\n$': belief, r'"Atlas"\)\nUser: .*\n$': 9}
    reply = led('reset(host="ATLS")', beliefs=ACTS | beliefs).complete(
        "Wipe the box Atlas", tools=[Tool(reset, read_only=True)]
    )
    assert arguments(reply) == [{"host": sent}]
