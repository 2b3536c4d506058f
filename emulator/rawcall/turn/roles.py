"""Asks a led model which parameter a value that was said is for.

The form judges each line alone, so it may put one value on two lines, or on none. This reading errs in other places.
"""

import json
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from rawcall.aids.literals import stands_in
from rawcall.turn.argument_form import FormEntry, FormLine
from rawcall.turn.likelihoods import Likelihoods
from rawcall.turn.plan import Plan
from rawcall.turn.spelling import one_line
from rawcall_parsers.toolset import ToolSpec
from rawcall_templates.phrasing import constant, phrase

_MOST_VALUES, _LATEST_MESSAGES = 8, 12
_LONGEST_TEXT, _LONGEST_QUESTION = 320, 120  # characters
_LIKELY = math.log(0.3)
_HOPELESS = -7.0  # a candidate's log-odds on the form

Words = str | int | float


@dataclass(frozen=True)
class Role:
    likelihood: float  # the log-probability of this parameter, given the value
    margin: float  # of that and the form's odds together, over any other line that has the value; 0 where none has

    @property
    def is_its_own(self) -> bool:
        return self.margin >= 0 and self.likelihood > _LIKELY


class Roles:
    def __init__(self, plan: Plan, model: Likelihoods, tool: ToolSpec, lines: Sequence[FormLine]) -> None:
        self._plan, self._model, self._tool, self._lines = plan, model, tool, lines

    def of(self, line: FormLine, entry: FormEntry) -> Role | None:
        """None where the value was not asked about."""
        words = self._words(line, entry)
        if words is None or line.slot.key not in (likelihoods := self._likelihoods.get(words, {})):
            return None
        own, odds = likelihoods[line.slot.key], self._odds[words]
        margins = (own + entry.odds - it - odds[key] for key, it in likelihoods.items() if key != line.slot.key)
        return Role(own, min(margins, default=0.0))

    @cached_property
    def _odds(self) -> dict[Words, dict[str, float]]:
        """The form's, by value and key, for the drafted values and the likeliest others."""
        odds, merits = defaultdict[Words, dict[str, float]](dict), defaultdict[Words, float](lambda: _HOPELESS)
        for line in self._lines if len(self._lines) > 1 else ():
            for entry in line.entries:
                if (words := self._words(line, entry)) is not None:
                    odds[words][line.slot.key] = entry.odds
                    merits[words] = max(merits[words], entry.odds, 0.0 if entry is line.entries[0] else _HOPELESS)
        ranked = sorted((it for it in odds if merits[it] > _HOPELESS and self._source(it)), key=lambda it: -merits[it])
        return {words: odds[words] for words in ranked[:_MOST_VALUES]}

    @cached_property
    def _likelihoods(self) -> dict[Words, dict[str, float]]:
        """The values of one message are asked about together."""
        labels = {line.slot.key: one_line(self._plan, line.slot.label) for line in self._lines}
        by_prompt, found = defaultdict[str, list[Words]](list), dict[Words, dict[str, float]]()
        purpose = self._model.description(self._tool)
        for words in self._odds:
            by_prompt[phrase("roles", purpose=purpose, labels=labels.values(), **self._source(words))].append(words)
        for prompt, values in by_prompt.items():
            spelled = {it: one_line(self._plan, json.dumps(it, ensure_ascii=False)) for it in values}
            starts = {it: f"{spelled[it]} {constant('roles', 'link')}" for it in values}
            wholes = {(it, key): f"{starts[it]} {labels[key]}\n" for it in values for key in self._odds[it]}
            texts = [*starts.values(), *wholes.values()]
            prefix = f"{self._plan.settings.layout.bos}{prompt}\n"
            scores = dict(zip(texts, self._model.scores(prefix, texts), strict=True))
            for (words, key), text in wholes.items():
                found.setdefault(words, {})[key] = scores[text] - scores[starts[words]]
        return found

    def _words(self, line: FormLine, entry: FormEntry) -> Words | None:
        """A date or a measure stands in the words in which it was said, and a list of one item as that item."""
        said = self._plan.mentions.in_words(line.slot, line.entries[0].value)
        value = next((words for words, it in said.items() if it == entry.value), entry.value)
        value = value[0] if isinstance(value, list) and len(value) == 1 else value
        return value if type(value) in (str, int, float) else None

    def _source(self, words: Words) -> dict[str, str]:
        """The latest message that holds the words, with what the assistant said before it."""
        spoken = [it for it in self._plan.request.messages[-_LATEST_MESSAGES:] if it.role in ("user", "assistant")]
        for at, message in reversed([*enumerate(spoken)]):
            if len(message.text) <= _LONGEST_TEXT and stands_in(message.text, words):
                asked = (it.text[-_LONGEST_QUESTION:] for it in spoken[:at][-1:] if it.role != message.role == "user")
                before, text = (one_line(self._plan, it) for it in ("".join(asked), message.text))
                return {"before": before, "speaker": message.role, "text": text}
        return {}
