import json
import subprocess
import sys

import pytest

TEXT = 'Grüezi.\n<tool_call>\n{"name": "write", "arguments": {"text": "a\nb", "count": "2"}}\n</tool_call>\n'
TOOLS = [{"name": "write", "parameters": {"properties": {"count": {"type": "integer"}}}}]


def rawcall_parse(*arguments, stdin=b""):
    return subprocess.run([sys.executable, "-m", "rawcall", "parse", *arguments], input=stdin, capture_output=True)


def test_a_file_with_a_bom_and_crlf_reads_like_clean_standard_input(tmp_path):
    (tmp_path / "reply.txt").write_text(TEXT, "utf-8-sig", newline="\r\n")
    (tmp_path / "tools.json").write_text(json.dumps({"tools": TOOLS}, indent=2), "utf-8-sig", newline="\r\n")
    piped = json.loads(rawcall_parse("--tools", tmp_path / "tools.json", stdin=TEXT.encode()).stdout)
    assert (piped["content"], piped["calls"][0]["arguments"]) == ("Grüezi.\n", {"text": "a\nb", "count": 2})
    assert json.loads(rawcall_parse(tmp_path / "reply.txt", "--tools", tmp_path / "tools.json").stdout) == piped


def test_control_characters_are_printed_as_escapes():
    text = "a\x1b[2J\x9b\u202e"
    printed = rawcall_parse(stdin=text.encode()).stdout
    assert printed.isascii() and b"\x1b" not in printed
    assert json.loads(printed)["content"] == text


@pytest.mark.parametrize(
    ("content", "option", "cause"),
    [
        (None, [], "cannot read"),
        (b"\xff\xfe", [], "not UTF-8"),
        (b"[{", ["--tools"], "not valid JSON"),
        (b"[{}]", ["--tools"], "no name"),
    ],
)
def test_a_bad_file_is_one_line_that_names_it(tmp_path, content, option, cause):
    if content:
        (tmp_path / "input").write_bytes(content)
    finished = rawcall_parse(*option, tmp_path / "input")
    (line,) = finished.stderr.decode().splitlines()
    assert finished.returncode == 1 and cause in line and "input" in line
