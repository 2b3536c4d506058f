import pytest

CALL = '{"name": "weather", "arguments": {"city": "Oslo"}}'
TAGGED = f"<tool_call>{CALL}</tool_call>"
SCHEMA = '{"type": "object", "properties": {"city": {"type": "string"}}}'


@pytest.mark.parametrize(
    "text",
    [
        "",
        " \n",
        "weather",
        "weather (in Oslo) is fine",
        'weather(city="Oslo") is how you would ask.',
        'You would write:\nweather(city="Oslo")',
        f"A request looks like {CALL}, but I have sent none.",
        f"It would be {CALL}.",
        f"sample = {CALL}",
        f"`{CALL}`",
        f"Write ``{TAGGED}`` for that.",
        'Use [weather(city="Oslo")] to ask.',
        "[clock()](https://example.org/clock)",
        "[weather(city) for city in cities]",
        "[weather(...)]",
        "[max(1, 2)]",
        "[think](https://example.org) first",
        '```python\nweather(city="Oslo")\n```',
        f"```python\ncalls = [\n{CALL}\n]\ntext = '{TAGGED}'\n```",
        f"```js\n{CALL}\n",
        f"The format is:\n```\n{TAGGED}\n```",
        f"````markdown\n```json\n{CALL}\n```\n````",
        f'```json\n{{"example": {CALL}}}\n```',
        f'{{"examples": [\n{CALL}\n], broken',
        f'[{{"id": 1}},\n{CALL}\n]',
        f'[\n"first",\n{CALL}\n]',
        '{"name": "weather", "arguments": {"city": "Oslo"}, "result": "rain"}',
        '{"name": "weather", "description": "The forecast."}',
        f'{{"name": "weather", "parameters": {SCHEMA}}}',
        f'{{"name": "weather", "input_schema": {SCHEMA}}}',
        '{"name": "weather", "parameters": {"city": {"type": "string"}}}',
        f'<function>{{"name": "weather", "description": "x", "parameters": {SCHEMA}}}</function>',
        '[{"name": "weather"}, {"name": "search"}]',
        'My tools:\n{"name": "clock"}',
        '{"name": "resnet", "parameters": {"rate": 0.1}}',
        '{"name": "job", "arguments": ["--fast"]}',
        '{"action": "login", "user": "ada"}',
        '{"name": "Ada", "born": 18',
        'Send {"name": "weather", "arguments": {...}} next time.',
        "Models wrap calls in <tool_call> and </tool_call> tags.",
        "It opens with <tool_call>, and Mistral with [TOOL_CALLS].",
        "Write <tool_call>...</tool_call> round it.",
        "They reason between <think> and </think> tags.",
        "Qwen writes <function=name> and then its parameters.",
        "It printed <function weather at 0x7f> instead.",
        "<tool>hammer</tool>",
        "Action: weather\nOwner: Ada",
        "Action: review\nAction input: from Ada\nObservation: late",
        "1 < 2 and a <t",
        "Call text.split('</think>') on it.",
        'Use re.sub(r"<think>.*?</think>", "", text) to strip it.',
        "The </think> tag ends the reasoning.",
        "Phi ends a turn with <|end|>",
        "Solar writes <|content|> before its prose, and Cohere '<|START_RESPONSE|>'.",
        "A vendor may write <acme:tool_call> and then the call.",
        ">>> clock\n{}",
        ">>>weather is odd",
        "weather\nis fine",
        'weather\n{"city": "Oslo"}\nThat is the record.',
        "analysisResult is a variable.",
        "commentary to=functions.weather is a header.",
        "to=ada@example.org",
        "<weather>Sunny</weather>",
        '<weather>{"degrees": 3}</weather>',
        "<weather>\n<degrees>3</degrees>\n</weather>",
        "See this. <weather><city>Oslo</city></weather> is the form.",
        "import functools\nfunctools[0]",
    ],
)
def test_prose_comes_back_unchanged(read, text):
    result = read(text)
    assert (result.content, result.reasoning, result.calls, result.problems) == (text, "", [], [])


@pytest.mark.parametrize(
    ("before", "call", "after"),
    [
        ("Let me check: ", CALL, ""),
        ("I will call ", CALL, "\nOne moment."),
        ("Checking. ", CALL, " One moment."),
        ("A stray ` tick. ", TAGGED, ""),
        ("Open a fence with ``` first.\n", TAGGED, ""),
        ("```sh\nls\n```\n", CALL, ""),
        ("```\ncode```\n", CALL, ""),
        ("Here: ", f"```json\n{CALL}\n```", "\nDone."),
        ('It began {"city is unclosed.\n', TAGGED, ""),
        ('It had {"a": "b" and no more.\n', CALL, ""),
        ("It began {'tis true.\n", CALL, ""),
        ('{"a": 1}\n', CALL, ""),
        ("It opens with <tool_call> as here:\n", TAGGED, ""),
        ("Now I call ", f"<tool_call> {CALL} </tool_call>", " and wait."),
        ("", f"<tool_call>{CALL}", "\nOne moment."),
        ("", f"[TOOL_CALLS][{CALL}]", "One moment."),
        ("Thought: ask.\nAction:\n", f"```\n{CALL}\n```", ""),
    ],
)
def test_prose_round_a_call_is_kept(read, before, call, after):
    result = read(before + call + after)
    assert [(call.name, call.arguments) for call in result.calls] == [("weather", {"city": "Oslo"})]
    assert (result.content, result.problems) == (before + after if before else after.lstrip(), [])


@pytest.mark.parametrize(
    ("text", "names"),
    [
        (f"{CALL}\n{CALL}", ["weather", "weather"]),
        (f"[{CALL}]", ["weather"]),
        (f"```json\n{CALL}\n```", ["weather"]),
        (f"<think>Hm.</think>\n{CALL}", ["weather"]),
        ("Sure.\n<function=f><parameter=a>1</parameter></function>", ["f"]),
        (f"Sure.\n{CALL}", []),
        (f"{CALL}\n{CALL}\nThose were the requests.", []),
        ('{"name": "Ada"}', []),
        ("[f(a=1)]", []),
    ],
)
def test_without_tools_only_marked_calls_or_a_text_of_nothing_else_count(read, text, names):
    result = read(text, None)
    assert [call.name for call in result.calls] == names
    assert names or result.content == text
