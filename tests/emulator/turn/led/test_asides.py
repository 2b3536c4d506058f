"""An action is not repeated for a value whose clause, read by itself, does not order it."""

import pytest

from .weak_model import arguments, looked_up, pay, use_weights

DOUBTFUL = {"unrelated.bias": -1, "missing.bias": -9, "no_order.bias": -9}  # an order has a chance of about 0.7
SURE = DOUBTFUL | {"unrelated.bias": -9}


@pytest.fixture
def after_paying(led, monkeypatch):
    def reply(said, first_call):
        use_weights(monkeypatch, next_call={"bias": 9}, first_call=first_call)
        return led("pay(amount=7)").complete(looked_up(said, "pay", {"amount": 5}, "receipt R-1"), tools=[pay])

    return reply


@pytest.mark.parametrize("said", ["Pay the 5, and keep the 7", "Pay the 5. The 7 can wait", "Pay the 5; I owe you 7"])
def test_it_is_offered_and_not_made(after_paying, said):
    reply = after_paying(said, DOUBTFUL)
    assert not reply.tool_calls and reply.text.endswith("(amount: 7)?")


def test_it_is_made_where_the_model_hears_an_order_in_the_clause(after_paying):
    assert arguments(after_paying("Pay the 5, and settle the 7", SURE)) == [{"amount": 7}]


@pytest.mark.parametrize(
    "said",
    [
        "Pay the 5 and the 7",
        "Pay the 5 and the 7 thanks",
        "Pay the 5, and finally 7 for the bills",
        "Pay the 5, and do the same with 7",
        "Pay the 5, and go on to pay the 7",
        "The 5 and the 7 are due, so pay them",
    ],
)
def test_a_clause_without_a_verb_of_its_own_is_not_asked_about(after_paying, said):
    assert arguments(after_paying(said, DOUBTFUL)) == [{"amount": 7}]
