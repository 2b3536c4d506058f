from unittest.mock import patch

import pytest

from rawcall_parsers import StreamParser, Toolset, parse


def _tool(name, required=(), /, **types):
    properties = {key: {"type": kind} if isinstance(kind, str) else kind for key, kind in types.items()}
    return {"name": name, "parameters": {"type": "object", "properties": properties, "required": list(required)}}


@pytest.fixture(scope="session")
def tools():
    return Toolset(
        [
            _tool("weather", ["city"], city="string", days="integer"),
            _tool("search", ["query"], query="string", tags={"type": "array", "items": {"type": "string"}}),
            _tool("write", ["path", "text"], path="string", text="string"),
            _tool("clock"),
            _tool("3d.render-scene", scale="number", options="object"),
        ]
    )


@pytest.fixture(scope="session")
def feed():
    """Feeds chunks to a new parser, and gives its result and all its events."""

    def feed(chunks, tools=None, **options):
        parser = StreamParser(tools, **options)
        # The window then slides at every chunk, which in real use takes a longer text than most tests have.
        with patch("rawcall_parsers.source._WINDOW", 2):
            events = [event for chunk in chunks for event in parser.feed(chunk)] + parser.close()
        return parser.result, events

    return feed


@pytest.fixture(scope="session")
def read(tools, feed):
    """Parses a text whole and one character at a time, and insists on one result."""

    def read(text, tools=tools, **options):
        result = parse(text, tools, **options)
        assert feed(text, tools, **options)[0] == result
        return result

    return read
