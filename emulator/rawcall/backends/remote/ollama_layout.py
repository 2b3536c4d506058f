"""A chat template for a model that Ollama lays out in Go, worked out from the prompts that Ollama would make."""

import json
import re
from collections.abc import Callable, Mapping, Sequence

Conversation = Sequence[Mapping[str, str]]
Render = Callable[[Conversation, bool], str]  # given whether the model is to think; empty where that fails

_PLACEHOLDER = re.compile(r"Sample\dtext")
_EXCHANGES = ("user", "assistant", "user")
# What stands before a message depends on its role and on the one before it.
_TEMPLATE = """\
{%- for message in messages -%}
{%- set roles = (loop.previtem.role if loop.previtem is defined else "start") ~ " " ~ message.role -%}
{%- if roles not in seams %}{{ raise_exception("the roles cannot follow each other: " ~ roles) }}{% endif -%}
{{- seams[roles] ~ message.content -}}
{%- endfor -%}
{%- if add_generation_prompt %}{{ seams.reply }}{% endif -%}"""


def template_from_samples(render: Render) -> str | None:
    """None where the samples show no frame around the messages, or lose one of them."""
    plain = _seams(render, think=False)
    if not plain:
        return None
    both = json.dumps([plain, _seams(render, think=True) or plain], ensure_ascii=False)
    return f"{{%- set seams = {both}[1 if enable_thinking is defined and enable_thinking else 0] -%}}\n{_TEMPLATE}"


def _seams(render: Render, think: bool) -> dict[str, str]:
    seams = _between(render, think, _EXCHANGES)
    if not seams.get("assistant user", "").strip():
        return {}
    return _between(render, think, ("system", *_EXCHANGES)) | seams


def _between(render: Render, think: bool, roles: Sequence[str]) -> dict[str, str]:
    messages = [{"role": role, "content": f"Sample{number}text"} for number, role in enumerate(roles)]
    prompt = render(messages, think)
    if _PLACEHOLDER.findall(prompt) != [message["content"] for message in messages]:
        return {}
    names = [f"{before} {role}" for before, role in zip(("start", *roles), roles, strict=False)]
    return dict(zip((*names, "reply"), _PLACEHOLDER.split(prompt), strict=True))
