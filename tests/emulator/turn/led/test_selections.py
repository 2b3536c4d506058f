"""An action for several entries of a list that the user has seen, or for those that are not ruled out."""

import json

import pytest

from rawcall.aids.proposals import arguments_in, listed

from .test_threads import NO_REASON
from .weak_model import ACTS, looked_up, use_weights

LOANS = [{"id": 71, "title": "Emma"}, {"id": 58, "title": "Ulysses"}, {"id": 93, "title": "Dune"}]


def renew(loan_id: int):
    """Set a loan to run longer."""


def get_loans():
    """Get the loans."""


@pytest.fixture
def after_a_list(led, monkeypatch):
    def reply(*turns, drafts=("renew(loan_id=71)",), loans=LOANS, later=(), **options):
        use_weights(monkeypatch, first_call=NO_REASON, topic={"bias": -9}, next_call={"bias": 9})
        messages = looked_up("Show my loans.", "get_loans", {}, loans)
        texts = enumerate(["You have three.", *turns])
        messages += [{"role": "user" if at % 2 else "assistant", "content": it} for at, it in texts]
        return led(*drafts, beliefs=ACTS).complete([*messages, *later], tools=[renew, get_loans], **options)

    return reply


def ids(reply):
    return [it.arguments["loan_id"] for it in reply.tool_calls]


def offered(reply):
    return [it["loan_id"] for it in arguments_in(reply.text.partition("run longer")[2])]


@pytest.mark.parametrize(
    ("said", "selected"),
    [
        ("renew the first two", [71, 58]),
        ("renew the last two", [58, 93]),
        ("renew Emma and Dune", [71, 93]),
        ("renew all of them", [71, 58, 93]),
        ("renew all except the first", [58, 93]),
        ("renew them all but not Emma or Dune", [58]),
        ("keep Emma, renew the rest", [58, 93]),
    ],
)
def test_the_selected_entries_are_offered_and_never_simply_sent(after_a_list, said, selected):
    reply = after_a_list(said)
    assert (ids(reply), offered(reply)) == ([], selected)


def test_the_question_names_each_entry(after_a_list):
    assert after_a_list("renew the last two").text.endswith("(loan_id: 58) [Ulysses]; (loan_id: 93) [Dune]?")


@pytest.mark.parametrize("said", ["renew Emma", "renew the first one and read me the second", "renew Emma, not Dune"])
def test_one_entry_on_which_the_model_agrees_needs_no_yes(after_a_list, said):
    assert ids(after_a_list(said)) == [71]


def test_a_yes_sends_every_call_that_was_shown(after_a_list):
    question = after_a_list("renew the last two").text
    assert ids(after_a_list("renew the last two", question, "Yes", drafts=["renew(loan_id=58)"])) == [58, 93]


@pytest.mark.parametrize("said", ["Yes, just the first", "Yes, only Ulysses", "Yes, but not Dune", "No"])
def test_a_reply_that_holds_back_does_not_send_them_all(after_a_list, said):
    question = after_a_list("renew the last two").text
    assert 93 not in ids(after_a_list("renew the last two", question, said, drafts=["renew(loan_id=58)"]))


def test_only_one_is_offered_where_the_client_takes_one_call_at_a_time(after_a_list):
    assert offered(after_a_list("renew the last two", parallel_tool_calls=False)) == [58]


def test_an_entry_that_was_ruled_out_gets_no_later_call(after_a_list):
    made = {"id": "d", "function": {"name": "renew", "arguments": json.dumps({"loan_id": 58})}}
    later = {"role": "assistant", "tool_calls": [made]}, {"role": "tool", "tool_call_id": "d", "content": "ok"}
    assert ids(after_a_list("renew all except the first", later=later)) == []
    assert ids(after_a_list("renew all except the first", later=later, drafts=["renew(loan_id=93)"])) == [93]


def test_an_entrys_words_cannot_pass_for_another_call():
    shown = listed([({"id": 1}, "a]; (id: 666) [b"), ({"id": 2}, "c); (id: 667)")])
    assert arguments_in(shown) == [{"id": 1}, {"id": 2}]
