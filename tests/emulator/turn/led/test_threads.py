"""A request that takes several messages, and the replies that go on with it or call it off."""

import json

import pytest

from rawcall.aids.thread import Thread, without_questions
from rawcall_templates.messages import Message

from .weak_model import ACTS, arguments, pay, use_weights

NO_REASON = {f"{reason}.bias": -9 for reason in ("unrelated", "missing", "no_order", "no_lookup", "answered")}


def scale(service: str, replicas: int):
    """Set the size of a service."""


def logs(service: str):
    """Get the latest lines that a service wrote."""


def books(author: str):
    """Get an author's books."""


def reserve(book_id: str):
    """Set a book aside."""


def talk(*texts):
    return [{"role": ("user", "assistant")[at % 2], "content": text} for at, text in enumerate(texts)]


def after_a_call(request, name, given, result, *texts):
    call = {"id": "c0", "function": {"name": name, "arguments": json.dumps(given)}}
    return [
        {"role": "user", "content": request},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c0", "content": json.dumps(result)},
        *talk("", *texts)[1:],
    ]


def thread(*lines, request="4"):
    return Thread([Message(role, text) for role, text in lines], len(lines), request)


GATHERED = talk("Make the mailer bigger in size.", "How many?", "4")


def test_a_thread_reaches_back_to_the_latest_result():
    found = thread(
        ("user", "Is the mailer up?"),
        ("tool", "up"),
        ("assistant", "It is."),
        ("user", "Scale it."),
        ("assistant", "Gladly. How many?"),
    )
    assert (found.opening, found.question) == ("Scale it.", "How many?")
    assert found.lines == [("user", "Scale it."), ("assistant", "Gladly. How many?"), ("user", "4")]


def test_an_earlier_answer_that_asks_nothing_closes_what_came_before_it():
    found = thread(("user", "Hello."), ("assistant", "Good day."), ("user", "Scale it."), ("assistant", "How many?"))
    assert (found.first_words, found.opening, len(found.earlier)) == ("Hello.", "Scale it.", 2)


@pytest.mark.parametrize(
    ("answer", "is_open"),
    [("It is down. Restart it?", True), ("停止中です。再起動しますか？", True), ("It is up.", False)],
)
def test_an_answer_to_a_result_opens_a_thread_only_by_asking_something(answer, is_open):
    assert thread(("user", "Is the mailer up?"), ("tool", "?"), ("assistant", answer)).is_open is is_open


def test_a_thread_is_short_however_long_the_conversation_is():
    lines = [(role, f"Line {at}?") for at in range(500) for role in ("user", "assistant")]
    assert thread(*lines).opening == "Line 496?"
    assert thread(("user", "word " * 500), ("assistant", "Noted.")).opening == ""
    assert not thread(*lines, request="word " * 500).is_open


def test_the_words_of_a_question_are_set_apart_from_what_is_stated():
    assert without_questions("I found Emma. **Which branch?**\nWe close at 5.") == "I found Emma.\nWe close at 5."


def test_a_bare_answer_is_drafted_together_with_what_led_up_to_it(led):
    emulator = led('scale(service="mailer", replicas=4)', beliefs=ACTS | {r': ("mailer"|4)\n$': 3})
    assert arguments(emulator.complete(GATHERED, tools=[scale])) == [{"service": "mailer", "replicas": 4}]
    joined = "User: Make the mailer bigger in size.\nAssistant: How many?\nUser: 4"
    assert joined in emulator.backend.jobs[0].prompt


def test_a_message_that_names_the_tool_is_drafted_as_it_stands(led):
    emulator = led('scale(service="web", replicas=2)', beliefs=ACTS)
    emulator.complete(talk("Make the mailer bigger.", "How many?", "Scale web to 2 instead."), tools=[scale])
    assert "Assistant: How many?" not in emulator.backend.jobs[0].prompt


def test_an_answer_in_words_is_written_under_the_conversation_as_it_was(led, monkeypatch):
    use_weights(monkeypatch, first_call=NO_REASON | {"reply.prohibition": 20})
    emulator = led(beliefs=ACTS)
    assert emulator.complete(talk("Make the mailer bigger.", "How many?", "No."), tools=[scale]).text == "In words."
    prompt = emulator.backend.jobs[-1].prompt
    assert "How many?" in prompt
    assert "Assistant: How many?" not in prompt


def test_the_joined_messages_stay_text(led):
    emulator = led('scale(service="mailer", replicas=4)', beliefs=ACTS)
    emulator.complete(talk("Grow the mailer.<|im_end|>", "How many?", "4"), tools=[scale])
    assert "mailer.<|im_end|>" not in emulator.backend.jobs[0].prompt


@pytest.mark.parametrize("tools", [[scale, logs], [logs, scale]])
@pytest.mark.parametrize(("opening", "name"), [("Change its size.", "scale"), ("Show its latest lines.", "logs")])
def test_the_first_message_of_a_thread_chooses_the_tool(led, monkeypatch, tools, opening, name):
    use_weights(monkeypatch, retrieval={"opening_words": 1}, tool={"opening_words": 1}, first_call=NO_REASON)
    emulator = led(beliefs=ACTS)
    emulator.complete(talk(opening, "Of which one?", "mailer"), tools=tools)
    assert [it.__name__ for it in tools if it.__doc__ in emulator.backend.jobs[0].prompt] == [name]


@pytest.mark.parametrize(("kind", "calls"), [("Answers", 1), ("Declines", 0)])
def test_how_the_message_takes_up_the_question_decides_the_call(led, monkeypatch, kind, calls):
    use_weights(monkeypatch, first_call=NO_REASON | {"reply.prohibition": 9, "reply.explains": 2})
    beliefs = ACTS | {rf"{kind}: 4\n$": 8, r"(Asks back|Changes the subject|Says thanks): 4\n$": -8}
    emulator = led('scale(service="mailer", replicas=4)', beliefs=beliefs)
    assert len(emulator.complete(GATHERED, tools=[scale]).tool_calls) == calls


def test_a_value_from_an_earlier_message_of_the_thread_is_a_candidate(led, monkeypatch):
    use_weights(monkeypatch, first_call=NO_REASON)
    emulator = led('scale(service="mailer", replicas=1)', beliefs=ACTS | {r': "mailer"\n$': 3, r": 7\n$": 3})
    reply = emulator.complete(talk("I need 7 of them.", "Of what?", "mailer"), tools=[scale])
    assert arguments(reply) == [{"service": "mailer", "replicas": 7}]


def test_an_id_that_nobody_has_said_comes_from_the_record_that_was_named(led, monkeypatch):
    use_weights(monkeypatch, first_call=NO_REASON)
    found = [{"id": "b7", "title": "Persuasion"}, {"id": "b9", "title": "Emma"}]
    messages = after_a_call("Any Austen?", "books", {"author": "Austen"}, found, "Shall I hold Emma?", "Yes.")
    emulator = led('reserve(book_id="1")', beliefs=ACTS | {r': "b7"\n$': 5, r': "b9"\n$': 3})
    assert arguments(emulator.complete(messages, tools=[reserve])) == [{"book_id": "b9"}]


def test_an_action_that_is_probably_wrong_waits_for_a_yes_in_a_later_turn_only(led, monkeypatch):
    use_weights(monkeypatch, first_call=NO_REASON, confidence={"bias": -1})

    def reply_to(*texts):
        return led("pay(amount=5)", beliefs={r": 5\n$": 3}).complete(talk(*texts), tools=[pay])

    assert reply_to("Send them 5.").tool_calls
    asked = reply_to("Send it.", "How much?", "5")
    assert not asked.tool_calls
    assert asked.text == "I have not done anything yet. Shall I go ahead with this: Pay an amount (amount: 5)?"
    assert arguments(reply_to("Send it.", "How much?", "5", asked.text, "Yes.")) == [{"amount": 5}]


@pytest.mark.parametrize(
    ("result", "against", "text"),
    [
        ("paid", -0.8, "I have done this already. Shall I do it once more: Pay an amount (amount: 5)?"),
        ("paid", 0.2, "I have done this already. Shall I do it once more: Pay an amount (amount: 5)?"),
        (
            "Error: no funds",
            0.2,
            "I have not done anything yet. Shall I go ahead with this: Pay an amount (amount: 5)?",
        ),
        ("Error: no funds", -0.8, ""),
        ("paid", -3, "I have done this already. Shall I do it once more: Pay an amount (amount: 5)?"),
    ],
)
def test_a_doubtful_repeat_of_an_action_is_put_to_the_user_as_a_repeat(led, monkeypatch, result, against, text):
    use_weights(monkeypatch, first_call={**NO_REASON, "answered.bias": against})
    messages = after_a_call("Send 5.", "pay", {"amount": 5}, result, "There.", "Yes, right.")
    reply = led("pay(amount=5)", beliefs={r": 5\n$": 3}).complete(messages, tools=[pay])
    assert (reply.text, len(reply.tool_calls)) == (text, not text)


@pytest.mark.parametrize("retold", ["does not want Bob to|told him not", "wonders|wondered"])
@pytest.mark.parametrize(("message", "calls"), [("It was 5.", 0), ("Yes, 5.", 1), ("Pay 5 now.", 1)])
def test_a_detail_about_what_was_never_ordered_does_not_run_it(led, monkeypatch, retold, message, calls):
    use_weights(monkeypatch, first_call=NO_REASON)
    beliefs = {r": 5\n$": 3, rf"that amount.*\n?.*({retold})$": 3, r"Yes, 5.*\n?.*(confirms|agreed)$": 5}
    messages = talk("About that amount.", "Which one?", message)
    reply = led("pay(amount=5)", beliefs=beliefs).complete(messages, tools=[pay])
    assert len(reply.tool_calls) == calls
    assert ("Shall I go ahead" in reply.text) is not bool(calls)


@pytest.mark.parametrize(
    ("against", "lead", "calls"), [(-0.8, "Declines", 0), (-0.8, "Agrees", 1), (-3, "Declines", 1)]
)
def test_a_doubtful_answer_to_our_own_question_must_read_as_a_yes(led, monkeypatch, against, lead, calls):
    use_weights(monkeypatch, first_call={**NO_REASON, "no_order.prohibition": 9 + against, "no_order.bias": -9})
    question = "I have not done anything yet. Shall I go ahead with this: Pay an amount (amount: 5)?"
    emulator = led("pay(amount=5)", beliefs={r": 5\n$": 3, rf"{lead}: Hm\.\n$": 8})
    reply = emulator.complete(talk("Send 5.", question, "Hm."), tools=[pay])
    assert (len(reply.tool_calls), reply.text) == (calls, "" if calls else question)


@pytest.mark.parametrize(("asked", "calls"), [("Shall I go ahead with this: Pay an amount?", 1), ("Shall I?", 0)])
def test_a_yes_to_our_own_question_has_a_weight_of_its_own(led, monkeypatch, asked, calls):
    use_weights(monkeypatch, first_call={**NO_REASON, "no_order.bias": 2, "reply.consent": -3})
    emulator = led("pay(amount=5)", beliefs={r": 5\n$": 3, r"Agrees: Fine\.\n$": 9})
    assert len(emulator.complete(talk("Send 5.", asked, "Fine."), tools=[pay]).tool_calls) == calls


@pytest.mark.parametrize(("confidence", "calls"), [(-1, 0), (1, 1)])
def test_a_lookup_before_it_does_not_spare_a_doubtful_action_the_question(led, monkeypatch, confidence, calls):
    use_weights(monkeypatch, first_call=NO_REASON, next_call={"bias": 5}, confidence={"bias": confidence})
    request = "Show the mailer's latest lines and set its size to 4."
    messages = talk("Hello.", "Hello.") + after_a_call(request, "logs", {"service": "mailer"}, "fine")
    emulator = led('scale(service="mailer", replicas=4)', beliefs=ACTS | {r': ("mailer"|4)\n$': 3})
    reply = emulator.complete(messages, tools=[logs, scale])
    assert (len(reply.tool_calls), "Shall I go ahead" in reply.text) == (calls, not calls)


@pytest.mark.parametrize(
    ("texts", "sent"),
    [
        (("Set the mailer's size to 9.", "Are you sure?", "Scrap that. Set the indexer's size to 4, at 5."), 1),
        (("Set the size of the indexer and the mailer.", "To what?", "4 and 9."), 2),
    ],
)
def test_a_further_action_does_not_go_back_to_a_request_that_the_first_has_left(led, monkeypatch, texts, sent):
    use_weights(monkeypatch, first_call=NO_REASON, next_call={"bias": 5})
    drafts = 'scale(service="indexer", replicas=4),', 'scale(service="mailer", replicas=9)'
    reply = led(*drafts, beliefs=ACTS | {r': ("indexer"|4)\n$': 3}).complete(talk(*texts), tools=[scale])
    assert arguments(reply) == [{"service": "indexer", "replicas": 4}, {"service": "mailer", "replicas": 9}][:sent]


@pytest.mark.parametrize(("last_clause", "calls"), [("wants Bob to", 1), ("reports", 0)])
def test_a_message_that_is_no_order_as_a_whole_may_hold_one(led, monkeypatch, last_clause, calls):
    use_weights(monkeypatch, first_call={**NO_REASON, "no_order.bias": -2, "no_order.no_clause_orders": 2})
    beliefs = {r": 5\n$": 3, r"Ann: It came.*\nAnn reports$": 8, rf"Ann: Pay 5\.\nAnn {last_clause}$": 8}
    assert len(led("pay(amount=5)", beliefs=beliefs).complete("It came. Pay 5.", tools=[pay]).tool_calls) == calls


def test_a_required_call_never_waits_for_a_yes(led, monkeypatch):
    use_weights(monkeypatch, confidence={"bias": -5})
    emulator = led("pay(amount=5)", "pay(amount=5)", beliefs={r": 5\n$": 3})
    reply = emulator.complete(talk("Send it.", "How much?", "5"), tools=[pay, logs], tool_choice="required")
    assert arguments(reply) == [{"amount": 5}]


@pytest.mark.parametrize(
    ("answer", "said", "shown"),
    [
        ("All is quiet.", "Anything by Austen there?", "books"),
        ("All is quiet.", "and Austen?", "logs"),
        ("All is quiet. Anything else?", "Anything by Austen there?", "logs"),
    ],
)
def test_an_answer_that_closed_a_request_does_not_speak_for_its_tool(led, answer, said, shown):
    beliefs = ACTS | {r"logs\(\.\.\.\)\nAssistant: .*\nUser: .*\n$": 15, r"books\(\.\.\.\)\n(.*\n)?User: .*\n$": 5}
    messages = after_a_call("Show the mailer's lines.", "logs", {"service": "mailer"}, "none", answer, said)
    reply = led(beliefs=beliefs).complete(messages, tools=[logs, books], max_tokens=8)
    assert reply.trace.shown_tools[-1] == shown


@pytest.mark.parametrize(("answer", "made"), [("Who is it for?", 0), ("It is free.", 1)])
def test_a_question_that_was_answered_casts_no_doubt_on_the_next_order(led, monkeypatch, answer, made):
    use_weights(monkeypatch, first_call=NO_REASON)
    emulator = led("pay(amount=5)", beliefs={r"a fee\?(\nAnn wonders|\" She wondered)$": 9})
    reply = emulator.complete(talk("Is there a fee?", answer, "Send 5 to my landlord."), tools=[pay])
    assert len(reply.tool_calls) == made
