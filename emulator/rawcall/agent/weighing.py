"""A judge that is asked by likelihood: it scores each verdict instead of writing one, and compares two answers."""

import math
import threading
from collections.abc import Mapping
from functools import partial

from rawcall.agent.threads import in_thread
from rawcall.agent.verdicts import CannotTell, NoCorrection, Verdict, WrongContent, WrongForm
from rawcall.agent.wording import say
from rawcall.emulator import Emulator
from rawcall.errors import ContextOverflowError
from rawcall.reply import TextDelta
from rawcall_templates.escaping import MarkerEscaper, unescape

_MARKS = {
    "no_correction": "correct",
    "wrong_content": "incorrect",
    "wrong_form": "misformatted",
    "cannot_tell": "unknown",
}
_AT_FAULT = 0.6  # a judge that knows nothing of the matter stays near a half
_IN_DOUBT = 0.1  # a judge is lenient with marks, so from here it also compares the reply with one of its own
_CALL_AT_FAULT = 0.8  # a rejected call is lost, where a rejected answer still gets a comparison
_PREFERRED = 0.6
_say = partial(say, file="weighing.jinja")


class Weigher:
    """`case` is the request with what led up to it. Replies are given as text, and calls are spelled out."""

    def __init__(self, emulator: Emulator, criteria: str, case: str) -> None:
        self._emulator = emulator
        self._escape = MarkerEscaper(emulator.backend.traits.special_tokens)
        self._criteria, self._case = criteria, case

    async def verdict(self, reply: str, max_tokens: int, *, is_call: bool) -> Verdict:
        prompt = self._prompt("marking", f"Reply: {_indented(reply)}\nMark:")
        try:
            chances = await self._chances(prompt, _MARKS)
            at_fault = chances["wrong_content"] + chances["wrong_form"]
            if at_fault > (_CALL_AT_FAULT if is_call else _IN_DOUBT):
                kind = max("wrong_content", "wrong_form", key=chances.__getitem__)
                better = await self._line(f"{prompt} {_MARKS[kind]}\nBetter reply:", max_tokens)
                if better and better != reply.strip() and (at_fault > _AT_FAULT or await self.prefers(better, reply)):
                    return (WrongForm if kind == "wrong_form" else WrongContent)(_say("reason", kind, at_fault), better)
        except ContextOverflowError:
            return CannotTell(_say("too_long"))
        if chances["no_correction"] > max(at_fault, chances["cannot_tell"]):
            return NoCorrection(_say("reason", "no_correction", at_fault))
        return CannotTell(_say("reason", "cannot_tell", at_fault))

    async def prefers(self, new: str, old: str) -> bool:
        """It is asked in both orders, so that a liking for the first or the last place cancels out."""
        if new.strip() == old.strip():
            return False
        chance = 0.0
        for place, (first, second) in {"A": (new, old), "B": (old, new)}.items():
            pair = f"Reply A: {_indented(first)}\nReply B: {_indented(second)}\nBetter: Reply"
            try:
                chance += (await self._chances(self._prompt("comparing", pair), {"A": "A", "B": "B"}))[place] / 2
            except ContextOverflowError:
                return False
        return chance > _PREFERRED

    def _prompt(self, task: str, question: str) -> str:
        return self._escape(f"{_say(task, self._criteria)}\n\n{self._case}\n{question}")

    async def _chances(self, prompt: str, labels: Mapping[str, str]) -> dict[str, float]:
        texts, cancel = [f" {label}" for label in labels.values()], threading.Event()
        try:
            scores = await in_thread(partial(self._emulator.score_text, prompt, texts, cancel))
        finally:
            cancel.set()
        shares = [math.exp(score - max(scores)) for score in scores]
        return {name: share / sum(shares) for name, share in zip(labels, shares, strict=True)}

    async def _line(self, prompt: str, max_tokens: int) -> str:
        """Up to where the list of cases goes on."""
        stream = self._emulator.continue_text(prompt, max_tokens=max_tokens, stop=["\n\n", "\nMark:", "\nRequest:"])
        return unescape("".join([event.text async for event in stream if isinstance(event, TextDelta)])).strip()


def _indented(text: str) -> str:
    """So that no line of a reply reads as a line of the list."""
    return text.strip().replace("\n", "\n  ")
