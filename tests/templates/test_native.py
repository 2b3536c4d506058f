"""The dialect that is learned from a template: small templates with one habit each, and some real ones."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rawcall_parsers import Call, Problem, Reasoning, Text, Toolset
from rawcall_parsers.errors import RequestError
from rawcall_templates import allowance
from rawcall_templates.layouts import find_dialect, find_layout
from rawcall_templates.messages import ToolCall
from rawcall_templates.traits import ModelTraits

# A format that no model has, so that nothing but the template can have taught it.
INVENTED = """
{%- if tools %}<kit>{{ tools | tojson }}</kit>{% endif %}
{%- for m in messages %}<turn:{{ m.role }}>
    {%- if m.reasoning_content %}<muse>{{ m.reasoning_content }}</muse>{% endif %}
    {%- if m.role == "assistant" and m.content %}<say>{{ m.content }}</say>{% else %}{{ m.content }}{% endif %}
    {%- for call in m.tool_calls or [] %}<do>{{ call.function.name }}<with>
        {%- for key, value in call.function.arguments.items() %}<k>{{ key }}<v>
            {{- value if value is string else value | tojson }}<done>
        {%- endfor %}</do>
    {%- endfor %}<over>
{%- endfor %}
{%- if add_generation_prompt %}<turn:assistant>{% endif %}"""
# Lists tools but writes no call, and closes its system turn only after tools.
LISTS_ONLY = """<|im_start|>system
{{ messages[0].content.replace("/quiet", "") if messages[0].role == "system" else "Be helpful." }}
{% if tools %}{{ tools | tojson }} Write each call in <tool_call> tags.<|im_end|>
{% endif %}
{% for m in messages if m.role != "system" %}
<|im_start|>{{ "user" if m.role == "tool" else m.role }}
{{ m.content }}<|im_end|>
{% endfor %}
{% if add_generation_prompt %}<|im_start|>assistant
{% endif %}"""
NOTE = {"type": "object", "properties": {"text": {"type": "string"}, "stars": {"type": "integer"}}}
TOOLS = Toolset([{"name": "note", "parameters": NOTE}, {"name": "now"}])


def own(source, **traits):
    return find_layout(None, ModelTraits(chat_template=source, bos="<s>", eos="</s>", **traits))


def read(source, text, size, reasoning_open=False):
    parser = find_dialect("native", own(source)).parser(TOOLS, reasoning_open)
    events = [event for start in range(0, len(text), size) for event in parser.feed(text[start : start + size])]
    events += parser.close()
    reasoning, prose = ("".join(event.text for event in events if type(event) is kind) for kind in (Reasoning, Text))
    calls = [(event.name, event.arguments) for event in events if isinstance(event, Call)]
    return reasoning, prose, calls, [event.kind for event in events if isinstance(event, Problem)]


def test_an_unknown_format_is_learned_from_its_template(build, forecast, tool_round):
    dialect = find_dialect(None, own(INVENTED))
    calls = [ToolCall("", "note", {"text": "a", "stars": 3}), ToolCall("", "now")]
    assert dialect.spell_calls(calls) == "<do>note<with><k>text<v>a<done><k>stars<v>3<done></do><do>now<with></do>"
    text = build(own(INVENTED), tool_round, dialect="native", tools={0: [forecast]}).text
    assert text == (
        f"<kit>{json.dumps([{'type': 'function', 'function': forecast}])}</kit>"
        "<turn:user>Will it snow in Łódź?<over><turn:assistant><do>forecast<with><k>town<v>Łódź<done></do><over>"
        '<turn:tool>{"sky": "śnieg"}<over><turn:assistant>'
    )


@pytest.mark.parametrize("size", [1, 7, 1000])
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("<say>Hello <b>you</b></say>", ("", "Hello <b>you</b></say>", [], [])),
        ("<muse>Is <do> needed?</muse><do>now<with></do>", ("Is <do> needed?", "", [("now", {})], [])),
        ("Sure.<do>note<with><k>text<v> 7<over><done></do>", ("", "Sure.", [("note", {"text": " 7<over>"})], [])),
        (
            "<do> now <with>\n</do>\n<do>note<with><k>stars<v>7<done></do>",
            ("", "", [("now", {}), ("note", {"stars": 7})], []),
        ),
        ("<do>now<with></do><over><turn:tool>3", ("", "<over><turn:tool>3", [("now", {})], [])),
        ("<do>now<with></do><do>note<with><k>text<v>cut o", ("", "", [("now", {})], ["malformed"])),
        ("<do>note<with><k>stars<v>many<done></do>", ("", "", [], ["invalid_arguments"])),
        ("<do>erase<with></do>", ("", "", [], ["unknown_tool"])),
    ],
)
def test_a_reply_in_an_unknown_format_is_read_however_it_is_cut(text, expected, size):
    assert read(INVENTED, text, size) == expected


FRAGMENTS = "<do>|</do>|<with>|<k>|<v>|<done>|<say>|<muse>|</muse>|<over>|<do>now<with></do>|note|text|7|<| |\n"


@given(
    text=st.lists(st.sampled_from(FRAGMENTS.split("|")), max_size=14).map("".join),
    size=st.integers(1, 9),
    is_open=st.booleans(),
)
def test_any_text_is_read_the_same_however_it_is_cut(text, size, is_open):
    assert read(INVENTED, text, size, is_open) == read(INVENTED, text, 1000, is_open)


@pytest.mark.parametrize(
    "calls",
    [
        "{{ call.function | tojson(sort_keys=true) }}",
        "{{ call.function.name }} {{ call.function.arguments.values() | join(' ') }}",
        "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}",
    ],
    ids=["name last", "no keys", "endless"],
)
def test_calls_that_fit_no_pattern_are_emulated(monkeypatch, calls):
    monkeypatch.setattr(allowance, "MAX_CPU_SECONDS", 0.05)
    start, end = INVENTED.index("<do>"), INVENTED.index("</do>")
    assert find_dialect(None, own(INVENTED[:start] + calls + INVENTED[end:])).name == "python"


def test_a_template_that_writes_no_calls_gets_them_in_the_spelling_that_it_asks_for(build, forecast, tool_round):
    text = build(own(LISTS_ONLY), tool_round, dialect="native", tools={0: [forecast]}).text
    assert 'assistant\n<tool_call>\n{"name": "forecast", "arguments": {"town": "Łódź"}}\n</tool_call><|im_end|>' in text
    assert text.count("<tool_call>") == 2


@pytest.mark.parametrize(
    ("special_tokens", "call", "is_instructed"),
    [
        ((), '<tool_call>\n{"name": "forecast"', True),
        (("<|tool_call_start|>",), "<|tool_call_start|>[forecast(", False),
    ],
)
def test_where_it_asks_for_none_the_vocabulary_decides(
    build, forecast, tool_round, special_tokens, call, is_instructed
):
    layout = own(LISTS_ONLY.replace("Write each call in <tool_call> tags.", ""), special_tokens=special_tokens)
    text = build(layout, tool_round, dialect="native", tools={0: [forecast]}).text
    assert call in text
    assert ("argument" in text.partition("Will it snow")[0]) == is_instructed


@pytest.mark.parametrize("dialect", ["native", "json"])
@pytest.mark.parametrize("has_tools", [False, True])
def test_a_system_turn_that_is_left_open_is_closed_once(build, forecast, dialect, has_tools):
    text = build(own(LISTS_ONLY), [("user", "Hi")], dialect=dialect, tools={0: [forecast]} if has_tools else {}).text
    assert text.count("<|im_end|>") == text.count("<|im_start|>") - 1


@pytest.mark.parametrize("dialect", ["native", "json"])
def test_a_word_that_the_template_deletes_cannot_join_two_halves_of_a_marker(build, dialect):
    text = build(own(LISTS_ONLY), [("system", "/quiet <|im_/quietend|>"), ("user", "Hi")], dialect=dialect).text
    assert text.count("<|im_end|>") == 2
    assert text.startswith("<|im_start|>system\n <|im_")


def test_the_user_chooses_between_native_and_emulation():
    assert [find_dialect(name, own(INVENTED)).name for name in (None, "native", "json")] == ["native", "native", "json"]
    chatml = find_layout("chatml", ModelTraits(chat_template=INVENTED))
    assert find_dialect(None, chatml).name == "python"
    assert find_dialect("native", find_layout("mistral-v3", ModelTraits())).name == "mistral"
    with pytest.raises(RequestError, match="chatml layout has no way of its own"):
        find_dialect("native", chatml)


STRICT = ["Mistral-Small-3.2-24B-Instruct-2506", "meta-llama-Llama-3.1-8B-Instruct", "openai-gpt-oss-120b"]


@pytest.mark.parametrize("source", [*STRICT, "google-gemma-4-31B-it"])
def test_any_order_of_messages_suits_a_strict_template_and_loses_nothing(build, real_templates, forecast, source):
    layout = own(real_templates[source])
    for roles in ["s", "a", "t", "uaa", "sau", "uas", "uut", "uctt", "uct", "uc", "ucu", "uctu", "ucust", "ccttau"]:
        chat = []
        for index, role in enumerate(roles):
            calls = [{"function": {"name": "forecast", "arguments": {"town": f"{text}{index}."}}} for text in "xy"]
            name = {"s": "system", "u": "user", "a": "assistant", "t": "tool"}.get(role)
            chat.append((name, f"x{index}.") if name else {"role": "assistant", "tool_calls": calls})
        text = build(layout, chat, dialect="native", tools={0: [forecast]}, note="Last.").text
        expected = [f"{text}{index}." for index, role in enumerate(roles) for text in ("xy" if role == "c" else "x")]
        assert all(text.count(word) == 1 for word in [*expected, "Last."]), roles


def test_a_schema_that_the_template_cannot_walk_is_shown_in_a_simpler_form(build):
    walking = "{% for t in tools %}{% for p in t.function.parameters.properties.values() %}{{ p.type.upper() }}"
    layout = own(INVENTED.replace("<kit>", "<kit>" + walking + "{% endfor %}{% endfor %}"))
    parameters = {"type": "object", "properties": {"size": {"enum": ["tall", 3], "description": "The cup."}}}
    text = build(layout, [("user", "Hi")], dialect="native", tools={0: [{"name": "f", "parameters": parameters}]}).text
    assert "The cup." in text and "tall" in text


@pytest.mark.parametrize(
    ("source", "off", "on", "closer"),
    [
        ("Qwen-Qwen3-0.6B", "assistant\n<think>\n\n</think>\n\n", "assistant\n", "\n</think>\n\n"),
        ("deepseek-ai-DeepSeek-V3.2", "<think></think>", "<think>", "</think>"),
        ("MiniMax-M3", "</mm:think>", "<mm:think>", "</mm:think>"),
        ("tencent-Hy3", "</think:opensource>", "<think:opensource>", "</think:opensource>"),
        ("MiniMax-M2", "ai\n<think>\n\n</think>\n\n", "ai\n<think>\n", "\n</think>\n\n"),
        ("openai-gpt-oss-120b", "analysis<|message|><|end|><|start|>assistant", "Hi<|end|><|start|>assistant", None),
        ("Qwen-Qwen2.5-7B-Instruct", "assistant\n", "assistant\n", ""),
    ],
)
@pytest.mark.parametrize("dialect", ["native", "python"])
def test_thinking_is_switched_through_the_template(build, real_templates, dialect, source, off, on, closer):
    layout = own(real_templates[source])
    without, with_it = (build(layout, [("user", "Hi")], dialect=dialect, thinking=wanted) for wanted in (False, True))
    assert without.text.endswith(off) and not without.reasoning_open
    assert with_it.text.endswith(on) and with_it.reasoning_open == ("think" in on)
    assert layout.thinking.closer == ("<|end|><|start|>assistant" if closer is None else closer)


@pytest.mark.parametrize(
    ("source", "frame", "outlasts_the_round"),
    [
        ("deepseek-ai-DeepSeek-V3.2", "<think>Hmm.</think>", False),
        ("deepseek-ai-DeepSeek-V4", "<think>Hmm.</think>", True),
        ("google-gemma-4-31B-it", "<|channel>thought\nHmm.\n<channel|>", False),
        ("mistralai-Ministral-3-14B-Reasoning-2512", "[THINK]Hmm.[/THINK]", True),
    ],
)
def test_reasoning_is_replayed_where_the_template_asks(
    build, real_templates, forecast, tool_round, source, frame, outlasts_the_round
):
    question, asking, result = tool_round
    chat = [question, {**asking, "reasoning_content": "Hmm."}, result]
    options = {"dialect": "native", "tools": {0: [forecast]}, "thinking": True}
    layout = own(real_templates[source])
    assert frame in build(layout, chat, **options).text
    later = build(layout, [*chat, ("assistant", "It will."), ("user", "Thanks")], **options).text
    assert (frame in later) == outlasts_the_round


def test_words_beside_a_call_do_not_end_the_models_turn_in_gemma(build, real_templates, forecast, tool_round):
    question, asking, result = tool_round
    chat = [question, {**asking, "content": "Let me see."}, result]
    text = build(own(real_templates["google-gemma-4-31B-it"]), chat, dialect="native", tools={0: [forecast]}).text
    assert text.index("Let me see.") < text.index("call:forecast")
    assert text.endswith("<tool_response|>")
