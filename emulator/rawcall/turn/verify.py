"""The policy for a model that decides for itself: its valid calls go out as written, unless it is going in circles."""

from rawcall.reply import Decision, Trace
from rawcall.turn.exchanges import identity
from rawcall.turn.plan import Plan
from rawcall.turn.runner import Runner
from rawcall.turn.steps import MOST_CALLS, Draft, Review, Step
from rawcall_parsers import Call
from rawcall_templates.phrasing import phrase


class VerifyPolicy:
    """With a `repeat_limit` of 0 it passes everything through."""

    def __init__(self, plan: Plan, runner: Runner, trace: Trace) -> None:
        self._plan = plan
        self._trace = trace
        self._sent = 0
        self._repeats: list[Call] = []
        self._warned = False

    def first_step(self) -> Step:
        mode = self._plan.request.mode
        return Step("free" if mode == "auto" else "call" if mode == "required" else "answer")

    def review(self, step: Step, draft: Draft) -> Review:
        plan, known = self._plan, {identity(call) for call in self._repeats}
        most = MOST_CALLS if plan.request.parallel else 1
        commit: list[tuple[Call, float | None]] = []
        for call in draft.calls:
            if plan.exchanges[-1].is_repeat(call, plan.settings.repeat_limit):
                self._trace.decisions.append(Decision("repeat", "its result is already known", call.name))
                self._repeats.append(call)
            elif self._sent < most:
                self._trace.decisions.append(Decision("call", "the model wrote it", call.name, draft.probability))
                commit.append((call, draft.probability))
                self._sent += 1
            elif most == MOST_CALLS:
                self._trace.problems.append(f"A reply holds {MOST_CALLS} calls at most.")
                break
        if self._sent == most:
            return Review(commit, is_whole=most == 1)
        # A repeat stays in the reply as the model sees it, once, so that its next call is the next thing to do.
        if draft.goes_on and draft.calls and identity(draft.calls[-1]) not in known:
            return Review(commit, Step("call", step.tools, [*step.after, *draft.calls]))
        if self._sent or not self._repeats or not (draft.calls or step.kind == "call"):
            return Review(commit)
        return self._after_repeats()

    def _after_repeats(self) -> Review:
        """The model is told once. After that it has to answer or, where a call is required, the repeat is sent."""
        request, repeat = self._plan.request, self._repeats[0]
        warned, self._warned = self._warned, True
        spell = self._plan.settings.dialect.spell_call
        note = phrase("feedback", reason="repeat", calls=[spell(call.name, call.arguments) for call in self._repeats])
        if request.mode == "auto":
            return Review(next=Step("answer") if warned else Step("free", note=note), cause="repeat")
        others = [tool for tool in self._plan.shown if tool.name != repeat.name and tool.name in request.allowed]
        if others and not warned:
            return Review(next=Step("call", others, note=note))
        self._trace.decisions.append(Decision("call", "a call is required", repeat.name))
        return Review([(repeat, None)])
