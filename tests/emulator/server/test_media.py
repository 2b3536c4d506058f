"""An image never ends a conversation that is under way."""

import pytest

URL = "data:image/png;base64,iVBORw0KGgo"
NOTE = "[An image was here. You cannot see it, because you read only text.]"
IMAGES = {
    "/v1/chat/completions": {"type": "image_url", "image_url": {"url": URL}},
    "/v1/responses": {"type": "input_image", "image_url": URL, "detail": "auto"},
    "/v1/messages": {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "iVBORw0KGgo"}},
}


def looked_at(path, content):
    """A call and its result."""
    if path == "/v1/responses":
        call = {"type": "function_call", "call_id": "a", "name": "view", "arguments": "{}"}
        return [call, {"type": "function_call_output", "call_id": "a", "output": content}]
    if path == "/v1/messages":
        return [
            {"role": "assistant", "content": [{"type": "tool_use", "id": "a", "name": "view", "input": {}}]},
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a", "content": content}]},
        ]
    call = {"id": "a", "type": "function", "function": {"name": "view", "arguments": "{}"}}
    return [{"role": "assistant", "tool_calls": [call]}, {"role": "tool", "tool_call_id": "a", "content": content}]


def post(server, path, items):
    return server.http.post(path, json={"input" if path == "/v1/responses" else "messages": items})


@pytest.mark.parametrize("place", ["result", "after a result", "history", "refused before"])
@pytest.mark.parametrize("path", IMAGES)
def test_an_image_becomes_a_note(server, script, path, place):
    model, shown = script("I cannot see it."), {"role": "user", "content": [IMAGES[path]]}
    items = {
        "result": [*model.messages, *looked_at(path, [IMAGES[path]])],
        "after a result": [*model.messages, *looked_at(path, "See below."), shown],
        "history": [shown, {"role": "assistant", "content": "A cat."}, *model.messages],
        "refused before": [shown, *model.messages],
    }[place]
    assert post(server, path, items).status_code == 200
    assert NOTE in model.prompt
    assert "iVBOR" not in model.prompt


def test_a_document_of_plain_text_is_read_and_any_other_is_a_note(server, script):
    plain = {"type": "document", "source": {"type": "text", "media_type": "text/plain", "data": "Rain at noon."}}
    pdf = {"type": "document", "source": {"type": "base64", "media_type": "application/pdf", "data": "JVBERi0"}}
    model = script("Rain.")
    post(server, "/v1/messages", [*model.messages, *looked_at("/v1/messages", [plain, pdf])])
    assert "Rain at noon.\n[A file was here." in model.prompt
