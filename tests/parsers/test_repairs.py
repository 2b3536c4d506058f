import pytest


@pytest.mark.parametrize(
    ("arguments", "query", "repair"),
    [
        ("""{'query': 'say "hi"'}""", 'say "hi"', "single quotes"),
        (r"{'query': 'it\'s'}", "it's", "single quotes"),
        ("{'query': 'it's Ada's'}", "it's Ada's", "inner quotes"),
        ("{“query”: “it’s “here” now”}", "it’s “here” now", "curly quotes"),
        ("{‘query’: ‘it’s’}", "it’s", "curly quotes"),
        ('{"query": """a "b"\nc"""}', 'a "b"\nc', "triple quotes"),
        ('{"query": "True", "tags": None}', "True", "Python literal"),
        ('{"query": "a,}",}', "a,}", "trailing comma"),
        ('{query: "a"}', "a", "unquoted key"),
        ('{"query": "http://a#b" // it\'s a "link" }\n}', "http://a#b", "comment"),
        ('{ # first\n"query": "a", # it\'s next\n"tags": []}', "a", "comment"),
        ('{"query": "a" # last\n}', "a", "comment"),
        ('{"query": "a\n\tb"}', "a\n\tb", "raw newline or tab"),
        (r'{"query": "\bword\d+\b"}', r"\bword\d+\b", "bad escape"),
        (r'{"query": "C:\Users\new\temp"}', r"C:\Users\new\temp", "bad escape"),
        (r'{"query": "\\host\share\new"}', r"\\host\share\new", "bad escape"),
        (r'{"query": "src\main\run.py"}', r"src\main\run.py", "bad escape"),
        (r'{"query": "match \d\nthen stop"}', "match \\d\nthen stop", "bad escape"),
        (r'{"query": "it\'s"}', "it's", "bad escape"),
        (r'{"query": "$\frac{1}{2} \times \pi$"}', r"$\frac{1}{2} \times \pi$", "bad escape"),
        ('{"query": "say "hi", then go"}', 'say "hi", then go', "inner quotes"),
        ('{"query": ""quoted" first"}', '"quoted" first', "inner quotes"),
        ('{"query": "<a href="x" id="y">z</a>"}', '<a href="x" id="y">z</a>', "inner quotes"),
        ('{"query": "f("a", "b")"}', 'f("a", "b")', "inner quotes"),
        ('{"query": "d = {"a": {"b": "c"}} ok"}', 'd = {"a": {"b": "c"}} ok', "inner quotes"),
        ('{"query": "both "a", "b" and "c"", "tags": []}', 'both "a", "b" and "c"', "inner quotes"),
        ('{"query": "echo "a" # note"}', 'echo "a" # note', "inner quotes"),
        ('{"query": "a"', "a", "missing brace"),
        ('{"query": "a"}}', "a", "extra brace"),
        ('{"query": 1.5}', "1.5", "query: number read as string"),
        ("""{'query': "it's \\xe9"}""", "it's é", "single quotes"),
        ('{"query": 5}', "5", "query: integer read as string"),
        ('{"query": "007", "tags": null}', "007", "tags: null left out"),
        ('{"arguments": {"query": "a"}}', "a", "extra 'arguments' wrapper removed"),
        ('{"type": "object", "properties": {"query": "a"}}', "a", "extra 'properties' wrapper removed"),
    ],
)
def test_a_repair_gives_what_was_meant_and_is_recorded(read, arguments, query, repair):
    result = read(f'<tool_call>\n{{"name": "search", "arguments": {arguments}}}\n</tool_call>')
    (call,) = result.calls
    assert call.arguments["query"] == query
    assert repair in call.repairs
    assert (result.content, result.problems) == ("", [])


@pytest.mark.parametrize(
    "text",
    [
        '[{"name": "search", "arguments": {"query": "a"}]',
        '[TOOL_CALLS][{"name": "search", "arguments": {"query": "a"}}}]',
        '{"name": "search", "arguments": {"query": "a"}\n</tool_call>',
        '<function=search>{"query": "a"</function>',
        '```json\n{"name": "search", "arguments": {"query": "a"}}}\n```',
    ],
)
def test_a_miscounted_brace_is_forgiven_where_the_call_is_visibly_closed(read, text):
    result = read(text)
    assert [call.arguments for call in result.calls] == [{"query": "a"}]
    assert result.calls[0].repairs[0].endswith(" brace")
    assert result.content == ""


def test_python_strings_follow_python(read):
    (call,) = read(r"""[write(path=r'C:\new', text='\x41\U0001F389\n', n=(1, 2))]""").calls
    assert (call.arguments, call.repairs) == ({"path": "C:\\new", "text": "A🎉\n", "n": [1, 2]}, ())
