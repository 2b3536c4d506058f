import re

import pytest
from openai.types.chat import ChatCompletionMessage

from rawcall_parsers.errors import RequestError
from rawcall_templates.history import read_messages
from rawcall_templates.messages import Message, ReasoningPart, TextPart, ToolCall


def read_one(**fields):
    return read_messages([fields])[0]


def read_call(arguments):
    calls = [{"id": "a", "function": {"name": "f", "arguments": arguments}}]
    return read_one(role="assistant", tool_calls=calls).function_call


def test_a_string_is_a_users_message():
    assert read_messages("Hello") == (Message("user", "Hello"),)


def test_dicts_and_objects_mix():
    sdk_call = {"id": "a", "type": "function", "function": {"name": "f", "arguments": '{"x": 1}'}}
    sdk_message = ChatCompletionMessage(role="assistant", tool_calls=[sdk_call])
    assert read_messages([{"role": "developer", "content": "Be brief"}, Message("user", "Hi"), sdk_message]) == (
        Message("system", "Be brief"),
        Message("user", "Hi"),
        Message("assistant", "", (ToolCall("a", "f", {"x": 1}),)),
    )


def test_text_and_parts_are_there_either_way():
    listed = read_one(role="user", content=[{"type": "text", "text": "one"}, {"type": "text", "text": "two"}])
    assert (listed.text, listed.parts) == ("one\ntwo", (TextPart("one"), TextPart("two")))
    assert read_one(role="user", content="one").parts == (TextPart("one"),)


@pytest.mark.parametrize("fields", [{}, {"content": None}, {"content": ""}, {"content": []}])
def test_an_assistant_may_have_no_content(fields):
    nulls = {"audio": None, "function_call": None, "tool_calls": None, "refusal": None, "annotations": None}
    assert read_one(role="assistant", **fields, **nulls).parts == ()


@pytest.mark.parametrize("key", ["reasoning_content", "reasoning"])
def test_reasoning_is_its_own_part(key):
    message = read_one(role="assistant", content="Yes", **{key: "Hmm"})
    assert message.parts == (ReasoningPart("Hmm"), TextPart("Yes"))
    assert (message.text, message.reasoning) == ("Yes", "Hmm")


@pytest.mark.parametrize("fields", [{"refusal": "No"}, {"content": [{"type": "refusal", "refusal": "No"}]}])
def test_a_refusal_is_text(fields):
    assert read_one(role="assistant", **fields).text == "No"


def test_a_legacy_function_call_is_bound_to_its_result():
    asking, result = read_messages(
        [
            {"role": "assistant", "function_call": {"name": "f", "arguments": "{}"}},
            {"role": "function", "name": "f", "content": "done"},
        ]
    )
    assert result == Message("tool", "done", tool_call_id=asking.function_call.id, name="f")


def test_function_call_raises_where_there_are_several():
    message = read_one(role="assistant", tool_calls=[{"function": {"name": "f"}}, {"function": {"name": "g"}}])
    with pytest.raises(RequestError, match="2 calls"):
        _ = message.function_call


@pytest.mark.parametrize(("given", "read"), [('{"x": 1}', {"x": 1}), ({"x": 1}, {"x": 1}), ("", {}), (None, {})])
def test_arguments_are_a_string_or_an_object(given, read):
    assert read_call(given) == ToolCall("a", "f", read)


@pytest.mark.parametrize("broken", ['{"x": ', "[1]", "null", '{"x": NaN}', '{"x": "\\ud800"}', "[" * 100_000], ids=len)
def test_broken_arguments_are_kept_as_written(broken):
    call = read_call(broken)
    assert (call.arguments, call.unreadable_arguments, call.arguments_json) == ({}, broken, broken)
    assert read_messages([Message("assistant", "", (call,))])[0].function_call == call


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        ({"role": "user", "content": [{"type": "image_url", "image_url": {"url": "x"}}]}, "image_url"),
        ({"role": "user", "content": [{"type": "input_audio"}]}, "input_audio"),
        ({"role": "user", "content": [{"type": "file"}]}, "'file'"),
        ({"role": "assistant", "audio": {"id": "a"}}, "audio"),
        ({"role": "wiz\nard", "content": "x"}, "unknown role"),
        ({"content": "x"}, "role must be a string"),
        ({"role": "user"}, "no content"),
        ({"role": "user", "content": 5}, "not int"),
        ({"role": "user", "content": [{"type": "text"}]}, "text must be a string"),
        ({"role": "user", "content": "a\ud800"}, "surrogate"),
        ({"role": "user", "content": "x", "tool_calls": [{}]}, "only an assistant"),
        ({"role": "assistant", "tool_calls": "f()"}, "must be a list"),
        ({"role": "assistant", "tool_calls": [{"function": {}}]}, "names no function"),
        ({"role": "assistant", "function_call": {"name": "f", "arguments": {"x": {1}}}}, "not JSON"),
        ({"role": "tool", "content": "x", "tool_call_id": []}, "tool_call_id"),
        (Message("user", (TextPart("\udfff"),)), "surrogate"),
        ("Hello", "must be an object"),
    ],
)
def test_a_bad_message_is_named_in_one_line(message, cause):
    with pytest.raises(RequestError, match=rf"\Amessages\[1\].*{re.escape(cause)}.*\Z"):
        read_messages([{"role": "user", "content": "fine"}, message])


@pytest.mark.parametrize("raw", [[], None, 5, b"Hello", {"role": "user", "content": "x"}])
def test_messages_must_be_a_list_with_something_in_it(raw):
    with pytest.raises(RequestError, match="^messages "):
        read_messages(raw)
