"""Other ways to write a value that a tool has refused, and how near each is to what was sent."""

import re
from difflib import SequenceMatcher

from rawcall.aids.records import parsed
from rawcall.aids.words import leaves

# A result that only repeats the value in another spelling has none of these.
CORRECTS = re.compile(
    r"(?i)did.you.mean|\b(?:not found|unknown|unsupported|no such|(?:in|not |not a )valid|malformed|allowed|options"
    r"|(?:must|should) (?:be|have|contain|match|look|use)|expected(?::| one| the| a\b| [DMYH]{2})|use\b|digits only"
    r"|case.sensitive|(?:lower|upper).?case|format\b|remove the|only letters)"
)
_BETWEEN_ITEMS = re.compile(r"""(?i)['"‘’“”,;()\[\]|?\n]|[:.](?: |$)| or |\b(?:did you mean|one of|must be) """)
_WITHOUT_SEPARATORS = re.compile(
    r"(?i)digits only|only (?:letters and )?digits"
    r"|(?:no|without|remove the) (?:space|dash|hyphen)"
)
_NEAR = 0.8  # the share of their characters that two spellings have in common
_LEAST_PART = 3  # characters


def spelling_asked_for(error: str, sent: str) -> str:
    """The one value in the error that is like the one sent, or else that in the case and form which the error names."""
    text = "\n".join(map(str, leaves(parsed(error) or error)))
    items = [
        it
        for it in dict.fromkeys(map(str.strip, _BETWEEN_ITEMS.split(text)))
        if it not in ("", sent) and _is_near(it, sent)
    ]
    if items:
        return items[0] if len(items) == 1 else sent
    value = "".join(filter(str.isalnum, sent)) if _WITHOUT_SEPARATORS.search(text) else sent
    if "underscore" in text or "snake" in text.lower():
        value = sent.replace(" ", "_")
    case = re.search(r"(?i)(lower)[ _-]?case|upper[ _-]?(?:snake_)?case|capital", text)
    return value if not case else value.lower() if case[1] else value.upper()


def is_same_but_for_spelling(value: str, sent: str) -> bool:
    """Digits may lose their separators, but a number may not lose its point."""
    return _bare(value) == _bare(sent) != "" and not re.fullmatch(r"-?\d+[.,]\d+|-\d+", sent)


def _is_near(value: str, sent: str) -> bool:
    """Whether it has the same digits, and is the same word with a typing error, or with a word more or less."""
    shorter, longer = sorted((_bare(value), _bare(sent)), key=len)
    is_part = (len(shorter) >= _LEAST_PART or shorter.isdigit()) and (
        longer.startswith(shorter) or longer.endswith(shorter)
    )
    has_its_digits = _digits(value) == _digits(sent) or (is_part and not _digits(sent))
    is_short = len(value.split()) <= len(sent.split()) + 1
    return has_its_digits and is_short and (is_part or SequenceMatcher(None, shorter, longer).ratio() >= _NEAR)


def _bare(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))


def _digits(text: str) -> str:
    return "".join(filter(str.isdigit, text))
