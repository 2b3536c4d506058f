"""Gets a draft from the model for each step: under a grammar where the backend obeys one, and else by parsing."""

import json
import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate

from rawcall.grammar.calls import answer_grammar, step_grammar
from rawcall.grammar.nodes import Node, Prose
from rawcall.turn.reading import JobReader, Reading
from rawcall.turn.reply_builder import ReplyBuilder
from rawcall.turn.runner import Output, Runner
from rawcall.turn.spelling import call_prefix, spell_reply, unescaped
from rawcall.turn.steps import Draft, Step
from rawcall_parsers import Call, parse
from rawcall_parsers.caching import bounded_cache
from rawcall_parsers.schemas import Schema
from rawcall_templates.escaping import unescape
from rawcall_templates.phrasing import phrase

_JSON_START = re.compile(r"[{\[]")
_NOT_BLANK = Prose()
_LONGEST_LINE = 64  # tokens


def decoder_for(runner: Runner, builder: ReplyBuilder) -> "Decoder":
    obeys = runner.abilities.grammar and runner.abilities.prefill
    return (GrammarDecoder if obeys else Decoder)(runner, builder)


class Decoder:
    """Lets the model write freely, and parses and validates what comes."""

    def __init__(self, runner: Runner, builder: ReplyBuilder) -> None:
        self._runner = runner
        self._builder = builder
        self._request, self._settings = runner.plan.request, runner.plan.settings
        self._reasoning = self._settings.reasoning
        self._attempts = 0

    def propose(self, step: Step) -> Draft:
        self._attempts += 1
        if self._attempts == 1 and self._runner.abilities.prefill and self._think(step):
            return Draft(cut=True)
        if step.kind == "think":
            return Draft()
        if not self._runner.written:
            self._builder.start_afresh()
        self._runner.tell(step.note or step.reminder, tools=not step.hides_tools)
        self._runner.stops_loops = step.stops_loops
        write = {"free": self._freely, "call": self._call, "answer": self._answer, "line": self._line}
        draft = write[step.kind](step)
        return replace(draft, calls=[unescaped(call, self._request.allowed) for call in draft.calls])

    def _think(self, step: Step) -> bool:
        """Let a reasoning model finish before anything is asked of it. True if that used up the budget."""
        runner, thinking = self._runner, self._request.thinking
        bound = None if isinstance(thinking, bool) else thinking
        if not runner.plan.prompt.reasoning_open:
            # Writing freely and with no bound, a model reasons if it likes without being asked.
            if (step.kind == "free" and not bound) or not self._reasoning.opener or thinking is False:
                return False
            if not self._reasoning.may_open(runner.complete(limit=self._reasoning.opener_tokens).text):
                return False
        reading = JobReader(runner, self._builder, calls=False, hold=True).read(
            until=self._reasoning.closers, limit=bound
        )
        runner.keep(reading.raw, reading.tokens)
        if reading.cut and bound and reading.tokens >= bound:
            runner.keep(self._reasoning.closer, 0)
            return False
        return reading.cut

    def _freely(self, step: Step, prefill: str = "") -> Draft:
        # Prose cannot be taken back, so it goes out as it comes only in a first attempt that may well stand.
        hold = self._attempts > 1 or step.kind == "call" or self._request.answer is not None
        reading = JobReader(self._runner, self._builder, hold=hold).read(prefill)
        if reading.calls or reading.problems:
            return self._calls_in(
                step, reading, reading.thought(self._reasoning.closers) if hold else reading.before_calls
            )
        if step.kind == "call":
            draft = Draft(call_tokens=reading.tokens, cut=reading.cut, text=reading.raw)
            return self._sent_back(draft, step, "no_call")
        if self._request.answer is not None:
            return self._json_answer(step, self._request.answer, reading.held_text, reading.tokens, reading.cut)
        self._builder.write(reading.held_text)
        self._builder.flush()
        return self._prose_answer(step, reading)

    def _call(self, step: Step) -> Draft:
        opener = call_prefix(self._runner) + self._settings.dialect.opener
        return self._freely(step, opener if self._runner.abilities.prefill else "")

    def _answer(self, step: Step) -> Draft:
        if self._request.allowed:  # with no grammar to mask calls, the tools leave the prompt
            self._runner.tell(step.note, tools=False)
        if self._request.answer is not None:
            return self._write_json(step, self._request.answer)
        reading = JobReader(self._runner, self._builder).read()
        repeats = ["It only repeats a call whose result it has."] if reading.calls else []
        return self._prose_answer(step, reading, repeats)

    def _line(self, step: Step) -> Draft:
        """It may follow an answer. Where it comes to nothing instead of one, the model answers in the usual way."""
        plan = self._runner.plan
        line, tokens = (step.wording, plan.measure(step.wording)) if step.wording else self._continued(step.prompt)
        if step.choose and (chosen := step.choose(line)) != line:
            line, tokens = chosen, plan.measure(chosen)
        whole = line
        if self._builder.has_answered:
            if tokens > self._runner.tokens_left:
                return Draft(cut=True)
            self._builder.start_afresh()
        elif not line.strip():
            return self._answer(replace(step, kind="answer"))
        elif tokens > plan.room:  # an answer in its place might claim to have done what was withheld
            line = whole[: bisect_right(range(1, len(whole)), plan.room, key=lambda end: plan.measure(whole[:end]))]
            tokens = plan.measure(line)
        self._builder.write(line)
        self._builder.flush()
        self._runner.keep("", tokens)
        return Draft(text=line, cut=line != whole)

    def _continued(self, prompt: str) -> tuple[str, int]:
        output = self._runner.complete(until="\n", prompt=self._settings.layout.bos + prompt, limit=_LONGEST_LINE)
        return "" if output.cut else unescape(output.text.partition("\n")[0]), output.tokens

    def _calls_in(self, step: Step, reading: Reading, sent: str) -> Draft:
        """`sent` is the part of the text that has gone out, and counts whatever becomes of the calls."""
        sent_tokens = min(self._runner.plan.measure(sent), reading.tokens) if sent.strip() else 0
        self._runner.keep("", sent_tokens)
        problems = [problem.message for problem in reading.problems]
        draft = Draft(reading.calls, reading.tokens - sent_tokens, cut=reading.cut, text=reading.raw, problems=problems)
        again = replace(step, kind="call") if self._runner.abilities.prefill else step
        return self._sent_back(draft, again, "bad_call") if problems else draft

    def _prose_answer(self, step: Step, reading: Reading, problems: Sequence[str] = ()) -> Draft:
        self._runner.keep("", reading.tokens if reading.cut or self._builder.has_answered else 0)
        draft = Draft(cut=reading.cut, text=reading.raw, problems=problems)
        return draft if self._builder.has_answered else self._sent_back(draft, step, "empty")

    def _write_json(self, step: Step, schema: Schema) -> Draft:
        start = self._settings.dialect.prose_prefix(self._runner.written) if self._runner.abilities.prefill else ""
        grammar = answer_grammar(schema.tidied)
        output = self._runner.complete(prefill=start or "", grammar=grammar, json_schema=schema.tidied)
        text = output.text
        if not text.lstrip().startswith(("{", '"')):  # a marker further on is data
            inside = self._runner.plan.prompt.reasoning_open and not self._runner.written
            parts = parse(text, reasoning_open=inside or None, formats=())
            self._builder.send_reasoning(parts.reasoning)
            text = parts.content if parts.reasoning else text
        return self._json_answer(step, schema, text, output.tokens, output.cut)

    def _json_answer(self, step: Step, schema: Schema, written: str, tokens: int, cut: bool) -> Draft:
        """JSON is held back until it is whole and valid, or until the budget has run out."""
        text, errors = _json_in(unescape(written).strip(), schema)
        # Any JSON but a number shows by itself that it is whole.
        draft = Draft(cut=cut and (bool(errors) or text[-1].isdigit()), text=written, problems=errors)
        if errors and not cut:
            draft = self._sent_back(draft, step, "bad_answer")
            return replace(draft, apology=phrase("no_answer", errors=errors))
        self._runner.keep("", tokens)
        self._builder.send_text(text)
        return draft

    def _sent_back(self, draft: Draft, step: Step, reason: str) -> Draft:
        note = phrase("feedback", reason=reason, errors=draft.problems)
        apology = phrase("no_reply", wanted_call=step.kind == "call", problem="".join(draft.problems[-1:]))
        return replace(draft, retry=replace(step, note=note), apology=apology)


class GrammarDecoder(Decoder):
    """Prose is free until a call opens. Each call is then a job of its own under the grammar."""

    def _freely(self, step: Step, prefill: str = "") -> Draft:
        wants_json = self._request.answer is not None
        reading = JobReader(self._runner, self._builder, hold=wants_json, hands_over=True).read()
        sent = reading.thought(self._reasoning.closers) if wants_json else reading.before_calls
        if reading.cut or (reading.calls and not reading.problems):
            return self._calls_in(step, reading, sent)
        if sent.strip():
            self._runner.keep(sent, reading.tokens)
        if reading.opened or reading.problems:
            return self._call(replace(step, kind="call"))
        return Draft(text=reading.raw) if self._builder.has_answered else self._answer(replace(step, kind="answer"))

    def _answer(self, step: Step) -> Draft:
        if self._request.answer is not None:
            return self._write_json(step, self._request.answer)
        if step.heading:
            self._builder.write_heading(step.heading)
            self._runner.keep("", min(self._runner.plan.measure(step.heading), self._runner.tokens_left))
        shown = tuple(tool.name for tool in self._runner.plan.shown)
        reader, dialect = JobReader(self._runner, self._builder, calls=False), self._settings.dialect
        if (start := dialect.prose_prefix(self._runner.written)) is not None:  # a grammar would mask the frame's end
            return self._prose_answer(step, reader.read(start))
        grammar = (
            _prose_without_calls(shown, dialect.call_markers(shown)) if shown else _NOT_BLANK if step.note else None
        )
        return self._prose_answer(step, reader.read(grammar=grammar))

    def _call(self, step: Step) -> Draft:
        runner, dialect, allowed = self._runner, self._settings.dialect, self._request.allowed
        link = dialect.link
        if step.after:
            prefill, start = spell_reply(runner, step.after) + link, dialect.separator[len(link) :]
        else:
            prefill, start = "", call_prefix(runner) + dialect.written_opener
        tools = step.tools or [tool for tool in runner.plan.shown if tool.name in allowed]
        grammar = step_grammar(dialect, tools, start, (dialect.closer, link) if link else (dialect.closer,))
        output = runner.complete(
            prefill=prefill, grammar=grammar, limit=step.limit, overdraft=step.overdraft, logprobs=True
        )
        text = output.text.strip()
        draft = Draft(call_tokens=output.tokens, text=text, goes_on=bool(link) and text.endswith(link))
        written = dialect.read(dialect.as_reply(text.removeprefix(start.strip()).lstrip()), allowed)
        if not written.calls and not output.cut and (whole := parse(text, allowed)).calls:
            written = whole  # an engine that ignores the grammar writes what it likes
        # The parser closes brackets that a model forgot, which would make a call of one that was cut off.
        if output.cut and not output.looped and (not written.calls or written.calls[0].repairs):
            return replace(draft, cut=output.tokens != step.limit, problems=["The call was cut off."])
        if output.looped or not written.calls:
            found = (problem.message for problem in written.problems)
            problem = "The call repeats itself without end." if output.looped else next(found, "That was not a call.")
            return self._sent_back(replace(draft, problems=[problem]), step, "bad_call")
        logprobs = [piece.logprob for piece in output.pieces if piece.logprob is not None]
        if logprobs:  # the last choice is between closing the reply and going on, which says nothing about this call
            own = logprobs[:-1] if draft.goes_on or (link and dialect.closer) else logprobs
            draft = replace(draft, probability=math.exp(sum(own)))
        return replace(draft, calls=written.calls, key_logprobs=_key_logprobs(written.calls[0], output))


def _key_logprobs(call: Call, output: Output) -> dict[str, float]:
    """A token belongs to the key or field that was last begun. The one that ends the call belongs to none."""
    text, starts = output.text, []
    place = text.find(call.name) + len(call.name)
    keys = [name for key, it in call.arguments.items() for name in (key, *(it if isinstance(it, dict) else ()))]
    for key in keys:
        starts.append(place := max(place, text.find(key, place)))
        place += len(key)
    totals = [0.0] * (1 + len(starts))
    for piece, end in zip(output.pieces[:-1], accumulate(len(piece.text) for piece in output.pieces), strict=False):
        totals[bisect_left(starts, end)] += piece.logprob or 0.0
    return dict(zip(keys, totals[1:], strict=True))


@bounded_cache(megabytes=4)  # a backend keeps its compiled grammars by node
def _prose_without_calls(names: tuple[str, ...], markers: tuple[str, ...]) -> Node:
    spelled = (spelling for name in names for spelling in (f"{name}(", f"[{name}", f'": "{name}"'))
    return Prose(without=(*markers, *spelled), never_first="[{<")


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
