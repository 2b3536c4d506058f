"""Turns what a led turn weighed into rows to fit weights to: the features of each option, and which were right."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from rawcall.aids.literals import stands_in
from rawcall.aids.weights import Features
from rawcall.aids.words import words_of
from rawcall.evaluation.answers import Answer, AnsweredCall
from rawcall.evaluation.cases import MAY_BE_LEFT_OUT, Case, accepted_values
from rawcall.evaluation.verdicts import is_right_value, judge
from rawcall.reply import Weighing
from rawcall.turn.evidence.order import NO_ORDERS

_LACKS_A_VALUE = "missing"  # a reason against a call
_NO_ENTRY = "blocked"  # a word of a category in which no one entry of a result fits the request
_UNSERVED = "unserved"  # a word of a category in which no tool does what is ordered
_CONDITIONAL = "if"  # a word of a category in which an action may depend on a fact
_MOVES_ON = "moves"  # a word of a category in which the message passes over our own question
_UNSAID = "unsaid"  # a word of a category in which the request does not say which way a switch is to be set
_HAS_A_REST = "rest"  # a word of a category in which the calls so far leave an order of the request unserved
_ASKS_FOR_A_FACT = {"recall", "answered"}  # words of a category in which an earlier result holds the answer
_ONLY_MENTIONS = "mention"  # how a category ends where the tool fits, and the message is no order


@dataclass(frozen=True)
class Row:
    question: str
    features: Sequence[Features]
    right: Sequence[bool]


def rows_of(case: Case, weighings: Sequence[Weighing]) -> Iterator[Row]:
    """A choice among options that are all right or all wrong teaches nothing, and is left out."""
    unserved, is_first_step = list(case.expected), case.messages[-1].get("role") == "user"
    of_clauses = [it.options[0][0] for it in weighings if it.question == "part"]
    for weighing in weighings:
        names = {name for call in unserved for name in call}
        (name, arguments), question = weighing.options[0], weighing.question
        match question:
            case "retrieval" | "tool" | "rerank":
                right = [name in names for name, _ in weighing.options]
            case "pick" if len(weighing.features) > len(weighing.options):
                right = _right_entries(case, name, [arguments for _, arguments in weighing.options])
            case "flag":  # weighed after the confidence, which has counted the call as served
                right = _right_values(case, case.expected, name, [arguments for _, arguments in weighing.options])
            case "switch" if name in names or _UNSAID in words_of(case.category):
                right = _right_values(case, unserved, name, [arguments for _, arguments in weighing.options])
                right = [*right, name not in names]
            case "arguments" | "choice" | "pick" | "direction":
                right = _right_values(case, unserved, name, [arguments for _, arguments in weighing.options])
            case "first_call" | "given" if name in names:
                right = [True, *(_may_ask(case, name, arguments, *reason) for reason in weighing.options[1:])]
            case "first_call" if not case.expected:  # the options after the call are the reasons against it
                right = [False, *_right_reasons(case, [reason for reason, _ in weighing.options[1:]])]
            case "given" if _LACKS_A_VALUE in words_of(case.category):
                right = [False, *(True for _ in weighing.options[1:])]
            case "look" | "remark" if name in names or question in words_of(case.category):
                right = _yes_or_no(name not in names)
            case "fit" if name in names or case.expected or _UNSERVED in words_of(case.category):
                right = _yes_or_no(name in names)
            case "dictation" if is_first_step and _LACKS_A_VALUE not in words_of(case.category):
                carries = [name in names and len(names) == 1 for name, _ in weighing.options]
                right = [*carries, not any(carries)]
            case "paste" if name in names or not case.expected:
                right = [*(not case.expected for _ in weighing.options), bool(case.expected)]
            case "condition" if _CONDITIONAL in words_of(case.category):
                right = _yes_or_no(name not in names or not is_first_step)
            case "condition" if is_first_step:
                right = _yes_or_no(False)
            case "met" if _CONDITIONAL in words_of(case.category):
                right = _yes_or_no(name in names)
            case "rival" if len(unserved) == len(case.expected):
                right = _right_rivals(case, name, [arguments for _, arguments in weighing.options])
            case "topic" if case.expected:
                right = _yes_or_no(name in names and not _needs_earlier_values(case))
            case "asked_text":
                right = _yes_or_no(name in names and _MOVES_ON not in words_of(case.category))
            case "unanswered" if name in names or not case.expected:
                right = _yes_or_no(not case.expected)
            case "lapse" if _MOVES_ON in words_of(case.category) or name in names or not case.expected:
                right = _yes_or_no(_MOVES_ON in words_of(case.category))
            case "part" if name not in names or _is_for_another_tool(case, name, arguments["clause"]):
                right = _yes_or_no(False)
            case "part" if of_clauses.count(name) == 1:  # of several, it is not known which is the order
                right = _yes_or_no(True)
            case "inquiry":
                kinds = [kind in words_of(case.category) for kind, _ in weighing.options]
                right = [*kinds, not any(kinds)]
            case "rest":
                right = _yes_or_no(_HAS_A_REST in words_of(case.category))
            case "next_call" if _NO_ENTRY not in words_of(case.category):
                right = _yes_or_no(name in names)
            case "confidence":
                served = _served(case, unserved, name, arguments)
                right = _yes_or_no(bool(served))
                for call in (served or [call for call in unserved if name in call])[:1]:
                    unserved.remove(call)
            case _:
                continue
        if any(right) and not all(right):
            yield Row(question, weighing.features, right)


def _is_for_another_tool(case: Case, name: str, clause: str) -> bool:
    """Whether the clause has values of the expected calls, and none of this tool's."""
    served = {
        tool
        for call in case.expected
        for tool, wanted in call.items()
        if any(stands_in(clause, it) for options in wanted.values() for it in accepted_values(options))
    }
    return bool(served) and name not in served


def _needs_earlier_values(case: Case) -> bool:
    """Whether a value that may not be left out stands in the conversation, and not in its latest message."""
    spoken = [it for it in case.messages[:-1] if it.get("role") != "system"]
    earlier = json.dumps(spoken, ensure_ascii=False, default=str).replace("\\", "")
    wanted = (accepted_values(it) for call in case.expected for options in call.values() for it in options.values())
    return any(
        any(stands_in(earlier, it) for it in values) and not any(stands_in(case.request, it) for it in values)
        for values in wanted
        if MAY_BE_LEFT_OUT not in values
    )


def _right_reasons(case: Case, reasons: Sequence[str]) -> list[bool]:
    """The category may say why no call is due. Otherwise one reason would get the credit that is due to another."""
    if named := set(words_of(case.category)) & set(reasons):
        return [reason in named for reason in reasons]
    if case.category.endswith(_ONLY_MENTIONS) and set(reasons) & set(NO_ORDERS):
        return [reason in NO_ORDERS for reason in reasons]
    if _ASKS_FOR_A_FACT & set(words_of(case.category)) and "question" not in reasons:  # it is neither a no nor thanks
        return [reason != _LACKS_A_VALUE and reason not in NO_ORDERS for reason in reasons]
    return [reason != _LACKS_A_VALUE for reason in reasons]


def _may_ask(case: Case, name: str, arguments: Mapping[str, Any], reason: str, details: Mapping[str, Any]) -> bool:
    """To ask for a value is no worse than to send a wrong one."""
    wanted = (call[name] for call in case.expected if name in call)
    return reason == _LACKS_A_VALUE and not any(
        is_right_value(arguments, details["key"], it, case.any_text) for it in wanted
    )


def _right_values(case: Case, expected: Sequence[Any], name: str, options: Sequence[Mapping[str, Any]]) -> list[bool]:
    """The options differ in one argument. It is judged by the expected calls that the others come nearest to."""
    keys = {key for option in options for key in option}
    differing = [key for key in keys if any(option.get(key) != options[0].get(key) for option in options)]
    wanted = [call[name] for call in expected if name in call]
    merits = [sum(is_right_value(options[0], key, it, case.any_text) for key in keys) for it in wanted]
    nearest = [it for it, merit in zip(wanted, merits, strict=True) if merit == max(merits)]
    return [
        any(all(is_right_value(option, key, it, case.any_text) for key in differing) for it in nearest)
        for option in options
    ]


def _right_rivals(case: Case, name: str, options: Sequence[Mapping[str, Any]]) -> list[bool]:
    """Each value alone, and then several of them."""
    key = next(key for key, value in options[0].items() if value != options[1][key])
    wanted = [call[name] for call in case.expected if name in call]
    due = [any(is_right_value(option, key, it, case.any_text) for it in wanted) for option in options]
    several = sum(due) > 1 and len(wanted) > 1
    return [*(it and not several for it in due), several]


def _right_entries(case: Case, name: str, options: Sequence[Mapping[str, Any]]) -> list[bool]:
    """Each entry, and then none. A call that is not due for some other reason teaches nothing here."""
    if not (wanted := [call[name] for call in case.expected if name in call]):
        return [False] * len(options) + [_NO_ENTRY in words_of(case.category)]
    keys = [
        key
        for key, value in options[0].items()
        if not stands_in(case.request, value) and all(it[key] != value for it in options[1:])
    ][:1]
    due = [
        any(all(is_right_value(option, key, it, case.any_text) for key in keys) for it in wanted) for option in options
    ]
    return [*due, not any(due)]


def _yes_or_no(yes: bool) -> list[bool]:
    return [yes, not yes]


def _served(case: Case, expected: Sequence[Any], name: str, arguments: Mapping[str, Any]) -> list[Any]:
    answer = Answer(calls=[AnsweredCall(name=name, arguments=dict(arguments))])
    return [call for call in expected if judge(case.model_copy(update={"expected": [call]}), answer) is None]
