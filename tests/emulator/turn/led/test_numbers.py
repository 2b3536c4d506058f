"""People say numbers in words, in pieces and in other units than a parameter takes."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rawcall.aids.literals import numbers_in
from rawcall.aids.measures import conversions, with_amounts_explained
from rawcall.aids.slots import slots_of
from rawcall_parsers import Toolset

from .weak_model import ACTS, arguments, use_weights


def tool(description="", kind="number", keys=("value",)):
    properties = {key: {"type": kind, "description": description} for key in keys}
    return {"name": "put", "description": "Set it.", "parameters": {"properties": properties, "required": [*keys]}}


def slots(*args, **options):
    return slots_of(Toolset([tool(*args, **options)])["put"])


def proposed(said, *args, **options):
    return [it.value for it in conversions(said, slots(*args, **options)[0]).values()]


@pytest.mark.parametrize(
    ("said", "numbers"),
    [
        ("a hundred and five points", [105]),
        ("Twenty-Five point five", [25.5]),
        ("at seven thirty", [7, 30]),
        ("roll a twenty-sided die", [20]),
        ("the blue one", []),
        ("it is due once", []),
        ("2 million", [2]),
        ("Non merci", []),
        ("non cancellare tre file", [3]),
        ("desliga os ventiladores dos quartos", []),
        ("apaga dos luces", [2]),
        ("wait a second, Milo", []),
        ("auf einundzwanzig Grad", [21]),
        ("quatre-vingt-dix secondes", [90]),
        ("doscientos dieciséis", [216]),
        ("põe o volume a trinta e dois", [32]),
        ("两万五千元", [25000]),
        ("六十三点五公斤", [63.5]),
        ("百分之五十", [50]),
        ("查一下", []),
    ],
)
def test_numbers_are_read_from_words(said, numbers):
    assert [*numbers_in(said)] == numbers


@pytest.mark.parametrize(
    ("said", "description", "values"),
    [
        ("room three oh seven", "", [307]),
        ("from nineteen eighty-four", "", [1984]),
        ("five and a quarter", "", [5.25]),
        ("three quarters of a cup", "", [0.75]),
        ("2 1/2 cups or 1¼", "", [2.5, 1.25]),
        ("half of 90", "", [45]),
        ("half board in the third quarter", "", []),
        ("half a dozen", "", [6]),
        ("minus eighteen", "", [-18]),
        ("22 below zero", "", [-22]),
        ("10 minus 3", "", []),
        ("al menos treinta", "", []),
        ("twelve dollars and fifty cents", "", [12.5]),
        ("four pounds twenty for tea", "", [4.2]),
        ("25 dollars", "", []),
        ("25 dollars 4471", "", []),
        ("$19.99", "Amount in cents", [1999]),
        ("99 cents", "Amount in cents", []),
        ("an hour and a half", "Length in minutes", [90]),
        ("1h30", "Length in minutes", [90]),
        ("7 hours 45 minutes", "Length in hours", [7.75]),
        ("wait a second, at 20 m/s", "Length in minutes", []),
        ("forty percent", "From 0 to 1", [0.4]),
        ("40%", "From 0 to 100", []),
    ],
)
def test_the_pieces_of_an_amount_are_joined_in_the_parameters_unit(said, description, values):
    assert proposed(said, description) == values


def test_each_message_is_read_in_its_own_language():
    assert [*numbers_in("What is the price of it? \nzwölf Stück")] == [12]


def test_a_whole_number_gets_no_fraction_and_a_clock_no_joined_digits():
    assert proposed("two and a half", kind="integer") == []
    assert proposed("at seven thirty", keys=("hour", "minute")) == []


def test_the_form_explains_an_amount_and_leaves_a_title_and_an_easy_number_alone():
    said = "Play One Hundred Years for two guests for an hour and a half"
    assert with_amounts_explained(said, slots("In minutes")) == f"{said} (90 minutes)"
    assert with_amounts_explained(said, slots(kind="string")) == said


@pytest.mark.parametrize(("gain", "sent"), [(1, -18), (-9, 18)])
def test_the_model_chooses_between_its_draft_and_the_amount(led, monkeypatch, gain, sent):
    use_weights(monkeypatch, arguments={"converted": 9})
    emulator = led("put(value=18)", beliefs=ACTS | {r"\(-18\)\nForm: .*\nvalue: -18\n$": gain})
    assert arguments(emulator.complete("put it to minus eighteen", tools=[tool()])) == [{"value": sent}]


def test_the_cents_of_an_amount_get_no_call_of_their_own(led, monkeypatch):
    use_weights(monkeypatch, next_call={"bias": 9})
    emulator = led("put(value=12.5)", "put(value=50)", beliefs=ACTS)
    assert arguments(emulator.complete("put in 12 dollars and 50 cents", tools=[tool()])) == [{"value": 12.5}]


WORDS = "0 1 7 2/0 00 9999999999999999 one oh two twenty hundred million point and a half quarter of minus "
WORDS += "below zero dozen k thırd % $ h m hours cents ¼ # ~ - / , . 十 万 点 二 mil cent komma \ud800 İ"


@given(st.lists(st.sampled_from([*WORDS.split(), " ", " ", " "]), max_size=12), st.sampled_from(["", " "]))
def test_any_text_keeps_its_own_words_when_it_is_explained(pieces, joint):
    said = joint.join(pieces)
    for description in ("", "In seconds", "In cents", "A fraction"):
        explained = iter(with_amounts_explained(said, slots(description)))
        assert all(character in explained for character in said)


def test_a_number_that_has_lost_its_comma_is_not_replaced_by_a_part_of_it(led, monkeypatch):
    def send(amount: float):
        """Send an amount."""

    use_weights(monkeypatch, arguments={"form": 1, "said": 5})
    emulator = led("send(amount=1250)", beliefs={r": 12\n$": 6, r": 12.5\n$": 3})
    assert arguments(emulator.complete("Give Ana 12,50", tools=[send], tool_choice="required")) == [{"amount": 12.5}]
