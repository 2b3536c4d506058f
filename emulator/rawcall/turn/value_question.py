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
        """In the language of what the user has `said`. The name is added where the description fits two parameters."""
        slot = self.slot
        about = (slot.description or slot.label)[:_LONGEST_TOPIC].rstrip(". ")
        has_a_twin = any(it != slot and it.description == slot.description != "" for it in slots_of(self.tool))
        topic = f"{slot.label} ({about})" if has_a_twin else about
        if self.limits:
            return line_in_language_of(said, "within_limits", f"{topic} ({self.limits})")
        if not slot.description and self.tool.description:  # "to" or "name" says little by itself
            topic += f" ({' '.join(words_of(self.tool.name))})"
        return line_in_language_of(said, "for_a_value", topic)
