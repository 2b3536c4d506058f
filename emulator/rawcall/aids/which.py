"""Which tools a model is shown, and which part of a request each one serves."""

import re
from dataclasses import dataclass
from functools import cached_property

from rawcall.aids.relevance import Ranking, profile_of, request_stems, telling
from rawcall.aids.words import clipped, stems_of, words_of
from rawcall_parsers import Tool, Toolset

_MOST_SHOWN = 8
_MOST_GUESSES = 5  # shown to a small model when no tool stands out
_MOST_CLAUSES = 64
_CLEAR_MATCH = 0.6
_CLOSE_SECOND = 0.9
_CLAUSE_END = re.compile(
    r"(?<![A-Z])(?<!\b[A-Z][a-z])[.?!;]+[\"']?\s+|\n+|,?\s+(?:and|then|also|as well as|followed by)\b\s*|,\s+(?=[a-z])"
)
_ENDS_A_RUN = {"final", "finish", "done", "submit", "exit", "terminate", "answer", "respond"}
_FETCHES = {"get", "fetch", "find", "search", "list", "lookup", "read", "check"}


@dataclass(frozen=True)
class Part:
    """A stretch of the request that asks for one tool."""

    start: int
    text: str
    tool: Tool


class Shortlists:
    def __init__(self, tools: Toolset, required: bool, narrow: bool, small: bool) -> None:
        self._tools = tools
        self._required = required
        self._narrow = narrow
        self._small = small
        self._parts: dict[str, list[Part]] = {}

    @cached_property
    def finishers(self) -> list[Tool]:
        """Where every turn must be a call, the tools by which a framework takes the final answer."""
        tools = list(self._tools)
        if not self._required or len(tools) < 2:
            return []
        for sign in (_named_for_ending, _named_like_a_class, _undescribed):
            if 0 < len(found := [tool for tool in tools if sign(tool)]) < len(tools):
                return found
        return []

    @cached_property
    def workers(self) -> list[Tool]:
        return [tool for tool in self._tools if tool not in self.finishers]

    @cached_property
    def _ranking(self) -> Ranking:
        return Ranking(self.workers)

    def to_show(self, request: str, earlier_request: str) -> list[Tool]:
        if not self._narrow or len(self._tools) <= (1 if self._small else _MOST_SHOWN):
            return list(self._tools)
        wanted = [*self.best(request, earlier_request), *(part.tool for part in self.parts(request))]
        wanted += self.awaiting_identifiers(request)
        wanted += [provider for tool in wanted for provider in self.providers(tool)]
        if not self._small:
            wanted += self._ranked(f"{request}\n{earlier_request}")[:_MOST_SHOWN]
        if self._required:
            # Frameworks put their output tool last, whatever they call it.
            wanted += self.finishers or list(self._tools)[-1:]
        names = {tool.name for tool in wanted}
        return [tool for tool in self._tools if tool.name in names]

    def best(self, request: str, earlier_request: str) -> list[Tool]:
        """The tools that the request may well mean. One that names none may go on from the request before it."""
        for text in (request, f"{earlier_request}\n{request}"):
            scores = self._ranking.scores(text)
            if (top := max(scores.values(), default=0.0)) >= _CLEAR_MATCH:
                named = any(
                    profile_of(tool).name & request_stems(text) for tool in self.workers if scores[tool.name] == top
                )
                close = [tool for tool in self.workers if scores[tool.name] >= (_CLOSE_SECOND if named else 0.5) * top]
                return self._ranked(text)[: min(len(close), _MOST_GUESSES)] if len(close) > 1 else close
        return self._ranked(request)[: _MOST_SHOWN if len(self.workers) <= _MOST_SHOWN else _MOST_GUESSES]

    def parts(self, request: str) -> list[Part]:
        """A new part starts at each clause that asks for another tool. Empty where no tool stands out."""
        if request not in self._parts:
            self._parts[request] = self._split(clipped(request))
        return self._parts[request]

    def awaiting_identifiers(self, request: str) -> list[Tool]:
        """Tools that the request speaks of, and that may need another tool's result first."""
        scores, stems = self._ranking.scores(request), request_stems(request)
        top = max(scores.values(), default=0.0)
        return [
            tool
            for tool in self.workers
            if scores[tool.name] >= max(_CLEAR_MATCH, top / 2)
            and profile_of(tool).name & stems
            and any(map(is_identifier, tool.parameters.get("required", ())))
        ][:2]

    def providers(self, tool: Tool) -> list[Tool]:
        """Tools that look up an identifier which this one needs."""
        needs = [set(stems_of(key)) for key in tool.parameters.get("required", ()) if is_identifier(key)]
        return [
            other
            for other in self.workers
            if other is not tool
            and any(
                (subject := telling(need) - {"id"})
                and subject <= profile_of(other).name
                and not any(set(stems_of(key)) == need for key in other.parameters.get("required", ()))
                for need in needs
            )
        ][:2]

    def _split(self, request: str) -> list[Part]:
        overall = self._ranking.scores(request)
        if max(overall.values(), default=0.0) < _CLEAR_MATCH:
            return []
        main = max(self.workers, key=lambda tool: overall[tool.name])
        if not profile_of(main).name & request_stems(request):
            return []
        ends = [match.end() for match in _CLAUSE_END.finditer(request)][:_MOST_CLAUSES]
        starts: list[tuple[int, Tool]] = []
        for start, end in zip([0, *ends], [*ends, len(request)], strict=True):
            claim = self._claim(request[start:end], main)
            if claim is not None and (not starts or claim is not starts[-1][1]):
                starts.append((start if starts else 0, claim))
        starts = starts or [(0, main)]
        ends = [*(start for start, _ in starts[1:]), len(request)]
        return [Part(start, request[start:end], tool) for (start, tool), end in zip(starts, ends, strict=True)]

    def _claim(self, clause: str, main: Tool) -> Tool | None:
        """Another tool than the main one must be asked for by a word of its name that the main one's name lacks."""
        scores, stems = self._ranking.scores(clause), request_stems(clause)
        best = max(self.workers, key=lambda tool: (scores[tool.name], tool is main))
        own_words = profile_of(best).name - (frozenset() if best is main else profile_of(main).name)
        leads = scores[best.name] * _CLOSE_SECOND > scores[main.name] and profile_of(best).name & stems
        return best if scores[best.name] >= _CLEAR_MATCH and (own_words & stems or leads) else None

    def _ranked(self, text: str) -> list[Tool]:
        scores, runs = self._ranking.scores(text), _letter_runs(clipped(text))
        # Shared runs of letters break ties, and find "temperature" in another language.
        return sorted(
            self.workers,
            key=lambda tool: (-scores[tool.name], -len(runs & _letter_runs(f"{tool.name} {tool.description[:200]}"))),
        )


def is_identifier(key: str) -> bool:
    words = words_of(key)
    return len(words) > 1 and words[-1] in ("id", "ids", "number", "code", "key")


def _letter_runs(text: str) -> set[str]:
    return {stem[at : at + 3] for stem in stems_of(text) for at in range(len(stem) - 2)}


def _named_for_ending(tool: Tool) -> bool:
    words = words_of(tool.name)
    return bool(words) and words[0] in _ENDS_A_RUN and (len(words) == 1 or words[0] in ("final", "finish"))


def _named_like_a_class(tool: Tool) -> bool:
    return tool.name[0].isupper() and _FETCHES.isdisjoint(words_of(tool.name))


def _undescribed(tool: Tool) -> bool:
    return not tool.description.strip() and _FETCHES.isdisjoint(words_of(tool.name))
