"""The prompt for a request, with nothing generated."""

from collections.abc import Mapping
from typing import Any, Unpack, cast

from rawcall.backends.protocol import Abilities, Backend
from rawcall.errors import RequestError
from rawcall.request import Options, read_request
from rawcall.turn.plan import fitted, whole_plan
from rawcall.turn.settings import Behaviour, settings_for
from rawcall_templates.traits import ModelTraits

_AS_IF_LOCAL = Abilities(prefill=True, grammar=True, scoring=True)


def preview_prompt(body: Any, model: Backend | ModelTraits, **behaviour: Unpack[Behaviour]) -> str:
    """`body` is a Chat Completions request. With only a model's traits, nothing is trimmed to fit a context."""
    if not isinstance(body, Mapping) or "messages" not in body:
        raise RequestError("a request must be a JSON object with a list of messages")
    options = {
        "tools": body.get("tools") or body.get("functions"),
        "tool_choice": body.get("tool_choice") or body.get("function_call"),
        "response_format": body.get("response_format"),
        "max_tokens": body.get("max_completion_tokens") or body.get("max_tokens"),
        "thinking": _thinking(body),
    }
    request = read_request(body["messages"], cast(Options, options))
    if isinstance(model, ModelTraits):
        return whole_plan(request, settings_for(model, _AS_IF_LOCAL, **behaviour), None, lambda _: None).prompt.text
    settings = settings_for(model.traits, model.abilities, **behaviour)
    return fitted(whole_plan(request, settings, model.context_size, model.count_tokens)).prompt.text


def _thinking(body: Mapping[str, Any]) -> object:
    """Only whether the model thinks shows in a prompt, and not for how long."""
    variables, effort = body.get("chat_template_kwargs"), body.get("reasoning_effort")
    if isinstance(variables, Mapping) and variables.get("enable_thinking") is not None:
        return variables["enable_thinking"]
    return effort != "none" if effort else None
