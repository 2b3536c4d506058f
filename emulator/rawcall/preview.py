"""The prompt for a request, with nothing generated."""

from collections.abc import Mapping
from typing import Any, Unpack, cast

from rawcall.backends.protocol import Abilities, Backend
from rawcall.errors import RequestError
from rawcall.request import Options, read_request
from rawcall.turn.plan import fitted, whole_plan
from rawcall.turn.settings import Behaviour, settings_for
from rawcall_templates.traits import ModelTraits


def preview_prompt(body: Any, model: Backend | ModelTraits, **behaviour: Unpack[Behaviour]) -> str:
    """`body` is a Chat Completions request. With only a model's traits, nothing is trimmed to fit a context."""
    if not isinstance(body, Mapping) or "messages" not in body:
        raise RequestError("a request must be a JSON object with a list of messages")
    options = {
        "tools": body.get("tools") or body.get("functions"),
        "tool_choice": body.get("tool_choice") or body.get("function_call"),
        "response_format": body.get("response_format"),
    }
    request = read_request(body["messages"], cast(Options, options))
    if isinstance(model, ModelTraits):
        return whole_plan(request, settings_for(model, Abilities(), **behaviour), None, lambda _: None).prompt.text
    settings = settings_for(model.traits, model.abilities, **behaviour)
    return fitted(whole_plan(request, settings, model.context_size, model.count_tokens)).prompt.text
