"""The prompt for a request, with no model loaded."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, cast

from rawcall.aids import Aids
from rawcall.backends.protocol import Abilities
from rawcall.errors import RequestError
from rawcall.request import Options, read_request
from rawcall.turn.plan import whole_plan
from rawcall.turn.settings import settings_for
from rawcall_templates.traits import ModelTraits


def preview_prompt(body: Any, template: str | Path | None, dialect: str | None, aids: bool | Aids = True) -> str:
    """`body` is a Chat Completions request."""
    if not isinstance(body, Mapping) or "messages" not in body:
        raise RequestError("a request must be a JSON object with a list of messages")
    options = {
        "tools": body.get("tools") or body.get("functions"),
        "tool_choice": body.get("tool_choice") or body.get("function_call"),
        "response_format": body.get("response_format"),
    }
    request = read_request(body["messages"], cast(Options, options))
    settings = settings_for(ModelTraits(), Abilities(), template=template, dialect=dialect, aids=aids)
    return whole_plan(request, settings, None, lambda _: None).prompt.text
