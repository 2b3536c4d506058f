import json
import tarfile
from pathlib import PurePath

import pytest

from rawcall.models.cache import build_once
from rawcall_parsers import Toolset
from rawcall_templates.history import read_messages
from rawcall_templates.layouts import Layout, find_dialect, find_layout
from rawcall_templates.prompt import build_prompt
from rawcall_templates.traits import ModelTraits


@pytest.fixture(scope="session")
def real_templates(llama_cpp_source):
    """The chat templates in llama.cpp's source, by name."""

    def extract(target):
        with tarfile.open(llama_cpp_source) as archive:
            sources = {
                PurePath(member.name).stem: archive.extractfile(member).read().decode()
                for member in archive
                if PurePath(member.name).match("llama.cpp/models/templates/*.jinja")
            }
        target.write_text(json.dumps(sources))

    return json.loads(build_once(llama_cpp_source.with_suffix(".templates.json"), extract).read_text())


@pytest.fixture(scope="session")
def build():
    """Builds a prompt. A message may be a (role, text) pair; `tools` maps an index to function dicts."""

    def run(layout, messages, *, dialect=None, tools=None, **options):
        layout = layout if isinstance(layout, Layout) else find_layout(layout, ModelTraits())
        raw = [{"role": item[0], "content": item[1]} if isinstance(item, tuple) else item for item in messages]
        places = {index: list(Toolset(functions)) for index, functions in (tools or {}).items()}
        return build_prompt(
            layout, find_dialect(dialect or layout.dialect, layout), read_messages(raw), tools=places, **options
        )

    return run


@pytest.fixture(scope="session")
def forecast():
    parameters = {"type": "object", "properties": {"town": {"type": "string"}}, "required": ["town"]}
    return {"name": "forecast", "description": "Tomorrow's sky over a town.", "parameters": parameters}


@pytest.fixture(scope="session")
def tool_round():
    """A question, a call and its result."""
    call = {"id": "abcDEF123", "type": "function", "function": {"name": "forecast", "arguments": '{"town": "Łódź"}'}}
    return [
        {"role": "user", "content": "Will it snow in Łódź?"},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "abcDEF123", "content": '{"sky": "śnieg"}'},
    ]
