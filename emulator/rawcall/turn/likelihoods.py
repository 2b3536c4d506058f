"""The questions that a led model is asked. Each answer is made of its own log-probabilities."""

import math
from collections.abc import Sequence
from dataclasses import replace

from rawcall.aids.numerals import in_digits
from rawcall.aids.weights import bounded
from rawcall.aids.words import clipped
from rawcall.errors import ContextOverflowError
from rawcall.turn.plan import Plan
from rawcall.turn.runner import Runner
from rawcall.turn.spelling import as_python, call_prefix, escaped, one_line, spell_reply
from rawcall.turn.tool_kinds import ToolKinds
from rawcall_parsers import Call
from rawcall_parsers.toolset import ToolSpec
from rawcall_templates.dialects import CallLike
from rawcall_templates.phrasing import constant, phrase

CLEARLY = 1.5  # times as likely: to spoil a right draft is worse than to leave a wrong one
BRIEF, _WHOLE = 200, 1200  # characters of the request: to tell what it is about, and to account for its values
_LONGEST_NOTE = 160  # characters of a description, or of the assistant's last words
_COST_OF_A_VERB = 2.0  # in log-probability, to the words after it, from which they seem to have a verb already


class Likelihoods:
    def __init__(self, runner: Runner, about: Plan | None = None) -> None:
        self._runner = runner
        self._whole = about or runner.plan  # a part of the request may lack the "don't" that governs it
        self._bos = runner.plan.settings.layout.bos
        self._known = runner.known_scores
        self._kinds = ToolKinds(runner.plan, self.scores_after_each)

    # Forwards: how likely is this reply?

    def of_opening(self) -> float:
        """The log-odds that the reply starts with a call."""
        runner = self._runner
        opener = call_prefix(runner) + runner.plan.settings.dialect.opener.rstrip()
        (logprob,) = self.scores(runner.plan.prompt.text + runner.written, [opener])
        return logprob - math.log(max(-math.expm1(logprob), 1e-6))

    def of_straying(self) -> float:
        """The probability that an answer begins as a reply to the latest result."""
        return self._of_beginning(self._runner.plan, constant("reminder", "stray_openings"))

    def of_refusing(self, hides_tools: bool) -> float:
        """The probability that an answer begins with an excuse."""
        return self._of_beginning(replace(self._runner.plan, hides_tools=hides_tools), constant("reminder", "refusals"))

    def _of_beginning(self, plan: Plan, openings: Sequence[str]) -> float:
        written = self._runner.written
        start = "" if written else plan.settings.layout.reply_prefix
        return sum(map(math.exp, self.scores(plan.prompt.text + written, [start + it for it in openings])))

    def of_going_on(self, calls: Sequence[CallLike]) -> float:
        """The log-odds that another call follows these."""
        runner, dialect = self._runner, self._runner.plan.settings.dialect
        begun = runner.plan.prompt.text + runner.written + spell_reply(runner, calls)
        more, closed = self.scores(begun, [dialect.separator.rstrip(), dialect.closer])
        return more - closed

    # Backwards: how likely is the request?

    def of_request_given_tools(self, tools: Sequence[ToolSpec | None], alone: bool = False) -> list[float]:
        """None stands for a message that needs no tool. `alone` leaves out what led up to it."""
        return [self._backwards(self._tool_entry(tool), BRIEF, alone)[1] for tool in tools]

    def of_words_given_tools(self, words: str, tools: Sequence[ToolSpec]) -> list[float]:
        """That a message begins with these words."""
        said, prefix = f"User: {one_line(self._whole, words)}", f"{self._bos}{phrase('backwards')}\n\n"
        return [self.scores(prefix + self._tool_entry(tool), [said])[0] for tool in tools]

    def of_thread_given_tools(self, tools: Sequence[ToolSpec | None]) -> list[float]:
        """The part of that which is due to what led up to the latest message."""
        return [self._backwards(self._tool_entry(tool), BRIEF)[0] for tool in tools]

    def of_request_given_calls(self, calls: Sequence[CallLike], after: Sequence[CallLike] = ()) -> list[float]:
        """Given each of the calls, on top of those that it comes `after`."""
        earlier = "".join(self._call_entry(call, after[:at]) for at, call in enumerate(after))
        return [self._backwards(earlier + self._call_entry(call, after), _WHOLE)[1] for call in calls]

    def of_message_given_calls(self, calls: Sequence[CallLike]) -> list[float]:
        """The latest message alone, in one batch. The calls are of one tool."""
        described = f"# {self.description(self._runner.plan.request.tools[calls[0].name])}\n"
        entries = [f"{self._call_entry(call, after=calls)}User:" for call in calls]
        return self.scores_after(
            f"{self._bos}{phrase('backwards')}\n\n{described}", entries, f" {self.said(_WHOLE)[1]}\n"
        )

    def is_clearly_better(self, other: CallLike, call: CallLike) -> bool:
        """Whether the request is clearly likelier given the `other` call in place of this one."""
        given_call, given_other = self.of_request_given_calls([call, other])
        return given_other - given_call > math.log(CLEARLY)

    def of_opening_words_given(self, call: Call) -> float:
        """Comparable with `of_request_given_tools`."""
        return self._backwards(self._call_entry(call, ()), BRIEF)[1]

    # About the message, and about a tool

    def of_labels(self, labels: Sequence[str]) -> list[float]:
        """How much likelier the message makes each label, as that of a fact which it asks for."""
        lines = [f" {one_line(self._whole, label)}\n" for label in labels]
        messages = self.said(BRIEF)[1], constant("fact_label", "any_message")
        now, by_habit = (self.scores(self._bos + phrase("fact_label", message=it), lines) for it in messages)
        return [score - habit for score, habit in zip(now, by_habit, strict=True)]

    def of_reading_out(self, label: str) -> float:
        """The log-odds that the message wants this fact read out, forwards and backwards together."""
        message = self.said(BRIEF)[1]
        asked = self._bos + phrase("reading_out", message=message)
        forwards = self.scores(asked, constant("reading_out", "answers"))
        wishes = [str(constant("reading_out", "wish")(one_line(self._whole, label), it)) for it in (True, False)]
        backwards = self.scores_after(f"{self._bos}{phrase('reading_out')}\n\n", wishes, f"User: {message}\n")
        return forwards[0] - forwards[1] + backwards[0] - backwards[1]

    def can_tell_from(self, answer: str, label: str, fact: str) -> bool:
        """Whether this answer gives the fact at least half as well as one that quotes it does, against a guess."""
        answer, label, fact = (one_line(self._whole, it) for it in (answer, label, fact))
        answers = answer, f"{label}: {fact}", constant("fact_from_answer", "no_answer")
        asked = (self._bos + phrase("fact_from_answer", answer=it, label=label) for it in answers)
        own, quoted, guessed = (self.scores(it, [f" {fact}\n"])[0] for it in asked)
        return own >= (quoted + guessed) / 2

    def chance_of_sharing(self, verb: str, before: str, clause: str) -> float:
        """That the clause leans on this verb, which reads well in "and [close] 15" and not in "and [close] open 15"."""
        verb, before, clause = (one_line(self._whole, it) for it in (verb, before, clause))
        texts = [f" {clause}\n", f" {verb}", f" {verb} {clause}\n"]
        as_said, of_verb, with_verb = self.scores(self._bos + constant("orders", "heading") + before, texts)
        return 1 / (1 + math.exp(bounded(as_said - (with_verb - of_verb) - _COST_OF_A_VERB, -20, 20)))

    def of_acting(self, tool: ToolSpec) -> float:
        """Above 0 where the tool is to be taken for one that changes something, and not for a mere lookup."""
        return self._kinds.odds_of_acting(tool)

    def _backwards(self, entry: str, most: int, alone: bool = False) -> list[float]:
        """Of what led up to the request, and of that with the request. As a prefix, the entry can stay in a cache."""
        before, message = self.said(most)
        opening = one_line(self._whole, clipped(self._whole.thread.opening, BRIEF))
        lead_up = (f"User: {opening}\n" if opening else "") + (f"Assistant: {before}\n" if before else "")
        lead_up = "" if alone else lead_up
        texts = [lead_up, f"{lead_up}User: {message}\n"]
        scores = self.scores(f"{self._bos}{phrase('backwards')}\n\n{entry}", texts if lead_up else texts[1:])
        return scores if lead_up else [0.0, *scores]

    def line_after(self, prompt: str, limit: int) -> str:
        """What the model itself writes. It is empty where there is no room to ask."""
        plan = self._runner.plan
        if plan.context is not None and plan.measure(prompt) + limit >= plan.context:
            return ""
        output = self._runner.complete(until="\n", prompt=prompt, limit=limit, overdraft=limit)
        return output.text.partition("\n")[0]

    def scores_after(self, prefix: str, entries: Sequence[str], said: str) -> list[float]:
        scores = self.scores(prefix, [*entries, *(entry + said for entry in entries)])
        return [whole - entry for entry, whole in zip(scores, scores[len(entries) :], strict=False)]

    def _tool_entry(self, tool: ToolSpec | None) -> str:
        return (
            self._entry(tool, escaped(self._whole, f"{tool.name}(...)")) if tool else constant("backwards", "no_call")
        )

    def _call_entry(self, call: CallLike, after: Sequence[CallLike]) -> str:
        tools = self._runner.plan.request.tools
        described = call.name not in tools or any(other.name == call.name for other in after[-1:])
        return self._entry(None if described else tools[call.name], escaped(self._whole, as_python(call)))

    def _entry(self, tool: ToolSpec | None, call: str) -> str:
        return (f"# {self.description(tool)}\n" if tool else "") + f"{call}\n"

    def description(self, tool: ToolSpec) -> str:
        return one_line(self._runner.plan, tool.description[:_LONGEST_NOTE] or tool.name)

    def said(self, most: int) -> tuple[str, str]:
        """The words that the request replies to, since "Yes" means nothing without them, and the request."""
        plan = self._whole
        before, request = plan.thread.last_words[-_LONGEST_NOTE:], clipped(plan.exchanges[-1].request, most)
        return one_line(plan, before), one_line(plan, in_digits(request))

    def scores(self, prefix: str, continuations: Sequence[str]) -> list[float]:
        return self.scores_after_each([prefix], continuations)[0]

    def scores_after_each(self, prefixes: Sequence[str], continuations: Sequence[str]) -> list[list[float]]:
        """For prefixes that differ only in a few last words. Those are read in one batch, and so are not cached."""
        keys = {prefix: {text: f"{hash(prefix)} {text}" for text in continuations} for prefix in prefixes}
        unknown = {prefix: [text for text, key in it.items() if key not in self._known] for prefix, it in keys.items()}
        new = {prefix: texts for prefix, texts in unknown.items() if texts}
        try:
            answers = self._runner.score_each(new) if new else []
        except ContextOverflowError:  # with no room to ask, no alternative is preferred
            return [[0.0] * len(continuations) for _ in prefixes]
        for (prefix, texts), scores in zip(new.items(), answers, strict=True):
            self._known.update((keys[prefix][text], score) for text, score in zip(texts, scores, strict=True))
        return [[self._known[keys[prefix][text]] for text in continuations] for prefix in prefixes]
