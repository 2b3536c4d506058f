"""What stays the same from turn to turn."""

from dataclasses import dataclass
from pathlib import Path

from rawcall.aids import Aids
from rawcall.errors import RequestError
from rawcall_templates.dialects import DIALECTS, REASONING_OPENERS, Dialect
from rawcall_templates.layout import Layout
from rawcall_templates.layouts import find_layout
from rawcall_templates.traits import ModelTraits

_SMALL_MODEL = 3_000_000_000  # parameters


@dataclass(frozen=True)
class Settings:
    layout: Layout
    dialect: Dialect
    aids: Aids
    small: bool  # the aids lead a small model, and only check any other
    knows_reasoning: bool  # its template or its special tokens have a marker for it
    max_retries: int
    repeat_limit: int
    trim_history: bool

    @property
    def stops(self) -> tuple[str, ...]:
        return (*self.layout.stops, *self.dialect.stops)


def settings_for(
    traits: ModelTraits,
    template: str | Path | None = None,
    dialect: str | None = None,
    aids: bool | Aids = True,
    max_retries: int = 2,
    repeat_limit: int = 1,
    trim_history: bool = True,
) -> Settings:
    layout = find_layout(template, traits)
    if dialect is not None and dialect not in DIALECTS:
        raise RequestError(f"unknown dialect {dialect!r}: the dialects are {', '.join(DIALECTS)}")
    for name, value in (("max_retries", max_retries), ("repeat_limit", repeat_limit)):
        if not isinstance(value, int) or value < 0:
            raise RequestError(f"{name} must be a whole number of at least 0, not {value!r:.40}")
    if not isinstance(aids, bool | Aids):
        raise RequestError(f"aids must be True, False or an Aids, not {aids!r:.40}")
    aids = aids if isinstance(aids, Aids) else Aids(aids, aids, aids, aids)
    small = traits.parameters is not None and traits.parameters < _SMALL_MODEL
    spelled = " ".join((traits.chat_template or "", *traits.special_tokens, *layout.markers))
    knows_reasoning = any(opener in spelled for opener in REASONING_OPENERS)
    return Settings(
        layout,
        DIALECTS[dialect or layout.dialect],
        aids,
        small,
        knows_reasoning,
        max_retries,
        repeat_limit,
        trim_history,
    )
