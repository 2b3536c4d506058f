"""Asks a led model about a draft's arguments one at a time, as the lines of a form under the conversation."""

import json
import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from rawcall.aids.literals import spans_of
from rawcall.aids.measures import with_amounts_explained
from rawcall.aids.records import Record
from rawcall.aids.slots import Slot, slots_of
from rawcall.aids.thread import without_questions
from rawcall.aids.words import clipped, stems_of, words_of
from rawcall.errors import ContextOverflowError
from rawcall.grammar.nodes import Json, series
from rawcall.turn.picking import Pick
from rawcall.turn.plan import Plan
from rawcall.turn.runner import Runner
from rawcall.turn.spelling import escaped, one_line
from rawcall_parsers import Call
from rawcall_parsers.toolset import ToolSpec
from rawcall_templates.escaping import unescape
from rawcall_templates.phrasing import constant, phrase

_LONGEST_CONVERSATION, _LONGEST_SYSTEM, _LONGEST_RESULT, _LONGEST_NOTE = 1600, 600, 300, 120  # characters
_LONGEST_VALUE = 80  # characters; a longer one is the model's own composition, and is left alone
_LONGEST_READING, _LONGEST_REGION = 24, 6  # tokens
_SURE_OF_A_REGION = math.log(0.7)
_MOST_SLOTS, _MOST_DRAFTED = 12, 32  # a drafted value that is not checked goes out


@dataclass(frozen=True)
class FormEntry:
    value: Any  # None stands for no value
    likelihood: float
    odds: float  # the log-odds against no value
    support: float  # how far the conversation raises those odds: 0 for what the model would have written anyway


@dataclass(frozen=True)
class FormLine:
    slot: Slot
    entries: list[FormEntry]  # the draft's comes first

    def entry_for(self, value: Any) -> FormEntry:
        return next(entry for entry in self.entries if entry.value == value)


class ArgumentForm:
    def __init__(self, runner: Runner, plan: Plan, tool: ToolSpec, only_looks_up: bool, pick: Pick | None) -> None:
        self._tool, self._pick = tool, pick
        self._runner, self._plan, self._mentions, self._only_looks_up = runner, plan, plan.mentions, only_looks_up

    def lines(self, draft: Call) -> list[FormLine]:
        """There are none where the model cannot be shown the whole request, since it would judge blindly."""
        tool, lines = self._tool, list[FormLine]()
        slots = [it for it in slots_of(tool) if len(_spelled(draft.arguments.get(it.key))) <= _LONGEST_VALUE]
        slots = [it for it in slots if not (self._pick and it.key in self._pick.keys)]
        most = max(_MOST_SLOTS, min(len(draft.arguments), _MOST_DRAFTED)) if self._shown else 0
        asked = sorted(slots, key=lambda it: it.key not in draft.arguments)[:most]
        slots = [slot for slot in slots if slot in asked]
        system = " ".join(message.text for message in self._plan.request.messages[:4] if message.role == "system")
        said = [(it, with_amounts_explained(text, slots) if it == "user" else text) for it, text in self._shown]
        prompt = self._form(clipped(system, _LONGEST_SYSTEM), said)

        def is_own(value: Any) -> bool:
            """A word of the tool's name is no value: "Publish it" does not say what to publish."""
            words = str(value).split()
            return not all(word.isalpha() and stems_of(word) & stems_of(tool.name) for word in words)

        with suppress(ContextOverflowError):
            habits = self._habits(draft, slots)
            for slot in slots:
                prompt += (question := self._question(slot))
                drafted, *others = *self._proposed(draft, slot), *filter(is_own, self._read(slot, prompt, draft))
                others = [it for it in others if not self._cuts_short(slot, it, drafted)]
                others = [it for it in others if slot.choices or it != slot.label]
                others += self._with_region(slot, prompt, drafted, others)
                answers = self._answers(slot, [drafted, *others])
                texts = [*dict.fromkeys(text for text, _ in answers)]
                scores, entries = dict(zip(texts, self._runner.score(prompt, texts), strict=True)), []
                for text, value in answers:
                    odds = scores[text] - scores[_spelled(None)]
                    entries.append(FormEntry(value, scores[text], odds, odds - habits.get(question + text, odds)))
                lines.append(FormLine(slot, entries))
                prompt += max(scores, key=scores.__getitem__)
        return lines

    def _answers(self, slot: Slot, values: Sequence[Any]) -> list[tuple[str, Any]]:
        """Each value with its spelling. A date stands in the words in which it was said."""
        dates = self._mentions.in_words(slot, drafted=values[0])
        words = {value: text if slot.is_date else value for text, value in dates.items()}
        return [
            (escaped(self._plan, _spelled(words[value])) if value in dates.values() else spelling, value)
            for spelling, value in self._by_spelling([*values, *words]).items()
        ]

    def _habits(self, draft: Call, slots: Sequence[Slot]) -> dict[str, float]:
        """The odds of whole lines under a conversation that says nothing. Words that were copied need no such test."""
        without = {
            self._question(slot) + text: self._question(slot) + _spelled(None)
            for slot in slots
            for text in self._by_spelling(self._tested(draft, slot))
        }
        blank = self._form("", constant("form", "small_talk"))
        scores = dict(zip(without, self._runner.score(blank, [*without]) if without else (), strict=True))
        return {line: scores[line] - scores[absent] for line, absent in without.items()}

    def _tested(self, draft: Call, slot: Slot) -> list[Any]:
        drafted, _, *others = self._proposed(draft, slot)
        listed = [it for it in others if slot.kind in ("choice", "flag") or self._mentions.lists.is_named_for(slot, it)]
        return [drafted, None, *listed] if listed or drafted is not None else []

    def _proposed(self, draft: Call, slot: Slot) -> list[Any]:
        drafted = draft.arguments.get(slot.key)
        others = self._mentions.candidates(slot, drafted) + self._mentions.misplaced(slot, draft.arguments)
        if self._only_looks_up and "array" in slot.types:
            others += self._mentions.item_candidates(slot, drafted)
        if self._only_looks_up and slot.kind == "flag" and self._mentions.speaks_of(slot):
            others += [True, False]
        return [drafted, None, *(value for value in others if len(_spelled(value)) <= _LONGEST_VALUE)]

    def _cuts_short(self, slot: Slot, value: Any, drafted: Any) -> bool:
        """A form favours short values, but a part of a command or a path does something else."""
        if slot.choices or not isinstance(value, str) or not isinstance(drafted, str):
            return False
        mentions, is_a_part = self._mentions, value.casefold() in drafted.casefold() != value.casefold()
        return is_a_part and not (mentions.lists.is_named(value) or value in mentions.run_on(slot, drafted))

    def _read(self, slot: Slot, prompt: str, draft: Call) -> Iterator[Any]:
        """What the model itself writes on a line: any number, or words from the conversation."""
        schemas: Sequence[Any] = [{"type": "number" if "number" in slot.types else "integer"}] * (slot.kind == "number")
        if slot.kind == "text" and self._mentions.may_be_in_words(slot, draft.arguments.get(slot.key)):
            schemas = [{"enum": spans} for spans in self._spans if spans]
        for schema in schemas if schemas and self._has_room(prompt) else ():
            output = self._runner.complete(
                prompt=prompt,
                grammar=series(" ", Json(schema), "\n"),
                limit=_LONGEST_READING,
                overdraft=_LONGEST_READING,
            )
            with suppress(ValueError):  # it was cut off
                yield json.loads(unescape(output.text))

    def _with_region(self, slot: Slot, prompt: str, drafted: Any, others: Sequence[Any]) -> Iterator[str]:
        """The model's own state or country for a place, unless the user gave one. An action takes no mere guess."""
        if not (slot.lacks_region(drafted) and self._mentions.is_said(drafted)):
            return
        begun = prompt + escaped(self._plan, _spelled(f"{drafted},")).removesuffix('"\n')
        if not any(self._mentions.completes(it, drafted) for it in others) and self._has_room(begun):
            output = self._runner.complete(until='"', prompt=begun, limit=_LONGEST_REGION, overdraft=_LONGEST_REGION)
            region, end, _ = output.text.partition('"')
            is_a_name = end and region.replace(" ", "").isalpha()
            if is_a_name and (self._only_looks_up or self._runner.score(begun, [region])[0] > _SURE_OF_A_REGION):
                yield f"{drafted}, {region.strip()}"

    def _has_room(self, prompt: str) -> bool:
        return self._plan.context is None or self._plan.measure(prompt) + _LONGEST_READING < self._plan.context

    def _form(self, system: str, said: Sequence[tuple[str, str]]) -> str:
        tool = self._tool
        system, purpose = (one_line(self._plan, it) for it in (system, tool.description[:_LONGEST_NOTE] or tool.name))
        return f"{self._plan.settings.layout.bos}{phrase('form', system=system, lines=said, purpose=purpose)}\n"

    def _question(self, slot: Slot) -> str:
        label, description = (one_line(self._plan, it) for it in (slot.label, slot.description[:_LONGEST_NOTE]))
        return str(constant("form", "question")(label, description))

    def _by_spelling(self, values: Sequence[Any]) -> dict[str, Any]:
        return {escaped(self._plan, _spelled(value)): value for value in values}

    @cached_property
    def _spans(self) -> list[list[str]]:
        """A weak model clings to the first value that it saw, so the latest words get a reading of their own."""
        said = [(speaker, text) for speaker, text in self._shown if speaker != "call"]
        stated = [without_questions(text) if speaker == "assistant" else text for speaker, text in said]
        latest = [text for _, text in said[-2:]]
        return [spans_of("\n".join(part)) for part in (stated, latest)[: 1 + (len(said) > 2)]]

    @cached_property
    def _shown(self) -> list[tuple[str, str]]:
        """The end of the conversation. What mattered in an older result, the assistant has said since, ids aside."""
        plan, start = self._plan, self._plan.exchanges[-1].start
        shown: list[tuple[str, str]] = []
        records = self._records_with_ids()
        for index, message in reversed([*enumerate(plan.request.messages)]):
            if self._pick and index > start and message.role != "user":
                continue
            filled = (call.arguments.items() for call in message.tool_calls)
            texts = [("call", ", ".join(" ".join(words_of(k)) + _spelled(v)[:-1] for k, v in it)) for it in filled]
            if message.role in ("user", "assistant"):
                texts.insert(0, (message.role, message.text))
            elif message.role == "tool" and index > start:
                texts.append(("tool", message.text[:_LONGEST_RESULT]))
            elif message.role == "tool" and records:
                texts, records = [("tool", it) for it in records], []
            if self._pick and index == start:  # after the request, its old values would pass for the new ones
                texts.insert(0, ("tool", _in_a_line(self._pick.entry)[:_LONGEST_RESULT]))
            if sum(len(text) for _, text in (*texts, *shown)) > _LONGEST_CONVERSATION:
                return shown if index < start else []
            shown[:0] = [(speaker, one_line(plan, text)) for speaker, text in texts if text.strip()]
        return shown

    def _records_with_ids(self) -> list[str]:
        """The records that hold an identifier for this tool, where nobody has said it."""
        spoken = " ".join(clipped(it.text) for it in self._plan.request.messages[-12:] if it.role != "tool")
        unsaid = [it for slot in slots_of(self._tool) for it in self._mentions.from_results(slot) if it not in spoken]
        records = [it for it in self._mentions.records if any(value in it.values() for value in unsaid)]
        return [_in_a_line(it)[: _LONGEST_RESULT // len(records)] for it in records]


def _in_a_line(record: Record) -> str:
    return ", ".join(label + _spelled(fact)[:-1] for label, fact in record.items())


def _spelled(value: Any) -> str:
    return f" {constant('form', 'absent') if value is None else json.dumps(value, ensure_ascii=False)}\n"
