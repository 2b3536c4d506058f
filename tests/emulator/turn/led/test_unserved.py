"""The answer from results does not claim an order that no call has served."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rawcall.aids.clauses import unused_clauses, without
from rawcall_parsers import Toolset

from .weak_model import ACTS, looked_up, pay, use_weights

PUSH = {"name": "push", "parameters": {"properties": {"branch": {"type": "string"}, "force": {"type": "boolean"}}}}
LEFT = "I have taken no separate step for this part: “order a taxi”."


@pytest.fixture
def answer(led, monkeypatch):
    def reply(said, weights, beliefs=()):
        use_weights(monkeypatch, rest=weights, next_call={"bias": -9})
        emulator = led(beliefs=ACTS | dict(beliefs))
        text = emulator.complete(looked_up(said, "pay", {"amount": 5}, "receipt R-1"), tools=[pay]).text
        return text, emulator.backend.jobs[-1].prompt.rpartition("I asked: ")[2].partition("\n")[0]

    return reply


@pytest.mark.parametrize(
    ("log_odds", "text", "shown"),
    [(3, f"In words.\n\n{LEFT}", "Pay 5."), (0, "In words.", "Pay 5."), (-3, "In words.", "Pay 5, and order a taxi.")],
)
def test_a_likely_order_is_hidden_from_the_model_and_the_user_is_told_of_a_sure_one(answer, log_odds, text, shown):
    assert answer("Pay 5, and order a taxi.", {"bias": log_odds}) == (text, shown)


@pytest.mark.parametrize(("kind", "is_told"), [("another task", True), ("a remark", False)])
def test_the_model_says_what_the_clause_is(answer, kind, is_told):
    text, _ = answer("Pay 5 and order a taxi", {"forwards_remark": 3}, {f'"order a taxi" is {kind}$': 5})
    assert text.endswith(LEFT) is is_told


def test_the_line_is_in_the_users_language_and_their_words_stay_text(answer):
    text, _ = answer("Bezahle bitte 5 Euro und bestelle mir {0} ein Taxi zum Bahnhof", {"bias": 9})
    assert text.endswith("nichts eigens unternommen: „bestelle mir {0} ein Taxi zum Bahnhof“.")


@pytest.mark.parametrize(("log_odds", "is_shown"), [(0, True), (3, False)])
def test_after_a_lookup_only_a_sure_order_is_hidden(led, monkeypatch, log_odds, is_shown):
    def get_dues():
        """Get what is owed."""

    use_weights(monkeypatch, rest={"bias": log_odds}, next_call={"bias": -9})
    messages = looked_up("Get my dues and add the fees", "get_dues", {}, "9 euros")
    assert ("add the fees" in led(beliefs=ACTS).complete(messages, tools=[get_dues]).trace.prompt) is is_shown


def test_several_lines_may_be_a_pasted_text(answer):
    assert answer("Pay 5.\nOrder a taxi.", {"bias": 9})[0] == "In words."


@pytest.mark.parametrize(
    ("said", "values", "unused", "rest"),
    [
        ("Tag the release, then push main", {"branch": "main"}, ["Tag the release"], "push main"),
        ("Review main and push main", {"branch": "main"}, ["Review main"], "push main"),
        ("Push main, run it, and tell Ann.", {"branch": "main"}, ["run it", "tell Ann"], "Push main."),
        ("Push main and force it", {"branch": "main", "force": True}, [], "Push main and force it"),
        ("Push main and force it", {"branch": "main"}, ["force it"], "Push main"),
        ("Push it, main I mean, please", {"branch": "main"}, [], "Push it, main I mean, please"),
        ("Main is ready. Send it up.", {"branch": "main"}, [], "Main is ready. Send it up."),
    ],
)
def test_a_clause_is_unused_if_it_has_no_verb_value_or_flag_of_a_call(said, values, unused, rest):
    clauses = unused_clauses(said, [(Toolset([PUSH])["push"], values)])
    assert ([said[it] for it in clauses], without(said, clauses)) == (unused, rest)


@given(
    st.lists(st.sampled_from(["push", "main", "tag it", "and", "then", ",", ".", "&", "。", "?", "{}"]), max_size=12)
)
def test_no_word_of_the_other_clauses_is_lost_with_the_unused_ones(words):
    said = " ".join(words)
    clauses = unused_clauses(said, [(Toolset([PUSH])["push"], {"branch": "main"})])
    rest = without(said, clauses)
    for word in ("push", "main", "tag it"):
        assert rest.count(word) == said.count(word) - sum(said[it].count(word) for it in clauses)
