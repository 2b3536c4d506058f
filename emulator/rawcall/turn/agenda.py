"""Takes a led model through a request for several calls, one part at a time.

Shown the whole request, a weak model gives each tool the first values that fit. So it is shown each part as a request
of its own, after the earlier parts and their calls.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile

from rawcall.aids.literals import stands_in
from rawcall.aids.parts import Part
from rawcall.aids.words import leaves
from rawcall.turn.plan import Plan
from rawcall_parsers import Call
from rawcall_templates.messages import Message, ToolCall
from rawcall_templates.phrasing import constant


class Agenda:
    def __init__(self, plan: Plan, parts: Sequence[Part]) -> None:
        self._whole, self._parts = plan, [*parts]
        self._before = plan.request.messages[: plan.exchanges[-1].start]
        self.has_parts = bool(parts)
        self.calls: list[Call] = []  # for the part at hand
        self.plan = self._plan_for_part()  # None once no part is left

    @property
    def part(self) -> Part | None:
        """The one at hand."""
        return self._parts[0] if self.plan else None

    def go_on(self) -> None:
        """The clauses at the end of this part that its calls have not used also begin the next."""
        part, used = self._parts.pop(0), [*leaves([dict(call.arguments) for call in self.calls])]
        unused = takewhile(lambda clause: not any(stands_in(clause, it) for it in used), reversed(part.tail))
        carried = "".join(reversed([*unused]))
        self._before += (*_exchange(part.text.strip(), self.calls, len(self._before)),)
        self._parts[:1] = [replace(following, text=carried + following.text) for following in self._parts[:1]]
        self.calls, self.plan = [], self._plan_for_part()

    def _plan_for_part(self) -> Plan | None:
        if not self._parts:
            return None
        part, whole = self._parts[0], self._whole
        before = self._before[: whole.exchanges[-1].start] if part.stands_alone else self._before
        request = replace(whole.request, messages=(*before, Message("user", part.text.strip())))
        plan = replace(whole, request=request, offered=[part.tool])
        return plan if plan.has_room_beside(whole) else None


def _exchange(request: str, calls: Sequence[Call], place: int) -> Iterator[Message]:
    """Nothing has been run yet, so the results are stand-ins. A part with no call joins the next, for its values."""
    made = tuple(ToolCall(f"part{place}_{at}", call.name, call.arguments) for at, call in enumerate(calls))
    yield Message("user", request)
    if made:
        yield Message("assistant", "", made)
        yield from (Message("tool", constant("reminder", "part_result"), (), call.id, call.name) for call in made)
        yield Message("assistant", constant("reminder", "part_answer"))
