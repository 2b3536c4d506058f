"""A stand-in for a weak model, whose drafts and likelihoods each test states."""

import json
import re
from dataclasses import replace
from typing import Literal

from rawcall import ScriptedBackend
from rawcall.aids.weights import Weights
from rawcall.backends.protocol import Abilities
from rawcall.grammar.nodes import Prose
from rawcall_templates.phrasing import constant

# Plain ones, so that these tests show what the policy does with its evidence, and outlive a refit.
WEIGHTS = Weights(
    {
        "retrieval": {"shared_words": 1, "meaning": 2, "example": 2},
        "tool": {"shared_words": 1, "example": 1, "explains_request": 5},
        "arguments": {"form": 3},
        "first_call": {
            "unrelated.bias": -3,
            "unrelated.tool_explains": -4,
            "missing.bias": -3,
            "missing.given": -8,
            "no_order.bias": -4,
            "no_order.odds": 2,
            "no_order.forbids": 2,
            "no_order.agrees": -2,
            "no_lookup.bias": -4,
            "answered.bias": -3,
            "answered.same_call": 6,
        },
        "given": {"bias": -9},
        "look": {"bias": -9},
        "lapse": {"bias": -9},
        "asked_text": {"bias": -9},
        "unanswered": {"bias": -9},
        "inquiry": {"overview.bias": -9, "recap.bias": -9},
        "switch": {"unsaid": 9},
        "remark": {"bias": -9},
        "condition": {"bias": -9},
        "dictation": {"bias": -9},
        "part": {"bias": 9},
        "rest": {"bias": -9},
        "paste": {"bias": -9},
        "flag": {"on": -9, "off": -9},
        "fit": {"bias": 9},
        "rerank": {"as_a_tool": 1},
        "rival": {"drafted": 9, "several": 9.01},  # several values are just likelier than not
        "pick": {"drafted": 9, "unlisted": 9},
        "direction": {"drafted": 9},
        "next_call": {"bias": -1, "explains_more": 2},
        "confidence": {"bias": 2, "amended": -1},
    }
)

RELUCTANT, EAGER = {r"no_call\nUser: .*\n$": 9, r"assistant\n\[$": -9}, {r"assistant\n\[$": 0.99}

ACTS = {r"Function: (Set|Edit).*\nIt makes$": 5, r"Function: (Get|Run).*\nIt returns$": 5}

# These draw the line a little below even odds, so a tool of which a test says nothing counts as an action.
_KNOWN_KINDS = {
    rf"Function: ({'|'.join(it[:15] for it in constant('tool_kind', kind))}).*\nIt {verb}$": 3.3
    for kind, verb in [("lookups", "returns"), ("actions", "makes")]
}
_NO_DOUBT = {r"\nAnswer: (I have not|Yes|No)$": -9}


class WeakModel(ScriptedBackend):
    """Drafts each call in turn. A text's log-probability is -1, plus the number of each pattern that ends with it."""

    abilities = Abilities(prefill=True, grammar=True, probabilities=True, scoring=True)
    traits = replace(ScriptedBackend.traits, parameters=360_000_000)

    def __init__(self, drafts, beliefs, readings=()):
        super().__init__(self._write, context_size=100_000)
        self._readings = dict(readings)  # what it writes on a form, by the start of the line
        self.drafts, self._beliefs, self.scored = list(drafts), _KNOWN_KINDS | _NO_DOUBT | beliefs, 0

    def _write(self, job):
        if "or from general knowledge" in job.prompt:
            return f" {self._readings.get('known', 'From what is known.')}\n"
        if "to small talk" in job.prompt:
            return " Good to know.\n"
        if job.prompt.endswith("Answer:"):
            return f" {self._readings.get('Answer:', 'From the facts.')}\n"
        if begun := re.search(r'\n[^\n]*: "([^"\n]+,)\Z', job.prompt):
            return self._readings.get(begun[1], "")
        if job.prompt.endswith(":"):
            line = job.prompt.rpartition("\n")[2]
            return next((f" {it}\n" for label, it in self._readings.items() if line.startswith(label)), "")
        if isinstance(job.grammar, Prose) or not self.drafts:
            return "In words."
        draft = self.drafts.pop(0)
        return (" " if job.prompt.endswith(",") else "[") + draft + ("" if draft.endswith(",") else "]")

    def score(self, scoring):
        self.scored += len(scoring.continuations)
        texts = [(scoring.prefix + text)[-400:] for text in scoring.continuations]
        return [-1 + sum(gain for pattern, gain in self._beliefs.items() if re.search(pattern, it)) for it in texts]


def use_weights(monkeypatch, **by_question):
    weights = Weights({**WEIGHTS.by_question, **by_question})
    monkeypatch.setattr("rawcall.turn.settings.default_weights", lambda _: weights)


def arguments(reply):
    return [call.arguments for call in reply.tool_calls]


def push(branch: str, force: bool = False):
    """Push a branch."""


def pay(amount: int):
    """Pay an amount."""


def reset(host: str = "", role: Literal["cache", "web"] = "web"):
    """Set hosts back to their defaults."""


def looked_up(said, name, arguments, result):
    call = {"id": "c", "function": {"name": name, "arguments": json.dumps(arguments)}}
    return [
        {"role": "user", "content": said},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c", "content": result if isinstance(result, str) else json.dumps(result)},
    ]


ASKED = "Pay a quarter of a hundred, the amount of invoice 4471"


def on_call(said):
    return [{"role": "system", "content": "Hosts: atlas, pollux"}, {"role": "user", "content": said}]


def tool_with(purpose, **properties):
    return {"name": "visit", "description": purpose, "parameters": {"properties": properties}}


def takes(*keys, kind="integer"):
    return {"name": "hold", "parameters": {"properties": {key: {"type": kind} for key in keys}}}
