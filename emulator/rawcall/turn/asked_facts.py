"""Which facts of a result a led model's user asks for, and how they read without the model's words."""

from rawcall.aids.literals import stands_in
from rawcall.aids.records import Record, record_meant
from rawcall.turn.exchanges import PastCall
from rawcall.turn.likelihoods import Likelihoods
from rawcall.turn.plan import Plan

LONGEST_QUESTION, LONGEST_FACT, _LONGEST_LABEL = 200, 160, 60  # characters
LEAST_GAIN, CLEAR_GAIN = 2.0, 4.0  # of a label's log-probability
_MOST_SHOWN = 4
_NEARLY = 0.6  # of the best fact's gain; a weak model mixes up the facts that it is shown
_IF_KNOWN = 0.5  # of the gain of a fact that has been said, and so is more likely the subject than the question
_PUT_IN_OTHER_WORDS = ("true", "false", "null", "")


def with_short_labels(record: Record) -> Record:
    return {label[-_LONGEST_LABEL:]: fact for label, fact in record.items()}


def labels_asked_for(model: Likelihoods, record: Record, told: str, least: float) -> dict[str, float]:
    """By the label of each fact that the message may mean, how much likelier it makes that label. Best first."""
    gains = model.of_labels([*record]) if record else []
    weighed = {
        label: gain * (_IF_KNOWN if stands_in(told, fact) else 1)
        for (label, fact), gain in zip(record.items(), gains, strict=True)
    }
    least = max(least, _NEARLY * max(weighed.values(), default=0.0))
    best = sorted(weighed, key=lambda label: -weighed[label])[:_MOST_SHOWN]
    return {label: weighed[label] for label in best if weighed[label] >= least}


def is_quotable(fact: str) -> bool:
    """Whether an answer that gives this fact would have it word for word."""
    return fact.casefold() not in _PUT_IN_OTHER_WORDS and len(fact) <= LONGEST_FACT


def as_they_stand(facts: Record) -> str:
    return "\n".join(f"{label[:1].upper()}{label[1:]}: {fact}" for label, fact in facts.items())


def is_a_bare_ok(past: PastCall, plan: Plan, model: Likelihoods) -> bool:
    """An action's, which holds no fact. Read out after "Cancel that", it would say that this has worked."""
    tools = plan.request.tools
    return past.is_bare and past.call.name in tools and model.of_acting(tools[past.call.name]) > 0


def left_out_of(answer: str, plan: Plan, model: Likelihoods) -> str:
    """The fact that a request most clearly asks for, if its answer lacks it and its one result is a single record."""
    latest = plan.exchanges[-1]
    if len(latest.past_calls) != 1 or len(latest.request) > LONGEST_QUESTION:
        return ""
    if is_a_bare_ok(latest.past_calls[0], plan, model):
        return ""
    record = with_short_labels(record_meant([latest.past_calls[0].result], []))
    told = f"{latest.request}\n{answer}"
    if not (unsaid := [label for label, fact in record.items() if is_quotable(fact) and not stands_in(told, fact)]):
        return ""
    asked = labels_asked_for(model, record, latest.request, CLEAR_GAIN)
    return as_they_stand({label: record[label] for label in [*asked][:1] if label in unsaid})
