"""From a request to a prompt that fits: which tools are described where, and what history is left out."""

from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, cast

from rawcall.aids import Aids
from rawcall.aids.which import Shortlists
from rawcall.errors import ContextOverflowError, RequestError
from rawcall.request import Options, Request, read_request
from rawcall.turn.rounds import Round, Step, adopt_written_calls, split_rounds
from rawcall.turn.settings import Settings, settings_for
from rawcall_parsers import Tool
from rawcall_templates.messages import Message
from rawcall_templates.prompt import Prompt, build_prompt
from rawcall_templates.traits import ModelTraits

_REPLY_ROOM = 256  # tokens that trimming keeps free
_CHARACTERS_PER_TOKEN = 4  # where a backend cannot count
_SURELY_TOO_LONG = 64  # characters for each token of context; such a text is not worth tokenizing


@dataclass(frozen=True)
class Plan:
    request: Request  # with the messages that are left
    settings: Settings
    shortlists: Shortlists
    measure: Callable[[str], int]
    context: int | None
    examples: bool = True
    dropped_messages: int = 0
    all_steps: tuple[Step, ...] = ()  # of the last round before trimming: a dropped call is still a repeat

    @cached_property
    def rounds(self) -> list[Round]:
        *earlier, last = split_rounds(self.request.messages)
        return [*earlier, replace(last, steps=self.all_steps or last.steps)]

    @cached_property
    def places(self) -> dict[int, list[Tool]]:
        """Each tool is described at the first turn that needs it, so that a later prompt extends an earlier one."""
        request, messages = self.request, self.request.messages
        if not request.allowed and not any(message.tool_calls for message in messages):
            return {}
        needs = {
            round_.start: self.shortlists.to_show(round_.request, before.request if before else "")
            for before, round_ in zip([None, *self.rounds], self.rounds, strict=False)
        }
        for index, message in enumerate(messages):
            used = [request.tools[call.name] for call in message.tool_calls if call.name in request.tools]
            needs.setdefault(max(index - 1, 0), []).extend(used)
        described: set[str] = set()
        places: dict[int, list[Tool]] = {}
        for index in sorted(needs):
            for tool in needs[index]:
                if tool.name not in described:
                    described.add(tool.name)
                    places.setdefault(index, []).append(tool)
        return places

    @cached_property
    def shown(self) -> list[Tool]:
        return [tool for tools in self.places.values() for tool in tools]

    @cached_property
    def prompt(self) -> Prompt:
        return self.prompt_with(None)

    @cached_property
    def prompt_space(self) -> int:
        return self.space_for(self.prompt)

    def space_for(self, prompt: Prompt) -> int:
        """Its tokens, or more where that takes nothing from the reply: to count them may cost a request."""
        most = len(prompt.text.encode(errors="replace"))
        roomy = self.context is None or most + self.request.max_tokens <= self.context
        return most if roomy else self.measure(prompt.text)

    def cut_before(self, cut: int) -> "Plan":
        """Without the messages before this one, but for system text and the request that is being served."""
        start = self.rounds[-1].start
        kept = tuple(
            message
            for index, message in enumerate(self.request.messages)
            if index >= cut or message.role == "system" or (index >= start and message.role == "user")
        )
        dropped = len(self.request.messages) - len(kept)
        request = replace(self.request, messages=kept)
        return replace(self, request=request, dropped_messages=dropped, all_steps=self.rounds[-1].steps)

    def prompt_with(self, note: str | None, tools: bool = True) -> Prompt:
        answer = self.request.answer
        return build_prompt(
            self.settings.layout,
            self.settings.dialect,
            self.request.messages,
            tools=self.places if tools else {},
            answer_schema=None if answer is None else answer.tidied,
            note=note,
            examples=self.examples,
        )


def make_plan(request: Request, settings: Settings, context: int | None, count: Callable[[str], int | None]) -> Plan:
    """What does not fit loses its oldest exchanges if that is allowed, and then the worked examples."""
    request = replace(request, messages=adopt_written_calls(request.messages, request.tools))
    tools = request.allowed or request.tools
    shortlists = Shortlists(tools, request.mode == "required", settings.aids.which, settings.small)

    def measure(text: str) -> int:
        tokens = None if context and len(text) > _SURELY_TOO_LONG * context else count(text)
        return len(text) // _CHARACTERS_PER_TOKEN if tokens is None else tokens

    whole = Plan(request, settings, shortlists, measure, context)
    if context is None:
        return whole
    limit = context - min(request.max_tokens, _REPLY_ROOM, context // 4)
    if whole.prompt_space <= limit:
        return whole
    cuts = [0, *_cuts(request.messages, whole.rounds)] if settings.trim_history else [0]
    for plan in (whole, replace(whole, examples=False)):
        shortest = plan.cut_before(cuts[-1])
        if shortest.prompt_space <= limit:
            return _least_cut(plan, cuts, limit)
    if shortest.prompt_space >= context:
        raise ContextOverflowError(
            f"the prompt takes {shortest.prompt_space} tokens and the context holds {context}: "
            "shorten the messages or the tools, or use a larger context"
        )
    return shortest


def _cuts(messages: Sequence[Message], rounds: Sequence[Round]) -> list[int]:
    """Where history may start: at a request, or within the last round at a reply, which its results follow."""
    replies = [index for index in range(rounds[-1].start, len(messages)) if messages[index].role == "assistant"]
    return [round_.start for round_ in rounds] + replies[1:]


def _least_cut(plan: Plan, cuts: Sequence[int], limit: int) -> Plan:
    return plan.cut_before(cuts[bisect_left(cuts, True, key=lambda cut: plan.cut_before(cut).prompt_space <= limit)])


def preview_prompt(body: Any, template: str | Path | None, dialect: str | None, aids: bool | Aids = True) -> str:
    """The prompt for a Chat Completions body, with no model loaded."""
    if not isinstance(body, Mapping) or "messages" not in body:
        raise RequestError("a request must be a JSON object with a list of messages")
    options = {
        "tools": body.get("tools") or body.get("functions"),
        "tool_choice": body.get("tool_choice") or body.get("function_call"),
        "response_format": body.get("response_format"),
    }
    request = read_request(body["messages"], cast(Options, options))
    return make_plan(request, settings_for(ModelTraits(), template, dialect, aids), None, lambda _: None).prompt.text
