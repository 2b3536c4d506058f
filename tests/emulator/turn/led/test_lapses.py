"""Our own questions, and the messages that answer them or pass over them."""

import pytest

from rawcall.aids.proposals import arguments_in, in_brackets
from rawcall.turn.intents import Intents

from .test_threads import NO_REASON, talk
from .weak_model import ACTS, arguments, looked_up, pay, use_weights

TO_CONFIRM = "I have not done anything yet. Shall I go ahead with this: Pay an amount (amount: 5)?"
FOR_A_VALUE = "Could you tell me this: amount (pay)?"


def balance(account: str):
    """Get an account's balance."""


def turn(led, monkeypatch, messages, draft, lapse, tools=(pay, balance), beliefs=(), **options):
    use_weights(monkeypatch, first_call=NO_REASON, lapse={"bias": lapse}, topic={"bias": -9}, arguments={"drafted": 9})
    emulator = led(draft, beliefs=ACTS | dict(beliefs), **options)
    reply = emulator.complete(messages, tools=tools)
    return reply, next(job.prompt for job in emulator.backend.jobs if job.logprobs)


@pytest.mark.parametrize(
    "question",
    [TO_CONFIRM, FOR_A_VALUE, "Je n'ai encore rien fait. Dois-je faire ceci : Pay an amount (amount: 5) ?"],
)
def test_a_question_that_is_passed_over_leaves_with_its_request(led, monkeypatch, question):
    messages = [{"role": "system", "content": "Be kind."}, *talk("Ann is owed 5.", question, "Balance of savings?")]
    reply, prompt = turn(led, monkeypatch, messages, 'balance(account="savings")', 9)
    assert arguments(reply) == [{"account": "savings"}]
    assert "Be kind." in prompt
    assert question not in prompt
    assert "Ann" not in prompt


def test_a_question_of_the_assistants_own_stays(led, monkeypatch):
    messages = talk("Ann is owed 5.", "Shall I pay it?", "Balance of savings?")
    assert "Shall I pay it?" in turn(led, monkeypatch, messages, 'balance(account="savings")', 9)[1]


@pytest.mark.parametrize("layout", ["chatml", "llama2", "mistral"])
def test_the_results_before_such_a_question_stay(led, monkeypatch, layout):
    messages = looked_up("Pay Ann if I can.", "balance", {"account": "main"}, "740 euros")
    messages += talk("", TO_CONFIRM, "Balance of savings?")[1:]
    _, prompt = turn(led, monkeypatch, messages, 'balance(account="savings")', 9, template=layout)
    assert "740 euros" in prompt
    assert TO_CONFIRM not in prompt


@pytest.mark.parametrize(("question", "stays"), [(TO_CONFIRM, False), (FOR_A_VALUE, True)])
def test_in_doubt_only_a_question_for_a_value_stays(led, monkeypatch, question, stays):
    messages = talk("Ann is owed money.", question, "Balance of savings?")
    assert ("Ann" in turn(led, monkeypatch, messages, 'balance(account="savings")', 0.5)[1]) is stays


@pytest.mark.parametrize(("lapse", "is_paid"), [(-9, True), (-0.2, False)])
def test_a_message_that_may_be_no_answer_does_not_run_the_proposed_action(led, monkeypatch, lapse, is_paid):
    reply, _ = turn(led, monkeypatch, talk("Ann is owed 5.", TO_CONFIRM, "Hm."), "pay(amount=5)", lapse, [pay])
    assert (bool(reply.tool_calls), reply.text) == (is_paid, "" if is_paid else TO_CONFIRM)


@pytest.mark.parametrize(("said", "is_paid"), [("Ta.", False), ("Yes, ta.", True)])
def test_thanks_alone_are_no_yes(led, monkeypatch, said, is_paid):
    messages, beliefs = talk("Ann is owed 5.", TO_CONFIRM, said), {"Ann thanks$": 9}
    assert bool(turn(led, monkeypatch, messages, "pay(amount=5)", -9, [pay], beliefs)[0].tool_calls) is is_paid


@pytest.mark.parametrize(
    ("said", "amount"), [("Yes.", 5), ("Yes, go-ahead.", 5), ("Yes, 8.", 8), ("Yes, but double it.", 8)]
)
def test_a_plain_yes_runs_the_call_that_was_shown(led, monkeypatch, said, amount):
    messages, beliefs = talk("Ann is owed 5.", TO_CONFIRM, said), {"Ann agrees$": 9}
    reply, _ = turn(led, monkeypatch, messages, "pay(amount=8)", -9, [pay], beliefs)
    assert arguments(reply) == [{"amount": amount}]


@pytest.mark.parametrize("said", ["Scratch that, she has it.", "Her address is a.n@mail.example now"])
def test_the_shown_call_is_not_run_after_words_against_it(led, monkeypatch, said):
    messages, beliefs = talk("Ann is owed 5.", TO_CONFIRM, said), {"Ann agrees$": 9}
    assert turn(led, monkeypatch, messages, "pay(amount=5)", -9, [pay], beliefs)[0].text == TO_CONFIRM


@pytest.mark.parametrize(("said", "is_paid"), [("Yes, but hold off for now.", False), ("Yes, but be quick.", True)])
def test_a_yes_that_puts_the_action_off_does_not_run_it(led, monkeypatch, said, is_paid):
    messages = talk("Pay Ann 5.", "Please confirm: 5 to Ann.", said)
    assert bool(turn(led, monkeypatch, messages, "pay(amount=5)", -9, [pay])[0].tool_calls) is is_paid


@pytest.mark.parametrize("values", [{"to": 'Ann, b: "c")', "tags": [1, {"x": None}], "größe": 1.5}, {"on": True}])
def test_the_shown_values_can_be_read_back(values):
    assert arguments_in(in_brackets(values) + " [an entry]?") == [values]
    assert arguments_in(in_brackets(values)[:-2]) == []


@pytest.mark.parametrize(("lapse", "shown"), [(-9, "pay"), (0, "balance")])
def test_a_sure_answer_is_for_the_tool_that_was_asked_about(led, monkeypatch, lapse, shown):
    messages, beliefs = talk("Ann, then.", FOR_A_VALUE, "7"), {r"(?s)\nbalance\(\.\.\.\)\n.*User: 7\n$": 20}
    assert f"def {shown}(" in turn(led, monkeypatch, messages, "pay(amount=7)", lapse, beliefs=beliefs)[1]


@pytest.mark.parametrize(("called", "stays"), [("balance", False), ("pay", True)])
def test_an_earlier_question_stays_only_if_its_call_followed(led, monkeypatch, called, stays):
    values = {"amount": 5} if called == "pay" else {"account": "main"}
    messages = [*talk("Ann is owed 5.", TO_CONFIRM), *looked_up("Well.", called, values, "ok")]
    messages += talk("", "Done.", "Balance of savings?")[1:]
    assert (TO_CONFIRM in turn(led, monkeypatch, messages, 'balance(account="savings")', -9)[1]) is stays


@pytest.mark.parametrize(("asked", "reading"), [("Ann is owed 5.", "detail"), ("The amount for Ann is 5.", "yes")])
def test_a_bare_yes_never_runs_other_values_than_were_shown(led, monkeypatch, asked, reading):
    readings = dict.fromkeys(("yes", "detail", "change", "prohibition", "report", "question", "thanks"), 0.02)
    monkeypatch.setattr(Intents, "reply", readings | {"yes": 0.2, reading: 0.7})
    reply, _ = turn(led, monkeypatch, talk(asked, TO_CONFIRM, "yes"), "pay(amount=8)", -9, [pay])
    assert arguments(reply) == [{"amount": 5}]


def test_a_value_that_was_neither_shown_nor_said_is_put_to_the_user(led, monkeypatch):
    messages = talk("Ann is owed 5.", TO_CONFIRM, "Absolutely.")
    reply, _ = turn(led, monkeypatch, messages, "pay(amount=8)", -9, [pay], {"Ann agrees$": 9})
    assert (arguments(reply), reply.text) == ([], TO_CONFIRM.replace("5", "8"))
