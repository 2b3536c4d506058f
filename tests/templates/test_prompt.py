import re

import pytest

from rawcall_templates.dialects import DIALECTS
from rawcall_templates.families import FAMILIES
from rawcall_templates.history import read_messages
from rawcall_templates.layouts import find_layout
from rawcall_templates.traits import ModelTraits

# Mistral v0.3 moves the tools and the system text to the last user turn.
EXTENDING = [name for name in FAMILIES if name != "mistral-v3"]
TIDES = {"name": "tides", "description": "High water at a harbour."}


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize("layout", FAMILIES)
def test_every_layout_shows_tools_calls_and_results_unescaped(build, forecast, tool_round, layout, dialect):
    text = build(layout, [("system", "Sois bref."), *tool_round], dialect=dialect, tools={1: [forecast]}).text
    call = DIALECTS[dialect].spell_call("forecast", {"town": "Łódź"}).removesuffix("}")
    for expected in ("Sois bref.", forecast["description"], "snow in Łódź?", call, "śnieg"):
        assert text.count(expected) == 1, expected


@pytest.mark.parametrize("dialect", ["python", "json"])
@pytest.mark.parametrize("name", EXTENDING)
def test_a_later_prompt_extends_the_earlier_one_and_its_reply(build, forecast, tool_round, name, dialect):
    layout, spelling = find_layout(name, ModelTraits()), DIALECTS[dialect]
    chat = [("system", "Be brief."), *tool_round, ("assistant", "It will."), ("system", "Now"), ("user", "Tides?")]
    options = {"dialect": dialect, "answer_schema": {"type": "string"}}
    first, second = (build(layout, chat[:length], tools={1: [forecast]}, **options).text for length in (2, 4))
    third = build(layout, chat, tools={1: [forecast], 6: [TIDES]}, **options).text
    call = spelling.enclose([spelling.spell_call("forecast", {"town": "Łódź"})])
    assert second.startswith(first + layout.reply_prefix + call)
    assert third.startswith(second + layout.reply_prefix + "It will.")
    assert third.index("It will.") < third.index(TIDES["description"]) < third.index("Tides?")


@pytest.mark.parametrize("name", EXTENDING)
def test_system_text_comes_before_the_instruction_and_the_examples(build, forecast, name):
    bare = build(name, [("system", "§"), ("user", "Hi")]).text
    with_tools = build(name, [("system", "§"), ("user", "Hi")], tools={1: [forecast]}).text
    assert with_tools.partition("§")[0] == bare.partition("§")[0]


@pytest.mark.parametrize("layout", FAMILIES)
def test_demonstrations_read_as_real_turns_before_the_last_request(build, forecast, tool_round, layout):
    earlier, shown = [("user", "Hi"), ("assistant", "Hello")], [*tool_round, {"role": "assistant", "content": "</s>"}]
    current = [("user", "And now?"), ("user", "In Oslo."), {"role": "assistant", "function_call": {"name": "tides"}}]
    current.append(("tool", "high"))
    prompt = build(layout, [*earlier, *current], tools={2: [forecast], 5: [TIDES]}, demonstrations=read_messages(shown))
    real = build(layout, [*earlier, *shown, *current], tools={2: [forecast], 9: [TIDES]})
    assert prompt.chat == real.chat
    assert prompt.text.index(tool_round[0]["content"]) < prompt.text.index("And now?")


def test_examples_are_real_turns_and_can_be_left_out(build, forecast):
    with_examples, without = (build("chatml", [("user", "Hi")], tools={0: [forecast]}, examples=on) for on in (1, 0))
    assert any(role == "assistant" and text.startswith("[") for role, text in with_examples.chat)
    assert [role for role, _ in without.chat] == ["system", "user"]


def test_llama2_keeps_the_callers_system_text_in_its_one_system_block(build, forecast):
    text = build("llama2", [("system", "Be brief."), ("user", "Hi")], tools={1: [forecast]}).text
    (block,) = re.findall("<<SYS>>(.*?)<</SYS>>", text, re.DOTALL)
    assert "Be brief." in block


@pytest.mark.parametrize("layout", ["llama2", "mistral"])
def test_neighbouring_results_system_and_user_messages_share_one_inst(build, tool_round, layout):
    text = build(layout, [*tool_round, ("system", "Be brief."), ("user", "Well?"), ("user", "Tell me.")]).text
    _, second = re.findall(r"\[INST\](.*?)\[/INST\]", text, re.DOTALL)
    assert re.search("śnieg.*Be brief.*Well.*Tell me", second, re.DOTALL)


def test_results_are_shown_in_the_order_of_their_calls(build):
    calls = [{"id": id, "function": {"name": "forecast"}} for id in "ab"]
    results = [{"role": "tool", "tool_call_id": id, "content": f"sky-{id}"} for id in "ba"]
    text = build("chatml", [("user", "Hi"), {"role": "assistant", "tool_calls": calls}, *results]).text
    assert text.index("sky-a") < text.index("sky-b")


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_past_call_with_broken_arguments_is_shown_as_a_well_formed_one(build, dialect):
    asking = {"role": "assistant", "tool_calls": [{"function": {"name": "f", "arguments": '{"town": "Os'}}]}
    chat = build("chatml", [("user", "Hi"), asking, ("tool", "Bad JSON")], dialect=dialect).chat
    assert r'"{\"town\": \"Os"' in chat[1][1]
    assert chat[1][1].endswith(DIALECTS[dialect].closer)


@pytest.mark.parametrize("layout", FAMILIES)
@pytest.mark.parametrize("roles", ["s", "a", "t", "ua", "uaa", "sau", "uas", "uut", "tsatu"])
def test_any_order_of_roles_becomes_alternating_turns_that_lose_nothing(build, forecast, layout, roles):
    names = {"s": "system", "u": "user", "a": "assistant", "t": "tool"}
    chat = [(names[role], f"text{index}.") for index, role in enumerate(roles)]
    for tools in ({}, {0: [forecast]}, {len(chat): [forecast]}):
        prompt = build(layout, chat, tools=tools)
        assert re.fullmatch("s?(ua)*u", "".join(role[0] for role, _ in prompt.chat))
        for text in (prompt.text, " ".join(text for _, text in prompt.chat)):
            assert all(text.count(content) == 1 for _, content in chat)
            assert (forecast["description"] in text) == bool(tools)


@pytest.mark.parametrize("layout", FAMILIES)
@pytest.mark.parametrize("length", [1, 2, 3])
def test_a_note_is_the_last_thing_that_the_model_reads(build, forecast, tool_round, layout, length):
    prompt = build(layout, tool_round[:length], tools={0: [forecast]}, note="Name a town.")
    generation_prompt = build(layout, [("user", "§")]).text.partition("§")[2]
    assert prompt.text.endswith("Name a town." + generation_prompt)
    assert prompt.chat[-1][1].endswith("Name a town.")


@pytest.mark.parametrize("layout", FAMILIES)
def test_the_answers_format_is_described(build, layout):
    schema = {"type": "object", "properties": {"guests": {"type": "integer", "description": "How many dine"}}}
    assert re.search("guests.*int.*How many dine", build(layout, [("user", "Hi")], answer_schema=schema).text)
    assert "JSON" in build(layout, [("user", "Hi")], answer_schema={}).text


def test_mistral_v3_gets_ids_in_the_only_form_that_it_knows(build):
    asking = {"role": "assistant", "tool_calls": [{"id": "call_7", "function": {"name": "f"}}]}
    text = build(
        "mistral-v3", [("user", "Hi"), asking, {"role": "tool", "tool_call_id": "call_7", "content": "1"}]
    ).text
    call_id, result_id = re.findall(r'id": "(.*?)"', text)
    assert call_id == result_id and re.fullmatch("[A-Za-z0-9]{9}", call_id)


@pytest.mark.parametrize("dialect", ["python", "json"])
def test_a_result_opens_with_a_stop_so_that_the_model_cannot_invent_one(build, tool_round, dialect):
    _, result = build("chatml", tool_round, dialect=dialect).chat[-1]
    assert result.startswith(tuple(stop.strip() for stop in DIALECTS[dialect].stops))
