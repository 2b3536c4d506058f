import json

import pytest

from rawcall_parsers import parse
from rawcall_parsers.limits import MAX_INTEGER_DIGITS, MAX_NESTING, MAX_TEXT_CHARACTERS
from rawcall_parsers.testing import SPELLINGS, write_calls

CALL = '{"name": "weather", "arguments": {"city": "Oslo"}}'
TAGGED = f"<tool_call>{CALL}</tool_call>"


def kinds(result):
    return [problem.kind for problem in result.problems]


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_cut_anywhere_in_the_arguments_is_truncated_and_spares_the_call_before(read, spelling):
    text = write_calls([("weather", {"city": "Oslo"}), ("weather", {"city": "Bergen", "days": 125})], spelling)
    for length in range(text.rindex("city"), text.index("125") + 4):
        result = read(text[:length])
        assert [call.arguments for call in result.calls] == [{"city": "Oslo"}], text[:length]
        assert (kinds(result), result.content) == (["truncated"], ""), text[:length]


@pytest.mark.parametrize(
    "text",
    [
        "<tool_call>",
        "<tool_call>clock",
        "[TOOL_CALLS]",
        "[TOOL_CALLS]clock[AR",
        "<function=clock>",
        "[clock(",
        '{"name": "weat',
        CALL[:-1],
        f"<tool_call>{CALL[:-1]}",
        f"```json\n{CALL[:-1]}",
        "Action: search\nAction Input: cheap fli",
        """<tool_call>{"name": "search", "arguments": {"query": "see <function=clock></function> and""",
    ],
)
def test_a_cut_off_call_is_never_completed(read, text):
    result = read(text)
    assert (kinds(result), result.calls, result.content) == (["truncated"], [], "")


@pytest.mark.parametrize(
    ("body", "kind"),
    [
        ("", "malformed"),
        ("[]", "malformed"),
        ('{"city": "Oslo"}', "malformed"),
        ('{"name": "weather", "arguments": {"city": Oslo}}', "malformed"),
        ('{"name": "weather", "arguments": {"city": ', "malformed"),
        ('{"name": "weather", "arguments": {"city": "Oslo",', "malformed"),
        ('{"name": "weather", "arguments": {"city": "Oslo}}', "malformed"),
        ('{"name": "search", "arguments": {"query": "a" "other": "b"}}', "malformed"),
        ('{"name": "search", "arguments": {"query": "a, "other": "b"}}', "malformed"),
        ('{"name": "search", "arguments": {"query": "a" + "b"}}', "malformed"),
        ('{"name": "weather", "arguments": {"city": "Oslo"}, "days": 2}', "malformed"),
        ('{"name": "weather", "arguments": {"city": "Oslo"}}, "days": 2}', "malformed"),
        ('weather(city=__import__("os").getcwd())', "malformed"),
        ('weather(city="Oslo", days=1+1)', "malformed"),
        ("<function=weather>\nOslo\n</function>", "malformed"),
        ('{"name": "forecast", "arguments": {}}', "unknown_tool"),
        ('{"name": "weather", "arguments": ["Oslo"]}', "invalid_arguments"),
        ('{"name": "weather", "arguments": "{\\"city\\": \\"Os"}', "invalid_arguments"),
        ('{"name": "weather", "arguments": {"city": "Oslo", "days": 2.5}}', "invalid_arguments"),
        ('{"name": "weather", "arguments": {"city": "\\ud83c"}}', "invalid_arguments"),
        ('{"name": "3d.render-scene", "arguments": {"scale": NaN}}', "invalid_arguments"),
        ("search(query=3.10)", "invalid_arguments"),
        ("3d.render-scene(scale=1e999)", "invalid_arguments"),
        ('{"name": "3d.render-scene", "arguments": {"scale": "Infinity"}}', "invalid_arguments"),
        pytest.param(f"clock(a={'[' * MAX_NESTING}{']' * MAX_NESTING})", "too_large", id="deep Python"),
        pytest.param(f'{{"name": "clock", "arguments": {"[" * 5000}{"]" * 5000}}}', "too_large", id="deep JSON"),
        pytest.param(f"clock(a={'9' * (MAX_INTEGER_DIGITS + 1)})", "too_large", id="long number"),
    ],
)
def test_a_bad_call_is_one_problem_with_its_position_and_spares_its_neighbours(read, body, kind):
    bad = f"<tool_call>\n{body}\n</tool_call>"
    result = read(f"{TAGGED}\n{bad}\n{TAGGED}")
    assert (kinds(result), len(result.calls), result.content) == ([kind], 2, "")
    assert (result.problems[0].start, result.problems[0].end) == (len(TAGGED) + 1, len(TAGGED) + 1 + len(bad))


@pytest.mark.parametrize(
    "text",
    [
        '[weather(city="Oslo"), forecast(a=1)]',
        '{"action": "clock"}{"action": "fly"}',
        f'{CALL}{{"name": "x", "arguments": {{}}}}',
    ],
)
def test_an_unmarked_call_to_an_unknown_tool_is_a_problem(read, text):
    result = read(text)
    assert (kinds(result), len(result.calls)) == (["unknown_tool"], 1)


def test_messages_say_what_to_change(read):
    unknown, invalid = read('[forecast(a=1), weather(days="many")]').problems
    assert "'forecast'" in unknown.message and "weather, search" in unknown.message
    assert invalid.message.splitlines()[1:] == [
        "city: is required, and missing",
        'days: "many" is not of type "integer"',
    ]


@pytest.mark.parametrize("spelling", ["json", "python", "qwen", "gemma"])
def test_a_megabyte_file_is_an_argument_like_any_other(tools, feed, spelling):
    arguments = {"path": "big.py", "text": 'if a < b: print("{}")\n' * 50_000}
    text = write_calls([("write", arguments)], spelling)
    result, _ = feed((text[at : at + 1000] for at in range(0, len(text), 1000)), tools)
    assert [call.arguments for call in result.calls] == [arguments]
    assert result == parse(text, tools)


def test_the_largest_integer_survives(read):
    number = 10**MAX_INTEGER_DIGITS - 1
    assert read(json.dumps({"name": "clock", "arguments": {"a": number}})).calls[0].arguments == {"a": number}


def test_a_text_past_the_limit_is_refused_however_it_is_cut(tools, feed):
    chunks = [TAGGED, "{" * MAX_TEXT_CHARACTERS, "more"]
    result, events = feed(chunks, tools)
    assert (kinds(result), result.calls, events) == (["too_large"], [], result.problems)
    assert result == parse("".join(chunks), tools)
