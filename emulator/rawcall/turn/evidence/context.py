"""What several questions need to know about the latest message and its place in the conversation."""

from rawcall.aids.weights import Features
from rawcall.turn.evidence.thread import ThreadEvidence
from rawcall.turn.intents import Intents
from rawcall.turn.likelihoods import Likelihoods
from rawcall.turn.next_function import NextFunction
from rawcall.turn.plan import Plan
from rawcall.turn.recall import Recall
from rawcall.turn.short_answers import ShortAnswers
from rawcall_parsers import Call
from rawcall_parsers.toolset import ToolSpec
from rawcall_templates.dialects import CallLike

MAY_BE_FORBIDDEN = -0.75  # a tool that leans only this little towards being a lookup is guarded like an action

Reasons = list[tuple[Call, Features]]  # against a call


class MessageContext:
    def __init__(self, plan: Plan, model: Likelihoods) -> None:
        self.plan, self.model, self.intents, self.recall = plan, model, Intents(plan, model), Recall(plan, model)
        self.in_thread, self.short_answers = ThreadEvidence(plan, model, self.intents), ShortAnswers(plan, model)
        self.next_function = NextFunction(plan, model)
        self.replying = float(len(plan.exchanges) > 1)
        # An answer that has closed a request would speak for that request's tool, whatever the user says next.
        self.stands_alone = not (plan.thread.is_open or (plan.thread.is_fragment and self.replying))

    def may_repeat(self, action: ToolSpec) -> bool:
        """Whether the message may want what has just been done, for something else, as "and locker 9" does."""
        just_done = [past.call.name for it in self.plan.exchanges[-2:-1] for past in it.past_calls[-1:]]
        mentions = self.plan.mentions
        is_a_value = mentions.is_brief and mentions.has_new_value and not mentions.share_of(action.name)
        return action.name in just_done and (mentions.references.wants_the_like or is_a_value)

    def agrees(self) -> float:
        """The probability that the message says yes to what the assistant proposed, times three."""
        return 3 * self.intents.agreement if self.replying else 0.0

    def for_none(self, tool: ToolSpec) -> Features:
        """That the message is for no function.

        For a first message this adds nothing, and after our own proposal the model names its tool even for a no.
        """
        if not self.replying or self.plan.thread.has_proposed(tool):
            return {}
        return {"was_listed": 1.0, "none_next": self.next_function.odds_of_none(tool)}

    def is_polled(self, tool: ToolSpec) -> bool:
        """Whether this is plainly a lookup, and its latest result said that something is still under way."""
        is_pending = any(past.call.name == tool.name and past.is_pending for past in self.plan.earlier_calls[-1:])
        return is_pending and self.model.of_acting(tool) <= MAY_BE_FORBIDDEN

    def was_made(self, call: Call) -> bool:
        return any(_is_part_of(call, past.call) for past in self.plan.earlier_calls)

    def margin_of_another_name(self, tool: ToolSpec) -> float:
        """A lookup is tried after a question about an action, and may have nothing to do with it."""
        shares = (self.plan.mentions.share_of(it.name) for it in self.plan.retrieval.contenders)
        return max(max(shares, default=0.0) - self.plan.mentions.share_of(tool.name), 0.0)


def _is_part_of(call: Call, other: CallLike) -> bool:
    held = {key: str(value).casefold() for key, value in other.arguments.items()}
    return call.name == other.name and all(held.get(key) == str(it).casefold() for key, it in call.arguments.items())
