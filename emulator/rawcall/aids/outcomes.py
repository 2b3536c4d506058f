"""Plain signs of how a call went, in the text of its result."""

import re

_OPENING = 200  # a result says at its start that it is no answer; further on, these words are data
_FAILED = re.compile(
    r"""(?<!no )(error|exception|traceback)\b(?!["']?\s*[:=]\s*(null|none|false|0\b|""|''))"""
    r"|\b(fail(ed|ure)|invalid)\b",
    re.IGNORECASE,
)
_LISTS_ERRORS = re.compile(r'"(?:errors?|detail)"\s*:\s*[\[{](?!\])', re.IGNORECASE)
_NOTHING = re.compile(
    r"^(?:null|none|\{\})?$|^[^\[]*\[\s*\][^\[]*$|\bnot found\b"
    r"|^\W*(?:\w+\W+)?(?:no|0|nothing)\b.*\b(?:found|match|result)",
    re.IGNORECASE,
)
_ONLY_WORKED = re.compile(
    r"(?i)\s*(?:(?:result\s*[:=]\s*)?(?:null|none)\s*|(?:(?:(?:status|result|ok|success|done|completed?)\s*[:=]\s*)?"
    r"(?:(?:ok(?:ay)?|success(?:ful)?|done|true|completed?|20[0-4])\b|[✓✔✅]\ufe0f?)[\s,.!]*)*)"
)
_PASSING = re.compile(
    r"\b(pending|queued|running|processing|in.progress|not (yet )?ready|busy|timed?.?out|temporar\w+|unavailable"
    r"|try again|retry|rate.limit\w*)\b",
    re.IGNORECASE,
)
_FAILED_IN_SIGNS = re.compile(
    r"(?i)^\s*[❌✗✘⛔🚫]|(?:^|[{,])\s*(?:ok|success) ?[:=] ?(?:false|0|null|none)\b"
    r"|\b(?:exit|return)[ _]?(?:code|status) ?[:=]? ?-?[1-9]"
    r"|\b(?:http|status(?:[ _]?code)?|response) ?[:=\[]? ?[45]\d\d\b(?![.,]\d| ?ms)"
    r"|(?<![\d.,])\b0 (?:rows?|records?)(?:\(s\))? (?:affected|updated|deleted|changed)"
)


def has_failed(result: str) -> bool:
    return bool(_FAILED.search(result, 0, _OPENING)) or has_failed_in_signs(result)


def has_failed_in_signs(result: str) -> bool:
    """As with a cross mark or an exit code, from which a weak model does not see it."""
    return bool(_FAILED_IN_SIGNS.search(re.sub("[\"']", "", result[:_OPENING])))


def lists_errors(result: str) -> bool:
    return bool(_LISTS_ERRORS.search(result))


def is_pending(result: str) -> bool:
    return bool(_PASSING.search(result, 0, _OPENING))


def found_nothing(result: str) -> bool:
    return len(result) <= _OPENING and bool(_NOTHING.search(result.strip()))


def is_bare(result: str) -> bool:
    """Whether it is empty, or says that the call worked and no more. From a lookup, the same words are a fact."""
    return len(result) <= _OPENING and bool(_ONLY_WORKED.fullmatch(re.sub(r"[{}\"']", "", result)))
