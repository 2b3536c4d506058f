"""From a request to a prompt that fits: which tools and examples are shown where, and what history is left out."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

from rawcall.aids.mentions import Mentions
from rawcall.aids.retrieval import Retrieval
from rawcall.aids.thread import Thread
from rawcall.errors import ContextOverflowError
from rawcall.examples import Examples
from rawcall.request import Request
from rawcall.turn.exchanges import Exchange, PastCall, adopt_written_calls, split_exchanges
from rawcall.turn.settings import Settings
from rawcall_parsers.toolset import ToolSpec
from rawcall_templates.dialects import REASONING_CLOSERS, REASONING_OPENERS
from rawcall_templates.escaping import BREAK, MarkerEscaper
from rawcall_templates.messages import Message
from rawcall_templates.phrasing import phrase
from rawcall_templates.prompt import Prompt, build_prompt, sure_overflow

_REPLY_ROOM = 256  # tokens that trimming keeps free
ROOM_IF_UNKNOWN = 1024  # tokens to ask of an engine that needs a limit, where nothing sets one
_NO_LIMIT = 2**30
_CHARACTERS_PER_TOKEN = 4  # where a backend cannot count
_SURELY_TOO_LONG = 64  # characters for each token of context; such a text is not worth tokenizing


@dataclass(frozen=True)
class Plan:
    request: Request  # with the messages that are left
    settings: Settings
    retrieval: Retrieval
    examples: Examples
    offered: Sequence[ToolSpec]  # the tools to describe, besides those that the history has called
    measure: Callable[[str], int]
    context: int | None
    worked_examples: bool = True
    note: str = ""
    hides_tools: bool = False
    joins_thread: bool = False  # the messages that led up to the request are shown as a part of it
    dropped_messages: int = 0
    past_calls: tuple[PastCall, ...] = ()  # of the last exchange before trimming: a dropped call is still a repeat
    left_out: Sequence[Message] = ()  # what came before a request that is being tried alone
    notes: tuple[str, ...] = ()  # for the trace

    @cached_property
    def exchanges(self) -> list[Exchange]:
        *earlier, last = split_exchanges(self.request.messages)
        return [*earlier, replace(last, past_calls=self.past_calls or last.past_calls)]

    @cached_property
    def earlier_calls(self) -> list[PastCall]:
        """Those for the requests before the latest."""
        return [past for exchange in self.exchanges[:-1] for past in exchange.past_calls]

    @cached_property
    def thread(self) -> Thread:
        return Thread(self.request.messages, self.exchanges[-1].start, self.exchanges[-1].request)

    @cached_property
    def mentions(self) -> Mentions:
        return Mentions(self.exchanges[-1].request, self.request.messages, self.exchanges[-1].start, self.thread)

    @cached_property
    def places(self) -> dict[int, list[ToolSpec]]:
        """Each tool is described at the first request that needs it, so that a later prompt extends an earlier one."""
        tools, messages = self.request.tools, self.request.messages
        starts = [exchange.start for exchange in self.exchanges]
        narrowed = self.settings.led and self.settings.aids.which
        needs = {starts[-1 if narrowed else 0]: list(self.offered)} if self.offered else {}
        for index, message in enumerate(messages):
            if message.tool_calls:
                start = min(starts[max(bisect_left(starts, index) - 1, 0)], index)
                needs.setdefault(start, []).extend(tools[it.name] for it in message.tool_calls if it.name in tools)
        first_needed = {tool.name: index for index in sorted(needs, reverse=True) for tool in needs[index]}
        return {
            index: [tools[name] for name in dict.fromkeys(tool.name for tool in wanted) if first_needed[name] == index]
            for index, wanted in sorted(needs.items())
        }

    @cached_property
    def shown(self) -> list[ToolSpec]:
        return [tool for tools in self.places.values() for tool in tools]

    @cached_property
    def prompt(self) -> Prompt:
        if self.joins_thread:
            joined = Message("user", phrase("thread", lines=self.thread.lines))
            request = replace(self.request, messages=(*self.request.messages[: self.thread.start], joined))
            return replace(self, request=request, joins_thread=False).prompt
        answer, places = self.request.answer, {} if self.hides_tools else self.places
        return build_prompt(
            self.settings.layout,
            self.settings.dialect,
            self.request.messages,
            tools={index: [self._described(it) for it in tools] for index, tools in places.items()},
            answer_schema=None if answer is None else answer.tidied,
            note=self.note,
            examples=self.worked_examples,
            demonstrations=self.examples.demonstrations(self.offered) if places else (),
            thinking=None if self.request.thinking is None else bool(self.request.thinking),
        )

    def _described(self, tool: ToolSpec) -> ToolSpec:
        """A weak model copies a default that it is shown, even where the user asks for something else."""
        if self.settings.led and self.settings.aids.arguments:
            properties = {key: _without_default(it) for key, it in tool.parameters["properties"].items()}
            tool = replace(tool, parameters=tool.parameters | {"properties": properties})
        return self.examples.described(tool, self.settings.dialect)

    @cached_property
    def prompt_tokens(self) -> int:
        return sure_overflow(self.shown, self.context) or self.measure(self.prompt.text)

    @property
    def max_tokens(self) -> int:
        return self.request.max_tokens or self.context or _NO_LIMIT

    @property
    def room(self) -> int:
        return self.room_after("", self.max_tokens)

    def has_room_beside(self, whole: "Plan") -> bool:
        """Whether this plan, which stands in for that one, leaves a reply enough room or no less."""
        return self.room >= min(whole.room, _REPLY_ROOM)

    def room_after(self, begun: str, wanted: int) -> int:
        """How many of the tokens wanted fit after the start of a reply. To count them may cost a request."""
        text = self.prompt.text + begun
        if self.context is None or len(text.encode(errors="replace")) + wanted <= self.context:
            return wanted
        return min(wanted, self.context - (self.measure(text) if begun else self.prompt_tokens))

    def escape_copied(self, text: str) -> str:
        """The model's own text, safe to read again: it may have copied a marker that the prompt has only as text."""
        framing = (*REASONING_OPENERS, *REASONING_CLOSERS)
        written = (marker for marker in self.settings.layout.markers if marker in text and marker not in framing)
        copied = [marker for marker in written if marker[:1] + BREAK + marker[1:] in self.prompt.text]
        return MarkerEscaper(copied)(text) if copied else text

    def cut_before(self, cut: int) -> "Plan":
        """Without the messages before this one, but for system text and the request that is being served."""
        last = self.exchanges[-1]
        kept = tuple(
            message
            for index, message in enumerate(self.request.messages)
            if index >= cut or message.role == "system" or (index >= last.start and message.role == "user")
        )
        dropped = len(self.request.messages) - len(kept)
        request = replace(self.request, messages=kept)
        return replace(self, request=request, dropped_messages=dropped, past_calls=last.past_calls)


def _without_default(schema: Any) -> Any:
    return (
        {keyword: it for keyword, it in schema.items() if keyword != "default"} if isinstance(schema, dict) else schema
    )


def whole_plan(request: Request, settings: Settings, context: int | None, count: Callable[[str], int | None]) -> Plan:
    """The plan as it would be if everything fitted."""
    messages = adopt_written_calls(request.messages, request.tools)
    thinking = settings.thinking if request.thinking is None else request.thinking
    request = replace(request, messages=messages, thinking=thinking)
    latest = split_exchanges(messages)[-1]
    examples = Examples(settings.examples, request.tools, latest.request)
    retrieval = Retrieval(request, latest.start, latest.request, examples, settings.weights, embeds=settings.led)
    offered = retrieval.shortlist if settings.led and settings.aids.which else list(request.allowed)
    return Plan(request, settings, retrieval, examples, offered, partial(measure, count, context), context)


def latest_alone(plan: Plan) -> Plan:
    """The plan as it would be if the latest request were the first."""
    start = plan.exchanges[-1].start
    return _retrieved_anew(replace(plan.cut_before(start), left_out=plan.request.messages[:start]))


def before_the_question(plan: Plan, tool: ToolSpec) -> Plan:
    """The plan as it would be without the assistant's last question and the reply to it."""
    messages, start = plan.request.messages, plan.exchanges[-1].start
    kept = (*messages[: start - 1], *(it for it in messages[start:] if it.role != "user"))
    return with_messages(replace(plan, past_calls=()), kept, tool)


def clause_alone(plan: Plan, clause: str, *needed: ToolSpec) -> Plan:
    """The plan as it would be if the user had said nothing but this."""
    system = [it for it in plan.request.messages[:1] if it.role == "system"]
    examples = Examples(plan.settings.examples, plan.request.tools, clause)
    return with_messages(replace(plan, past_calls=(), examples=examples), [*system, Message("user", clause)], *needed)


def with_messages(plan: Plan, messages: Sequence[Message], *needed: ToolSpec) -> Plan:
    return _retrieved_anew(replace(plan, request=replace(plan.request, messages=tuple(messages))), *needed)


def _retrieved_anew(plan: Plan, *needed: ToolSpec) -> Plan:
    latest = plan.exchanges[-1]
    retrieval = Retrieval(plan.request, latest.start, latest.request, plan.examples, plan.settings.weights, embeds=True)
    offered = [*retrieval.shortlist, *(it for it in needed if it not in retrieval.shortlist)]
    return fitted(replace(plan, retrieval=retrieval, offered=offered))


def measure(count: Callable[[str], int | None], context: int | None, text: str) -> int:
    tokens = None if context and len(text) > _SURELY_TOO_LONG * context else count(text)
    return len(text) // _CHARACTERS_PER_TOKEN if tokens is None else tokens


def fitted(whole: Plan) -> Plan:
    """What does not fit loses its oldest exchanges if that is allowed, then the worked examples, then some tools."""
    if whole.context is None:
        return whole
    wanted = min(whole.max_tokens, _REPLY_ROOM, whole.context // 4)

    def fits(plan: Plan) -> bool:
        return not sure_overflow(plan.shown, plan.context) and plan.room_after("", wanted) == wanted

    if fits(whole):
        return whole
    every_cut = [0, *_cuts(whole.request.messages, whole.exchanges)]
    cuts = every_cut if whole.settings.trim_history else [0]
    bare = replace(whole, worked_examples=False)
    if whole.settings.aids.which and not fits(bare.cut_before(every_cut[-1])):
        bare = _with_fewer_tools(bare, lambda plan: fits(plan.cut_before(cuts[-1])))
    for plan in (whole, bare):
        if fits(shortest := plan.cut_before(cuts[-1])):
            return plan.cut_before(cuts[bisect_left(cuts, True, key=lambda cut: fits(plan.cut_before(cut)))])
    if shortest.prompt_tokens >= whole.context:
        raise ContextOverflowError(
            f"the prompt takes {shortest.prompt_tokens} tokens and the context holds {whole.context}: "
            "shorten the messages or the tools, or use a larger context"
        )
    return shortest


def _cuts(messages: Sequence[Message], exchanges: Sequence[Exchange]) -> list[int]:
    """Where history may start: at a request, or within the last exchange at a reply, which its results follow."""
    replies = [index for index in range(exchanges[-1].start, len(messages)) if messages[index].role == "assistant"]
    return [exchange.start for exchange in exchanges] + replies[1:]


def _with_fewer_tools(plan: Plan, fits: Callable[[Plan], bool]) -> Plan:
    """As many of the best-matching tools as fit, in the client's order. One that ends a run is never left out."""
    offered, finishers = {tool.name for tool in plan.offered}, [tool.name for tool in plan.retrieval.finishers]
    ranked = [tool.name for tool in plan.retrieval.ranked if tool.name in offered]

    def keeping(count: int) -> Plan:
        names = {*ranked[:count], *finishers}
        note = f"Only {len(names)} of {len(offered)} tools fit the context, so the others were not described."
        return replace(plan, offered=[tool for tool in plan.offered if tool.name in names], notes=(note,))

    count = bisect_left(range(1, len(ranked)), True, key=lambda count: not fits(keeping(count)))
    return keeping(count) if count else plan
