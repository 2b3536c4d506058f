"""Puts off the question in "Yes, that's right. Is it refundable?" until the action that was agreed to has been made.

Shown it, a weak model answers in place of acting, or takes a value for the action from it.
"""

from dataclasses import replace

from rawcall.aids.clauses import before_its_question
from rawcall.aids.stances import is_a_plain_yes
from rawcall.turn.intents import Intents
from rawcall.turn.likelihoods import Likelihoods
from rawcall.turn.plan import Plan, with_messages
from rawcall.turn.runner import Runner

_LONGEST = 400  # characters


def only_the_yes(plan: Plan, runner: Runner) -> Plan | None:
    *earlier, last = plan.request.messages
    if plan.exchanges[-1].start != len(earlier) or len(last.text) > _LONGEST or not is_a_plain_yes(last.text):
        return None
    yes = before_its_question(last.text)
    if not yes or plan.mentions.has_new_value:  # "Is Friday free?" may want a change
        return None
    if not Intents(plan, Likelihoods(runner, plan)).surely_agrees:
        return None
    return with_messages(plan, [*earlier, replace(last, content=yes)])
