"""Writes the calls of a guided turn: drafts one, has it weighed, sends it, and sees whether another is due."""

from collections.abc import Sequence
from dataclasses import replace

from rawcall.aids.how_many import Need
from rawcall.turn.drafting import Draft, Drafter, Inclination
from rawcall.turn.turn import MOST_CALLS, Turn
from rawcall_parsers import Call, Tool

_UNINVITED_TOKENS = 128  # on top of the request's length, for a draft that the model did not ask to write


class CallWriter:
    def __init__(self, turn: Turn, drafter: Drafter) -> None:
        self._turn = turn
        self._adviser = turn.adviser
        self._drafter = drafter
        self._withheld: Draft | None = None
        self._uninvited_limit = _UNINVITED_TOKENS + len(turn.plan.rounds[-1].request) // 2
        self.repeat: Call | None = None  # the latest draft whose result is already known

    def write(self, inclination: Inclination | None, invited: bool) -> bool:
        """Whether the turn is over: calls were sent, or one that was `invited` did not fit in the tokens left."""
        adviser = self._adviser
        for tools in adviser.first_choices():
            rivals = [[tool] for tool in tools] if adviser.is_a_toss_up(tools) else [tools]
            drafts = [draft for rival in rivals if (draft := self._draft(rival, (), invited))]
            if len(drafts) > 1:
                drafts.sort(key=lambda draft: -adviser.evidence(draft).confidence)
            if not drafts:
                if invited and self._drafter.ran_out:
                    self._turn.generation.use_up()
                    return True
            elif adviser.is_repeat(drafts[0].call):
                # Left standing in the draft, it is out of the model's way, and the next call is the next thing to do.
                self.repeat = drafts[0].call
                self._go_on(drafts[0])
            elif adviser.accepts_first(drafts[0], inclination):
                self._send(drafts[0])
                self._go_on(drafts[0])
            else:
                self._withheld = self._withheld or drafts[0]
            if self._turn.outbox.calls:
                return True
        return False

    def write_anyhow(self) -> None:
        """Where a call is required and none was apt: one that ends the run, else the best there is."""
        if self.write(None, invited=True):
            return
        adviser, repeat = self._adviser, self.repeat
        draft = None if adviser.finishers else self._withheld
        others = adviser.finishers or [tool for tool in adviser.shown if repeat and tool.name != repeat.name]
        if draft is None and others:
            draft = self._draft(others, (), invited=True)
            if draft is None and self._drafter.ran_out:
                self._turn.generation.use_up()
                return
        if draft := draft or (Draft(repeat) if repeat else None):
            adviser.note("call", "a call is required", draft.call.name)
            self._send(draft)
            self._go_on(draft)

    def _go_on(self, draft: Draft) -> None:
        adviser, turn = self._adviser, self._turn
        drafted: list[Call] = [draft.call]
        failed: list[Need] = []
        while len(drafted) < MOST_CALLS and (turn.plan.request.parallel or not turn.outbox.calls):
            need = next((need for need in adviser.needs(drafted) if need not in failed), None)
            volunteered = adviser.may_go_on(draft)
            if need is not None:
                adviser.note("continue", need.reason, need.tool.name)
            elif not volunteered or failed:
                return
            following = self._draft([need.tool] if need else adviser.shown, drafted, invited=volunteered)
            if following is None and volunteered and self._drafter.ran_out:
                turn.generation.use_up()
                return
            if following is not None and self._takes(following, drafted, volunteered):
                draft = following
                drafted.append(draft.call)
            elif need is None:
                return
            else:
                failed.append(need)

    def _takes(self, draft: Draft, drafted: Sequence[Call], volunteered: bool) -> bool:
        """Whether the draft stays in the reply that the model sees. A repeat does, once, but is not sent."""
        call = draft.call
        if self._adviser.is_repeat(call):
            return all((call.name, call.arguments) != (other.name, other.arguments) for other in drafted)
        if accepted := self._adviser.accepts_next(call, drafted, volunteered):
            self._send(draft)
        return accepted

    def _draft(self, tools: Sequence[Tool], before: Sequence[Call], invited: bool) -> Draft | None:
        turn, limit = self._turn, None if invited else self._uninvited_limit
        for retries_left in reversed(range(turn.plan.settings.max_retries + 1)):
            draft = self._drafter.draft(tools, before, limit)
            if isinstance(draft, Draft):
                draft = self._adviser.redrafted(draft, lambda it: self._drafter.draft([it], before, limit), not before)
                written = turn.restored(draft.call)
                call = self._adviser.amended(written)
                kept = (key for key in draft.doubts if call.arguments.get(key) == written.arguments[key])
                return replace(draft, call=call, doubts={key: draft.doubts[key] for key in kept})
            turn.trace.problems.append(draft.message)
            if self._drafter.ran_out or not retries_left:
                break
            turn.answerer.retry("bad_call", errors=[draft.message])
        return None

    def _send(self, draft: Draft) -> None:
        self._turn.generation.keep("", draft.tokens)
        self._turn.send(draft.call)
