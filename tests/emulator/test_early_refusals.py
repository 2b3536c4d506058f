"""A request that cannot be served is refused before the costly work on its tools."""

from unittest.mock import patch

import pytest

from rawcall import Aids, ContextOverflowError, Emulator, RequestError, ScriptedBackend
from rawcall_parsers.schemas import Schema
from rawcall_templates import prompt_writer


def wide_tools(prefix):
    parameters = {"type": "object", "properties": {f"field_{n}": {"type": "string"} for n in range(40)}}
    return [{"type": "function", "function": {"name": f"{prefix}_{n}", "parameters": parameters}} for n in range(64)]


@pytest.fixture
def describing():
    with patch.object(prompt_writer, "signature_of", wraps=prompt_writer.signature_of) as spy:
        yield spy


@pytest.mark.parametrize(("messages", "options"), [([], {}), ("Hi", {"max_tokens": 0}), ("Hi", {"stop": ["x"] * 99})])
def test_no_tool_is_compiled_for_a_request_that_is_wrong_elsewhere(messages, options):
    with patch.object(Schema, "of_parameters") as compiling, pytest.raises(RequestError):
        Emulator(ScriptedBackend(())).complete(messages, tools=wide_tools("any"), **options)
    assert not compiling.called


def test_tools_that_cannot_fit_are_refused_without_being_written_out(describing):
    emulator = Emulator(ScriptedBackend((), context_size=1024), aids=Aids(which=False))
    with pytest.raises(ContextOverflowError):
        emulator.complete("Hi", tools=wide_tools("refused"))
    assert not describing.called


def test_few_are_written_out_to_find_those_that_fit(describing):
    reply = Emulator(ScriptedBackend("Hello.", context_size=1024)).complete("Hi", tools=wide_tools("thinned"))
    assert reply.text == "Hello."
    assert 0 < describing.call_count <= 16
