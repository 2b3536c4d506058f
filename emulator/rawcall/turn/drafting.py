"""Has the model write one call under the grammar, so that it can be looked at before it is sent."""

import json
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any

from rawcall.backends.protocol import Piece
from rawcall.grammar.calls import step_grammar
from rawcall.turn.generation import Generation
from rawcall.turn.plan import Plan
from rawcall_parsers import Call, Problem, Tool, parse
from rawcall_templates.dialects import Dialect

_ALTERNATIVES = 40
_LOOP, _TURNS_OF_A_LOOP = 96, 6  # so many tokens that say one thing so many times

Inclination = Callable[[], float]  # the log-odds of a call, found out only when they are needed


@dataclass(frozen=True)
class Draft:
    call: Call
    tokens: int = 0
    goes_on: float = 0.0  # how sure the model was of beginning another call; 0 if it did not
    doubts: Mapping[str, float] = field(default_factory=dict)  # by key: minus the log-probability of its worst token


class Drafter:
    def __init__(self, plan: Plan, generation: Generation) -> None:
        self._plan = plan
        self._dialect = plan.settings.dialect
        self._generation = generation
        self._openings: dict[str, Mapping[str, float]] = {}
        self.ran_out = False  # the last draft was cut off

    def inclination(self) -> float:
        """The model's log-odds of starting its reply with a call."""
        if not (openings := self.openings()):
            return 0.0
        opener = self._dialect.opener
        starts = (math.exp(logprob) for text, logprob in openings.items() if _agree(text.lstrip(), opener))
        chance = min(max(sum(starts), 1e-4), 1 - 1e-4)
        return math.log(chance / (1 - chance))

    def openings(self) -> Mapping[str, float]:
        """The likeliest next tokens. They cost a job, so it is run once for each state of the reply."""
        written = self._generation.written
        if written not in self._openings:
            self._openings[written] = self._generation.likeliest_openings(_ALTERNATIVES)
        return self._openings[written]

    def draft(self, tools: Sequence[Tool], before: Sequence[Call], limit: int | None = None) -> Draft | Problem:
        """The call that follows those `before` it. A problem is one that the grammar could not rule out."""
        dialect, generation = self._dialect, self._generation
        link = dialect.separator.rstrip()  # a space belongs to the token after it
        if before:
            spelled = dialect.spell_calls(before).removesuffix(dialect.closer)
            prefill, lead = self._lead() + spelled + link, dialect.separator[len(link) :]
        else:
            # In a prompt SentencePiece adds the space after a control token; in a reply the model writes it.
            prefill, lead = "", self._lead() + dialect.opener.replace("][", "] [")
        grammar = step_grammar(dialect, tools, lead, (dialect.closer, link))
        with generation.job(prefill=prefill, grammar=grammar, limit=limit, logprobs=True) as (output, pieces):
            stuck = any(self._is_stuck(output.pieces) for _ in pieces)
        if stuck:
            self.ran_out = False
            return Problem("malformed", "The call repeats itself without end.")
        text, allowed = output.text.strip(), self._plan.request.allowed
        goes_on = text.endswith(link)
        body = text.removeprefix(lead.strip()).removesuffix(link if goes_on else dialect.closer)
        written = parse(dialect.enclose([body.strip()]), allowed, reasoning_open=False)
        if not written.calls and not output.cut and (whole := parse(text, allowed)).calls:
            written = whole  # an engine that ignores the grammar writes what it likes
        # The parser closes brackets that a model forgot, which would make a call of one that was cut off.
        self.ran_out = output.cut and (not written.calls or bool(written.calls[0].repairs))
        if self.ran_out:
            return Problem("truncated", "The call was cut off.")
        if not written.calls:
            return next(iter(written.problems), Problem("malformed", "That was not a call."))
        call = written.calls[0]
        last_choice = next((piece.logprob for piece in reversed(output.pieces) if piece.logprob is not None), 0.0)
        sureness = 1.0 if len(written.calls) > 1 else math.exp(last_choice) if goes_on else 0.0
        return Draft(call, output.tokens, sureness, _doubts(dialect, call.arguments, output.pieces))

    def _is_stuck(self, pieces: Sequence[Piece]) -> bool:
        """A small model may repeat a few tokens for as long as it is let."""
        settings = self._plan.settings
        if len(pieces) % _LOOP or not (settings.small and settings.aids.arguments):
            return False
        tail = "".join(piece.text for piece in pieces[-_LOOP:])
        period = tail.find(tail[: len(tail) // 2], 1)
        repeats = 0 < period <= len(tail) // _TURNS_OF_A_LOOP and tail.startswith(tail[period:])
        return repeats and tail[: len(tail) // 2] not in self._plan.prompt.text

    def _lead(self) -> str:
        written = self._generation.written
        if not written:
            return self._plan.settings.layout.reply_prefix
        return "" if written[-1].isspace() else "\n"


def _agree(token: str, opener: str) -> bool:
    return bool(token) and (opener.startswith(token) or token.startswith(opener))


def _doubts(dialect: Dialect, arguments: Mapping[str, Any], pieces: Sequence[Piece]) -> dict[str, float]:
    text = "".join(piece.text for piece in pieces)
    starts = [0, *accumulate(len(piece.text) for piece in pieces)]
    doubts, end = {}, text.find("(" if dialect.format == "python" else '"arguments"') + 1
    for key in arguments:
        label = dialect.spell_key(key) + ("=" if dialect.format == "python" else ": ")
        try:
            start = text.index(label, end) + len(label)
            _, end = json.JSONDecoder().raw_decode(text, start)
        except ValueError:  # not as the grammar spells it
            break
        inside = (
            piece for at, piece in zip(starts, pieces, strict=False) if start <= at < end - (text[start] in '"[{')
        )
        doubts[key] = max((-piece.logprob for piece in inside if piece.logprob is not None), default=0.0)
    return doubts
