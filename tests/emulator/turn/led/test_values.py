"""When another value takes the place of a led model's own."""

from typing import Literal

import pytest

from rawcall import Aids

from .weak_model import ACTS, ASKED, arguments, on_call, pay, push, reset, tool_with, use_weights


@pytest.mark.parametrize(
    ("said", "tool", "draft", "written"),
    [
        ("Push main, and avoid force", push, 'push(branch="main", force=false)', {"branch": "main", "force": False}),
        ("Push air-force-one.", push, 'push(branch="air-force-one")', {"branch": "air-force-one"}),
        ("The amount is 300. Pay half of it.", pay, "pay(amount=150)", {"amount": 150}),
        ("Pay a quarter of a hundred, the amount of invoice 4471", pay, "pay(amount=25)", {"amount": 25}),
    ],
)
def test_a_candidate_that_the_model_does_not_prefer_changes_nothing(led, said, tool, draft, written):
    reply = led(draft, readings={"branch": '"other"'}).complete(said, tools=[tool])
    assert any(len(it.options) > 1 for it in reply.trace.weighings if it.question == "arguments")
    assert arguments(reply) == [written]


@pytest.mark.parametrize(("aids", "force"), [(True, {}), (Aids(arguments=False), {"force": True})])
def test_one_that_it_prefers_replaces_the_draft(led, aids, force):
    emulator = led('push(branch="main", force=true)', beliefs={r"force: not given\n$": 3}, aids=aids)
    reply = emulator.complete("Push main", tools=[push])
    assert arguments(reply) == [{"branch": "main", **force}]
    assert ("amend" in [decision.action for decision in reply.trace.decisions]) == (aids is True)
    assert reply.tool_calls[0].confidence == pytest.approx(0.881 if force else 0.731, abs=0.001)


def test_that_a_value_was_said_is_not_enough_to_put_it_in_the_drafts_place(led, monkeypatch):
    use_weights(monkeypatch, arguments={"said": 50})
    assert arguments(led("pay(amount=25)").complete(ASKED, tools=[pay])) == [{"amount": 25}]


@pytest.mark.parametrize(
    ("purpose", "owner", "sent"), [("Get", "Ada", "Ada"), ("Get", "us", "Bo"), ("Set", "Ada", "Bo")]
)
def test_a_name_that_explains_the_request_replaces_only_a_lookups_value(led, monkeypatch, purpose, owner, sent):
    use_weights(monkeypatch, arguments={"said": 50})
    tool = {"name": "orders", "description": purpose, "parameters": {"properties": {"owner": {"type": "string"}}}}
    beliefs = ACTS | {rf'owner="{owner}"\)\nUser: .*\n$': 3}
    emulator = led('orders(owner="Bo")', beliefs=beliefs, readings={"owner": f'"{owner}"'})
    assert arguments(emulator.complete(f"The orders of {owner}", tools=[tool])) == [{"owner": sent}]


@pytest.mark.parametrize(("said", "is_kept"), [("six months", True), ("some time", False)])
def test_only_a_value_that_something_speaks_for_has_the_benefit_of_the_doubt(led, monkeypatch, said, is_kept):
    def get_rain(span: Literal["six_months", "year"] = "year"):
        """Get the rainfall."""

    use_weights(monkeypatch, arguments={"none": 0.2})
    reply = led('get_rain(span="six_months")', beliefs=ACTS).complete(f"Rain over {said}", tools=[get_rain])
    assert arguments(reply) == [{"span": "six_months"} if is_kept else {}]


def test_a_value_counts_against_a_line_where_another_fits_it_better(led, monkeypatch):
    def get_songs(genre: str = "", artist: str = ""):
        """Get songs."""

    use_weights(monkeypatch, arguments={"drafted": 1, "better_elsewhere": -2})
    emulator = led('get_songs(genre="Ada", artist="Ada")', beliefs=ACTS | {r'artist: "Ada"\n$': 3})
    assert arguments(emulator.complete("Songs of Ada", tools=[get_songs])) == [{"artist": "Ada"}]


def test_an_action_never_loses_the_only_argument_that_holds_the_users_words(led, monkeypatch):
    use_weights(monkeypatch, arguments={"none": 50})
    reply = led('reset(host="castor", role="web")', beliefs=ACTS).complete(on_call("reset castor"), tools=[reset])
    assert arguments(reply) == [{"host": "castor"}]


@pytest.mark.parametrize(("draft", "sent"), [('reset(host="caches")', {"role": "cache"}), ("reset()", {})])
def test_a_choice_moves_to_its_key_only_if_the_model_drafted_it_under_another(led, monkeypatch, draft, sent):
    use_weights(monkeypatch, arguments={"holds_listed": -50, "named": 50})
    assert arguments(led(draft, beliefs=ACTS).complete(on_call("reset the caches"), tools=[reset])) == [sent]


def test_a_request_that_is_too_long_for_the_form_keeps_its_draft(led):
    emulator = led("pay(amount=1250)", beliefs={r"amount: 90\n$": 9})
    reply = emulator.complete("Last time it was 90. " * 100 + "Pay 1250. " + "Thank you. " * 100, tools=[pay])
    assert arguments(reply) == [{"amount": 1250}]


def find_dish(name: str):
    """Get a recipe."""


def drop_table(name: str):
    """Edit the database by dropping a table."""


@pytest.mark.parametrize(
    ("said", "tool", "value", "is_plain"),
    [
        ("Find the dish risotto", find_dish, "risotto", True),
        ("Drop the table 'logs'", drop_table, "logs", True),
        ("How do I cook risotto?", find_dish, "risotto", False),
        ("Find a dish with rice", find_dish, "risotto", False),
        ("Find a dish", find_dish, "dish", False),
        ("Drop the table from before", drop_table, "from before", False),
    ],
)
def test_the_form_is_skipped_where_the_request_names_the_tool_and_each_value(led, said, tool, value, is_plain):
    emulator = led(f'{tool.__name__}(name="{value}")', beliefs=ACTS)
    assert arguments(emulator.complete(said, tools=[tool])) == [{"name": value}]
    assert any("Form:" in job.prompt for job in emulator.backend.jobs) != is_plain


@pytest.mark.parametrize(("purpose", "nights"), [("Get", 12), ("Set", 1)])
def test_one_number_is_not_put_into_two_of_an_actions_parameters(led, purpose, nights):
    tool = tool_with(purpose, room={"type": "integer"}, nights={"type": "integer"})
    reply = led("visit(room=12, nights=1)", beliefs=ACTS | {r": 12\n$": 3}).complete("Take 12", tools=[tool])
    assert arguments(reply) == [{"room": 12, "nights": nights}]
