"""The features by which two values of one sort are put the right way round.

A weak model fills in its parameters in the order in which the values were said, even for "Put it into A out of B".
"""

from itertools import combinations

from rawcall.aids.rivals import SaidValue, said_alike
from rawcall.aids.slots import Slot, slots_of
from rawcall.aids.weights import Features, bounded
from rawcall.aids.words import words_of
from rawcall.turn.likelihoods import BRIEF, Likelihoods
from rawcall.turn.plan import Plan
from rawcall.turn.spelling import one_line
from rawcall_parsers import Call
from rawcall_templates.phrasing import constant, phrase

_MOST_SLOTS = 6
_ENDS = (  # for each end of a way, the words of its parameters and the words that lead to its value
    ("from source src origin old base departure current", "from of off von aus de desde depuis"),
    ("to target destination dest dst new quote arrival", "to into onto nach zu auf à vers a"),
)


class DirectionEvidence:
    def __init__(self, plan: Plan, model: Likelihoods, call: Call) -> None:
        self._plan, self._model, self._request = plan, model, plan.exchanges[-1].request
        self._tool, self.calls = plan.request.allowed[call.name], [call]
        texts = [it for it in slots_of(self._tool) if isinstance(call.arguments.get(it.key), str) and not it.is_date]
        for slots in combinations(texts[: _MOST_SLOTS if len(self._request) <= BRIEF else 0], 2):
            values = [call.arguments[it.key] for it in slots]
            if slots[0].choices == slots[1].choices and (said := said_alike(self._request, *values)):
                self._slots, self._said = slots, said
                if self._led_rightly(said) < len(said):  # "from A to B" leaves no doubt
                    swapped = {slot.key: value for slot, value in zip(slots, reversed(values), strict=True)}
                    self.calls.append(Call(call.name, call.arguments | swapped))
                break

    def features(self) -> list[Features]:
        """For the call as it is, and with the two values swapped."""
        plan, model, ways = self._plan, self._model, [self._said, self._said[::-1]]
        bos, purpose, message = plan.settings.layout.bos, model.description(self._tool), one_line(plan, self._request)
        labels = [one_line(plan, it.label) for it in self._slots]
        words = [[one_line(plan, it.words) for it in way] for way in ways]
        prefixes = [str(constant("direction", "prefix")(labels[0], one, labels[1], other)) for one, other in words]
        explained = model.scores_after(f"{bos}{phrase('direction', purpose=purpose)}\n", prefixes, f" {message}\n")
        asked = phrase("roles", purpose=purpose, labels=labels, before="", speaker="user", text=message)
        lines = [
            f'"{it}" {constant("roles", "link")} {label}\n'
            for way in words
            for it, label in zip(way, labels, strict=True)
        ]
        first, second, *swapped = model.scores(f"{bos}{asked}\n", lines)
        roles = first + second, sum(swapped)
        return [
            {
                "drafted": way is ways[0],
                "in_order": way[0].start < way[1].start,
                "explains": bounded(explains - max(explained), -8, 0) / 2,
                "roles": bounded(role - max(roles), -8, 0) / 2,
                "led_rightly": self._led_rightly(way),
                "kind_apart": way is ways[0] and not any(map(_end_of, self._slots)),
            }
            for way, explains, role in zip(ways, explained, roles, strict=True)
        ]

    def _led_rightly(self, way: list[SaidValue]) -> int:
        """How many of the values follow a word that fits their parameter."""
        before = ([it for it in words_of(self._request[: said.start]) if it not in ("the", "my")][-1:] for said in way)
        return sum(
            bool({*word} & {*words_of(it.key), *_end_of(it)}) for it, word in zip(self._slots, before, strict=True)
        )


def _end_of(slot: Slot) -> list[str]:
    return next((words.split() for names, words in _ENDS if {*names.split()} & {*words_of(slot.key)}), [])
