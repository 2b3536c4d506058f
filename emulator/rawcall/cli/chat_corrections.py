"""Turn a person's correction of a call into an example."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rawcall.agent.agent import Agent
from rawcall.cli.chat_screen import spell_call
from rawcall.errors import RawcallError
from rawcall.evaluation.cases import as_expected
from rawcall.saving import update_file
from rawcall.tools import Tool
from rawcall_parsers import Toolset, parse
from rawcall_templates.messages import Message

_USAGE = 'write /correct tool(argument="value"), or /correct none if no call was due'


@dataclass(frozen=True)
class Corrections:
    path: Path
    tools: Sequence[Tool]

    def add(self, agent: Agent, written: str) -> str:
        """Append the corrected turn to the file, for the agent to use from now on. Gives the request in it."""
        numbered = re.fullmatch(r"(\d{1,9})\s+(.*)", written, re.DOTALL)
        number, calls = numbered.groups() if numbered else (None, written)
        definitions = [_without_examples(tool.definition) for tool in self.tools]
        messages = _before_reply(agent.history, number)
        case = {
            "kind": "correction",
            "messages": [message.to_openai() for message in messages],
            "tools": definitions,
            "expected": _expected(calls, Toolset(definitions)),
        }
        line = json.dumps(case, ensure_ascii=False).encode(errors="backslashreplace") + b"\n"
        try:
            update_file(self.path, lambda old: _ending_a_line(old or b"") + line)
            try:
                agent.emulator = agent.emulator.with_options(examples=self.path)
            except RawcallError:
                # An example that is refused would also keep the next chat from starting.
                update_file(self.path, lambda new: b"".join((new or b"").rsplit(line, 1)))
                raise
        except OSError as error:
            raise RawcallError(f"cannot write {self.path}: {error.strerror or error}") from None
        return next(message.text for message in reversed(messages) if message.role == "user")


def _ending_a_line(data: bytes) -> bytes:
    return data if not data or data.endswith(b"\n") else data + b"\n"


def _without_examples(definition: dict[str, Any]) -> dict[str, Any]:
    definition["function"].pop("examples", None)
    return definition


def _before_reply(history: Sequence[Message], number: str | None) -> Sequence[Message]:
    """What the model had seen when it wrote the reply that is corrected, which is one to the last question."""
    asked = max((place for place, message in enumerate(history) if message.role == "user"), default=len(history))
    replies = [place for place in range(asked, len(history)) if history[place].role == "assistant"]
    if not replies:
        raise RawcallError("there is no reply to correct yet")
    if number is None and sum(bool(history[place].tool_calls) for place in replies) <= 1:
        return history[: replies[0]]
    if number is not None and 1 <= int(number) <= len(replies):
        return history[: replies[int(number) - 1]]
    listed = "".join(
        f"\n  {position}. {', '.join(map(spell_call, history[place].tool_calls)) or 'the answer'}"
        for position, place in enumerate(replies, 1)
    )
    raise RawcallError(f"say which step was wrong, as in /correct 1 none:{listed}")


def _expected(written: str, tools: Toolset) -> list[dict[str, Any]]:
    if written.lower() in ("none", "no call"):
        return []
    parsed = parse(written if written.startswith("[") else f"[{written}]", tools)
    if parsed.problems:
        raise RawcallError(" ".join(parsed.problems[0].message.split()))
    if not parsed.calls or parsed.content.strip():
        raise RawcallError(f"that is not a call of one of the tools: {_USAGE}")
    return [{call.name: as_expected(call.arguments)} for call in parsed.calls]
