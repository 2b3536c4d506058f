import pytest

CALL = '{"name": "weather", "arguments": {"city": "Oslo", "days": 2}}'
ARGUMENTS = '{"city": "Oslo", "days": 2}'
PYTHON = 'weather(city="Oslo", days=2)'
QWEN = "<function=weather>\n<parameter=city>\nOslo\n</parameter>\n<parameter=days>\n2\n</parameter>\n</function>"
INVOKE = '<invoke name="weather"><parameter name="city">Oslo</parameter><parameter name="days">2</parameter></invoke>'
DSML = INVOKE.replace("<", "<｜DSML｜").replace("<｜DSML｜/", "</｜DSML｜")
DEEPSEEK = f"<｜tool▁call▁begin｜>weather<｜tool▁sep｜>{ARGUMENTS}<｜tool▁call▁end｜>"

SPELLINGS = {
    "json": [
        CALL,
        f"\n\n {CALL}\n",
        f"[{CALL},]",
        f"{CALL}<|eot_id|>",
        '{"arguments": {"city": "Oslo", "days": 2}, "name": "weather"}',
        '{"name": "weather", "city": "Oslo", "days": 2}',
        f'{{"tool_name": "weather", "args": {ARGUMENTS}}}',
        f'{{"function": "weather", "parameters": {ARGUMENTS}}}',
        f'{{"thought": "Look it up.", "action": "weather", "arguments": {ARGUMENTS}}}',
        f'{{"type": "function", "name": "weather", "parameters": {ARGUMENTS}}}',
        f'{{"tool_call": {CALL}}}',
        f'{{"functionCall": {{"name": "weather", "args": {ARGUMENTS}}}}}',
        f'[{{"id": "1", "type": "function", "function": {CALL}}}]',
        """{"name": "weather", "arguments": "{'city': 'Oslo', 'days': 2}"}""",
        r'{"name": "weather", "arguments": "\"{\\\"city\\\": \\\"Oslo\\\", \\\"days\\\": 2}\""}',
    ],
    "tagged": [
        f"<tool_call>{CALL}</tool_call>",
        f"<tool_call>\r\n{CALL}\r\n</tool_call>\r\n",
        f"<TOOLCALL>[{CALL}]</TOOLCALL>",
        f"<tool_calls>\n<tool_call>{CALL}</tool_call>\n</tool_calls>",
        f"<tool_call>\n<tool_call>{CALL}</tool_call>",
        f"<tool_call>{CALL}</tool_c",
        f"<tool_call>{CALL}</function_call>",
        f"<tool_call>{CALL}<|im_end|>",
        f"<tool_call>\n```json\n{CALL}\n```\n</tool_call>",
        f"<tool_call>\n```python\n{PYTHON}\n```\n</tool_call>",
        f"<tool_call>[{PYTHON}]</tool_call>",
        f"<tool_call>weather\n{ARGUMENTS}\n</tool_call>",
        f"<tool_call>weather({ARGUMENTS})</tool_call>",
        '<tool_call>weather("Oslo", days=2)</tool_call>',
        f'<tool_call>{{"weather": {ARGUMENTS}}}</tool_call>',
        f"<tool_call>\n// the forecast\n{CALL}\n</tool_call>",
        f"<tool_call>{QWEN}</tool_call>",
        f"<tool_call>{QWEN.removesuffix('</function>')}</tool_call>",
        f"<seed:tool_call>{QWEN}</seed:tool_call>",
        "<tool_call> weather <arg_key>city</arg_key> <arg_value>Oslo</arg_value>\n\n"
        "<arg_key>days</arg_key><arg_value>2</arg_value> </tool_call>",
        f"<|tool_call|>[{CALL}]",
        f"<|tool_call_start|>[{PYTHON}]<|tool_call_end|>",
        f"<function>{PYTHON}</function>",
        f"<tool>{CALL}</tool>",
        f"<tool_call>{{{CALL}}}</tool_call>",
        f'<tool_call name="weather">{ARGUMENTS}</tool_call>',
        f"""<functioncall> {{"name": "weather", "arguments": '{ARGUMENTS}'}} <|endoftext|>""",
        f'<|START_ACTION|>[{{"tool_call_id": "0", "tool_name": "weather", "parameters": {ARGUMENTS}}}]<|END_ACTION|>',
    ],
    "fence": [
        f"```JSON\n{CALL}\n```",
        f"```json {CALL}```",
        f"```json\r\n{CALL}\r\n```\r\n",
        f"````json\n{CALL}\n````",
        f"~~~json\n{CALL}\n~~~",
        f"```json\n{CALL}",
        f"```Tool_Call\n{CALL}\n```",
        f"```function_call\n{PYTHON}\n```",
        f"```tool_code\nprint(default_api.{PYTHON})\n```",
        f"```\n[{PYTHON}]\n```",
        f"```xml\n<tool_call>{CALL}</tool_call>\n```",
    ],
    "python": [f" [{PYTHON}]", f"[\n  {PYTHON},\n]", PYTHON, '[functions.weather(city = "Oslo", "days"=2,)]'],
    "mistral": [
        f"[TOOL_CALLS][{CALL}]</s>",
        f"[TOOL_CALLS]{CALL}",
        f"[TOOL_CALLS]weather{ARGUMENTS}",
        f"[TOOL_CALLS] weather [CALL_ID] a1B2c3D4e [ARGS] {ARGUMENTS}",
    ],
    "llama3": [f"<|python_tag|> {CALL} <|eot_id|>", f"<|python_tag|>{PYTHON.replace('(', '.call(')}<|eom_id|>"],
    "function_tag": [
        QWEN,
        QWEN.replace("\n", "\r\n"),
        QWEN.replace("\n", ""),
        QWEN.replace(">\n", ">"),
        QWEN.replace("\n", "\n    "),
        f"<function=weather>{ARGUMENTS}",
        f"<function=weather {ARGUMENTS}</function>",
        '<function name="weather"><param name="city"><![CDATA[Oslo]]></param><param name="days">2</param></function>',
    ],
    "invoke": [INVOKE, INVOKE.replace('"', "'"), f"<function_calls> {INVOKE}"],
    "deepseek": [
        DEEPSEEK,
        f"<｜tool_calls_begin｜>{DEEPSEEK}<｜tool▁calls▁end｜>",
        f"<｜tool▁calls▁begin｜>\n{DEEPSEEK.replace('<', ' <').replace('>', '> ')}\n<｜tool▁calls▁end｜>",
        f"<｜DSML｜tool_calls>{DSML}</｜DSML｜tool_calls>",
    ],
    "kimi": [f"<|tool_call_begin|> functions.weather:3 <|tool_call_argument_begin|> {ARGUMENTS} <|tool_call_end|>"],
    "gemma": [
        '<|tool_call> call:weather{ city: <|"|>Oslo<|"|>, days: 2 } <tool_call|><|tool_response>',
        "<start_function_call>call:weather{city:<escape>Oslo<escape>,days:2}<end_function_call>",
    ],
    "harmony": [
        f" to=functions.weather<|channel|>commentary json<|message|>{ARGUMENTS}<|call|>",
        f"<|start|> assistant <|channel|> commentary to=functions.weather\n<|message|> {ARGUMENTS} <|call|>",
        f"<|channel|>commentary to=functions.weather<|message|>{ARGUMENTS}<|call|>"
        "<|start|>functions.weather to=assistant<|channel|>commentary<|message|>Rain<|end|>",
    ],
    "react": [
        f"Action: {PYTHON}\nObservation: Rain",
        f"Action: weather\r\nAction Input: {ARGUMENTS}\r\nObservation: Rain",
        f"**Action:** `weather`\n\n**Action Input:** {ARGUMENTS}",
        f"Action: weather\nAction Input: `{ARGUMENTS}`",
        'Action: weather\nAction Input: city="Oslo", days=2\n',
        f"Action: weather\nAction Input: {ARGUMENTS}\n\nFinal Answer: It rains.",
    ],
}


@pytest.mark.parametrize(("format", "text"), [(name, text) for name, texts in SPELLINGS.items() for text in texts])
def test_each_spelling_gives_the_call_and_leaves_nothing(read, format, text):
    result = read(text)
    assert [(call.format, call.name, call.arguments) for call in result.calls] == [
        (format, "weather", {"city": "Oslo", "days": 2})
    ]
    assert (result.content, result.problems) == ("", [])


@pytest.mark.parametrize(
    "text",
    [
        '{"name": "clock"}',
        '{"name": "clock", "arguments": null}',
        '{"name": "clock", "arguments": ""}',
        '{"name": "clock", "arguments": "{}"}',
        '{"name": "clock", "arguments": []}',
        "<tool_call>\nclock\n</tool_call>",
        "<tool_call><function=clock></function></tool_call>",
        '<invoke name="clock"/>',
        "[TOOL_CALLS]clock[ARGS]{}",
        "<|tool_call>call:clock{}<tool_call|>",
        "<|channel|>commentary to=functions.clock<|message|><|call|>",
        "Action: clock\nAction Input: None",
        "Action: clock\nAction Input:\nObservation: noon",
    ],
)
def test_empty_arguments_mean_none(read, text):
    result = read(text)
    assert [(call.name, call.arguments) for call in result.calls] == [("clock", {})]
    assert (result.content, result.problems) == ("", [])


def test_python_style_takes_json_values_and_odd_names_without_repair(read):
    result = read(r'Sure. [3d.render-scene(options={"a": true, "b": null}, from="\/\ud83c\udf89", "odd key"=1, x-y=2)]')
    (call,) = result.calls
    assert call.arguments == {"options": {"a": True, "b": None}, "from": "/🎉", "odd key": 1, "x-y": 2}
    assert (call.name, call.repairs, result.content) == ("3d.render-scene", (), "Sure. ")


@pytest.mark.parametrize(
    "body",
    [
        "  indented\n\nlines\n",
        "a </parameter> b",
        "a </function> b",
        "first\n</function>\nlast",
        "first\n</tool_call>\nlast",
        "use <parameter=other> here",
        "use <parameter=path> here",
        "use <function=name> here",
        f"<tool_call>\n{QWEN}\n</tool_call>",
        "&lt; stays",
        '"quoted"',
        "007",
        "null",
    ],
)
def test_an_xml_value_keeps_its_text(read, body):
    text = f"<function=write>\n<parameter=path>\nx\n</parameter>\n<parameter=text>\n{body}\n</parameter>\n</function>"
    result = read(f"<tool_call>\n{text}\n</tool_call>\n<tool_call>\n{QWEN}\n</tool_call>")
    assert [call.arguments for call in result.calls] == [{"path": "x", "text": body}, {"city": "Oslo", "days": 2}]
    assert (result.content, result.problems) == ("", [])


@pytest.mark.parametrize(
    "text",
    [
        INVOKE.replace("</parameter>", ""),
        QWEN.replace("</parameter>\n", ""),
        "<tool_call>weather\n<arg_key>city</arg_key><arg_value>Oslo\n<arg_key>days</arg_key><arg_value>2\n</tool_call>",
    ],
)
def test_a_parameter_left_open_ends_where_the_call_goes_on(read, text):
    (call,) = read(text).calls
    assert (call.arguments, call.repairs) == ({"city": "Oslo", "days": 2}, ("unclosed parameter",))


def test_offsets_cover_the_markers(read):
    first, second = f"<tool_call>{CALL}</tool_call>", f"[TOOL_CALLS] [{CALL}"
    text = f"Wait. {first} And {second}, {CALL}]"
    assert [text[call.start : call.end] for call in read(text).calls] == [first, second, f"{CALL}]"]
