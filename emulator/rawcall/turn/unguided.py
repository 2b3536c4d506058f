"""A turn on a backend with no grammar: parse what it writes, validate it, and ask again if that fails."""

from rawcall.turn.reading import Reader, Reading
from rawcall.turn.strategy import Strategy
from rawcall_parsers import Call


class UnguidedTurn(Strategy):
    def run(self) -> None:
        request = self.plan.request
        if request.mode == "none":
            self.answerer.answer()
            return
        self._overruled = False
        self._repeats: list[Call] = []
        retries_left = self.plan.settings.max_retries
        insist = request.mode == "required"
        first = True
        while True:
            # Prose cannot be taken back, so only the first attempt's goes out as it comes.
            hold = not first or request.mode == "required" or request.answer is not None
            reading = Reader(self.plan, self.generation, self.outbox, hold=hold).read(self._opener() if insist else "")
            self.generation.cut = reading.cut
            self.trace.problems += [problem.message for problem in reading.problems]
            first = False
            if not reading.cut and retries_left and self._asks_again(reading):
                retries_left -= 1
                insist = insist or bool(reading.problems)
            elif self._settles(reading):
                self.generation.keep("", reading.tokens)
                return

    def _opener(self) -> str:
        if not self.generation.abilities.prefill or self.plan.prompt.reasoning_open:
            return ""
        return self.plan.settings.layout.reply_lead + self.plan.settings.dialect.opener

    def _asks_again(self, reading: Reading) -> bool:
        if reading.problems:
            self.answerer.retry("bad_call", errors=[problem.message for problem in reading.problems])
        elif not reading.calls and self.plan.request.mode == "required":
            self.answerer.retry("no_call")
        elif not (reading.calls or reading.held_text.strip() or self.outbox.has_answered):
            self.answerer.retry("empty")
        else:
            return False
        return True

    def _settles(self, reading: Reading) -> bool:
        """Send what the reading holds. False where the model is to be asked once more."""
        request, calls = self.plan.request, reading.calls
        may_overrule = not self._overruled and not reading.cut
        if calls and request.mode == "auto" and all(map(self.adviser.is_baseless, calls)) and may_overrule:
            self._overruled = True
            self.answerer.retry("no_fit")
            return False
        self.send_all(calls)
        if calls and not self.outbox.calls:
            self._repeats = calls
            if may_overrule and (request.mode == "auto" or len(request.allowed) > 1 or request.parallel):
                self._overruled = True
                self.tell_of_repeats(calls)
                return False
        if self.outbox.calls:
            return True
        if request.mode == "required":
            for call in self._repeats[:1]:
                self.adviser.note("call", "a call is required", call.name)
                self.send(self.restored(call))
        elif calls and not reading.cut:
            self._answer_from_results()
        elif request.answer is not None and not reading.problems:
            self.answerer.answer_in_json(request.answer, reading.held_text)
        elif not self.outbox.has_answered:
            self.outbox.write(reading.held_text)
            self.outbox.flush()
        return True

    def _answer_from_results(self) -> None:
        """The model has repeated itself twice. With no grammar to mask the call, the tools leave the prompt."""
        self.generation.hide_tools()
        if self.plan.request.answer is not None:
            self.answerer.answer()
            return
        reading = Reader(self.plan, self.generation, self.outbox).read()
        self.generation.cut = reading.cut
        if not self.outbox.has_answered and not reading.cut:
            self.outbox.send_text("\n".join(step.result for step in self.plan.rounds[-1].steps))
