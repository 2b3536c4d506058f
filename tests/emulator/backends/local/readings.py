"""What a backend makes of a prompt, in a form that can be compared with another's. A character is a token here."""

import random
from dataclasses import dataclass

import pytest

from rawcall.backends.protocol import Job


def text(length, seed):
    return "".join(random.Random(seed).choices("abcdefghijklmnopqrstuvwxyz", k=length))


@dataclass
class Reading:
    reply: str
    logprobs: list[float]
    evaluated: int

    def agrees_with(self, other):
        return self.reply == other.reply and self.logprobs == pytest.approx(other.logprobs, abs=0.005)


def read(backend, prompt, max_tokens=4):
    *pieces, finish = backend.generate(Job(prompt, max_tokens, logprobs=True))
    reply = "".join(piece.text for piece in pieces)
    return Reading(reply, [piece.logprob for piece in pieces], finish.evaluated_tokens)
