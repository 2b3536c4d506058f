"""Where a request may ask for one tool anew, as in "Print a.pdf, and then 25 copies of b.pdf".

These English words only propose the places. `turn/trial_run.py` asks the model whether each part is a call of its own.
"""

import re
from collections.abc import Mapping
from typing import Any

from rawcall.aids.parts import LONGEST_REQUEST, MOST_PARTS, Part
from rawcall.aids.rivals import SECOND_THOUGHT
from rawcall.aids.slots import slots_of
from rawcall.aids.words import PLAIN_WORD, first_words, stems_of, words_of
from rawcall_parsers.toolset import ToolSpec

NEXT = "also|then|next|finally|lastly|additionally|separately|after that|afterwards|another"
_JOINT = re.compile(rf"(?i)(?:[,;.?!]\s+(?:and\b|(?={NEXT}))| and (?={NEXT})|;\s)(?:\s*(?:{NEXT})\b,?)*\s*|( and )")
_CLAUSE_END = re.compile(r"[,.;:?!]\s")
_SHARES = re.compile(r"(?i)\b(?:both|each|all|respectively|between)\b")
_NO_PLAIN_WISH = re.compile(r"(?i)\b(?:not|never|if|unless|but|instead|avoid|except|dont)\b|n['’]t\b")
_TELLS = re.compile(r"(?i)\b(?:is|are|was|were|has|have|had|did|will|might|already|yesterday)\b|\w{3}ed (?:\w+ )?\d")
_REFERS_BACK = re.compile(r"(?i)\b(?:same|again|too|as well|likewise|similarly|repeat)\b")
LINKS = frozenset("to from on in at for with of into as".split())  # noqa: SIM905
_OPENINGS = frozenset("please can could would you".split())  # noqa: SIM905


def sequels_in(request: str, tool: ToolSpec, acts: bool) -> list[Part]:
    """They hold all of the request but its joints. There are none where a word may reach from one part to another."""
    if len(request) > LONGEST_REQUEST or any(it.search(request) for it in (_SHARES, _NO_PLAIN_WISH, SECOND_THOUGHT)):
        return []
    joints, starts, ends = [*_JOINT.finditer(request)], [0], []
    for joint, end in zip(joints, [*(it.start() for it in joints[1:]), None], strict=False):
        before, after = request[starts[-1] : joint.start()], request[joint.end() : end]
        ends_a_list = joint[0].strip() == ", and" and "," in before
        if len(after.split()) > 1 and (not (joint[1] or ends_a_list) or _is_restated(tool, before, after)):
            starts.append(joint.end())
            ends.append(joint.start())
    texts = [request[start:end] for start, end in zip(starts, [*ends, None], strict=True)]
    if not 1 < len(texts) <= MOST_PARTS or (acts and any(map(_TELLS.search, texts))):
        return []
    first, *later = (bool(stems_of(text) & stems_of(tool.name)) for text in texts)
    only_leads_up = any(later) and not first  # as "I live in Turin, and I want hotels in Genoa" does
    return [] if only_leads_up else [Part(tool, text, ()) for text in texts]


def _is_restated(tool: ToolSpec, before: str, after: str) -> bool:
    """A bare "and" mostly joins two values, unless the verb comes again or both sides are built alike."""
    if _first_word(after) in {*first_words(tool.name, tool.description), _first_word(before)}:
        return True
    shared = LINKS.intersection(words_of(before), words_of(_CLAUSE_END.split(after)[0]))
    return _first_word(after) not in LINKS and bool(shared - {"of"})


def own_words(part: Part) -> str:
    """Those that cannot be about an earlier part too, as the end of "and then in Rome, in celsius" can."""
    return "" if _first_word(part.text) in LINKS else _CLAUSE_END.split(part.text)[0]


def refers_back(text: str) -> bool:
    return bool(_REFERS_BACK.search(text))


def may_lean_on(part: Part, first: Part, first_call: Mapping[str, Any]) -> bool:
    """By a word such as "same", or on what the request opens with: "For Friday, ..." or "Find 4 star hotels in"."""
    text, slots = first.text.casefold(), [it for it in slots_of(first.tool) if it.key in first_call]
    places = [(text.find(str(first_call[it.key]).casefold()), it.is_required) for it in slots]
    opens_with_an_option = not min((it for it in places if it[0] >= 0), default=(0, True))[1]
    return refers_back(part.text) or bool(_CLAUSE_END.search(first.text)) or opens_with_an_option


def _first_word(text: str) -> str:
    return next((it for it in PLAIN_WORD.findall(text.casefold()) if it not in _OPENINGS), "")
