"""Learns what a template writes round the parts of a reply, and what ends the reply."""

from collections.abc import Sequence
from dataclasses import dataclass

from rawcall_templates.layout import Layout
from rawcall_templates.messages import ToolCall
from rawcall_templates.native.habits import CALLS, TEXT_VALUE, Habits
from rawcall_templates.native.spelling import Spelling
from rawcall_templates.pieces import TAG
from rawcall_templates.trials import ANSWER, FOLLOW_UP, QUESTION, REASONING, RESULT, Trials, assistant, user


@dataclass(frozen=True)
class Frames:
    before_prose: str
    after_prose: str
    before_later_call: str | None  # between prose and the opener of a call, where one turn can hold both
    before_reasoned_call: str  # between reasoning and the opener of a call
    stops: tuple[str, ...]
    reply_tags: tuple[str, ...]  # which text from outside may not spell
    other_tags: tuple[str, ...]  # round results and in the list of tools, which third parties may not spell either


class Replies:
    """The texts that a model would write, cut out of conversations in which they are past replies."""

    def __init__(self, trials: Trials, layout: Layout, habits: Habits) -> None:
        self._given = trials
        self._trials = trials.given(layout.thinking.off)
        self._layout = layout
        self._habits = habits
        self._prompt = self._trials.prompt()
        self._before_prose, _, self._last_ending = self._trials.reply(assistant(ANSWER)).partition(ANSWER)
        past = self._trials.prompt(assistant(ANSWER), user(FOLLOW_UP))
        self._past_ending = past.partition(ANSWER)[2].partition(FOLLOW_UP)[0]
        # A tag that stands before the last call's end is part of a reply, even if it also ends a turn.
        several = self._own_part(self._rendered(CALLS if habits.parallel else CALLS[:1]))
        self._within = several.rpartition(TEXT_VALUE)[0] + layout.thinking.opener + layout.thinking.closer
        self._turn_ends = self._outside([*TAG.findall(self._last_ending + self._past_ending), *layout.stops])
        self._calls_end = self._find_calls_end()

    def calls(self, calls: Sequence[ToolCall]) -> str:
        return self._own_part(self._rendered(calls)).removesuffix(self._calls_end)

    def frames(self, spelling: Spelling) -> Frames:
        before_prose = self._own_part(self._before_prose)
        self._within += before_prose + spelling.closer + spelling.syntax.arguments.end
        with_results = self._trials.prompt(*self._habits.exchange("", "", CALLS[:1], [RESULT]))
        before_result, _, after_result = with_results.partition(TEXT_VALUE)[2].partition(RESULT)
        written = self.calls(CALLS[:1])
        before_result = before_result.removeprefix(written.partition(TEXT_VALUE)[2])
        stops = [*self._turn_ends, *self._outside(TAG.findall(self._calls_end + before_result))[:1]]
        if (tag := TAG.search(self._past_ending)) and tag[0] not in stops:
            stops.append(self._past_ending.strip())  # its tags have other uses, and end a turn only together
        space = written.removesuffix(written.lstrip())
        opening = written.partition(TEXT_VALUE)[0].lstrip()
        with_prose = self._trials.reply(*self._habits.exchange(ANSWER, "", CALLS[:1])).partition(ANSWER)[2]
        later, found, _ = with_prose.partition(opening)
        if self._habits.prose_place == "reasoning":
            later = ""
        thinking = self._layout.thinking
        reasoned = self._given.given(thinking.on).reply(*self._habits.exchange("", REASONING, CALLS[:1]))
        closer, is_shown, _ = reasoned.partition(REASONING)[2].partition(opening)
        return Frames(
            before_prose,
            self._last_ending[: _first_of(stops, self._last_ending)],
            later if found and not any(stop in later for stop in stops) else None,
            closer if is_shown else thinking.closer + ("" if thinking.closer[-1:].isspace() else space),
            tuple(dict.fromkeys(stops)),
            tuple(dict.fromkeys(TAG.findall(self._within + written + self._calls_end))),
            tuple(dict.fromkeys(TAG.findall(before_result + after_result + self._trials.whole(user(QUESTION))))),
        )

    def _rendered(self, calls: Sequence[ToolCall]) -> str:
        return self._trials.reply(*self._habits.exchange("", "", calls))

    def _own_part(self, reply: str) -> str:
        return self._layout.thinking.left_to_write(reply, self._prompt).removeprefix(self._layout.reply_prefix)

    def _outside(self, markers: Sequence[str]) -> list[str]:
        return [marker for marker in dict.fromkeys(markers) if marker.strip() not in self._within]

    def _find_calls_end(self) -> str:
        """What follows a reply's calls and is no part of them."""
        ending = self._rendered(CALLS[:1]).rpartition(TEXT_VALUE)[2]
        if (end := _first_of(self._turn_ends, ending)) < len(ending):
            return ending[end:]
        # A template that ends prose with a token has one of its own for calls.
        tags = list(TAG.finditer(ending))
        if self._last_ending.strip() and tags and not ending[tags[-1].end() :].strip() and self._outside([tags[-1][0]]):
            return ending[tags[-1].start() :]
        return ""


def _first_of(markers: Sequence[str], text: str) -> int:
    return min((text.index(marker) for marker in markers if marker in text), default=len(text))
