"""Which parameter a value that was said is for."""

from typing import Literal

import pytest

from .weak_model import ACTS, arguments, use_weights

BY_ROLE = {"form": 0.5, "role": 3, "role_lead": 3}


def songs(genre: str = "", artist: str = ""):
    """Get songs."""


def resize(path: str, width: int = 0):
    """Set the size of a picture."""


def mail(text: str, files: list[str] = ()):
    """Set off a letter."""


def fares(kind: Literal["Saver", "Saver Plus", "Flex"]):
    """Get the fares."""


@pytest.mark.parametrize("key", ["genre", "artist"])
def test_a_value_goes_to_the_parameter_that_the_model_names_as_its_role(led, monkeypatch, key):
    use_weights(monkeypatch, arguments=BY_ROLE)
    beliefs = ACTS | {r'"fado" is the (genre|artist)\n$': -6, rf'"fado" is the {key}\n$': 6}
    reply = led('songs(genre="fado")', beliefs=beliefs).complete("anything with fado", tools=[songs])
    assert arguments(reply) == [{key: "fado"}]


@pytest.mark.parametrize(("role", "on_the_form", "is_added"), [(0, -1, True), (-4, -1, False), (0, -2, False)])
def test_an_action_gains_a_value_only_if_that_is_its_role_and_the_form_has_little_against_it(
    led, monkeypatch, role, on_the_form, is_added
):
    use_weights(monkeypatch, arguments={"said": 9})
    beliefs = ACTS | {r'path: "a.png"\n$': 3, r"800 is the width\n$": role, r"width: 800\n$": on_the_form}
    reply = led('resize(path="a.png")', beliefs=beliefs).complete("Shrink a.png to 800", tools=[resize])
    assert arguments(reply) == [{"path": "a.png", **({"width": 800} if is_added else {})}]


@pytest.mark.parametrize(
    ("said", "draft"),
    [
        ("Shrink a.png to 600, not 800", {"path": "a.png", "width": 600}),
        ("Shrink a.png to half of 800", {"path": "a.png", "width": 400}),
        ("Shrink a.png, but not to a width of 800", {"path": "a.png"}),
    ],
)
def test_its_role_does_not_give_an_action_a_value_that_its_draft_may_have_ruled_out(led, monkeypatch, said, draft):
    use_weights(monkeypatch, arguments={"said": 9, "drafted": -5, "none": -9})
    only_when_asked = {r"(?s)half of.*width: 400\n$": 0.5}
    written = ", ".join(f"{key}={value!r}" for key, value in draft.items()).replace("'", '"')
    emulator = led(
        f"resize({written})", beliefs=ACTS | {r'path: "a.png"\n$': 3, r"width: 800\n$": -1, **only_when_asked}
    )
    assert arguments(emulator.complete(said, tools=[resize])) == [draft]


def test_a_file_name_is_a_candidate_for_a_list_that_the_draft_left_out(led):
    beliefs = ACTS | {r'text: "hi"\n$': 3, r'files: \["plan.pdf"\]\n$': 3}
    reply = led('mail(text="hi")', beliefs=beliefs).complete("Send hi with plan.pdf", tools=[mail])
    assert arguments(reply) == [{"text": "hi", "files": ["plan.pdf"]}]


def test_the_word_before_a_parameters_name_is_a_candidate_for_it(led):
    emulator = led("songs()", beliefs=ACTS | {r'genre: "fado"\n$': 3})
    assert arguments(emulator.complete("anything in the fado genre", tools=[songs])) == [{"genre": "fado"}]


def test_a_choice_counts_against_itself_where_it_is_part_of_another_that_was_said(led, monkeypatch):
    use_weights(monkeypatch, arguments={"fresh": 3, "outnamed": -2})
    emulator = led('fares(kind="Saver")', beliefs=ACTS | {r'kind: "Saver Plus"\n$': 0.1})
    assert arguments(emulator.complete("What does Saver Plus cost?", tools=[fares])) == [{"kind": "Saver Plus"}]


def test_a_tool_is_taken_for_an_action_by_its_name_too(led):
    def ask(name):
        tool = {"name": name, "description": "The room's temperature.", "parameters": {"properties": {}}}
        beliefs = {r"Function: The room.*\nIt returns$": 3, r"Function: Set .*\nIt makes$": 9, "Ann reports$": 20}
        return led(f"{name}()", beliefs=beliefs).complete("Kim changed the temperature.", tools=[tool]).tool_calls

    assert ask("temperature")
    assert not ask("set_temperature")
