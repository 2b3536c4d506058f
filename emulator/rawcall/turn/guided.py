"""A turn on a backend that obeys a grammar: calls are drafted one at a time, and weighed before they are sent."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from rawcall.turn.drafting import Draft, Drafter
from rawcall.turn.reading import Reader
from rawcall.turn.strategy import MOST_CALLS, Strategy
from rawcall_parsers import Call, Tool

_VOLUNTEERED = 4.0  # the log-odds of a call that the model opened by itself
_REASONING_OPENERS = ("<think>", "[THINK]")
_REASONING_CLOSERS = ("</think>", "[/THINK]")
_UNINVITED_TOKENS = 128  # more than the request's length, for a draft that the model did not ask to write


class GuidedTurn(Strategy):
    def run(self) -> None:
        self._drafter = Drafter(self.plan, self.generation, self.trace)
        self._repeat: Call | None = None
        self._withheld: Draft | None = None
        mode = self.plan.request.mode
        weighs = mode == "auto" and self.plan.settings.aids.whether
        openings = self._drafter.openings() if weighs else {}
        if self._think(openings) and weighs:
            openings = self._drafter.openings()
        if self.generation.cut:
            return
        if mode == "required":
            self._call_anyhow()
        elif not (mode == "auto" and (self._call_if_apt(openings) if openings else self._let_it_choose())):
            self._answer()

    def _think(self, openings: Mapping[str, float]) -> bool:
        """Let a reasoning model finish before anything is asked of it."""
        first = max(openings, key=openings.__getitem__, default="").strip()
        if not self.plan.prompt.reasoning_open and first not in _REASONING_OPENERS:
            return False
        reading = Reader(self.plan, self.generation, self.outbox, calls=False, hold=True).read(until=_REASONING_CLOSERS)
        self.generation.keep(reading.raw, reading.tokens)
        self.generation.cut = reading.cut
        return True

    def _call_if_apt(self, openings: Mapping[str, float]) -> bool:
        """Whether the turn is over."""
        inclination = self._drafter.inclination(openings)
        if self.adviser.worth_a_draft(inclination) and self._write_calls(inclination):
            return True
        # A capable model may say a few words before it calls. A small one that has been overruled must not try again.
        overruled = self.plan.settings.small or (inclination > 0 and self._repeat is None)
        return not overruled and self._let_it_choose()

    def _let_it_choose(self) -> bool:
        """Free prose until a call opens. Whether the turn is over."""
        wants_json = self.plan.request.answer is not None
        for _ in range(2):
            if self._repeat is not None:
                self.tell_of_repeats([self._repeat])
            repeated_before = self._repeat is not None
            reading = Reader(self.plan, self.generation, self.outbox, hold=wants_json).read()
            self.generation.cut = reading.cut and not wants_json
            self.trace.problems += [problem.message for problem in reading.problems]
            if reading.calls:
                self.send_all(reading.calls)
                return self.generation.cut or bool(self.outbox.calls)
            prose = reading.raw[: reading.problems[0].start] if reading.problems else reading.raw
            if self.outbox.has_answered:
                self.generation.keep(prose, reading.tokens)
            if self.generation.cut or not (reading.opened or reading.problems):
                return self.generation.cut or self.outbox.has_answered
            if self._write_calls(_VOLUNTEERED):
                return True
            if self._repeat is None or repeated_before:
                break
        return False

    def _call_anyhow(self) -> None:
        if self._write_calls(None):
            return
        adviser, repeat = self.adviser, self._repeat
        others = adviser.finishers or [tool for tool in adviser.shown if repeat is None or tool.name != repeat.name]
        last = self._withheld if self._withheld and not adviser.finishers else None
        if last is None and others and (repeat or self._withheld):
            last = self._draft(others, ())
        if last is not None:
            self._send(last)
        elif repeat is not None:
            self.send(repeat)
        else:
            self.generation.cut = self._drafter.ran_out
            return
        adviser.note("call", "a call is required", self.outbox.calls[0].name)

    def _write_calls(self, inclination: float | None) -> bool:
        """Whether the turn is over: calls were sent, or one that was wanted did not fit in the tokens left."""
        wanted = inclination is None or inclination > (2 if self.plan.settings.small else 0)
        for tools in self.adviser.first_choices():
            draft = self._draft(tools, (), None if wanted else self._uninvited_limit())
            if draft is None:
                if self._drafter.ran_out and (wanted or self.adviser.plainly_wants_a_call()):
                    self.generation.cut = True
                    self.generation.keep("", self.generation.room)
                    return True
            elif self.adviser.is_repeat(draft.call):
                # Left standing in the draft, it is out of the model's way, and the next call is the next thing to do.
                self._repeat = draft.call
                self._go_on(draft)
            elif self.adviser.accepts_first(draft, inclination):
                self._send(draft)
                self._go_on(draft)
            else:
                self._withheld = self._withheld or draft
            if self.outbox.calls:
                return True
        return False

    def _go_on(self, draft: Draft) -> None:
        adviser, drafted = self.adviser, [draft.call]
        tried: set[str] = set()
        while len(drafted) < MOST_CALLS and (self.plan.request.parallel or not self.outbox.calls):
            if any(tool.name == draft.call.name for tool in adviser.finishers) and not draft.goes_on:
                return
            need = next((need for need in adviser.needs(drafted) if need.tool.name not in tried), None)
            if need is None and (not draft.goes_on or adviser.leads_the_count):
                return
            if need is not None:
                adviser.note("continue", need.reason, need.tool.name)
            tools = [need.tool] if need else adviser.shown
            following = self._draft(tools, drafted, self._uninvited_limit() if need else None)
            if following is None and need is None:
                self.generation.cut = self._drafter.ran_out
                return
            if following is not None and adviser.is_repeat(following.call) and following.call not in drafted:
                drafted.append((draft := following).call)
            elif following is not None and adviser.accepts_next(following.call, drafted):
                self._send(following)
                drafted.append((draft := following).call)
                tried.clear()
            elif need is None:
                return
            else:
                tried.add(need.tool.name)

    def _draft(self, tools: Sequence[Tool], before: Sequence[Call], limit: int | None = None) -> Draft | None:
        for retries_left in reversed(range(self.plan.settings.max_retries + 1)):
            draft = self._drafter.draft(tools, before, limit)
            if isinstance(draft, Draft):
                if (narrowed := self.adviser.narrowed(draft.call)) is not None:
                    again = self._drafter.draft([narrowed], before, limit)
                    draft = again if isinstance(again, Draft) else draft
                return self.adviser.amended(replace(draft, call=self.restored(draft.call)))
            self.trace.problems.append(draft.message)
            if self._drafter.ran_out or not retries_left:
                break
            self.answerer.retry("bad_call", errors=[draft.message])
        return None

    def _send(self, draft: Draft) -> None:
        self.generation.keep("", draft.tokens)
        self.send(draft.call)

    def _answer(self) -> None:
        if self.adviser.missing_keys and self.plan.request.answer is None:
            self.answerer.retry("missing_value", keys=self.adviser.missing_keys)
        elif self.trace.retries:
            self.generation.tell(None)
        self.answerer.answer()

    def _uninvited_limit(self) -> int:
        return _UNINVITED_TOKENS + len(self.plan.rounds[-1].request) // 2
