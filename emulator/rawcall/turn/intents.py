"""What a led model takes the user's message for: an order, or something that only touches on a tool."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from statistics import fmean

from rawcall.aids.languages import is_plain_english, may_be_english
from rawcall.aids.literals import QUOTED
from rawcall.aids.thread import has_a_question
from rawcall.aids.weights import log_sum
from rawcall.aids.words import clipped, stems_of, words_of
from rawcall.turn.likelihoods import BRIEF, Likelihoods
from rawcall.turn.plan import Plan
from rawcall.turn.spelling import as_python, escaped, one_line
from rawcall.turn.tool_kinds import OPENING_WORDS
from rawcall_parsers.toolset import ToolSpec
from rawcall_templates.dialects import CallLike
from rawcall_templates.phrasing import constant, phrase

_SENTENCE_END = re.compile(r"(?<=[.!]) |(?<=[。！])")
_CLAUSE_END = re.compile(r"[.,;(]")
_CLAUSE_BREAK = re.compile(r"(?<=[.!?,;]) |(?<=[。！？，])(?=.)")
_MOST_CLAUSES = 3
_SURELY = 0.8  # that a message begins with a yes
_LONGEST_ACTION = 7  # words
_GOING_ON = ("yes", "detail", "change")  # the kinds of reply that keep a request alive


class Intents:
    def __init__(self, plan: Plan, model: Likelihoods) -> None:
        self._plan, self._model, self._bos = plan, model, plan.settings.layout.bos

    @cached_property
    def odds(self) -> dict[str, float]:
        """The log-odds of the message being a prohibition, a question, a report, thanks or a yes, against an order."""
        return self._odds(*self._punctuated)

    @cached_property
    def by_clause(self) -> list[dict[str, float]]:
        """The same for each of the last clauses alone."""
        before, message = self._unquoted
        clauses = _CLAUSE_BREAK.split(message)[-_MOST_CLAUSES:]
        return [self._odds("", it) for it in clauses] if before or len(clauses) > 1 else [self.odds]

    @cached_property
    def is_foreign(self) -> bool:
        """Whether the message is in another language than English, and is no reply to a question."""
        message, names = self._unquoted[1], {word for it in self._plan.request.tools for word in words_of(it.name)}
        return not (self._plan.thread.invites_a_reply or is_plain_english(message, names) or may_be_english(message))

    def odds_of_forbidding(self, tool: ToolSpec) -> float:
        """The log-odds that the message forbids this very action, against ordering it.

        "Leave it running" is an order too, and "Stop it, but quietly" forbids something. The tool's verb tells which.
        """
        told = self._retold(*self._punctuated, verb=self._action(tool)[0])
        return told["prohibition"] - told["order"]

    @cached_property
    def odds_of_looking(self) -> float:
        """The log-odds that the message, and any request that it goes on with, only wants to be shown something.

        Models differ in how readily they say so, so 0 is where this one puts messages that are known to.
        """
        thread = self._plan.thread
        earlier = [one_line(self._plan, clipped(thread.opening, BRIEF))] if thread.was_asked_back else []
        least = min(it["look"] for it in self._odds_by_reply([self._unquoted[1], *earlier]))
        return least - fmean(it["look"] for it in self._odds_by_reply(constant("look", "known")))

    @cached_property
    def by_reply(self) -> dict[str, float]:
        """The log-odds of a report, a prohibition and a look against an order, by how the model begins to reply."""
        return self._odds_by_reply([self._unquoted[1]])[0]

    def _odds_by_reply(self, messages: Iterable[str]) -> list[dict[str, float]]:
        openings, asked = constant("look", "openings"), [self._bos + phrase("look", message=it) for it in messages]
        rows = self._model.scores_after_each(asked, [*openings.values()])
        return [{kind: score - row[0] for kind, score in zip(openings, row, strict=True)} for row in rows]

    def backwards(self, tool: ToolSpec) -> dict[str, float]:
        """How much likelier the message is as a prohibition, a question or a report of the action than as an order."""
        return self._message_as_each_kind("intents_backwards", action=" ".join(self._action(tool)))

    def after_a_lookup(self, tool: ToolSpec, call: CallLike) -> dict[str, float]:
        """How much likelier the message is as a question about this result, or as talk, than as a further lookup."""
        description, spelled = self._model.description(tool), escaped(self._plan, as_python(call))
        return self._message_as_each_kind("follow_up", end="\n", description=description, call=spelled)

    @cached_property
    def reply(self) -> dict[str, float]:
        """The probability of each way in which the message may take up what the assistant has just said."""
        scores = {kind: (retold + explained) / 2 for kind, (retold, explained) in self._as_a_reply.items()}
        total = log_sum(scores.values())
        return {kind: math.exp(score - total) for kind, score in scores.items()}

    def odds_as_a_reply(self, intent: str) -> tuple[float, float]:
        """Against a reply that goes on with the request: by its retelling, and by how likely it is as that kind."""
        going_on = zip(*(self._as_a_reply[kind] for kind in _GOING_ON), strict=True)
        retold, explained = (own - log_sum(it) for own, it in zip(self._as_a_reply[intent], going_on, strict=True))
        return retold, explained

    @cached_property
    def opening(self) -> dict[str, float]:
        """The same as `odds`, for the user's first message since the latest call."""
        first = one_line(self._plan, clipped(self._plan.thread.first_words, BRIEF))
        return self._odds("", first) if first else defaultdict(float)

    @cached_property
    def _as_a_reply(self) -> dict[str, tuple[float, float]]:
        (before, message), retellings = self._unquoted, constant("replies", "retellings")
        told = self._bos + phrase("replies", before=before, message=message)
        retold = self._model.scores(told, [f" {it.split()[0]}" for it in retellings.values()])
        explained = self._message_as_each_kind("replies", end="\n")
        return {kind: (score, explained[kind]) for kind, score in zip(retellings, retold, strict=True)}

    @property
    def is_a_question(self) -> bool:
        return has_a_question(self._punctuated[1])

    @property
    def is_a_statement(self) -> bool:
        """Whether it neither asks nor orders anything."""
        return not self.is_a_question and max(self.odds[it] for it in ("prohibition", "report", "thanks")) > 0

    @property
    def is_unpunctuated(self) -> bool:
        return self._plan.exchanges[-1].request.rstrip()[-1:].isalnum()

    @property
    def surely_agrees(self) -> bool:
        return self.agreement > _SURELY

    @cached_property
    def agreement(self) -> float:
        """The probability that the message begins with a yes. A question after it would hide that from the model."""
        before, message = self._model.said(BRIEF)
        odds = self._odds(before, _SENTENCE_END.split(message, 1)[0])
        return math.exp(odds["agreement"]) / (1 + sum(map(math.exp, odds.values())))

    def _action(self, tool: ToolSpec) -> list[str]:
        """What the tool does, in words that can follow "to". The model picks the verb, and its plain form."""
        description, actions = self._model.description(tool), dict[str, list[str]]()
        for words in (words_of(_CLAUSE_END.split(description, 1)[0]), words_of(tool.name)):
            for at, word in enumerate(words[:OPENING_WORDS]):
                for verb in filter(None, (word, word.removesuffix("s"), word.removesuffix("es"))):
                    actions.setdefault(verb, [verb, *words[at + 1 : at + _LONGEST_ACTION]])
        told = self._bos + phrase("intents", telling="story", before="", message=description)
        order = constant("intents", "openings")["story"]["order"]
        scores = self._model.scores(told, [f" {order} {verb}" for verb in actions])
        return max(zip(scores, actions.values(), strict=True), default=(0, ["do", "it"]))[1]

    @cached_property
    def _unquoted(self) -> tuple[str, str]:
        """In `Send "never again"`, the quoted words forbid nothing. They may where they speak of a tool."""
        before, message = self._model.said(BRIEF)
        names = {stem for tool in self._plan.request.tools for stem in stems_of(tool.name)}

        def masked(quote: re.Match[str]) -> str:
            is_data = " " in quote[1] and quote[0] != message and not stems_of(quote[1]) & names
            return '"this"' if is_data else quote[0]

        return before, QUOTED.sub(masked, message)

    @cached_property
    def _punctuated(self) -> tuple[str, str]:
        """Speech has no question mark, and without one a weak model retells a question as an order."""
        before, message = self._unquoted
        if not self.is_unpunctuated:
            return before, message
        question, statement = self._model.scores(self._bos + phrase("end_marks", message=message), [" ?\n", " .\n"])
        return before, message + "?" * (question > statement)

    def _odds(self, before: str, message: str) -> dict[str, float]:
        told = self._retold(before, message)
        return {intent: score - told["order"] for intent, score in told.items() if intent != "order"}

    def _retold(self, before: str, message: str, verb: str = "") -> dict[str, float]:
        """The log-probability of each way to begin retelling the message. With a verb, of the two that lead to it."""
        totals, tellings = defaultdict[str, float](float), constant("intents", "openings")
        for telling, openings in tellings.items():
            prefix = self._bos + phrase("intents", telling=telling, before=before, message=message)
            texts = {intent: f" {opening}" for intent, opening in openings.items()}
            plain = [*texts.values()] if verb else []  # they are wanted next, and cost little in the same batch
            if verb:
                texts = {it: f"{texts[it].removesuffix(' to')} to {verb}" for it in ("order", "prohibition")}
            for intent, score in zip(texts, self._model.scores(prefix, [*texts.values(), *plain]), strict=False):
                totals[intent] += score / len(tellings)
        return totals

    def _message_as_each_kind(self, wording: str, end: str = "", **values: str) -> dict[str, float]:
        """By the kinds that the wording has prefixes for, against the first of them."""
        (before, message), prefixes = self._unquoted, constant(wording, "prefixes")
        scene = self._bos + phrase(wording, before=before, **values) + end
        scores = self._model.scores_after(scene, [*prefixes.values()], f" {message}\n")
        return {kind: score - scores[0] for kind, score in zip(prefixes, scores, strict=True)}
