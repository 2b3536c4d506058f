"""What stays the same from turn to turn."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypedDict, Unpack

from rawcall.aids import Aids
from rawcall.aids.weights import Weights, default_weights
from rawcall.backends.protocol import Abilities
from rawcall.errors import RequestError
from rawcall.examples import Example, read_example_file
from rawcall.profile import Profile, read_profile
from rawcall.request import read_thinking
from rawcall_templates.dialects import Dialect
from rawcall_templates.layout import Layout
from rawcall_templates.layouts import find_dialect, find_layout
from rawcall_templates.thinking import Thinking, usual_thinking
from rawcall_templates.traits import ModelTraits

_WEAK_BELOW = 3_000_000_000  # parameters

Assist = Literal["auto", "on", "off"] | bool


class Behaviour(TypedDict, total=False):
    template: str | Path | None
    dialect: str | None
    aids: bool | Aids
    assist: Assist
    examples: str | Path | None
    profile: str | Path | Profile | None
    thinking: bool | int | None
    max_retries: int
    repeat_limit: int
    trim_history: bool


@dataclass(frozen=True)
class Settings:
    layout: Layout
    dialect: Dialect
    aids: Aids
    led: bool  # the model is led by `TopicPolicy`; otherwise it decides for itself
    weights: Weights
    examples: tuple[Example, ...]
    thinking: bool | int | None
    reasoning: Thinking  # how the model marks it, going by its template or else by its special tokens
    max_retries: int
    repeat_limit: int
    trim_history: bool

    @property
    def stops(self) -> tuple[str, ...]:
        return self.dialect.stops_with(self.layout.stops)


def settings_for(traits: ModelTraits, abilities: Abilities, **behaviour: Unpack[Behaviour]) -> Settings:
    profile = read_profile(behaviour.get("profile"))
    layout, named = find_layout(behaviour.get("template"), traits), behaviour.get("dialect") or profile.dialect
    assist = behaviour.get("assist", "auto")
    # A model that was trained on tools is not led, unless the user insists, and leading needs an emulated dialect.
    dialect = find_dialect(named or (layout.dialect if assist in ("on", True) else None), layout, traits.unsent_tokens)
    max_retries, repeat_limit = behaviour.get("max_retries", 2), behaviour.get("repeat_limit", 2)
    for name, value in (("max_retries", max_retries), ("repeat_limit", repeat_limit)):
        if not isinstance(value, int) or value < 0:
            raise RequestError(f"{name} must be a whole number of at least 0, not {value!r:.40}")
    if not isinstance(aids := behaviour.get("aids", True), bool | Aids):
        raise RequestError(f"aids must be True, False or an Aids, not {aids!r:.40}")
    aids = aids if isinstance(aids, Aids) else Aids(aids, aids, aids, aids)
    examples = behaviour.get("examples")
    return Settings(
        layout=layout,
        dialect=dialect,
        aids=aids,
        led=_is_led(assist, traits, abilities, dialect) and any(vars(aids).values()),
        weights=profile.weights_over(default_weights(traits.parameters)),
        examples=profile.examples_after(() if examples is None else read_example_file(examples)),
        thinking=read_thinking(behaviour.get("thinking")),
        reasoning=layout.thinking if layout.thinking.opener else usual_thinking(" ".join(traits.special_tokens)),
        max_retries=max_retries,
        repeat_limit=repeat_limit,
        trim_history=behaviour.get("trim_history", True),
    )


def _is_led(assist: Assist, traits: ModelTraits, abilities: Abilities, dialect: Dialect) -> bool:
    if assist not in ("auto", "on", "off", True, False):
        raise RequestError(f"assist must be 'auto', 'on' or 'off', not {assist!r:.40}")
    possible = abilities.scoring and abilities.grammar and abilities.prefill
    if dialect.name == "native" and assist in ("on", True):
        raise RequestError("assist cannot lead a model in its native dialect: choose python or json, or leave it out")
    if assist == "auto" and dialect.name != "native":
        return possible and traits.parameters is not None and traits.parameters < _WEAK_BELOW
    if assist in ("on", True) and not possible:
        raise RequestError("assist is on, but this backend cannot score alternatives under a grammar: use 'auto'")
    return assist in ("on", True)
