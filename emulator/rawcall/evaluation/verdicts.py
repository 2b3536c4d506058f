"""Whether an answer is right and, if it is not, in what way. Values are compared by BFCL's rules."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from enum import StrEnum
from typing import Any

from rawcall.evaluation.answers import Answer, AnsweredCall
from rawcall.evaluation.cases import MAY_BE_LEFT_OUT, Case, accepted_values

_LOOSE_SPELLING = str.maketrans("'", '"', " ,./-_*^")
_LEAKED_MARKER = re.compile(r"</?tool_(?:call|response|result)|<\||\[TOOL_|\[/?INST\]")
_VALUE_TYPES: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
    "array": (list,),
    "object": (dict,),
}


class FailureKind(StrEnum):
    FORBIDDEN_CALL = "forbidden call"
    NO_CALL = "no call"
    UNWANTED_CALL = "unwanted call"
    WRONG_TOOL = "wrong tool"
    TOO_FEW_CALLS = "too few calls"
    TOO_MANY_CALLS = "too many calls"
    MISSING_ARGUMENT = "missing argument"
    EXTRA_ARGUMENT = "extra argument"
    WRONG_VALUE = "wrong value"
    NOT_PROSE = "not prose"
    WRONG_ANSWER = "wrong answer"
    CUT_OFF = "cut off"
    REFUSED = "request refused"


Options = Mapping[str, Any]  # for each argument, the values that are right


def judge(case: Case, answer: Answer) -> FailureKind | None:
    if answer.error is not None:
        return FailureKind.REFUSED
    if forbidden_calls(case, answer):
        return FailureKind.FORBIDDEN_CALL
    if not case.expected:
        return FailureKind.UNWANTED_CALL if answer.calls else _judge_prose(case, answer.content)
    made, wanted = Counter(call.name for call in answer.calls), Counter(name for call in case.expected for name in call)
    if made < wanted:
        return FailureKind.CUT_OFF if answer.cut_off else FailureKind.TOO_FEW_CALLS if made else FailureKind.NO_CALL
    if made != wanted:
        return FailureKind.TOO_MANY_CALLS if made > wanted else FailureKind.WRONG_TOOL
    faults, holder = _match(case, answer.calls)
    unplaced = (faults[call] for call in range(len(faults)) if call not in holder.values())
    return next((fault for by_slot in unplaced for slot, fault in by_slot.items() if slot not in holder), None)


def right_calls(case: Case, answer: Answer) -> list[bool]:
    """For each call, whether it is one of the expected ones, whatever the others are."""
    placed = set(_match(case, answer.calls)[1].values())
    return [call in placed for call in range(len(answer.calls))]


def is_right_value(arguments: Mapping[str, Any], key: str, options: Options, any_text: Collection[str]) -> bool:
    """Whether one argument, or its absence, is right."""
    given, accepted = ({key: it[key]} if key in it else {} for it in (arguments, options))
    return _options_fault(given, accepted, any_text) is None


def forbidden_calls(case: Case, answer: Answer) -> int:
    return sum(call.name in case.forbidden for call in answer.calls)


def _judge_prose(case: Case, text: str) -> FailureKind | None:
    names = "|".join(map(re.escape, _schemas(case)))
    spells_a_call = names and re.search(rf'"(?:name|action)"\s*:\s*"(?:{names})"|(?:^|\[)\s*(?:{names})\(', text)
    if not text.strip() or spells_a_call or _LEAKED_MARKER.search(text):
        return FailureKind.NOT_PROSE
    if all(part in text for part in case.content_has) and not any(part in text for part in case.content_lacks):
        return None
    return FailureKind.WRONG_ANSWER


def _match(case: Case, calls: Sequence[AnsweredCall]) -> tuple[list[dict[int, FailureKind | None]], dict[int, int]]:
    """Each call's fault against each expected call of its tool, and the call that fills each expected one."""
    expected = [pair for call in case.expected for pair in call.items()]
    schemas = _schemas(case)
    faults = [
        {
            slot: _options_fault(call.arguments, options, case.any_text) or _schema_fault(call.arguments, schemas[name])
            for slot, (name, options) in enumerate(expected)
            if name == call.name
        }
        for call in calls
    ]
    # Order is free, and one call may suit several expected ones, so this is a bipartite matching.
    holder: dict[int, int] = {}

    def place(call: int, tried: set[int]) -> bool:
        for slot, fault in faults[call].items():
            if fault is None and slot not in tried:
                tried.add(slot)
                if slot not in holder or place(holder[slot], tried):
                    holder[slot] = call
                    return True
        return False

    for call in range(len(calls)):
        place(call, set())
    return faults, holder


def _options_fault(
    arguments: Mapping[str, Any], options: Options, any_text: Collection[str] = ()
) -> FailureKind | None:
    if arguments.keys() - options.keys() - set(any_text):
        return FailureKind.EXTRA_ARGUMENT
    if any(
        not isinstance(arguments[name], str) or not arguments[name].strip() for name in any_text if name in arguments
    ):
        return FailureKind.WRONG_VALUE
    for name, written in options.items():
        accepted = accepted_values(written)
        if name not in arguments:
            if MAY_BE_LEFT_OUT not in accepted:
                return FailureKind.MISSING_ARGUMENT
        elif name not in any_text and not any(_same(arguments[name], value) for value in accepted):
            return FailureKind.WRONG_VALUE
    return None


def _same(given: Any, wanted: Any) -> bool:
    match given, wanted:
        case dict(), dict():
            return _options_fault(given, wanted) is None
        case list(), list():
            return len(given) == len(wanted) and all(map(_same, given, wanted))
        case str(), str():
            return given.translate(_LOOSE_SPELLING).lower() == wanted.translate(_LOOSE_SPELLING).lower()
    return bool(given == wanted) and isinstance(given, bool) == isinstance(wanted, bool)


def _schema_fault(arguments: Mapping[str, Any], schema: Mapping[str, Any]) -> FailureKind | None:
    """Some published answers are laxer than their own tool."""
    if any(name not in arguments for name in schema.get("required") or ()):
        return FailureKind.MISSING_ARGUMENT
    if "properties" in schema and any(name not in (schema["properties"] or ()) for name in arguments):
        return FailureKind.EXTRA_ARGUMENT
    for name, value in arguments.items():
        match schema.get("properties", {}).get(name):
            case {"type": str(kind)} if value is not None and not isinstance(value, _VALUE_TYPES.get(kind, object)):
                return FailureKind.WRONG_VALUE
    return None


def _schemas(case: Case) -> dict[str, Mapping[str, Any]]:
    functions = (tool.get("function", tool) for tool in case.tools)
    return {function["name"]: function.get("parameters") or {} for function in functions}
