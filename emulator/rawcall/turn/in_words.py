"""What a led model says where no call goes out: a fixed question or line, a report on results, or its own answer."""

from dataclasses import replace

from rawcall.aids.languages import line_in_language_of
from rawcall.aids.literals import stands_in
from rawcall.aids.menus import menu_of
from rawcall.aids.proposals import listed
from rawcall.aids.thread import has_a_question, purpose_of
from rawcall.aids.words import clipped, words_of
from rawcall.turn.asked_facts import left_out_of
from rawcall.turn.choices import Choices
from rawcall.turn.evidence.context import MessageContext
from rawcall.turn.picking import Pick
from rawcall.turn.report import Report, reports_on
from rawcall.turn.runner import Runner
from rawcall.turn.steps import Draft, Step
from rawcall.turn.value_question import Lack
from rawcall_parsers import Call
from rawcall_parsers.toolset import ToolSpec
from rawcall_templates.phrasing import phrase

_WORTH_READING_AGAIN = 2000  # characters of a conversation
_MAY_STRAY, _MAY_REFUSE = 0.15, 0.3
_MAY_BE_WANTED = 0.05  # a value that no call has used; the answer is then written without the request
_ONLY_MENTIONS = ("prohibition", "question", "report")
_MAY_RECALL = ("answered", "question", "unrelated")  # the objections to a call after which a fact may be read out


class InWords:
    def __init__(self, runner: Runner, context: MessageContext, choices: Choices, tool: ToolSpec | None) -> None:
        """`tool` is the likeliest one, if any was chosen."""
        self._runner, self._choices, self._tool = runner, choices, tool
        self._plan = plan = context.plan
        self._exchange, self._mentions = plan.exchanges[-1], plan.mentions
        self._model, self._intents, self._recall = context.model, context.intents, context.recall
        self._short_answers = context.short_answers
        self._progress, self._objections, self._asking = choices.progress, choices.objections, choices.asking
        self.answer = Step("answer", stops_loops=plan.request.max_tokens is None)  # or it would fill the context
        self._closing: Step | None = None  # a question that follows the answer
        self._is_reporting = False  # the answer is written from results, in a prompt of its own
        self._reports: list[Report] = []  # its further parts

    def first_step(self) -> Step:
        if self._runner.plan.joins_thread:  # an answer goes on with the conversation as it is
            self._runner.use(replace(self._runner.plan, joins_thread=False))
        if self._plan.request.answer is not None:  # JSON leaves no place for a line of ours
            return replace(self.answer, hides_tools=self._is_plain_talk())
        if pick := self._asking.to_choose:
            return self._which_one(pick)
        if self._only_asks_for_a_fact and (step := self._from_the_facts()):
            return step
        would_ask = bool(self._objections.missing or self._asking.maybe_wanted)
        if line := self._choices.inquiries.answer(self._said, would_ask):
            return Step("line", wording=line)
        if lack := self._objections.missing:
            return self._for_a_value(lack)
        if action := self._asking.maybe_wanted:
            # "Give me their address" is no order for an action that it has no word of.
            has_its_value = any(stands_in(self._exchange.request, it) for it in action.arguments.values())
            is_beside = not (self._mentions.share_of(action.name) or has_its_value or self._plan.thread.is_open)
            if is_beside and self._exchange.past_calls and self._intents.is_a_question:  # its answer comes first
                self._closing = self._whether_it_is_wanted(action)
                return self.from_the_results() or self._closing
            return (self._from_the_facts() if is_beside else None) or self._whether_it_is_wanted(action)
        if self._asking.unmet and not self._progress.has_acted:
            tool, facts = self._asking.unmet
            line = line_in_language_of(self._said, "when_unmet", purpose_of(tool))
            return Step("line", wording=f"{line}\n{facts}".strip())
        if action := self._asking.undone:
            self._closing = self._whether_it_is_wanted(action, "to_go_on")
        if step := self.from_the_results():
            return step
        reminder = self._reminder()
        if self._is_about_an_action and not reminder:
            return self._refraining()
        may_recall = (not reminder and self._objections.first in _MAY_RECALL) or has_a_question(self._exchange.request)
        if may_recall and (step := self._from_the_facts()):
            return step
        if self._objections.was_close and not (self._exchange.past_calls or self._intents.is_a_question):
            return self._refraining()
        hides_tools = self._is_plain_talk()
        step = self._in_place_of_an_excuse(hides_tools) or (None if hides_tools else self._short_answer())
        return step or replace(self.answer, reminder=reminder, hides_tools=hides_tools)

    def step_after(self, answer: Draft) -> Step | None:
        return self._next_report() or self._closing or self._what_was_left_out(answer)

    def _for_a_value(self, lack: Lack) -> Step:
        """What has been done already is told first, and which part of the request is left."""
        if not self._progress.has_acted:
            return Step("line", wording=lack.question(self._said))
        words = self._choices.orders.words_for(lack.tool)
        left = line_in_language_of(self._said, "when_left", words) if words else ""
        self._closing = Step("line", wording=f"{left} {lack.question(self._said)}".lstrip())
        return self.from_the_results() or self._closing

    def _refraining(self) -> Step:
        """Left to answer a no or a report, a weak model says that it will do the thing, or has done it."""
        return Step("line", wording=line_in_language_of(self._said, "to_refrain"))

    def _in_place_of_an_excuse(self, hides_tools: bool) -> Step | None:
        """With no values, "Find me a flight" looks unrelated, and a weak model then says that it cannot search."""
        lack = self._objections.also_missing
        if not lack or self._intents.is_a_statement or self._model.of_refusing(hides_tools) <= _MAY_REFUSE:
            return None
        nearest = line_in_language_of(self._said, "when_nearest", purpose_of(lack.tool))
        return Step("line", wording=f"{nearest} {lack.question(self._said)}")

    def _short_answer(self) -> Step | None:
        """A question that has nothing to do with the tools or their results may need a long answer."""
        plan, objections = self._plan, self._objections
        if not objections.first or self._exchange.past_calls:
            return None
        if self._intents.is_a_statement:
            return self._short_answers.to_small_talk(self.answer)
        may_invent = (plan.earlier_calls or self._is_about_an_action) and not objections.is_unrelated
        if may_invent and self._intents.is_a_question and not plan.thread.was_asked_back:
            return self._short_answers.to_a_question(self.answer, self._said, objections.first == "answered")
        return None

    def from_the_results(self) -> Step | None:
        is_partial = self._leaves_an_action_undone
        self._reports = reports_on(self._plan, self._model, "" if is_partial else self._exchange.request)
        self._is_reporting = bool(self._reports)
        if self._reports and not self._closing:
            self._own_up_to_the_rest(is_partial)
        return self._next_report()

    def _own_up_to_the_rest(self, is_partial: bool) -> None:
        rest = self._choices.unserved()
        if not is_partial and rest.served != self._exchange.request:
            self._reports = reports_on(self._plan, self._model, rest.served)
        if rest.orders:
            self._closing = Step("line", wording=line_in_language_of(self._said, "when_left", "; ".join(rest.orders)))

    @property
    def _leaves_an_action_undone(self) -> bool:
        """Whether one is still to be offered, or may have been ordered for a further value or beside mere lookups."""
        if self._closing:
            return True
        if not self._exchange.past_calls:
            return False
        if self._progress.has_acted:
            return self._plan.settings.aids.how_many and self._choices.chance_of_values_left > _MAY_BE_WANTED
        in_mind = [self._tool, *(self._plan.request.tools[it.name] for it in self._choices.withheld)]
        return any(self._model.of_acting(it) > 0 for it in in_mind if it) and not self._intents.is_a_question

    def _next_report(self) -> Step | None:
        if not self._reports:
            return None
        report = self._reports.pop(0)
        self._runner.use(report.plan)
        return replace(self.answer, heading=report.subject)

    def _what_was_left_out(self, answer: Draft) -> Step | None:
        """A weak model may report everything but the fact that was asked for."""
        facts = left_out_of(answer.text, self._plan, self._model) if self._is_reporting and not answer.cut else ""
        return Step("line", wording=facts) if facts and self._plan.measure(facts) <= self._runner.tokens_left else None

    def _from_the_facts(self) -> Step | None:
        return self._recall.answer(self.answer)

    @property
    def _only_asks_for_a_fact(self) -> bool:
        """It may have been taken for a no, or for a request that lacks a value, of a tool that it does not name."""
        is_beside = self._tool is not None and not self._mentions.share_of(self._tool.name)
        return is_beside and not self._plan.thread.consent.is_given and self._recall.is_sure

    def _is_plain_talk(self) -> bool:
        """Shown a tool that is of no use, a weak model talks about that tool, or copies a worked example."""
        messages = self._plan.request.messages
        is_short = sum(len(message.text) for message in messages) <= _WORTH_READING_AGAIN
        return self._objections.is_unrelated and is_short and not any(message.tool_calls for message in messages)

    def _which_one(self, pick: Pick) -> Step:
        question = line_in_language_of(self._said, "to_choose", purpose_of(self._plan.request.tools[pick.call.name]))
        return Step("line", wording=menu_of(question, pick.choices))

    def _whether_it_is_wanted(self, call: Call, kind: str = "to_confirm") -> Step:
        """Left to answer what may be an order, a weak model says that it has done it."""
        values = listed((it.arguments, entry) for it, entry in self._choices.shown_with(call))
        topic = purpose_of(self._plan.request.tools[call.name]) + values
        kind = "to_repeat" if any(it.has_done(call) for it in self._plan.exchanges) else kind
        kinds = ["when_unfit"] * (call.name in self._asking.unfit) + [kind]
        question = " ".join(line_in_language_of(self._said, it, topic) for it in kinds)
        return Step("line", wording=f"{self._asking.facts.get(call.name, '')}\n{question}".lstrip())

    @property
    def _said(self) -> str:
        """By which the user's language is told. A short reply tells little, as do a few of the tool's own words."""
        said = " ".join(clipped(it.request, 400) for it in self._plan.exchanges[-3:])
        words = {word for token in said.split() if token.isalpha() for word in words_of(token)}
        if (tool := self._tool) and words and words <= {*words_of(f"{tool.name} {tool.description} {tool.parameters}")}:
            return f"{said} {clipped(tool.description, 400)}"
        return said

    def _reminder(self) -> str:
        """Unreminded, a weak model makes up an answer about an action, or replies to a result."""
        replies = {past.reply for past in self._exchange.past_calls}
        if len(replies) > 1 or (replies and self._model.of_straying() > _MAY_STRAY):
            return phrase("reminder", reason="results", request=" ".join(clipped(self._exchange.request, 400).split()))
        is_asked = self._objections.first == "question" or has_a_question(self._exchange.request)
        return phrase("reminder", reason="question") if is_asked and self._is_about_an_action else ""

    @property
    def _is_about_an_action(self) -> bool:
        """Whether the message forbids, reports or asks about an action that it names, or that was just the topic."""
        plan, objection, tool = self._plan, self._objections.first, self._tool
        if objection not in _ONLY_MENTIONS or self._exchange.past_calls or not tool or self._model.of_acting(tool) <= 0:
            return False
        was_last_called = any(past.call.name == tool.name for past in plan.earlier_calls[-1:])
        declines = plan.thread.is_open and self._intents.reply["prohibition"] > self._intents.reply["report"]
        is_the_topic = was_last_called or plan.thread.has_proposed(tool) or declines
        if self._mentions.share_of(tool.name) or (is_the_topic and objection != "question"):
            return True
        # In another language, no message has a word of the tool's name.
        return (objection == "prohibition" or self._mentions.has_a_number) and self._intents.is_foreign
