"""Renders trial conversations with a chat template. Their texts are made-up words, which are easy to find again."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

from rawcall_parsers.errors import RequestError
from rawcall_templates.sandbox import ChatTemplate, TemplateStoppedError

SYSTEM, QUESTION, ANSWER, FOLLOW_UP = "Probe1system", "Probe2question", "Probe3answer", "Probe5followup"
REASONING, RESULT, DESCRIPTION = "Probe6reasoning", "Probe7result", "Probe8description"
NAMES = ("probe_tool_a", "probe_tool_b")
KEYS = ("probe_key_a", "probe_key_b")
IDS = ("probeidaa", "probeidbb")

RawMessage = dict[str, Any]


def user(text: str) -> RawMessage:
    return {"role": "user", "content": text}


def assistant(text: str | None, reasoning: str = "", key: str = "reasoning_content") -> RawMessage:
    """`key` is where the template looks for reasoning. Some insist on the usual one even when there is none."""
    message: RawMessage = {"role": "assistant", "content": text, "reasoning_content": ""}
    if reasoning and key == "content":
        message[key] = [{"type": "thinking", "thinking": reasoning}, {"type": "text", "text": text or ""}]
    elif reasoning:
        message[key] = reasoning
    return message


def call(call_id: str, name: str, arguments: object) -> RawMessage:
    return {"id": call_id, "type": "function", "function": {"name": name, "arguments": arguments}}


def tool(name: str, description: str, parameters: Mapping[str, Any]) -> RawMessage:
    return {"type": "function", "function": {"name": name, "description": description, "parameters": parameters}}


_PARAMETERS = {
    "type": "object",
    "properties": {key: {"type": "string", "description": "Any text."} for key in KEYS},
    "required": [],
}
TOOLS = [tool(name, DESCRIPTION, _PARAMETERS) for name in NAMES]


@dataclass(frozen=True)
class Trials:
    """A conversation that the template refuses gives an empty text."""

    template: ChatTemplate
    values: Mapping[str, Any] = field(default_factory=dict)

    def given(self, values: Mapping[str, Any]) -> "Trials":
        return Trials(self.template, {**self.values, **values})

    def whole(self, *messages: RawMessage, prompt: bool = True) -> str:
        try:
            return self.template.render(deepcopy(messages), prompt, **deepcopy(dict(self.values)))
        except TemplateStoppedError:
            raise  # or each of dozens of trials could run up to the limits
        except RequestError:
            return ""

    def prompt(self, *messages: RawMessage) -> str:
        """What follows the question, up to where the model writes."""
        return self.whole(user(QUESTION), *messages).partition(QUESTION)[2]

    def reply(self, *messages: RawMessage) -> str:
        """What follows the question, where the conversation ends with these messages."""
        return self.whole(user(QUESTION), *messages, prompt=False).partition(QUESTION)[2]
