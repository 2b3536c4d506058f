"""The fields of an object are checked one by one, like parameters."""

import pytest

from .weak_model import arguments, use_weights

TEXT = {"type": "string"}
ABSENT = {r"(note|street|town): not given\n$": 3}


def update(inner, required=(), **beside):
    changes = {"type": "object", "properties": dict.fromkeys(inner, TEXT), "required": [*required]}
    return {"name": "update", "parameters": {"properties": {**beside, "changes": changes}}}


def sent(led, said, draft, tool):
    return arguments(led(f"update(changes={draft})", beliefs=ABSENT).complete(said, tools=[tool]))


def test_a_made_up_field_is_dropped_and_one_that_was_given_stays(led):
    draft, tool = '{"city": "Ghent", "note": "Moved"}', update(["city", "note"])
    assert sent(led, "She is in Ghent", draft, tool) == [{"changes": {"city": "Ghent"}}]


@pytest.mark.parametrize(("required", "left"), [([], {}), (["changes"], {"changes": {}})])
def test_an_object_without_fields_is_left_out_only_if_it_is_optional(led, required, left):
    tool = update(["note"])
    tool["parameters"]["required"] = required
    assert sent(led, "Touch it", '{"note": "Moved"}', tool) == [left]


def test_an_object_that_was_made_up_whole_goes_with_its_required_fields(led):
    draft, tool = '{"street": "Main", "city": "Paris"}', update(["street", "city"], ["street", "city"])
    assert sent(led, "Touch it", draft, tool) == [{}]


def test_a_required_field_of_an_object_that_was_meant_is_asked_for(led):
    draft, tool = '{"street": "Main", "city": "Ghent"}', update(["street", "city"], ["street", "city"])
    reply = led(f"update(changes={draft})", beliefs=ABSENT).complete("She is in Ghent", tools=[tool])
    assert not reply.tool_calls and reply.text.endswith("?")


def test_an_object_stays_whole_where_a_fields_name_is_a_parameters_too(led):
    draft, tool = '{"city": "Ghent", "note": "Moved"}', update(["city", "note"], city=TEXT)
    assert sent(led, "She is in Ghent", draft, tool) == [{"changes": {"city": "Ghent", "note": "Moved"}}]


def test_a_field_behind_a_reference_is_checked_too(led, monkeypatch):
    use_weights(monkeypatch, first_call={"unrelated.bias": -9, "no_order.bias": -9})
    shape = {"type": "object", "properties": {"city": TEXT, "note": TEXT}}
    changes = {"anyOf": [{"$ref": "#/$defs/Changes"}, {"type": "null"}]}
    tool = {"name": "update", "parameters": {"properties": {"changes": changes}, "$defs": {"Changes": shape}}}
    assert sent(led, "In Ghent", '{"city": "Ghent", "note": "Moved"}', tool) == [{"changes": {"city": "Ghent"}}]
