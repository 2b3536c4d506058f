"""Asks a led model forwards which function the latest message is for, under a list of them and the last few turns.

The first choice of a tool is made backwards, one tool at a time. This errs in other places, so the two together do much
better than either.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property

from rawcall.aids.weights import bounded
from rawcall.aids.words import clipped
from rawcall.turn.likelihoods import BRIEF, Likelihoods
from rawcall.turn.plan import Plan
from rawcall.turn.spelling import one_line, signature_of
from rawcall_parsers.toolset import ToolSpec
from rawcall_templates.phrasing import constant, phrase

_MOST_LISTED = 12  # tools; of more, only those that the request may mean are listed
_LATEST_TURNS, _LATEST_MESSAGES = 3, 24
_LONGEST_ANSWER, _LONGEST_NAME = 120, 80  # characters


class NextFunction:
    def __init__(self, plan: Plan, model: Likelihoods) -> None:
        self._plan, self._model = plan, model

    def scores(self, tools: Sequence[ToolSpec]) -> list[float]:
        """The log-probability of each tool's name."""
        return self._scores(self._lines, tools)[:-1]

    def by_habit(self, tools: Sequence[ToolSpec]) -> list[float]:
        """The same after a message that says nothing."""
        return self._scores([("user", constant("next_function", "any_message"))], tools)[:-1]

    def margin(self, tool: ToolSpec, other: ToolSpec) -> float:
        """Half the log-odds of one tool against another, less those of the model's habit."""
        (own, others), (own_habit, others_habit) = self.scores([tool, other]), self.by_habit([tool, other])
        return bounded(own - others - (own_habit - others_habit), -10, 10) / 2

    def odds_of_none(self, tool: ToolSpec) -> float:
        """Half the log-odds that the message is for no function, against its being for this one."""
        own, none = self._scores(self._lines, [tool])
        return bounded(none - own, -8, 8) / 2

    def _scores(self, lines: Sequence[tuple[str, str]], tools: Sequence[ToolSpec]) -> list[float]:
        """Of each tool, and then of none."""
        plan, allowed = self._plan, self._plan.request.allowed
        wanted = {it.name for it in (*plan.retrieval.contenders, *tools)}
        listed = [it for it in allowed if len(allowed) <= _MOST_LISTED or it.name in wanted]
        functions = [(signature_of(plan, it), self._model.description(it)) for it in listed]
        asked = plan.settings.layout.bos + phrase("next_function", functions=functions, lines=lines)
        names = [f" {one_line(plan, it.name[:_LONGEST_NAME])}\n" for it in tools]
        return self._model.scores(asked, [*names, f" {constant('next_function', 'no_function')}"])

    @cached_property
    def _lines(self) -> list[tuple[str, str]]:
        earlier = [(speaker, one_line(self._plan, text)) for speaker, text in self._earlier_lines()]
        starts = [at for at, (speaker, _) in enumerate(earlier) if speaker == "user"][-_LATEST_TURNS:]
        return [*earlier[min(starts, default=len(earlier)) :], ("user", self._model.said(BRIEF)[1])]

    def _earlier_lines(self) -> Iterator[tuple[str, str]]:
        """Of the whole conversation, even where the message is being tried alone."""
        plan, role_before = self._plan, ""
        for message in (plan.left_out or plan.request.messages[: plan.exchanges[-1].start])[-_LATEST_MESSAGES:]:
            if message.role == "user":
                yield "user", clipped(message.text, BRIEF)
            if message.tool_calls and role_before == "user":
                yield "call", message.tool_calls[0].name[:_LONGEST_NAME]
            if message.role == "assistant" and message.text.strip():
                yield "assistant", message.text[-_LONGEST_ANSWER:]
            role_before = message.role
