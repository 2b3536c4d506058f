"""A tool's parameters, as the lines of a form."""

import re
from dataclasses import dataclass, replace
from math import inf
from typing import Any

from rawcall.aids.exclusions import is_for_excluding
from rawcall.aids.words import is_within, stems_of, words_of
from rawcall.grammar.subschemas import choices_of, resolved, types_of, variants
from rawcall_parsers.toolset import ToolSpec

_NAMES_A_FORMAT = re.compile(r"YYYY|HH:MM|\bISO\b|\bformat", re.IGNORECASE)
_NAMES_A_REGION = re.compile(r"(?i:\b(?:city|town)(?:,| and) (?:state|country)\b)|[A-Z][a-z]{2,30}, [A-Z]{2}['\"]")
_DATE_FORMAT = re.compile(r"\b(?:YYYY([-/.])MM\1DD|MM([-/.])DD\2YYYY|DD([-/.])MM\3YYYY)\b(?! to | ?HH)", re.IGNORECASE)
_TIME_FORMAT = re.compile(r"\bHH:MM(:SS)?\b", re.IGNORECASE)
_MORE_THAN_A_TIME = re.compile(r"YY|\b(?:DD|12.h|duration)|AM/PM|HH:MM(?::SS)?(?: [AP]M| to | ?- ?H)", re.IGNORECASE)
_FIELDS = {"day": "DD", "month": "MM", "year": "YYYY"}
_FORMAT_IN_WORDS = re.compile(r"(?i)\b(day|month|year)([-/.])(day|month)\2(day|year)\b")
_ISO_EXAMPLE = re.compile(r"(?<![\d-])\d{4}-\d\d-\d\d(?![T ]?\d)")
_CLOCK_EXAMPLE = re.compile(r"\b24.hour\b|(?<![\d:])(?:0\d|1[3-9]|2[0-3]):[0-5]\d(?![\d:Z+-])")
_MORE_THAN_A_CLOCK = re.compile(r"(?i)\d{4}|YY|HH|:\d\d:|\b(?:12.h|duration|date)")
_MOMENT_FORMAT = re.compile(r"\bYYYY-MM-DD([T ])HH:MM(:SS)?", re.IGNORECASE)
_ENDS_WITH_THE_TIME = re.compile(r"HH:MM(?::SS)?+(?![Z+±]|[.-]\w)", re.IGNORECASE)
_IDENTIFIERS = ("id", "no", "number", "code", "ref", "reference", "key", "uuid", "sku")
_EXAMPLE = re.compile(r"""(?<!\w)['"`](\w[^'"`\n]{1,40})['"`](?!\w)""")
_FLAGS = {"true": True, "yes": True, "false": False, "no": False}
_LONGEST_DESCRIPTION = 600  # characters
_NAMES_ISO = re.compile(r"\bISO\b")


@dataclass(frozen=True)
class Slot:
    key: str
    description: str
    types: set[str]
    choices: list[Any]
    is_required: bool
    has_format: bool  # so the user's own words are no candidate for it
    date_format: str  # for strftime, where the parameter asks for a day or a time in some format
    item_choices: list[Any]  # where it is a list
    key_endings: frozenset[str]  # the last words of all the tool's keys
    is_list_of_texts: bool
    limits: tuple[float, float]  # of a number
    is_for_excluding: bool = False  # so that what the user rules out is its value

    @property
    def label(self) -> str:
        return " ".join(words_of(self.key)) or self.key

    @property
    def kind(self) -> str:
        named = {"boolean": "flag", "string": "text", "integer": "number", "number": "number"}
        return "choice" if self.choices else next((named[it] for it in named if it in self.types), "other")

    @property
    def is_an_id(self) -> bool:
        return self.label.rpartition(" ")[2] in _IDENTIFIERS

    @property
    def is_date(self) -> bool:
        """Whether it takes a day, a time of day or both."""
        is_named_so = words_of(self.key)[-1:] in (["date"], ["day"], ["time"])
        return self.kind == "text" and (bool(self.date_format) or is_named_so)

    @property
    def takes_a_time(self) -> bool:
        return self.is_date and ("%H" in self.date_format if self.date_format else words_of(self.key)[-1] == "time")

    @property
    def takes_a_day(self) -> bool:
        return self.is_date and ("%d" in self.date_format or not self.takes_a_time)

    @property
    def takes_a_zone(self) -> bool:
        """Any time may have one, unless its description spells out a pattern that has none."""
        return self.takes_a_time and not _ENDS_WITH_THE_TIME.search(self.description)

    @property
    def wants_region(self) -> bool:
        """As "The city and state" does."""
        return self.kind == "text" and bool(_NAMES_A_REGION.search(self.description))

    @property
    def examples(self) -> list[str]:
        """The values that its description has in quotation marks."""
        return _EXAMPLE.findall(self.description[:_LONGEST_DESCRIPTION])

    def described_by(self, text: str) -> "Slot":
        """As it would be with this description, which may name a format."""
        return replace(self, description=text, date_format=_date_format(self.key, text, set()))

    def own_stems(self, choice: Any) -> set[str]:
        """Those that tell a choice from the others, as "red" does in "red wine" and "white wine"."""
        stems = stems_of(str(choice)) if self.choices else set()
        return stems - stems_of(" ".join(str(it) for it in self.choices if it != choice)) or stems

    def as_a_flag(self, value: Any) -> bool | None:
        """Some schemas spell true and false as choices."""
        return value if isinstance(value, bool) else _FLAGS.get(str(value).lower()) if self.choices else None

    def is_an_example(self, value: Any) -> bool:
        """Whether its description has this text or number, which a weak model then copies."""
        return not self.choices and type(value) in (str, int, float) and is_within(str(value), self.description)

    def lacks_region(self, value: Any) -> bool:
        return isinstance(value, str) and "," not in value and self.wants_region

    def put(self, value: Any, arguments: dict[str, Any]) -> dict[str, Any]:
        """None stands for no value, which is null where the key cannot be left out."""
        if value is None and not self.is_required and arguments.get(self.key) is not None:
            return {key: other for key, other in arguments.items() if key != self.key}
        return arguments if value == arguments.get(self.key) else arguments | {self.key: value}


def slots_of(tool: ToolSpec) -> list[Slot]:
    root, slots = tool.parameters, []
    endings = frozenset(word for key in root["properties"] for word in words_of(key)[-1:])
    for key, part in root["properties"].items():
        schema, required = resolved(part, root), key in root.get("required", ())
        description, choices = str(schema.get("description", "")), choices_of(part, root)
        formatted = any(it.keys() & {"format", "pattern"} for it in variants(part, root))
        formatted |= bool(_NAMES_A_FORMAT.search(description)) and not _NAMES_A_REGION.search(description)
        formats = {str(it.get("format")) for it in variants(part, root)}
        date_format = _date_format(key, description or _pattern_for(key, tool.description), formats)
        items = [choice for it in variants(part, root) for choice in choices_of(it.get("items"), root)]
        types = types_of(part, root)
        lists = not items and any(types_of(it.get("items"), root) == {"string"} for it in variants(part, root))
        limits = _limit(schema.get("minimum"), -inf), _limit(schema.get("maximum"), inf)
        slot = Slot(key, description, types, choices, required, formatted, date_format, items, endings, lists, limits)
        slots.append(replace(slot, is_for_excluding=True) if is_for_excluding(tool.name, key, description) else slot)
    return slots


def _limit(given: Any, otherwise: float) -> float:
    return given if type(given) in (int, float) else otherwise


def _pattern_for(key: str, purpose: str) -> str:
    """A one-line docstring may give it for a parameter that has no description: "The date is YYYY-MM-DD"."""
    pattern = {"date": _DATE_FORMAT, "time": _TIME_FORMAT}.get("".join(words_of(key)[-1:]))
    found = pattern.search(purpose) if pattern and not _MOMENT_FORMAT.search(purpose) else None
    return found[0] if found else ""


def _date_format(key: str, description: str, formats: set[str]) -> str:
    """`formats` are those that the schema names."""
    description = _FORMAT_IN_WORDS.sub(lambda it: it[2].join(_FIELDS[it[at].lower()] for at in (1, 3, 4)), description)
    is_iso = bool(_NAMES_ISO.search(description))
    if moment := _MOMENT_FORMAT.search(description):
        return f"%Y-%m-%d{moment[1].upper()}%H:%M" + ":%S" * bool(moment[2])
    if "date-time" in formats or (is_iso and "time" in words_of(f"{key} {description}".replace("datetime", "time"))):
        return "" if _DATE_FORMAT.search(description) or "HH" in description else "%Y-%m-%dT%H:%M:%S"
    if (clock := _TIME_FORMAT.search(description)) and not _MORE_THAN_A_TIME.search(description):
        return "%H:%M" + ":%S" * bool(clock[1])
    ending = "".join(words_of(key)[-1:])
    if ending == "time" and _CLOCK_EXAMPLE.search(description) and not _MORE_THAN_A_CLOCK.search(description):
        return "%H:%M"
    is_iso = is_iso or bool(_ISO_EXAMPLE.search(description))
    named, is_iso = _DATE_FORMAT.search(description), "date" in formats or (is_iso and ending == "date")
    spelling = named[0].upper() if named else "YYYY-MM-DD" if is_iso and "HH" not in description.upper() else ""
    return spelling.replace("YYYY", "%Y").replace("MM", "%m").replace("DD", "%d")
