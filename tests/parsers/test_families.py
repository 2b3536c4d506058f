"""The framing and the known slips of particular model families."""

import pytest

from rawcall_parsers import Toolset
from rawcall_parsers.testing import SPELLINGS, write_calls

CALL = '{"name": "weather", "arguments": {"city": "Oslo"}}'
OSLO, CLOCK = ("weather", {"city": "Oslo"}), ("clock", {})
TWO_DAYS = ("weather", {"city": "Oslo", "days": 2})
CITY = '{"city": "Oslo"}'
M3 = "]<]minimax[>["


def calls_of(result):
    assert result.problems == []
    return [(call.name, call.arguments) for call in result.calls]


@pytest.mark.parametrize(
    "template",
    [
        "<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>final<|message|>Wait.\n%(tagged)s<|return|>",
        "<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>final<|message|>Wait.\n%(python)s<|end|>",
        "<think>Hm.</think><|channel|>commentary<|message|>Wait.<|end|><|channel|>commentary<|message|>%(json)s<|end|>",
        "<think>Hm.</think>Wait.<|channel|>final functions.weather<|message|>" + CITY + "<|call|>",
        "analysisHm.assistantcommentaryWait.assistantcommentary to=functions.weatherjson" + CITY,
        "analysisHm.assistantfinalWait.\n%(json)s",
        " to=self<|message|>Hm.<|eom|><|start|>assistant to=user<|message|>Wait.<|eom|>"
        "<|start|>assistant to=weather<|message|>%(invoke)s<|eot|>",
        "Hm.<|close|>think<|sep|><|open|>response<|sep|>Wait.<|close|>response<|sep|>%(kimi_k3)s<|end_of_msg|>",
        "<|think|>Hm.<|end|><|begin|>assistant<|content|>Wait.<|end|><|begin|>assistant%(solar)s",
        "<|plamo:begin_think:plamo|>Hm.<|plamo:end_think:plamo|>Wait.%(plamo)s<|plamo:tag|>",
        "<think:hy>Hm.</think:hy>Wait.%(hunyuan)s<｜hy_eos:hy｜>",
        "<mm:think>Hm.</mm:think>Wait.%(minimax)s[e~[",
        "Hm.</ifm|think_fast>Wait.<ifm|tool_calls><ifm|tool_call>%(json)s</ifm|tool_call></ifm|tool_calls>",
        "<think>Hm.</think>>>>all\nWait.%(functionary)s<|eot_id|>",
        "<|content_thinking|>Hm.<|end_message|><|message_model|><|content_text|>Wait.<|end_message|>"
        "<|message_model|>weather<|content_invoke_tool_json|>%(json)s<|end_message|><|content_model_end_sampling|>",
        "<think>Hm.</think>all\nWait.%(functionary)s",
        "<think>Hm.</think>Wait.\n<|channel|>commentary to=functions.weather <|constrain|>json" + CITY + "<|call|>",
        "<|channel|>analysis<|message|>Hm.<|end|>Wait.\n<|start|>assistant%(json)s",
        "<think>Hm.</think>Wait.<acme-tool-use>%(json)s</acme-tool-use>",
        "<think>Hm.</think>Wait.\n%(json)s<end_action>",
        "<think>Hm.</think>Wait. functools[%(json)s]",
        "<think>Hm.</think>Wait.<acme_tool_calls>%(json)s</acme_tool_calls>",
        "<think>Hm.</think>Wait.\n<weather>\n  <city>Oslo</city>\n</weather>",
    ],
)
def test_reasoning_prose_and_a_call_come_apart_with_no_framing_left(read, template):
    result = read(template % {spelling: write_calls([OSLO], spelling) for spelling in SPELLINGS})
    assert (result.reasoning, result.content.strip(), calls_of(result)) == ("Hm.", "Wait.", [OSLO])


@pytest.mark.parametrize(
    ("text", "calls"),
    [
        (f"weather\n{CITY}>>>clock\n{{}}", [OSLO, CLOCK]),
        (f"weather<|content_invoke_tool_json|>{CALL}<|end_message|>", [OSLO]),
        (f"commentary to=functions.weather json{CITY}assistantcommentary to=functions.clock json{{}}", [OSLO, CLOCK]),
        (f'<|open|>call tool="weather"<|sep|><|open|>json type="object"<|sep|>{CITY}<|close|>json<|sep|>'
         "<|close|>call<|sep|>", [OSLO]),
        (f"<tool_call:weather>{CITY}</tool_call>", [OSLO]),
        ("<tool_call>weather city</arg_key><arg_value>Oslo</arg_value></tool_call>", [OSLO]),
        ("<tool_call>weather<arg_key>city</arg_key>Oslo</arg_value>days</arg_key>2</arg_value></tool_call>",
         [TWO_DAYS]),
        ("<tool_call>weather<arg_key>city<arg_value>Oslo</arg_value></tool_call>", [OSLO]),
        ("<tool_call>weather<arg_key><arg_key>city</arg_key></arg_key><arg_value>Oslo</tool_call>", [OSLO]),
        ("<tool_call>weather<arg_key>city</arg_key><arg_value><arg_value>Oslo</arg_value></tool_call>", [OSLO]),
        ("<tool_call>weather<arg_key>city</arg_key><arg_value>Oslo</arg_value></arg_value></tool_call>", [OSLO]),
        ("<tool_call>weather<arg_key>city</arg_value><arg_value>Oslo</arg_value></tool_call>", [OSLO]),
        ("<tool_call>weather<arg_key>city</arg_key></arg_value></tool_call>", [("weather", {"city": ""})]),
        ("<tool_call>search<arg_key>query</arg_key><arg_value>ends in </arg_value></arg_value></tool_call>",
         [("search", {"query": "ends in </arg_value>"})]),
        ("<|tool_call>call::clock{}<tool_call|>", [CLOCK]),
        ("<think>Ask the clock<tool_call>clock</tool_call>", [CLOCK]),
        (f"<think>Now.\n{write_calls([OSLO], 'kimi_k3')}<|close|>message<|sep|>", [OSLO]),
        ("<tool_call>clock</arg_value></tool_call>", [CLOCK]),
        ('<|tool_call>call:google:mcp:weather{city:<|"|>Oslo<|"|>}<tool_call|>', [OSLO]),
        ('<|tool_call>call:weather(city:<|"|>Oslo<|"|>,days:2)<tool_call|>', [TWO_DAYS]),
        ("<|tool_call>-clock{}<tool_call|><|tool_call>weather{days: 2, city: Oslo}<tool_call|>", [CLOCK, TWO_DAYS]),
        ("<|tool_call>call:search{query:3 o'clock at http://a.b,tags:[x y,z]}<tool_call|>",
         [("search", {"query": "3 o'clock at http://a.b", "tags": ["x y", "z"]})]),
        ("<clock/>\n<clock></clock>\n<tool_call><weather><city>Oslo</city></weather></tool_call>",
         [CLOCK, CLOCK, OSLO]),
        ("<search><query><b>a</b></query><tags>x</tags><tags>y</tags></search>",
         [("search", {"query": "<b>a</b>", "tags": ["x", "y"]})]),
        ('<invoke name="weather"><city>Oslo</city></invoke>', [OSLO]),
        ('<invokename="weather"><parametername="city">Oslo</parameter></invoke>', [OSLO]),
        ("<minimax:tool_call><function=weather><parameter=city>Oslo</parameter></minimax:tool_call>", [OSLO]),
        ("<tool_call><function=weather><parameter=arguments>" + CITY + "</parameter></function></tool_call>", [OSLO]),
        ('<function name="search"><param name="query"><![CDATA[a]]]]><![CDATA[>b]]></param></function>',
         [("search", {"query": "a]]>b"})]),
        (f"<think>Both.\n<tool_call>{CALL}</tool_call>\n<tool_call>clock</tool_call><|im_end|>\n", [OSLO, CLOCK]),
    ],
)  # fmt: skip
def test_a_known_slip_is_read_as_it_was_meant(read, text, calls):
    result = read(text)
    assert (calls_of(result), result.content) == (calls, "")


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("<|tool_call>call:weather{city:Oslo days:2}<tool_call|>", "malformed"),
        ("<|tool_call>call:search{query:hello, world}<tool_call|>", "malformed"),
        ("<|tool_call>call:weather{city:Os", "truncated"),
        ("<tool_call>weatherplace</arg_key><arg_value>Oslo</arg_value></tool_call>", "malformed"),
        ("<weather><city>Oslo</city>", "truncated"),
        ('<function name="search"><param name="query"><![CDATA[a</param></function>', "truncated"),
        (f"<|channel|>commentary<|message|>{CITY}<|call|>", "malformed"),
        ('<tool_call>search(query="a", tags="x, y")</tool_call>', "invalid_arguments"),
        ('<tool_call>search(query="a", tags="")</tool_call>', "invalid_arguments"),
        ('<tool_call>search(query="a", tags=False)</tool_call>', "invalid_arguments"),
        (">>>forecast\n{}", "unknown_tool"),
    ],
)
def test_a_slip_with_no_one_meaning_is_a_problem(read, text, kind):
    result = read(text)
    assert ([problem.kind for problem in result.problems], result.calls, result.content) == ([kind], [], "")


@pytest.mark.parametrize(
    "text",
    [
        "cat log >>>clock\n",
        "x = a>>>b\n{ y }",
        ">>>>>>>main\n{}",
        "all\nnone",
        "assistantcommentary is what leaks.",
        "<trip>\n<weather><city>Oslo</city></weather>\n</trip>",
        "<day>2</day>\n  <clock/>",
        '<?xml version="1.0"?>\n<weather><city>Oslo</city></weather>',
    ],
)
def test_text_that_only_resembles_a_familys_call_is_prose(read, text):
    result = read(text)
    assert (result.content, calls_of(result)) == (text, [])


def test_nested_elements_take_their_types_from_the_schema(read):
    part = {"properties": {"code": {"type": "string"}, "grams": {"type": "integer"}, "tags": {"type": "array"}}}
    tools = Toolset([{"name": "mix", "parameters": {"properties": {"parts": {"type": "array", "items": part}}}}])
    body = "<parts><item><code>12</code><grams>3</grams><tags></tags></item><item><code>a</code></item></parts>"
    expected = [("mix", {"parts": [{"code": "12", "grams": 3, "tags": []}, {"code": "a"}]})]
    assert calls_of(read(f'<invoke name="mix">{body}</invoke>'.replace("<", M3 + "<"), tools)) == expected


@pytest.mark.parametrize("reasoning_open", [None, False])
@pytest.mark.parametrize(
    ("reasoning", "content"),
    [
        ("Easy.", "Call text.split('</think>') on it."),
        ("Easy.", "It ends with </think>"),
        ("Easy.", "A reply such as <think>a thought</think>an answer has two parts."),
        ("Easy.", "It matches /<\\/think>|</think>/ in any case."),
        ("Easy.", "The tags:\n- <think>\n- </think>\nWrite **<think>** first."),
        ("They ask about '</think>' and `</think>`.", "It ends the reasoning."),
        ("They mean the <think> and </think> tags.", "Yes."),
        (f"One way:\n<tool_call>{CALL}</tool_call>\nBut no.", "Where?"),
    ],
)
def test_text_about_reasoning_tags_is_text(read, reasoning, content, reasoning_open):
    result = read(f"<think>{reasoning}</think>{content}", reasoning_open=reasoning_open)
    assert (result.reasoning, result.content, calls_of(result)) == (reasoning, content, [])


@pytest.mark.parametrize("rest", ["\nBut no", "\n<tool_call>{"])
def test_a_call_in_open_reasoning_counts_only_as_its_very_end(read, rest):
    thought = f"Hm.\n<tool_call>{CALL}</tool_call>{rest}"
    result = read(f"<think>{thought}")
    assert (result.reasoning, calls_of(result)) == (thought, [])


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_name_with_a_slash_or_a_space_is_called_in_every_spelling(read, spelling):
    calls = [(name, {"a": 1}) for name in ("git/new-issue", "@fs:read", "Get sky (v2)", "git")]
    tools = Toolset({"name": name, "parameters": {"properties": {"a": {"type": "integer"}}}} for name, _ in calls)
    result = read(write_calls(calls, spelling), tools)
    assert (calls_of(result), result.content) == (calls, "")


def test_such_a_name_may_be_written_as_an_identifier():
    assert Toolset([{"name": "git/new-issue"}]).check("git_new-issue", {}).name == "git/new-issue"
