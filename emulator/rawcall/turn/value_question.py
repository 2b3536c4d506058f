"""The question with which a led model's user is asked for a value.

It is a fixed one. Left to write it, a weak model asks the request back, as "Where can I get a taxi?".
"""

from dataclasses import dataclass

from rawcall.aids.languages import line_in_language_of
from rawcall.aids.slots import Slot, slots_of
from rawcall.aids.words import words_of
from rawcall_parsers.toolset import ToolSpec

_LONGEST_TOPIC = 300  # characters


@dataclass(frozen=True)
class Lack:
    tool: ToolSpec
    slot: Slot
    limits: str = ""  # where a value was given, but beyond them

    def question(self, said: str) -> str:
        """In the language of what the user has `said`."""
        if self.limits:
            return line_in_language_of(said, "within_limits", f"{self.about} ({self.limits})")
        return line_in_language_of(said, "for_a_value", self.topic)

    @property
    def about(self) -> str:
        """The name is added where the description fits two parameters, or is only a pattern such as "YYYY-MM-DD"."""
        slot = self.slot
        about = " ".join((slot.description or slot.label)[:_LONGEST_TOPIC].split()).rstrip(".。 ")
        has_a_twin = any(it != slot and it.description == slot.description != "" for it in slots_of(self.tool))
        is_a_pattern = bool(slot.date_format and slot.description) and " " not in about
        return f"{slot.label} ({about})" if has_a_twin or is_a_pattern else about

    @property
    def topic(self) -> str:
        """A name such as "to" says little by itself, so it gets the tool's."""
        is_bare = not self.slot.description and self.tool.description
        return f"{self.about} ({' '.join(words_of(self.tool.name))})" if is_bare else self.about
