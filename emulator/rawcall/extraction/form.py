"""Asks a model about the fields of one text, as the lines of a plain form.

Each value is scored twice: after the text, and after a blank. The difference is the text's *support* for it. A value
that the model made up, or would choose anyhow, gains nothing from the text.
"""

import math
import threading
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from rawcall.backends.protocol import Job, Piece, Scoring, ScoringBackend
from rawcall.extraction.fields import FormField
from rawcall_templates.escaping import unescape

_MOST_BLANKS = 6
_LONGEST_READING = 24  # tokens
_WORDING: Any = (
    Environment(loader=PackageLoader("rawcall.extraction", "."), undefined=StrictUndefined, trim_blocks=True)
    .get_template("form.jinja")
    .module
)


@dataclass(frozen=True)
class Scored:
    value: Any  # None stands for absence
    likelihood: float
    support: float


@dataclass
class Form:
    backend: ScoringBackend
    bos: str
    escape: Callable[[str], str]
    cancel: threading.Event
    subject: str  # what kind of text it is
    text: str
    _filled: str = ""

    def read(self, field: FormField) -> Any:
        """What the model itself writes on the field's line, or None."""
        line = ""
        with closing(self.backend.generate(Job(self._asking(field), _LONGEST_READING, cancel=self.cancel))) as items:
            for item in items:
                if isinstance(item, Piece):
                    line += item.text
                if "\n" in line:
                    line = unescape(line.partition("\n")[0]).strip()
                    return None if line.casefold() == _WORDING.absent() else field.read(line)
        return None

    def values(self, field: FormField, values: Sequence[Any]) -> list[Scored]:
        blank = self._prompt(_WORDING.form("..."), _WORDING.question(field))
        return self._scored(values, [_line(value) for value in values], self._asking(field), [blank])

    def choices(self, field: FormField) -> list[Scored]:
        """Any one blank leans to some choice, so here the blanks are texts that name each of the choices in turn."""
        plain = [str(choice).replace("_", " ").lower() for choice in field.choices]
        labels = plain if len(set(plain)) == len(plain) else [str(choice) for choice in field.choices]
        texts = [self.text, *(it[:1].upper() + it[1:] for it in labels[:: math.ceil(len(labels) / _MOST_BLANKS)])]
        asked, *blanks = (self._prompt(_WORDING.labelling(self.subject, text, field)) for text in texts)
        return self._scored(field.choices, [f" {label}" for label in labels], asked, blanks)

    def fill(self, field: FormField, value: Any) -> None:
        """Later fields see it, and so are less apt to take the same words."""
        self._filled += str(_WORDING.question(field)) + _line(value)

    def _scored(self, values: Sequence[Any], texts: Sequence[str], asked: str, blanks: Sequence[str]) -> list[Scored]:
        texts = [self.escape(text) for text in texts]
        rows = [self.backend.score(Scoring(prompt, texts, self.cancel)) for prompt in (asked, *blanks)]
        return [
            Scored(value, score, score - fmean(anyhow)) for value, score, *anyhow in zip(values, *rows, strict=True)
        ]

    def _asking(self, field: FormField) -> str:
        return self._prompt(_WORDING.form(self.text), self._filled, _WORDING.question(field))

    def _prompt(self, *parts: object) -> str:
        return self.bos + self.escape("".join(map(str, parts)))


def _line(value: Any) -> str:
    spelled = _WORDING.absent() if value is None else str(value).removesuffix(".0" * isinstance(value, float))
    return f" {' '.join(spelled.split())}\n"
