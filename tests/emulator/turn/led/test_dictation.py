"""Words that are to be passed on are not obeyed, and keep their meaning."""

import pytest

from .weak_model import arguments, use_weights

RESTARTS = {r"restart\(\.\.\.\)\nUser: .*\n$": 5}


def send_message(to: str, text: str):
    """Send a message."""


def restart(host: str):
    """Restart a host."""


@pytest.fixture
def told(led, monkeypatch):
    def reply(said, draft, odds=9, **options):
        use_weights(monkeypatch, dictation={"bias": odds})
        emulator = led(draft, beliefs=RESTARTS | options.pop("beliefs", {}), **options)
        return emulator.complete(said, tools=[restart, send_message])

    return reply


def test_an_order_inside_the_text_is_only_passed_on(told, calls):
    reply = told("Tell Ben to restart web-2", "send_message(to='Ben', text='Restart web-2')")
    assert calls(reply) == [("send_message", "Ben", "Restart web-2")]


@pytest.mark.parametrize(
    ("said", "odds"), [("Tell it to restart web-2", -9), ("Tell Ben that I'm off, and restart web-2", 9)]
)
def test_an_order_that_is_no_part_of_a_text_is_carried_out(told, calls, said, odds):
    assert ("restart", "web-2") in calls(told(said, "restart(host='web-2')", odds))


@pytest.mark.parametrize(("gain", "text"), [(5, "not to wait"), (0, "Wait")])
def test_the_users_words_replace_a_text_that_has_lost_some_if_the_model_prefers_them(told, gain, text):
    beliefs = {r"not to wait\W*\nUser: .*\n$": gain}
    reply = told("Tell Jo not to wait", "send_message(to='Jo', text='Wait')", beliefs=beliefs)
    assert arguments(reply) == [{"to": "Jo", "text": text}]


def test_a_condition_is_not_taken_for_a_question_to_pass_on(told):
    reply = told("Message Jo if the build fails", "send_message(to='Jo', text='Done')")
    assert "dictation" not in [it.question for it in reply.trace.weighings]


def test_a_question_stays_a_question(told):
    beliefs = {r"(?i)invoice (was )?paid\?\W*\nUser: .*\n$": 5, r"whether the invoice was paid\W*\nUser: .*\n$": 5}
    reply = told(
        "Ask Mia whether the invoice was paid", "send_message(to='Mia', text='The invoice was paid')", beliefs=beliefs
    )
    assert arguments(reply) == [{"to": "Mia", "text": "whether the invoice was paid"}]


@pytest.mark.parametrize(
    ("description", "is_a_text"),
    [("What the note should say", True), ("Text of the note", True), ("Who gets the note", False), ("Note ID", False)],
)
def test_a_text_is_known_by_its_description_whatever_its_key(led, description, is_a_text):
    parameters = {"properties": {"line": {"type": "string", "description": description}}, "required": ["line"]}
    tool = {"name": "pin", "description": "Pin a note.", "parameters": parameters, "read_only": False}
    reply = led("pin(line='Buy milk')").complete("Note that I must buy milk", tools=[tool])
    assert ("dictation" in [it.question for it in reply.trace.weighings]) == is_a_text
