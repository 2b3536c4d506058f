import json

import jsonschema
from hypothesis import given
from hypothesis import strategies as st

from rawcall_parsers import Call, Problem, Reasoning, Text, Toolset, parse
from rawcall_parsers.markers import Markers
from rawcall_parsers.source import Source
from rawcall_parsers.syntax.reader import read_plain_json
from rawcall_parsers.syntax.tokens import GrammarReader
from rawcall_parsers.testing import cuttings, json_values, noise, prose, samples


def spelled(calls):
    """As JSON text, in which 1, 1.0 and true all differ."""
    return [json.dumps(call if isinstance(call, tuple) else (call.name, call.arguments)) for call in calls]


@st.composite
def damaged_samples(draw):
    sample = draw(samples())
    start = draw(st.integers(0, len(sample.text)))
    end = start + draw(st.integers(0, 5))
    return sample.text[:start] + draw(st.just("") | noise()) + sample.text[end:], sample.tools


SEARCH = [{"name": "search", "parameters": {"properties": {"query": {"type": "string"}}}}]
any_texts = damaged_samples() | st.tuples(noise() | prose() | st.text(), st.sampled_from([SEARCH, None]))


@given(samples(), st.sampled_from(["", "\n ", "Let me check.\n", "<think>Hm.</think>"]))
def test_calls_in_any_format_parse_back(sample, before):
    result = parse(before + sample.text, sample.tools)
    assert spelled(result.calls) == spelled(sample.calls)
    assert result.problems == []
    assert result.content == (before if "check" in before else "")


@given(samples(["tagged", "mistral", "python", "python_with_json_values", "gemma", "qwen"]))
def test_a_format_written_correctly_needs_no_repair(sample):
    assert {call.repairs for call in parse(sample.text, sample.tools).calls} == {()}


@given(any_texts, st.sampled_from([None, True, False]), st.data())
def test_any_cutting_gives_one_result(feed, case, reasoning_open, data):
    text, tools = case
    result, _ = feed(data.draw(cuttings(text)), tools, reasoning_open=reasoning_open)
    assert result == parse(text, tools, reasoning_open=reasoning_open)


@given(any_texts, st.booleans())
def test_events_add_up_to_the_result(feed, case, reasoning_open):
    result, events = feed(*case, reasoning_open=reasoning_open)
    assert "".join(event.text for event in events if isinstance(event, Text)) == result.content
    assert "".join(event.text for event in events if isinstance(event, Reasoning)) == result.reasoning
    assert [event for event in events if isinstance(event, Call)] == result.calls
    assert [event for event in events if isinstance(event, Problem)] == result.problems


@given(st.lists(json_values(), max_size=3), st.booleans(), st.sampled_from([None, 0, 2, 300]))
def test_the_fast_path_and_the_grammar_agree(value, ensure_ascii, indent):
    source = Source()
    source.append(json.dumps(value, ensure_ascii=ensure_ascii, indent=indent) + " and more")
    source.closed = True
    fast = read_plain_json(source)
    source.seek(0)

    def read_by_grammar():
        yield (yield from GrammarReader(source, Markers([])).read())

    assert repr(next(read_by_grammar())) == repr(fast)


@given(
    st.dictionaries(st.sampled_from(["arguments", "parameters", "query", "result"]), json_values(), max_size=2),
    st.fixed_dictionaries({}, optional=dict.fromkeys(["name", "action"], st.sampled_from(["search", "other", ""]))),
    st.sampled_from(["%s", "<tool_call>%s</tool_call>", "<tool_call>\n%s\n</tool_call>", "%s}", "<tool_call>%s"]),
    st.sampled_from([SEARCH, [], None]),
)
def test_the_shortcut_for_a_sole_call_and_the_scan_agree(feed, rest, names, frame, tools):
    text = frame % json.dumps(names | rest)
    assert parse(text, tools) == feed([text], tools)[0]


@given(samples())
def test_no_prefix_gives_a_call_with_other_arguments(sample):
    tools = Toolset({"name": name} for name, _ in sample.calls)  # Lenient, so that validation hides no wrong call.
    whole = spelled(parse(sample.text, tools).calls)
    for length in range(len(sample.text)):
        calls = spelled(parse(sample.text[:length], tools).calls)
        assert calls == whole[: len(calls)], sample.text[:length]


@given(any_texts)
def test_no_input_raises_and_every_call_fits_its_schema(case):
    text, tools = case
    result = parse(text, tools)
    for call in result.calls:
        json.dumps([call.name, call.arguments], allow_nan=False, ensure_ascii=False).encode()
        if tools:
            jsonschema.validate(call.arguments, Toolset(tools)[call.name].parameters)
    for outcome in (*result.calls, *result.problems):
        assert 0 <= outcome.start <= outcome.end <= len(text)


@given(prose())
def test_text_without_a_call_comes_back_unchanged(text):
    result = parse(text, SEARCH)
    assert (result.content, result.reasoning, result.calls, result.problems) == (text, "", [], [])
