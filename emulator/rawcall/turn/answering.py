"""A reply with no calls in it: prose, or JSON of the shape that was asked for."""

import json
import re
from collections.abc import Sequence
from functools import lru_cache

from rawcall.aids.words import clipped, looks_foreign
from rawcall.grammar.calls import answer_grammar
from rawcall.grammar.nodes import Prose
from rawcall.reply import Trace
from rawcall.turn.generation import Generation
from rawcall.turn.outbox import Outbox
from rawcall.turn.plan import Plan
from rawcall.turn.reading import Reader
from rawcall_parsers import parse
from rawcall_parsers.schemas import Schema
from rawcall_templates.dialects import CALL_MARKERS
from rawcall_templates.escaping import unescape
from rawcall_templates.phrasing import phrase

_JSON_START = re.compile(r"[{\[]")
_NOT_BLANK = Prose()


class Answerer:
    def __init__(self, plan: Plan, generation: Generation, outbox: Outbox, trace: Trace) -> None:
        self._plan = plan
        self._generation = generation
        self._outbox = outbox
        self._trace = trace

    def ask_for(self, keys: Sequence[str]) -> None:
        """Told to ask, a small model apologises or makes up an answer, so its question is begun for it."""
        self.retry("missing_value", keys=keys)
        settings, generation = self._plan.settings, self._generation
        begins = settings.small and generation.abilities.prefill and not generation.written
        if begins and not looks_foreign(clipped(self._plan.rounds[-1].request)):
            self._answer_in_prose(settings.layout.reply_prefix + phrase("question", keys=keys), until=("?",))
        else:
            self._answer_in_prose()

    def answer(self) -> None:
        if self._plan.request.answer is not None:
            self.answer_in_json(self._plan.request.answer)
        else:
            self._answer_in_prose()

    def _answer_in_prose(self, start: str = "", until: tuple[str, ...] = ()) -> None:
        shown = tuple(tool.name for tool in self._plan.shown)
        grammar = _prose_without_calls(shown) if shown else None
        for attempt in range(self._plan.settings.max_retries + 1):
            if attempt:
                self.retry("empty")
            reading = Reader(self._plan, self._generation, self._outbox, calls=False).read(start, grammar, until)
            self._generation.keep(reading.raw.strip() and reading.raw, reading.tokens)
            self._generation.cut = reading.cut
            if reading.cut or self._outbox.has_answered:
                return
            grammar = grammar or _NOT_BLANK

    def answer_in_json(self, schema: Schema, written: str | None = None, tokens: int = 0) -> None:
        """Held back until it is whole and valid. `written` is a first attempt that the model has already made."""
        generation = self._generation
        for retries_left in reversed(range(self._plan.settings.max_retries + 1)):
            if written is None:
                output = generation.complete(grammar=answer_grammar(schema.tidied), json_schema=schema.tidied)
                written, tokens, generation.cut = self._without_reasoning(output.text), output.tokens, output.cut
            text, errors = _json_in(unescape(written).strip(), schema)
            self._trace.problems += errors
            if not errors or generation.cut or not retries_left:
                break
            self.retry("bad_answer", errors=errors)
            written = None
        generation.keep(text, tokens)
        # Any JSON but a number shows by itself that it is whole.
        generation.cut = generation.cut and (bool(errors) or text[-1].isdigit())
        self._outbox.send_text(phrase("no_answer", errors=errors) if errors and not generation.cut else text)

    def _without_reasoning(self, text: str) -> str:
        if text.lstrip().startswith(("{", '"')):  # a marker further on is data
            return text
        inside = self._plan.prompt.reasoning_open and not self._generation.guided
        parts = parse(text, reasoning_open=inside or None, formats=())
        self._outbox.send_reasoning(parts.reasoning)
        return parts.content if parts.reasoning else text

    def retry(self, reason: str, **details: object) -> None:
        note = phrase("feedback", reason=reason, **details)
        self._trace.retries.append(note)
        self._generation.tell(note)


@lru_cache(maxsize=64)
def _prose_without_calls(names: tuple[str, ...]) -> Prose:
    spelled = (spelling for name in names for spelling in (f"{name}(", f'": "{name}"'))
    return Prose(without=(*CALL_MARKERS, *spelled), never_first="[{<")


def _json_in(text: str, schema: Schema) -> tuple[str, list[str]]:
    """The JSON in a text, without any words or fence around it, and what is wrong with it."""
    bracket = _JSON_START.search(text)
    for start in (0, bracket.start() if bracket else 0):
        try:
            value, end = json.JSONDecoder().raw_decode(text, start)
        except (ValueError, RecursionError):
            continue
        # A number or a word that merely starts a sentence is not the answer.
        if text[start] in "{[" or not text[end:].partition("\n")[0].strip():
            return text[start:end], schema.errors(value)
    return text, ["the answer is not JSON"]
