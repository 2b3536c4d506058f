import json

import pytest

LAMP = {
    "type": "function",
    "function": {
        "name": "dim",
        "description": "Dim the lamp in a room.",
        "parameters": {
            "type": "object",
            "properties": {"room": {"type": "string"}, "level": {"type": "integer"}, "scene": {}},
            "required": ["room"],
        },
    },
}
BELL = {"type": "function", "function": {"name": "ring", "description": "Ring the bell."}}


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("RAWCALL_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def row():
    def make(request="Dim the attic lamp.", expected=({"dim": {"room": ["attic"]}},), **fields):
        messages = [{"role": "user", "content": request}]
        return {"id": request, "messages": messages, "tools": [LAMP, BELL], "expected": list(expected), **fields}

    return make


@pytest.fixture
def write_rows(tmp_path):
    def write(rows, name="cases.jsonl"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows), "utf-8")
        return path

    return write
