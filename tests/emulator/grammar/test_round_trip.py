"""Each dialect's spelling, decoding grammar and parser agree, in both directions."""

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from llguidance import LLMatcher, LLTokenizer, TokenizerWrapper

from rawcall.grammar.calls import step_grammar
from rawcall.grammar.guidance import to_guidance
from rawcall_parsers import Toolset, parse
from rawcall_templates.dialects import DIALECTS
from rawcall_templates.history import read_messages
from rawcall_templates.layouts import find_layout
from rawcall_templates.messages import Message, ToolCall
from rawcall_templates.prompt import build_prompt
from rawcall_templates.traits import ModelTraits

END = 256
CLOSING_BYTES = b'")}]<'
FREE_STEPS, MOST_STEPS = 150, 3000

each_dialect = pytest.mark.parametrize("dialect", DIALECTS.values(), ids=DIALECTS)


class ByteVocabulary:
    tokens = [*(bytes([byte]) for byte in range(256)), b"\xff<end>"]
    eos_token_id = END
    bos_token_id = None
    special_token_ids = [END]

    def __call__(self, text):
        return list(text)


TOKENIZER = LLTokenizer(TokenizerWrapper(ByteVocabulary()))

# A shape is a schema together with a strategy for the values that fit it.
AWKWARD = st.sampled_from(["</tool_call>", "<tool_call>", "[TOOL_CALLS]", '")]', "</think>", "\\", "'", "\n", "```"])
CHARACTERS = st.characters(codec="utf-8", exclude_characters="\x7f")  # llguidance takes DEL only as an escape
TEXTS = st.lists(st.text(CHARACTERS, max_size=5) | AWKWARD, max_size=3).map("".join)
KEYS = st.sampled_from(["a", "ab", "name", "arguments", "from", "x-y", "odd key", "größe", "1st", 'a"b', "a=b"])
NAMES = st.sampled_from(
    [
        "f",
        "f2",
        "get-sky",
        "math.hypot",
        "3d_print",
        "print",
        "class",
        "天気",
        "git/new-issue",
        "@fs:read",
        "Get sky (v2)",
    ]
)
SCALARS = st.sampled_from(
    [
        ({"type": "string"}, TEXTS),
        ({"type": "integer"}, st.integers(-(10**99), 10**99)),
        ({"type": "integer", "minimum": -3, "maximum": 40}, st.integers(-3, 40)),
        ({"type": "number"}, st.floats(-1e299, 1e299).filter(lambda number: not 0 < abs(number) < 1e-299)),
        ({"type": "boolean"}, st.booleans()),
        ({"enum": ["°C", 'say "hi"', 3, None]}, st.sampled_from(["°C", 'say "hi"', 3, None])),
    ]
)


def list_of(shape):
    return {"type": "array", "items": shape[0]}, st.lists(shape[1], max_size=3)


def or_null(shape):
    return {"anyOf": [shape[0], {"type": "null"}]}, st.none() | shape[1]


def object_of(fields):
    required = {key: values for key, ((_, values), needed) in fields.items() if needed}
    optional = {key: values for key, ((_, values), needed) in fields.items() if not needed}
    properties = {key: schema for key, ((schema, _), _) in fields.items()}
    schema = {"type": "object", "properties": properties, "required": list(required)}
    values = st.fixed_dictionaries(required, optional=optional)
    return schema, values.flatmap(lambda value: st.permutations(list(value.items()))).map(dict)


def objects(shapes, most):
    return st.dictionaries(KEYS, st.tuples(shapes, st.booleans()), max_size=most).map(object_of)


SHAPES = st.recursive(SCALARS, lambda inner: inner.map(list_of) | inner.map(or_null) | objects(inner, 3), max_leaves=3)
TOOLS = st.dictionaries(NAMES, objects(SHAPES, 7), min_size=1, max_size=3)


def toolset_of(shapes):
    return Toolset([{"name": name, "parameters": schema} for name, (schema, _) in shapes.items()])


def step_matcher(dialect, tools, prefix, endings):
    """A reply is decoded one call at a time, each between a prefix and an ending."""
    return LLMatcher(TOKENIZER, to_guidance(step_grammar(dialect, tools, prefix, endings), {}), log_level=0)


def spelled_in_a_prompt(dialect, calls):
    messages = read_messages([Message("user", "Go"), Message("assistant", "", tuple(calls)), Message("user", "On")])
    return build_prompt(find_layout("chatml", ModelTraits()), dialect, messages, tools={}).chat[1][1]


def walk(matcher, random):
    """What a model would write that chooses at random, and after a while closes whatever is open."""
    written = bytearray()
    while len(written) < MOST_STEPS and not matcher.is_stopped():
        allowed = [token for token, bias in enumerate(matcher.compute_logit_bias()) if bias]
        if len(written) > FREE_STEPS or random.random() < 0.2:
            allowed = [token for token in allowed if token == END or token in CLOSING_BYTES] or allowed
        token = random.choice(allowed)
        assert matcher.consume_token(token), matcher.get_error()
        if token != END:
            written.append(token)
    assert matcher.is_accepting(), written
    return written.decode()


@each_dialect
@settings(max_examples=settings().max_examples // 2)
@given(shapes=TOOLS, data=st.data())
def test_what_the_prompt_spells_the_grammar_allows_and_the_parser_reads_back(dialect, shapes, data):
    names = data.draw(st.lists(st.sampled_from(list(shapes)), min_size=1, max_size=3))
    calls = [ToolCall("", name, data.draw(shapes[name][1])) for name in names]
    tools, text = toolset_of(shapes), dialect.spell_calls(calls)
    assert spelled_in_a_prompt(dialect, calls) == text

    steps = []
    for number, call in enumerate(calls, start=1):
        prefix = dialect.opener if number == 1 else ""
        ending = dialect.closer if number == len(calls) else dialect.separator
        steps.append(prefix + dialect.spell_call(call.name, call.arguments) + ending)
        matcher = step_matcher(dialect, tools, prefix, (dialect.closer, dialect.separator))
        assert matcher.consume_tokens(list(steps[-1].encode())) and matcher.is_accepting(), steps[-1]
    assert "".join(steps) == text

    result = parse(text, tools, reasoning_open=False, formats=[dialect.format])
    assert (result.problems, result.content) == ([], ""), text
    assert [(call.name, call.arguments) for call in result.calls] == [(call.name, call.arguments) for call in calls]


@each_dialect
@settings(max_examples=settings().max_examples // 2)
@given(shapes=TOOLS, random=st.randoms(use_true_random=True))
def test_whatever_the_grammar_allows_parses_to_valid_calls(dialect, shapes, random):
    tools = toolset_of(shapes)
    text = walk(step_matcher(dialect, tools, dialect.opener, (dialect.closer, dialect.separator)), random)
    if text.endswith(dialect.separator):
        text += walk(step_matcher(dialect, tools, "", (dialect.closer,)), random)
    result = parse(text, tools, reasoning_open=False, formats=[dialect.format])
    assert result.calls and (result.problems, result.content.strip()) == ([], ""), text
    for call in result.calls:
        jsonschema.validate(call.arguments, shapes[call.name][0])
