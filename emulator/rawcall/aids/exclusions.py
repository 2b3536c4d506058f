"""Plain signs that a message names something only to rule it out, as "any layout but theatre" does.

They are mostly English. They keep a value from being proposed, and are weighed beside the model's likelihoods.
"""

import re
from collections.abc import Iterator
from functools import lru_cache

from rawcall.aids.words import PLAIN_WORD, clipped, stems_of, words_of

_LONGEST, _LONGEST_NOTE = 1600, 120  # characters
_CLAUSE_END = re.compile(r"[,.;:?!](?:\s|$)|\n| (?:and|but|so|then|just|because|since|und|aber|sondern|et|mais|pero) ")
_EXCEPT = re.compile(r"\b(?:instead of|rather than|other than|opposed to|apart from|leave out|pass on)\b")
_ANY_BUT = re.compile(r"\b((?:any|every|all\b|nothing)\w*(?: \w+)?,?) but\b")
_NOT = re.compile(r"n['’]t\b|(?<=\bdo)nt\b")
_NO_DENIAL = re.compile(r"\bwhy not\b|\bnot (?:forget|mind|only)\b")
_SETS_APART = frozenset({"not", "never", "except", "excluding", "nicht", "außer", "pas", "sauf", "excepto"})
_DENIES = _SETS_APART | frozenset("no nobody nothing without avoid exclude skip kein keine ohne sans não".split())  # noqa: SIM905
_SWITCHES_OFF = frozenset({"off", "false", "disabled", "forbidden", "not"})
_EXCLUDES = re.compile(
    r"exclu|except|without|avoid|skip|omit|ignor|allerg|disabl|block|mute|hide|unsubscr|opt$|off$|remov|revok|stop"
)
_RULE = re.compile(r"\b(?:always|never|must|should|unless|until|recommend)", re.IGNORECASE)
_FILLERS = frozenset("a an the my our to in on at for from with by as".split())  # noqa: SIM905
_REACH = 4  # words


def is_for_excluding(*texts: str) -> bool:
    """By a tool's name and a parameter's words. To "I don't want the weekly one", `unsubscribe` needs just that one."""
    return any(_EXCLUDES.match(word) for text in texts for word in words_of(text[:_LONGEST_NOTE]))


def lays_down_a_rule(*texts: str) -> bool:
    """As "Never change anything for real" does, with no word of the flag that it needs."""
    return any(_RULE.search(text) for text in texts)


def rules_out(request: str, value: object, label: str, is_a_choice: bool) -> bool:
    """Wherever the request has the value. Any other than a choice must follow at once: "not working in room 4"."""
    wanted, passed_over = PLAIN_WORD.findall(str(value).casefold().replace("_", " ")), _FILLERS | {*words_of(label)}
    verdicts = []
    for before in _words_before(request, wanted) if wanted else ():
        telling = [it for it in before if it not in passed_over]
        is_near = _DENIES.intersection(telling[-_REACH:]) if is_a_choice else _SETS_APART.intersection(telling[-1:])
        verdicts.append(bool(is_near) and _is_denied(before))
    return bool(verdicts) and all(verdicts)


def flag_stance(request: str, key: str) -> int:
    """1 where the request has a word of the flag's name, -1 where a "not" or an "off" stands beside it, else 0."""
    own, stems = _DENIES.intersection(words_of(key)), stems_of(key) - _DENIES
    for clause in _clauses(request):
        if places := [at for at, word in enumerate(clause) if stems_of(word) & stems]:
            before, after = clause[max(places[0] - _REACH, 0) : places[0]], clause[places[-1] + 1 :][:2]
            is_off = _is_denied(before) or "off" in before[-2:] or not _SWITCHES_OFF.isdisjoint(after)
            return 1 if is_off == bool(own) else -1  # `no_cache` is wanted where the cache is not
    return 0


def _is_denied(before: list[str]) -> bool:
    """Two denials cancel out, as in "never without a backup"."""
    return sum(it in _DENIES for it in before) % 2 == 1


def _words_before(request: str, wanted: list[str]) -> Iterator[list[str]]:
    for clause in _clauses(request):
        places = (at for at, word in enumerate(clause) if word == wanted[0] and clause[at : at + len(wanted)] == wanted)
        yield from (clause[max(at - 2 * _REACH, 0) : at] for at in places)


@lru_cache(maxsize=4)
def _clauses(request: str) -> list[list[str]]:
    text = _NO_DENIAL.sub("", _NOT.sub(" not", clipped(request, _LONGEST).casefold()))
    text = _ANY_BUT.sub(r"\1 except", _EXCEPT.sub("except", text))
    return [PLAIN_WORD.findall(it) for it in _CLAUSE_END.split(text.replace("_", " "))]
