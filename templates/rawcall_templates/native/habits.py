"""Learns in what shape a template wants calls and results among its messages."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Literal

from rawcall_templates.call_ids import short_id
from rawcall_templates.dialects import DIALECTS, Dialect, spell_value
from rawcall_templates.messages import ToolCall
from rawcall_templates.phrasing import phrase
from rawcall_templates.pieces import TAG
from rawcall_templates.trials import (
    ANSWER,
    FOLLOW_UP,
    IDS,
    KEYS,
    NAMES,
    QUESTION,
    REASONING,
    RESULT,
    SYSTEM,
    RawMessage,
    Trials,
    assistant,
    call,
    user,
)
from rawcall_templates.turns import join

TEXT_VALUE = "Probe9value"
CALLS = [ToolCall(call_id, name, {KEYS[0]: TEXT_VALUE}) for call_id, name in zip(IDS, NAMES, strict=True)]

# For a template that lists tools but writes no call: the spelling that goes with a marker in its prompt or vocabulary.
_BY_MARKER = {
    "<tool_call>": DIALECTS["json"],
    "<|tool_call_start|>": Dialect("python", "python", "<|tool_call_start|>[", ", ", "]<|tool_call_end|>"),
    "<|tool_call|>": Dialect("json", "tagged", "<|tool_call|>[", ", ", "]"),
}

ProsePlace = Literal["beside", "before", "reasoning"]


@dataclass(frozen=True)
class Habits:
    reasoning_key: str
    arguments_as_text: bool = False
    no_content: str | None = ""
    named_ids: bool = False  # an id is `functions.NAME:0`, since the template writes it in place of the name
    parallel: bool = True  # one message may have several calls
    prose_place: ProsePlace = "beside"  # of the words that go with a call
    prose_with_reasoning: bool = True
    user_after_results: bool = True
    written_calls: Dialect | None = None  # it writes no calls, so they go into the content in this spelling
    instruction: str = ""  # added to the system text, where nothing else tells the model how to call

    def exchange(
        self, text: str, reasoning: str, calls: Sequence[ToolCall], results: Sequence[str] = ()
    ) -> list[RawMessage]:
        """The messages for one reply and the results of its calls."""
        if not calls:
            return [assistant(text, reasoning, self.reasoning_key)]
        messages: list[RawMessage] = []
        if text and self.prose_place == "before":
            messages, text = [assistant(text)], ""
        elif text and (self.prose_place == "reasoning" or (reasoning and not self.prose_with_reasoning)):
            reasoning, text = join([reasoning, text]), ""
        size = len(calls) if self.parallel else 1
        for start in range(0, len(calls), size):
            group = [replace(item, id=self._id(item, index)) for index, item in enumerate(calls[start : start + size])]
            messages.append(self._asking(text, reasoning, group))
            for item, result in zip(group, results[start : start + size], strict=False):
                messages.append({"role": "tool", "tool_call_id": item.id, "name": item.name, "content": result})
            text = reasoning = ""
        return messages

    def _id(self, item: ToolCall, index: int) -> str:
        return f"functions.{item.name}:{index}" if self.named_ids else short_id(item.id)

    def _asking(self, text: str, reasoning: str, calls: Sequence[ToolCall]) -> RawMessage:
        if self.written_calls:
            content = "\n".join(filter(None, [text.rstrip(), self.written_calls.spell_calls(calls)]))
            return assistant(content, reasoning, self.reasoning_key)
        spell = spell_value if self.arguments_as_text else dict
        spelled = [call(item.id, item.name, spell(item.arguments)) for item in calls]
        return assistant(text or self.no_content, reasoning, self.reasoning_key) | {"tool_calls": spelled}


def find_habits(trials: Trials, reasoning_key: str, special_tokens: Sequence[str]) -> Habits | None:
    """None for a template that cannot show a call and its result."""
    candidates = (habits for habits in _candidates(trials, reasoning_key, special_tokens) if _shows(trials, habits))
    if (habits := next(candidates, None)) is None:
        return None

    def shown(habits: Habits, text: str = "", reasoning: str = "", calls: int = 1) -> str:
        return trials.prompt(*habits.exchange(text, reasoning, CALLS[:calls], [RESULT] * calls))

    plain = shown(habits)
    call_part, _, result_part = plain.partition(TEXT_VALUE)
    if NAMES[0] not in call_part or (IDS[0] in result_part.partition(RESULT)[0] and plain.count(IDS[0]) == 1):
        named = replace(habits, named_ids=True)
        habits = named if f"functions.{NAMES[0]}:0" in shown(named).partition(TEXT_VALUE)[0] else habits
    # Some templates frame even empty content as a message, and others print None.
    if 0 < len(shown(replace(habits, no_content=None))) < len(shown(habits)):
        habits = replace(habits, no_content=None)
    return replace(
        habits,
        parallel=shown(habits, calls=2).count(TEXT_VALUE) == 2,
        prose_place=_prose_place(trials, habits),
        prose_with_reasoning=bool(shown(habits, ANSWER, REASONING)),
        user_after_results=FOLLOW_UP in trials.prompt(*habits.exchange("", "", CALLS[:1], [RESULT]), user(FOLLOW_UP)),
    )


def _candidates(trials: Trials, reasoning_key: str, special_tokens: Sequence[str]) -> Iterator[Habits]:
    for as_text, no_content in product((False, True), ("", None)):
        yield Habits(reasoning_key, as_text, no_content)
    alone, with_system = (
        trials.whole(user(QUESTION)),
        trials.whole({"role": "system", "content": SYSTEM}, user(QUESTION)),
    )
    marker = next((marker for marker in _BY_MARKER if marker in alone or marker in special_tokens), None)
    dialect = _BY_MARKER[marker] if marker else DIALECTS["json"]
    is_told = marker is not None and (marker in with_system or marker not in alone)
    yield Habits(
        reasoning_key, written_calls=dialect, instruction="" if is_told else phrase("instruction", dialect=dialect)
    )


def _shows(trials: Trials, habits: Habits) -> bool:
    text = trials.prompt(*habits.exchange("", "", CALLS[:1], [RESULT]))
    # A template that wants arguments as text prints an object as Python does.
    return RESULT in text.partition(TEXT_VALUE)[2] and str(CALLS[0].arguments) not in text


def _prose_place(trials: Trials, habits: Habits) -> ProsePlace:
    def shown(place: ProsePlace, text: str, *later: RawMessage) -> str:
        return trials.prompt(*replace(habits, prose_place=place).exchange(text, "", CALLS[:1], [RESULT]), *later)

    if TEXT_VALUE in shown("beside", ANSWER).partition(ANSWER)[2]:
        return "beside"
    # A message of their own must leave the call's turn its opening, and the roles in an order that is allowed.
    opening = TAG.findall(shown("beside", "").partition(NAMES[0])[0])[1:]
    after_words = shown("before", ANSWER, assistant(RESULT), user(FOLLOW_UP)).partition(ANSWER)[2]
    keeps_opening = set(opening) <= set(TAG.findall(after_words.partition(NAMES[0])[0]))
    return "before" if TEXT_VALUE in after_words and keeps_opening else "reasoning"
