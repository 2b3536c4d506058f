"""A turn on a backend that obeys a grammar: free prose until a call opens, or a call that the aids ask for."""

from rawcall.turn.call_writer import CallWriter
from rawcall.turn.drafting import Drafter
from rawcall.turn.turn import Turn
from rawcall_templates.dialects import REASONING_CLOSERS, REASONING_OPENERS

_VOLUNTEERED = 8.0  # the log-odds of a call that the model opened by itself


class GuidedTurn:
    def __init__(self, turn: Turn) -> None:
        self._turn = turn
        self._drafter = Drafter(turn.plan, turn.generation)
        self._calls = CallWriter(turn, self._drafter)

    def run(self) -> None:
        turn, mode, settings = self._turn, self._turn.plan.request.mode, self._turn.plan.settings
        weighs = mode == "auto" and settings.aids.whether and turn.generation.abilities.probabilities
        if turn.plan.prompt.reasoning_open or (weighs and self._starts_to_reason()):
            self._think()
        if turn.generation.cut:
            return
        weighs = weighs and (settings.small or bool(self._drafter.openings()))
        if mode == "required":
            self._calls.write_anyhow()
        elif mode == "none" or not (self._call_if_apt() if weighs else self._let_it_choose()):
            turn.answer()

    def _starts_to_reason(self) -> bool:
        """A small model's first token may never be needed, so it is asked for only if it could be such a marker."""
        settings = self._turn.plan.settings
        if settings.small and not settings.knows_reasoning:
            return False
        openings = self._drafter.openings()
        return max(openings, key=openings.__getitem__, default="").strip() in REASONING_OPENERS

    def _think(self) -> None:
        """Let a reasoning model finish before anything is asked of it."""
        turn = self._turn
        reading = turn.reader(calls=False, hold=True).read(until=REASONING_CLOSERS)
        turn.generation.keep(reading.raw, reading.tokens)
        turn.generation.cut = reading.cut

    def _call_if_apt(self) -> bool:
        """Whether the turn is over."""
        adviser, small, inclination = self._turn.adviser, self._turn.plan.settings.small, self._drafter.inclination
        invited = adviser.request_names_a_tool if small else inclination() > 0
        if adviser.worth_a_draft(inclination) and self._calls.write(inclination, invited):
            return True
        # A capable model may say a few words before it calls. One that has been overruled must not try again.
        overruled = small or (inclination() > 0 and self._calls.repeat is None)
        return not overruled and self._let_it_choose()

    def _let_it_choose(self) -> bool:
        """Whether the turn is over. A model that only repeats itself is told so, once."""
        turn, generation, repeat = self._turn, self._turn.generation, self._calls.repeat
        wants_json = turn.plan.request.answer is not None
        if repeat is not None:
            turn.tell_of_repeats([repeat])
        reading = turn.reader(hold=wants_json).read()
        turn.trace.problems += [problem.message for problem in reading.problems]
        generation.cut = reading.cut
        foreign_calls = reading.calls if reading.cut or not reading.problems else []
        turn.send_all(foreign_calls)
        if reading.cut or turn.outbox.calls:
            generation.keep("", reading.tokens)
            turn.outbox.send_text(reading.held_text.strip())
            return True
        if (sent := reading.thought if wants_json else reading.before_calls).strip():
            generation.keep(sent, reading.tokens)
        if foreign_calls:  # none was sent, so each is a repeat
            self._calls.repeat = foreign_calls[0]
        elif not (reading.opened or reading.problems):
            return turn.outbox.has_answered
        elif self._calls.write(lambda: _VOLUNTEERED, invited=True):
            return True
        return repeat is None and self._calls.repeat is not None and self._let_it_choose()
