"""Whether a led model takes a tool for one that changes something, or for a mere lookup.

Models differ in how readily they say so, so each answer is set against those for tools of a known kind.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from statistics import fmean

from rawcall.aids.words import words_of
from rawcall.turn.plan import Plan
from rawcall.turn.spelling import one_line
from rawcall_parsers.toolset import ToolSpec
from rawcall_templates.phrasing import constant, phrase

OPENING_WORDS = 5  # of a description, among which its verb stands
_LONGEST_NOTE = 160  # characters of a name or a description
_MAY_ACT = 1 / 4  # of the way from a known lookup to a known action; from there, a tool is treated with caution
_MAY_WRITE = 0.4  # the same for a second opinion, whose known lookups lie lower
_CLEAR = 1.5  # from that line: no borderline case

Scorer = Callable[[Sequence[str], Sequence[str]], list[list[float]]]  # each continuation after each prefix


class ToolKinds:
    def __init__(self, plan: Plan, score: Scorer) -> None:
        self._plan, self._score, self._bos = plan, score, plan.settings.layout.bos
        self._odds: dict[tuple[str, str], float] = {}

    def odds_of_acting(self, tool: ToolSpec) -> float:
        """Above 0 for an action."""
        if tool.read_only is not None:
            return -_CLEAR if tool.read_only else _CLEAR
        if (key := (tool.name, tool.description)) not in self._odds:
            self._odds[key] = self._judged(tool)
        return self._odds[key]

    def _judged(self, tool: ToolSpec) -> float:
        name = one_line(self._plan, " ".join(words_of(tool.name[:_LONGEST_NOTE])))
        description = one_line(self._plan, tool.description[:_LONGEST_NOTE])
        described = _whole_and_start(description or one_line(self._plan, tool.name))
        odds = self._odds_of_a_change([*described, name.capitalize() + "."])
        # A name may speak for an action, but never clears one.
        first = max(fmean(odds[:-1]), fmean(odds)) - self._least_odds_of_an_action
        if abs(first) >= _CLEAR:
            return first
        return fmean([first, *(self._as_told(it, name, description) for it in constant("tool_access", "tellings"))])

    @cached_property
    def _least_odds_of_an_action(self) -> float:
        kinds = (constant("tool_kind", kind) for kind in ("lookups", "actions"))
        texts = ([text for it in descriptions for text in _whole_and_start(it)] for descriptions in kinds)
        lookup, action = (fmean(self._odds_of_a_change(it)) for it in texts)
        return lookup + _MAY_ACT * (action - lookup)

    def _odds_of_a_change(self, descriptions: Sequence[str]) -> list[float]:
        asked = [self._bos + phrase("tool_kind", description=it) for it in descriptions]
        return [makes - returns for makes, returns in self._score(asked, [" makes", " returns"])]

    def _as_told(self, telling: str, name: str, description: str) -> float:
        *_, answers = constant("tool_access", "tellings")[telling]
        tools = [(name, description), *constant("tool_access", "known")]
        asked = [self._bos + phrase("tool_access", telling=telling, name=it, description=about) for it, about in tools]
        own, *known = (writes - reads for reads, writes in self._score(asked, answers))
        lookup, action = fmean(known[: len(known) // 2]), fmean(known[len(known) // 2 :])
        return own - lookup - _MAY_WRITE * (action - lookup)


def _whole_and_start(description: str) -> tuple[str, str]:
    """The details at a description's end distract a weak model from its verb, so its start is also asked alone."""
    return description, " ".join(description.split()[:OPENING_WORDS])
