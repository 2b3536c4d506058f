"""A turn on a backend with no grammar: parse what it writes, validate it, and ask again if that fails."""

from rawcall.turn.drafting import Draft
from rawcall.turn.reading import Reading
from rawcall.turn.turn import Turn
from rawcall_parsers import Call


class UnguidedTurn:
    def __init__(self, turn: Turn) -> None:
        self._turn = turn
        self._request = turn.plan.request
        self._overruled = False
        self._repeats: list[Call] = []

    def run(self) -> None:
        turn = self._turn
        leads = turn.plan.settings.small and turn.plan.settings.aids.whether and turn.generation.abilities.prefill
        if self._request.mode == "none":
            turn.answer()
        elif self._request.mode == "auto" and leads and not turn.plan.rounds[-1].steps:
            self._lead()
        else:
            self._follow()

    def _lead(self) -> None:
        """Start a call for a small model, and weigh how it ends it."""
        turn, adviser = self._turn, self._turn.adviser
        reading = self._read(insist=True, hold=True) if adviser.worth_a_draft(_no_inclination) else Reading()
        if reading.calls and adviser.accepts_first(Draft(reading.calls[0]), _no_inclination):
            turn.send_all(reading.calls)
            turn.generation.keep("", reading.tokens)
        elif not reading.calls and reading.raw and adviser.request_names_a_tool and not reading.cut:
            self._follow()
        else:
            turn.answer()

    def _follow(self) -> None:
        insist = self._request.mode == "required"
        # Prose cannot be taken back, so only a first attempt's goes out as it comes.
        hold = insist or self._request.answer is not None
        retries_left = self._turn.plan.settings.max_retries
        while True:
            reading = self._read(insist, hold)
            if not reading.cut and retries_left and self._asks_again(reading):
                retries_left -= 1
                insist = insist or bool(reading.problems)
            elif self._settles(reading):
                return
            self._count(reading.thought if hold else reading.before_calls, reading.tokens)
            hold = True

    def _count(self, sent: str, most_tokens: int) -> None:
        """What a discarded attempt has already sent stays in the reply, and counts against `max_tokens`."""
        turn = self._turn
        if sent.strip():
            turn.generation.keep("", min(turn.plan.measure(sent), most_tokens))
        turn.outbox.start_afresh()

    def _read(self, insist: bool, hold: bool) -> Reading:
        turn, settings = self._turn, self._turn.plan.settings
        can_start = turn.generation.abilities.prefill and not turn.plan.prompt.reasoning_open
        prefill = settings.layout.reply_prefix + settings.dialect.opener if insist and can_start else ""
        reading = turn.reader(hold=hold).read(prefill)
        turn.generation.cut = reading.cut
        turn.trace.problems += [problem.message for problem in reading.problems]
        return reading

    def _asks_again(self, reading: Reading) -> bool:
        answerer = self._turn.answerer
        if reading.problems:
            answerer.retry("bad_call", errors=[problem.message for problem in reading.problems])
        elif not reading.calls and self._request.mode == "required":
            answerer.retry("no_call")
        elif not (reading.calls or reading.held_text.strip() or self._turn.outbox.has_answered):
            answerer.retry("empty")
        else:
            return False
        return True

    def _settles(self, reading: Reading) -> bool:
        """Send what the reading holds. False where the model is overruled, and asked once more."""
        turn, request, calls = self._turn, self._request, reading.calls
        may_overrule, self._overruled = not self._overruled and not reading.cut, True
        if may_overrule and calls and request.mode == "auto" and all(map(turn.adviser.is_baseless, calls)):
            turn.answerer.retry("no_fit")
            return False
        turn.send_all(calls)
        if calls and not turn.outbox.calls:
            self._repeats = calls
            if may_overrule and (request.mode == "auto" or request.parallel or len(request.allowed) > 1):
                turn.tell_of_repeats(calls)
                return False
        if turn.outbox.calls or request.mode == "required":
            turn.generation.keep("", reading.tokens)
            self._repeat_if_need_be()
        else:
            self._answer(reading)
        return True

    def _repeat_if_need_be(self) -> None:
        turn = self._turn
        if self._repeats and not turn.outbox.calls:
            turn.adviser.note("call", "a call is required", self._repeats[0].name)
            turn.send(turn.restored(self._repeats[0]))

    def _answer(self, reading: Reading) -> None:
        turn, schema = self._turn, self._request.answer
        if reading.calls and not reading.cut:
            self._answer_from_results()
        elif schema is not None and not reading.problems:
            turn.answerer.answer_in_json(schema, reading.held_text, reading.tokens)
        else:
            turn.generation.keep("", reading.tokens)
            # Words around a call that failed again add nothing to those that are out.
            if schema is None and not (reading.problems and turn.outbox.has_answered):
                turn.outbox.write(reading.held_text)
                turn.outbox.flush()

    def _answer_from_results(self) -> None:
        """The model has repeated itself twice. With no grammar to mask the call, the tools leave the prompt."""
        turn = self._turn
        turn.generation.tell(None, tools=False)
        if self._request.answer is not None:
            turn.answerer.answer()
            return
        reading = turn.reader().read()
        turn.generation.keep("", reading.tokens)
        turn.generation.cut = reading.cut
        if not turn.outbox.has_answered and not reading.cut:
            turn.trace.problems.append("It only repeats a call whose result it has.")


def _no_inclination() -> float:
    return 0.0
