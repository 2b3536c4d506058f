"""From one question to its answer: the agent's loop."""

from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from rawcall.agent.calls import CallRunner
from rawcall.agent.events import Attempt, Correction, Event, Result, RetriesExhaustedError, StopReason, ToolResult
from rawcall.agent.judge import Judge, prefers, review
from rawcall.agent.progress import Progress
from rawcall.agent.settings import AgentSettings
from rawcall.agent.threads import Relay
from rawcall.agent.transcript import Transcript
from rawcall.agent.verdicts import CannotTell, Verdict, WrongContent, WrongForm
from rawcall.agent.wording import say
from rawcall.errors import ContextOverflowError
from rawcall.output import faults
from rawcall.reply import ReasoningDelta, Reply, TextDelta, Trace, Usage
from rawcall_templates.messages import Message


@dataclass(frozen=True)
class _Faulted:
    """An answer with which the judge found fault. It stands until the judge prefers another."""

    reply: Reply
    output: Any
    verdict: Verdict


class Round:
    """It always ends: each turn is the last, or counts against `max_rounds` or `max_retries`."""

    def __init__(self, settings: AgentSettings, transcript: Transcript, relay: Relay) -> None:
        self._settings = settings
        self._transcript = transcript
        self._runner = CallRunner(settings, relay, transcript.record)
        self._progress = Progress({name for name, tool in settings.tools.items() if tool.repeatable})
        self._attempts: list[Attempt] = []
        self._usage = Usage()
        self._traces: list[Trace] = []
        self._output: Any = None
        self._verdict: Verdict | None = None
        self._faulted: _Faulted | None = None
        self._may_repeat = False
        self._stopping: StopReason | None = None  # once set, tools are off
        # A reply that may yet be rejected is not streamed, because text that was sent cannot be taken back.
        self._streams = not (settings.output or settings.judge)

    async def events(self) -> AsyncGenerator[Event, None]:
        while True:
            async with aclosing(self._turn()) as turn:
                async for event in turn:
                    if isinstance(event, Reply):
                        reply = event
                    else:
                        yield event
            self._traces.append(reply.trace)
            for told in reply.outcome.corrections:
                yield Correction(told, "emulator")
            message = reply.message
            if self._settings.output and reply.outcome.cause == "gave_up":
                # Feedback is on what the model itself wrote.
                message = Message("assistant", reply.outcome.rejected_text)

            invalid = self._validate(message)
            outdone = None if invalid else await self._compare(message)
            if correction := invalid or outdone or await self._review(reply):
                yield message
                yield correction
                is_last = outdone or len(self._attempts) >= self._settings.max_retries
                if self._faulted is None or not is_last:
                    self._spend_retry(message, correction)
                    self._transcript.reject(message, correction.text)
                    self._may_repeat = bool(message.tool_calls)
                    continue
                self._attempts.append(Attempt(message, correction))
                reply, self._output, self._verdict = self._faulted.reply, self._faulted.output, self._faulted.verdict
                message = reply.message
            self._faulted = None  # after a call, it would be out of date
            self._transcript.accept(message)
            if message.text and not self._streams:
                yield TextDelta(message.text)
            yield message
            if not message.tool_calls:
                yield self._result(message.text, self._stopping or self._why_it_answered(reply))
                return

            results = []
            async with aclosing(self._runner.run(message.tool_calls, reply.trace)) as running:
                async for result in running:
                    results.append(result)
                    yield result
            if final := next((result for result in results if result.ends_round), None):
                yield self._result(final.text, "tool")
                return
            self._stopping = await self._reason_to_stop(results)

    async def _turn(self) -> AsyncGenerator[TextDelta | ReasoningDelta | Reply, None]:
        settings, emulator = self._settings, self._settings.emulator
        if settings.output and not settings.tools:
            emulator = emulator.with_options(max_retries=0)  # so that every attempt is counted here
        if self._may_repeat:
            emulator = emulator.with_options(repeat_limit=0)  # the same call again may be just what is needed
        while True:
            turn = emulator.astream(
                self._transcript.prompt,
                tools=settings.toolset,
                tool_choice=self._tool_choice(),
                response_format=settings.output.response_format if settings.output else None,
                **settings.generation,
            )
            try:
                async with aclosing(turn):
                    async for event in turn:
                        if isinstance(event, Reply):
                            self._usage = Usage(
                                self._usage.prompt_tokens + event.usage.prompt_tokens,
                                self._usage.completion_tokens + event.usage.completion_tokens,
                            )
                            yield event
                        elif isinstance(event, ReasoningDelta):
                            yield event
                        elif isinstance(event, TextDelta) and self._streams:
                            self._transcript.prose.append(event.text)
                            yield event
                return
            except ContextOverflowError:
                if self._transcript.prose or not self._transcript.shorten():
                    raise

    def _tool_choice(self) -> str | None:
        choice = self._settings.tool_choice
        if not self._settings.tools:
            return None
        if self._stopping:
            return "none"
        # A named tool opens the round; forced on every turn, it would leave no way to answer.
        return "auto" if self._progress.turns and choice not in ("none", "required") else choice

    def _validate(self, message: Message) -> Correction | None:
        output = self._settings.output
        if output and not message.tool_calls:
            try:
                self._output = output.read(message.text)
            except ValidationError as error:
                return Correction(say("invalid_output", faults(error)), "validator")
        return None

    async def _compare(self, message: Message) -> Correction | None:
        judge, faulted = self._settings.judge, self._faulted
        if judge is None or faulted is None or message.tool_calls:
            return None
        is_better = await prefers(judge, message, faulted.reply.message, self._transcript.conversation)
        return None if is_better else Correction(say("not_better"), "judge")

    async def _review(self, reply: Reply) -> Correction | None:
        judge, message = self._settings.judge, reply.message
        if judge is None or not (judge.calls if message.tool_calls else judge.answers):
            return None
        verdict = await self._verdict_on(message, judge)
        rejection = "rejected_call" if message.tool_calls else "rejected_answer"
        if isinstance(verdict, WrongContent | WrongForm):
            if judge.weighs and judge.accept_unsure and not message.tool_calls:
                self._faulted = _Faulted(reply, self._output, verdict)
            return Correction(say(rejection, verdict.reason, verdict.correction), "judge", verdict)
        if isinstance(verdict, CannotTell) and not judge.accept_unsure:
            return Correction(say(rejection, verdict.reason, ""), "judge", verdict)
        self._verdict = verdict
        return None

    async def _verdict_on(self, message: Message, judge: Judge) -> Verdict:
        verdicts = (attempt.correction.verdict for attempt in self._attempts)
        corrections = [verdict.correction for verdict in verdicts if isinstance(verdict, WrongContent | WrongForm)]
        case = (message, self._transcript.conversation, self._settings.tools.values(), corrections)
        again = False
        while (verdict := await review(judge, *case, again=again)) is None:
            self._spend_retry(message, Correction(say("unreadable_verdict"), "judge"))
            again = True
        return verdict

    def _spend_retry(self, message: Message, correction: Correction) -> None:
        self._attempts.append(Attempt(message, correction))
        self._output = None
        if len(self._attempts) > self._settings.max_retries:
            raise RetriesExhaustedError(self._attempts)

    async def _reason_to_stop(self, results: Sequence[ToolResult]) -> StopReason | None:
        self._progress.add(results)
        failures = self._progress.failures
        retried = [await self._runner.may_retry(each, failures[each.call.name]) for each in results if each.failed]
        self._may_repeat = self._progress.invites_repeat(results)
        if not all(retried):
            return "tool_error"
        if self._progress.is_cycling(self._settings.repeat_limit):
            return "repeat"
        return "max_rounds" if self._progress.turns >= self._settings.max_rounds else None

    def _why_it_answered(self, reply: Reply) -> StopReason:
        cause = reply.outcome.cause
        if cause == "length" or cause == "repeat":
            return cause
        call_was_required = self._tool_choice() not in (None, "auto", "none")
        return "tool_error" if call_was_required or (cause == "gave_up" and not self._output) else "answer"

    def _result(self, text: str, reason: StopReason) -> Result:
        return Result(
            text,
            reason,
            self._output,
            self._verdict,
            self._transcript.added,
            tuple(self._attempts),
            self._usage,
            tuple(self._traces),
        )
