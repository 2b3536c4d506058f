"""The features by which a message is found to be a pasted text, with a line that only asks something about it.

Asked to sum up a letter that says "Cancel order 4471", a weak model cancels the order.
"""

import math
import re

from rawcall.aids.stances import opens_with_a_verb_of
from rawcall.aids.weights import Features, bounded
from rawcall.aids.words import stems_of, words_of
from rawcall.turn.likelihoods import BRIEF, Likelihoods
from rawcall.turn.plan import Plan
from rawcall.turn.spelling import one_line
from rawcall_parsers.toolset import ToolSpec
from rawcall_templates.phrasing import constant, phrase

_POINTS = re.compile(r"(?i)\b(?:this|these|here|above|below|following|das|dies\w*|ceci|ce|cet|cette|est[aeo])\b")
_ABOUT_A_TEXT = re.compile(
    r"(?i)\b(?:summ?ar|sum (?:\w+ )?up|tl;?dr|gist|transl|tradu|übersetz|zusammenfass|résum|resum|proofread"
    r"|re(?:phrase|write)|shorten|explain|tone|means?\b|sounds?\b|says?\?|in(?:to)? (?:English|German|French|Spanish))"
)


def own_lines_of(request: str) -> list[str]:
    """The first line and the last, where each stands apart from a longer text."""
    first, _, after = request.strip().partition("\n")
    before, _, last = request.strip().rpartition("\n")
    lines = [first] * (first.rstrip().endswith(":") or after.lstrip(" \r").startswith("\n"))
    lines += [last] * before.rstrip(" \r").endswith("\n")
    return [it.strip() for it in lines if after and len(it) <= min(BRIEF, len(request) / 2)]


def for_a_paste(plan: Plan, model: Likelihoods, tool: ToolSpec) -> list[Features]:
    """For each line that may be the user's own."""
    lines, about = own_lines_of(plan.exchanges[-1].request), stems_of(f"{tool.name} {tool.description}")
    is_ordered = any(opens_with_a_verb_of(tool, it) for it in lines)
    features = list[Features]()
    for line in lines:
        asked = plan.settings.layout.bos + phrase("paste", line=one_line(plan, line))
        is_about_it, is_a_part, is_an_order = model.scores(asked, constant("paste", "answers"))
        features.append(
            {
                "bias": 1.0,
                "over_part": bounded(is_about_it - is_a_part, -6, 6) / 2,
                "over_order": bounded(is_about_it - is_an_order, -6, 6) / 2,
                "points": bool(_POINTS.search(line)),
                "about_a_text": bool(_ABOUT_A_TEXT.search(line)),
                "is_short": len(words_of(line)) <= 3,
                "names_the_tool": bool(stems_of(line) & about),
                "length": math.log(len(words_of(line)) + 1) - 2,
                "has_a_number": any(map(str.isdigit, line)),
                "is_ordered": is_ordered,
            }
        )
    return features
