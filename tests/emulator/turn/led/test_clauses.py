"""A value whose clause has another verb is not for this tool."""

import pytest

from rawcall.aids.clauses import clause_around

from .weak_model import ACTS, arguments, pay, use_weights

BY_CLAUSE = {"clause_behind": 3, "several_behind": 3, "several": 3, "drafted": 1}
PAYS = {r"Message: (?i:pay|settle) \d+\nMeaning: pay$": 0.9, r"Meaning: pay$": -0.01}
OTHER_VERBS = {r"Message: (?i:keep|garde|7) ?\d*\nMeaning: pay$": -9, r"pay (keep|garde) \d+\n$": -9}


@pytest.fixture
def sent(led, monkeypatch):
    use_weights(monkeypatch, rival=BY_CLAUSE, next_call={"bias": 9})

    def run(said, *drafts, beliefs=()):
        reply = led(*drafts, beliefs=ACTS | PAYS | OTHER_VERBS | dict(beliefs)).complete(said, tools=[pay])
        return [it["amount"] for it in arguments(reply)]

    return run


@pytest.mark.parametrize("said", ["Pay 5 but keep 7", "Pay 5 et garde 7"])
def test_no_further_call_is_made_for_it(sent, said):
    assert sent(said, "pay(amount=5),", "pay(amount=7)") == [5]


@pytest.mark.parametrize("said", ["Pay 5 and 7", "Pay 5 et settle 7"])
def test_a_bare_value_and_a_verb_that_means_the_same_get_their_call(sent, said):
    assert sent(said, "pay(amount=5),", "pay(amount=7)") == [5, 7]


def test_the_ordered_value_takes_its_place_though_the_model_would_name_the_first(sent):
    assert sent("Keep 7 but pay 5", "pay(amount=7)", beliefs={r"Meant amount: 5(\n| and)\Z": -9}) == [5]


@pytest.mark.parametrize(
    ("text", "value", "clause"),
    [
        ("Open a.txt, and then print b.txt now. Thanks", "b.txt", "print b.txt now"),
        ("Open a.txt, and then print b.txt", "a.txt", "Open a.txt"),
        ("Zahle 1,250 und behalte 3.50", "3.50", "behalte 3.50"),
        ("关闭12，保留19。", "19", "保留19"),
    ],
)
def test_a_clause_ends_at_a_mark_or_a_joining_word(text, value, clause):
    start = text.index(value)
    assert text[clause_around(text, start, start + len(value))] == clause
