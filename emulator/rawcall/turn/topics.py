"""Whether a led model is shown the conversation, or only its latest request.

A weak model reads every message as a part of the one before: it stays with the last tool, takes over old values, and
copies its own answers. So a message that may be a request of its own is first tried as if nothing had come before.
"""

from contextlib import suppress
from dataclasses import dataclass, replace

from rawcall.aids.languages import is_line
from rawcall.aids.menus import entry_chosen
from rawcall.aids.thread import purpose_of
from rawcall.errors import ContextOverflowError
from rawcall.reply import Decision, Trace
from rawcall.turn.asked_text import as_another_text, as_the_text_asked_for
from rawcall.turn.assist import AssistPolicy
from rawcall.turn.evidence.lapse import for_a_lapse
from rawcall.turn.evidence.topic import for_a_new_topic
from rawcall.turn.inquiries import without_inquiries
from rawcall.turn.lapses import as_if_unasked, last_question, left_behind, with_only_what_was_left, without
from rawcall.turn.likelihoods import Likelihoods
from rawcall.turn.plan import Plan, before_the_question, fitted, latest_alone, with_messages
from rawcall.turn.progress import Settled
from rawcall.turn.runner import Runner
from rawcall.turn.side_questions import only_the_yes
from rawcall.turn.steps import Draft, Review, Step
from rawcall.turn.weigher import EvidenceWeigher
from rawcall_parsers import Call
from rawcall_parsers.toolset import ToolSpec

_ENOUGH = 0.5  # the chance that the message stands alone, and then that its call is right as well
_SURELY_AN_ANSWER = 0.4  # the chance that it passes over our question
_SURELY_NO_ANSWER = 0.8  # to our question for a value: any words may be one, and a lost answer costs the request


@dataclass(frozen=True)
class _NewTopic:
    plan: Plan
    tool: ToolSpec
    chance: float


class TopicPolicy:
    """Hands the turn to an `AssistPolicy`, and to a second one if the message turns out to need the conversation."""

    def __init__(self, plan: Plan, runner: Runner, trace: Trace) -> None:
        self._plan, self._runner, self._trace = plan, runner, trace
        self._on_trial: _NewTopic | None = None  # until its first call is sent
        self._after_the_yes: Settled | None = None  # while the model sees a yes without the question that follows it

    def first_step(self) -> Step:
        topic, settled = None, Settled()
        with suppress(ContextOverflowError):  # the tools that the message calls for by itself may be larger
            self._plan = without_inquiries(self._plan)
            if step := self._with_the_entry_chosen():
                return step
            plan = self._plan = as_if_unasked(self._plan)
            aids = plan.settings.aids
            if len(plan.exchanges) > 1 and plan.request.mode == "auto" and aids.which and aids.whether:
                settled = self._after_our_question()
                topic = None if settled.tool or settled.needs_a_yes else self._new_topic()
                if topic is None and (yes := only_the_yes(self._plan, self._runner)):
                    self._trace.decisions.append(Decision("narrow", "the question after the yes can wait", ""))
                    step, self._after_the_yes = self._begin(yes, settled), settled
                    return step
        if topic is None:
            return self._begin(self._plan, settled)
        self._note("narrow", "the message may be a request of its own", topic)
        self._on_trial = None if self._plan.exchanges[-1].past_calls else topic
        return self._begin(topic.plan, Settled())

    def review(self, step: Step, draft: Draft) -> Review:
        review, topic = self._policy.review(step, draft), self._on_trial
        is_drafting = review.next and review.next.kind == "call" and not self._policy.objection
        if not review.commit and (draft.cut or is_drafting):
            return review
        if topic is None:
            return self._review_of_the_yes(review)
        self._on_trial = None
        if not review.commit:
            objection, is_agreed = self._policy.objection, self._plan.thread.consent.is_given
            is_doubted = objection == "missing" or (objection in ("prohibition", "") and not is_agreed)
            settled = Settled(doubted=topic.tool.name if is_doubted else "")
            return self._with_conversation(topic, settled, "by itself, the message leads to no call")
        call, confidence = review.commit[0]
        tool = self._plan.request.tools[call.name]
        chosen = Settled(tool, topic.chance)
        if Likelihoods(self._runner).of_acting(tool) > 0:
            return self._with_conversation(topic, chosen, "an action has to be due in the conversation too")
        if topic.chance * (confidence or 0) <= _ENOUGH:
            return self._with_conversation(topic, chosen, "by itself, the message leaves its call in doubt")
        if tool.parameters["properties"].keys() - call.arguments.keys():
            return self._with_conversation(topic, replace(chosen, is_due=True), "an earlier message may add a value")
        return review

    def _review_of_the_yes(self, review: Review) -> Review:
        """Unless it has led to an action, the whole message is weighed, since its question needs an answer."""
        if (settled := self._after_the_yes) is None:
            return review
        self._after_the_yes = None
        model, tools = Likelihoods(self._runner), self._plan.request.tools
        if any(model.of_acting(tools[call.name]) > 0 for call, _ in review.commit):
            return review
        self._trace.decisions.append(Decision("widen", "by itself, the yes leads to no action", ""))
        self._forget_the_unsent_call()
        return Review(next=self._begin(self._plan, settled))

    def _forget_the_unsent_call(self) -> None:
        """It must not count as the one that served the request when weights are fitted."""
        self._trace.weighings[:] = [it for it in self._trace.weighings if it.question != "confidence"]

    def _with_conversation(self, topic: _NewTopic, settled: Settled, reason: str) -> Review:
        self._note("widen", reason, topic)
        self._forget_the_unsent_call()
        if settled.tool and settled.tool not in self._plan.offered:
            with suppress(ContextOverflowError):
                return Review(next=self._begin(fitted(replace(self._plan, offered=[settled.tool])), settled))
            settled = Settled()
        return Review(next=self._begin(self._plan, settled))

    def _with_the_entry_chosen(self) -> Step | None:
        """After "2", in reply to our own question which entry is meant, the request before it goes on."""
        plan, asked = self._plan, self._plan.thread.last_words.partition("\n")[0]
        if len(plan.exchanges) == 1 or not plan.exchanges[-2].past_calls or plan.request.mode != "auto":
            return None
        entry = entry_chosen(plan.thread.last_words, plan.exchanges[-1].request)
        tools = [it for it in plan.request.allowed if entry and is_line(asked, "to_choose", purpose_of(it))]
        if len(tools) != 1:
            return None
        self._trace.decisions.append(Decision("resume", "the user has chosen an entry", tools[0].name))
        return self._begin(before_the_question(plan, tools[0]), Settled(tools[0], entry=entry))

    def _after_our_question(self) -> Settled:
        """A message that surely answers it is for its tool. The questions that were passed over leave the plan."""
        plan = self._plan = without(self._plan, left_behind(self._plan))
        if not (question := last_question(plan)):
            return Settled()
        asked = with_only_what_was_left(plan, question)
        if len(question.tools) > 1:  # they have a parameter in common, and the request before tells which it was
            earlier, _ = self._likeliest_tool(
                with_messages(asked, asked.request.messages[: asked.exchanges[-1].start - 1])
            )
            question = replace(question, tools=[earlier] if earlier in question.tools else question.tools)
        alone, (tool, *others) = latest_alone(plan), question.tools
        model, weigher = Likelihoods(self._runner), EvidenceWeigher(plan.settings.weights, self._trace)
        features = for_a_lapse(plan, alone, model, question, *self._likeliest_tool(alone))
        chance = weigher.chance("lapse", Call(tool.name, {}), features)
        lapses = chance > (_SURELY_NO_ANSWER if question.wants_a_value else _ENOUGH)
        is_plain = not others and tool.name in plan.request.allowed  # which tool an answer is for
        lack = question.lack_in(tool) if is_plain else None
        settled = as_the_text_asked_for(plan, model, weigher, lack, features, lapses) if lack else Settled()
        settled = as_another_text(plan, tool) if is_plain and not question.wants_a_value else settled
        if not settled.dictated:
            if lapses:
                reason = "the message passes over our question"
                self._trace.decisions.append(Decision("narrow", reason, tool.name, chance))
                self._plan = without(plan, [question])
                return settled
            if chance >= _SURELY_AN_ANSWER:
                return replace(settled, doubted=tool.name)
            if not is_plain:
                return settled
        self._plan = asked if tool in asked.offered else fitted(replace(asked, offered=[tool]))
        return replace(settled, tool=tool)

    def _likeliest_tool(self, plan: Plan) -> tuple[ToolSpec, float]:
        likeliest = self._policy_for(plan, Trace(), Settled()).likeliest_tool()
        self._runner.use(self._plan)
        return likeliest

    def _new_topic(self) -> _NewTopic | None:
        if len((plan := self._plan).exchanges) == 1:
            return None
        called_last = [past.call.name for past in plan.earlier_calls[-1:]]
        begun_with = [past.call.name for past in plan.exchanges[-1].past_calls[:1]]
        if begun_with and begun_with == called_last:  # a follow-up, whichever tool the message calls for by itself
            return None
        alone = latest_alone(plan)
        tool, among_tools = self._likeliest_tool(alone)
        if tool.name in called_last or (begun_with and tool.name not in begun_with):
            return None
        features = for_a_new_topic(plan, alone, Likelihoods(self._runner), tool, among_tools)
        chance = EvidenceWeigher(plan.settings.weights, self._trace).chance("topic", Call(tool.name, {}), features)
        return _NewTopic(alone, tool, chance) if chance > _ENOUGH else None

    def _begin(self, plan: Plan, settled: Settled) -> Step:
        self._policy = self._policy_for(plan, self._trace, settled)
        return self._policy.first_step()

    def _policy_for(self, plan: Plan, trace: Trace, settled: Settled) -> AssistPolicy:
        self._runner.use(plan)
        return AssistPolicy(plan, self._runner, trace, settled)

    def _note(self, action: str, reason: str, topic: _NewTopic) -> None:
        self._trace.decisions.append(Decision(action, reason, topic.tool.name, topic.chance))
