import pytest

from rawcall_templates.dialects import DIALECTS, spell_name
from rawcall_templates.messages import ToolCall

CALLS = [ToolCall("1", "get-sky", {"town": "Łódź", "odd key": {"a": True}}), ToolCall("2", "now")]
FIRST = '{"name": "get-sky", "arguments": {"town": "Łódź", "odd key": {"a": true}}}'
SECOND = '{"name": "now", "arguments": {}}'


@pytest.mark.parametrize(
    ("dialect", "expected"),
    [
        ("python", '[get-sky(town="Łódź", "odd key"={"a": true}), now()]'),
        ("json", f"<tool_call>\n{FIRST}\n</tool_call>\n<tool_call>\n{SECOND}\n</tool_call>"),
        ("mistral", f"[TOOL_CALLS][{FIRST}, {SECOND}]"),
    ],
)
def test_calls_have_one_spelling(dialect, expected):
    assert DIALECTS[dialect].spell_calls(CALLS) == expected
    assert DIALECTS[dialect].spell_calls([]) == ""


@pytest.mark.parametrize(("key", "spelled"), [("a_b-1", "a_b-1"), ("1st", '"1st"'), ("é", '"é"'), ("a\n", '"a\\n"')])
def test_a_python_key_is_quoted_only_where_it_must_be(key, spelled):
    assert spell_name(key) == spelled
