import subprocess
import sys

import pytest

from rawcall_parsers import Call, Reasoning, StreamParser, Text
from rawcall_parsers.errors import RequestError

CALL = '{"name": "weather", "arguments": {"city": "Oslo"}}'
TAGGED = f"<tool_call>{CALL}</tool_call>"


def prose_of(events):
    return "".join(event.text for event in events if isinstance(event, Text))


@pytest.mark.parametrize(
    ("released", "held"),
    [
        ("Hello", ""),
        ("Plan A", ""),
        ("", "wea"),
        ("weat ", ""),
        ("Hello ", "<tool_c"),
        ("Hello ", "<tool_b"),
        ("Hello <b> ", ""),
        ("Hello <a h", ""),
        ("a < b", ""),
        ("The set {2", ""),
        ("Hello {{ cu", ""),
        ("See [1] ", ""),
        ("See [the l", ""),
        ("Hello\n", '{"name": "weather"'),
        ('Data: {"a": 1}', ""),
        ("Run `ls -", ""),
        ("```python\nd = {", ""),
        ("```json\n1", ""),
    ],
)
def test_prose_is_released_as_soon_as_it_cannot_start_a_call(tools, released, held):
    parser = StreamParser(tools)
    assert prose_of([event for character in released + held for event in parser.feed(character)]) == released


def test_calls_wait_for_close_unless_the_caller_knows_about_reasoning(tools):
    unsure, sure = StreamParser(tools), StreamParser(tools, reasoning_open=False)
    assert unsure.feed(TAGGED) == []
    assert [type(event) for event in unsure.close()] == [Call]
    assert [type(event) for event in sure.feed(TAGGED)] == [Call]
    assert sure.close() == []


def test_a_lone_closer_turns_what_precedes_it_into_reasoning(tools, feed):
    result, events = feed(["Maybe ", TAGGED, " or not.</think>", "Hello"], tools)
    assert (result.reasoning, result.content, result.calls) == (f"Maybe {TAGGED} or not.", "Hello", [])
    assert prose_of(events) == "Maybe  or not.Hello"
    assert not any(isinstance(event, Call) for event in events)


@pytest.mark.parametrize(
    "thought",
    ["I need a <tool_call> tag", "Start with\n<tool_call>\nand then", 'Draft: {"name": "weather", ', "a stray ` tick"],
)
def test_a_lone_closer_is_found_after_a_half_written_call(read, thought):
    result = read(f"{thought}</think>\n{TAGGED}")
    assert (result.reasoning, result.content, result.problems, len(result.calls)) == (thought.strip(), "", [], 1)


@pytest.mark.parametrize("opener", ["<think>", "[THINK]", "<|channel|>analysis<|message|>", "<|channel>thought\n"])
def test_a_call_in_reasoning_that_never_closes_is_no_call(read, opener):
    result = read(f"{opener}Perhaps {TAGGED}")
    assert (result.reasoning, result.content, result.calls, result.problems) == (f"Perhaps {TAGGED}", "", [], [])


def test_reasoning_opened_by_the_prompt_streams_as_reasoning(tools):
    parser = StreamParser(tools, reasoning_open=True)
    assert parser.feed("Hm") == [Reasoning("Hm")]
    assert parser.feed(".</think>\n\nHello") == [Reasoning("."), Text("Hello")]


@pytest.mark.parametrize(
    ("text", "in_call"),
    [
        ("Hello", False),
        ("Let me see. [search(", True),
        ('[search(query="STOP', True),
        ('<tool_call>{"name": "search", "arguments": {"query": "STOP', True),
        ("<think>STOP", True),
        ("<think>Hm.</think>", False),
        (f"{TAGGED}\n", False),
        ("```python\nSTOP", False),
    ],
)
def test_in_call_says_where_the_text_ends(tools, text, in_call):
    parser = StreamParser(tools)
    parser.feed(text)
    assert parser.in_call is in_call


def test_formats_limits_what_counts_as_a_call(read):
    others = f"{TAGGED}\n```json\n{CALL}\n```\n[{CALL}]\n"
    result = read(f"<think>Hm.</think>{others}[clock()]", formats={"python"})
    assert ([call.name for call in result.calls], result.content, result.reasoning) == (["clock"], others, "Hm.")
    result = read(f"<think>Hm.</think>{others}[clock()]", formats=())
    assert (result.calls, result.content, result.reasoning) == ([], f"{others}[clock()]", "Hm.")


def test_a_callers_mistake_is_an_error():
    with pytest.raises(RequestError, match="unknown format 'yaml'"):
        StreamParser(formats=["yaml"])
    parser = StreamParser()
    with pytest.raises(RequestError, match="not bytes"):
        parser.feed(b"text")
    parser.close()
    with pytest.raises(RequestError, match="closed"):
        parser.feed("more")


def test_the_package_imports_nothing_heavy():
    code = "import sys, rawcall_parsers; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"rawcall", "lark", "pydantic", "jinja2", "numpy", "hypothesis"} & set(modules)


@pytest.mark.parametrize("size", range(1, 13))
def test_a_long_run_of_calls_survives_any_chunk_size(tools, size):
    text, parser = "\n".join([TAGGED] * 40), StreamParser(tools)
    for at in range(0, len(text), size):
        parser.feed(text[at : at + size])
    parser.close()
    assert (len(parser.result.calls), parser.result.problems) == (40, [])
