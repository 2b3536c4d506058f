"""A message that is not in English is also read after examples in its own language."""

import pytest

from rawcall.aids import languages
from rawcall_templates.phrasing import constant

from .weak_model import pay, use_weights

NO_REASON = {"unrelated.bias": -9, "missing.bias": -9, "no_order.bias": -9}


@pytest.mark.parametrize(
    ("said", "example"),
    [
        ("Überweise bitte 5 Euro an meinen Vermieter.", "Lösch bitte"),
        ("Paga 5 euro al mio padrone di casa.", "Cancella la"),
        ("请给房东付5元。", "请删除"),
        ("Pay 5 to my landlord.", None),
        ("pay 5 asap", None),
    ],
)
def test_the_examples_are_in_the_language_of_the_message(led, said, example):
    emulator, prefixes = led("pay(amount=5)"), []
    score = emulator.backend.score
    emulator.backend.score = lambda scoring: prefixes.append(scoring.prefix) or score(scoring)
    emulator.complete(said, tools=[pay])
    shown = [it for it in prefixes if it.endswith("In short, in English:")]
    assert [example in it for it in shown] == [True] * bool(example)


@pytest.mark.parametrize(("belief", "opening"), [(0, ""), (10, "Ich habe noch nichts getan."), (16, "Verstanden.")])
def test_such_a_reading_can_put_an_action_to_the_user_or_stop_it(led, monkeypatch, belief, opening):
    weights = {"no_order.foreign_prohibition_translated": 2, "no_order.foreign_prohibition_named": 2}
    use_weights(monkeypatch, first_call=NO_REASON | weights)
    emulator = led("pay(amount=5)", beliefs={r"(in English: Don|Kind: prohibition)$": belief / 2})
    reply = emulator.complete("Warte mit der Zahlung der 5 Euro, bis ich zurück bin.", tools=[pay])
    assert reply.text.startswith(opening) and len(reply.tool_calls) == (not opening)


def test_each_language_has_a_message_for_each_meaning():
    counts = {len(it) for it in constant("other_languages", "messages").values()}
    assert counts == {len(constant("other_languages", "meanings"))}


@pytest.mark.parametrize(
    ("said", "is_english"),
    [
        ("Could you pay the rent?", True),
        ("Set a timer for 12 minutes.", True),
        ("Has pagado el alquiler?", False),
        ("Zet de verwarming uit in de keuken", False),
        ("SIM 27490 the を開通して", False),
    ],
)
def test_plain_english_needs_no_language_identifier(monkeypatch, said, is_english):
    asked, identifier = [], languages._identifier
    monkeypatch.setattr(languages, "_identifier", lambda: asked.append(said) or identifier())
    line = languages.line_in_language_of(said, "to_refrain")
    assert (asked == []) == is_english
    assert line.startswith("Understood") or not is_english
