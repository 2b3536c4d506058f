"""An action that is in doubt is put to the user sooner where the message is not in English."""

import pytest

from rawcall.aids import languages

from .weak_model import pay, use_weights


@pytest.mark.parametrize(
    ("said", "doubt", "opening"),
    [
        ("Überweise bitte 5 Euro an meinen Vermieter.", 0.3, "Ich habe noch nichts getan."),
        ("Überweise bitte 5 Euro an meinen Vermieter.", 3, "Verstanden."),
        ("Please pay 5 to my landlord.", 0.3, "Understood."),
    ],
)
def test_an_unlikely_order_is_asked_about_only_in_another_language(led, monkeypatch, said, doubt, opening):
    use_weights(monkeypatch, first_call={"unrelated.bias": -9, "missing.bias": -9, "no_order.bias": doubt})
    reply = led("pay(amount=5)").complete(said, tools=[pay])
    assert reply.text.startswith(opening) and not reply.tool_calls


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


def test_terse_english_that_looks_french_gets_the_english_line():
    assert languages.line_in_language_of("disable maintenance mode", "to_refrain").startswith("Understood")
