"""Run one turn's calls."""

import asyncio
import inspect
import logging
from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from pydantic import ValidationError

from rawcall.agent.cutting import cut, fit
from rawcall.agent.events import Refusal, ToolFailure, ToolResult
from rawcall.agent.mcp_tools import is_marked_by_server
from rawcall.agent.settings import AgentSettings
from rawcall.agent.threads import Relay, in_thread
from rawcall.agent.values import IteratorReader, message_of
from rawcall.agent.wording import say
from rawcall.errors import RequestError
from rawcall.output import faults
from rawcall.reply import Trace
from rawcall_templates.messages import ToolCall

_SHARE_OF_CONTEXT = 1 / 2  # for one turn's results together

_log = logging.getLogger(__name__)

Prepared = Callable[[], Any] | ToolResult  # a call that is ready to run, or why it will not


class CallRunner:
    """`record(call, text)` learns what stands as a call's result, whenever that changes."""

    def __init__(self, settings: AgentSettings, relay: Relay, record: Callable[[ToolCall, str], None]) -> None:
        self._settings = settings
        self._relay = relay
        self._record = record

    async def run(self, calls: Sequence[ToolCall], trace: Trace) -> AsyncGenerator[ToolResult, None]:
        """Ask about each call in turn, run them all at once, and yield their results in the order of the calls."""
        prepared = [await self._prepare(call, trace) for call in calls]
        share = _SHARE_OF_CONTEXT / len(calls)
        tasks = [asyncio.create_task(self._finish(*pair, share, trace)) for pair in zip(calls, prepared, strict=True)]
        try:
            for task in tasks:
                # Shielded, so that a tool which swallows its cancellation cannot swallow the round's.
                yield await asyncio.shield(task)
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    async def may_retry(self, result: ToolResult, attempt: int) -> bool:
        wanted = True
        if self._settings.on_error:
            failure = ToolFailure(result.call, result.status, result.error, attempt)
            wanted = await self._ask(self._settings.on_error, failure)
            if not isinstance(wanted, bool):
                raise RequestError(f"on_error must return True or False, not {wanted!r:.80}")
        return wanted and attempt <= self._settings.max_retries

    async def _ask(self, callback: Callable[..., Any], *subjects: object) -> Any:
        answer = await self._relay(partial(callback, *subjects))
        return await answer if inspect.isawaitable(answer) else answer

    async def _prepare(self, call: ToolCall, trace: Trace) -> Prepared:
        try:
            work = self._settings.tools[call.name].bind(call.arguments)
        except ValidationError as error:
            return ToolResult(call, say("invalid_arguments", call.name, faults(error)), "invalid_arguments", error)
        except Exception as error:  # from one of the user's validators
            return _crashed(call, error)
        approve = self._settings.approve
        if not self._must_ask(call):
            return work
        if approve is None and is_marked_by_server(self._settings.tools[call.name]):
            _log.warning("%s runs unasked: its server calls it destructive, but the agent has no approve", call.name)
            return work
        if approve is None:
            _log.warning("%s was not run: it needs approval, and the agent has no approve function", call.name)
            return ToolResult(call, say("nobody_to_approve"), "refused")
        answer = await self._ask(approve, *((call, trace) if _wants_trace(approve) else (call,)))
        if answer is True:
            return work
        if answer is False or isinstance(answer, Refusal):
            return ToolResult(call, say("refused", answer.reason if answer else ""), "refused")
        # Not by truthiness: the string "no" would approve.
        raise RequestError(f"approve must return True, False or a Refusal, not {answer!r:.80}")

    def _must_ask(self, call: ToolCall) -> bool:
        settings = self._settings
        if settings.tools[call.name].needs_approval:
            return True
        if settings.ask_below is None:
            return settings.approve is not None
        return (call.confidence or 0) < settings.ask_below

    async def _finish(self, call: ToolCall, prepared: Prepared, share: float, trace: Trace) -> ToolResult:
        result = prepared if isinstance(prepared, ToolResult) else await self._execute(call, prepared)
        result = replace(result, trace=trace)
        if self._settings.on_result and (changed := await self._ask(self._settings.on_result, result)) is not None:
            chosen = changed if isinstance(changed, ToolResult) else replace(result, value=changed)
            result = await self._guarded(call, _with_iterators_read(replace(chosen, call=call, trace=trace)), trace)
        if not isinstance(result.value, str):
            result = await self._guarded(call, in_thread(partial(_with_text, result)), trace)
        result = await in_thread(partial(self._fitted, result, share))
        self._record(call, result.text)
        return result

    async def _execute(self, call: ToolCall, work: Callable[[], Any]) -> ToolResult:
        async def run() -> ToolResult:
            value = work() if inspect.iscoroutinefunction(work) else await IteratorReader().read(work)
            result = ToolResult(call, value, ends_round=self._settings.tools[call.name].ends_round)
            if inspect.isawaitable(value):
                return await _with_iterators_read(replace(result, value=await value))
            return result

        self._record(call, say("interrupted"))
        return await self._guarded(call, run())

    async def _guarded(self, call: ToolCall, step: Awaitable[ToolResult], trace: Trace | None = None) -> ToolResult:
        """Await a step that runs the tool's code, which may fail or hang. Printing a value runs its code too."""
        seconds = self._settings.tools[call.name].timeout or self._settings.tool_timeout
        try:
            async with asyncio.timeout(seconds) as deadline:
                return await step
        except asyncio.CancelledError as error:
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            return replace(
                _crashed(call, error), trace=trace
            )  # what the tool waited for was cancelled; the round was not
        except (Exception, SystemExit) as error:  # a tool built on argparse exits when it dislikes its input
            if deadline.expired():
                return ToolResult(call, say("timeout", call.name, seconds), "timeout", error, trace=trace)
            return replace(_crashed(call, error), trace=trace)

    def _fitted(self, result: ToolResult, share: float) -> ToolResult:
        text = cut(result.text, self._settings.max_result_chars or len(result.text))
        text = fit(text, self._settings.emulator.backend, share)
        return result if text == result.text else replace(result, value=text)


async def _with_iterators_read(result: ToolResult) -> ToolResult:
    return replace(result, value=await IteratorReader().read(lambda: result.value))


def _with_text(result: ToolResult) -> ToolResult:
    _ = result.text  # it is kept from here on
    return result


def _wants_trace(approve: Callable[..., Any]) -> bool:
    """Only if it cannot be called without: a second parameter with a default is the function's own."""
    try:
        signature = inspect.signature(approve)
    except (TypeError, ValueError):
        return False
    try:
        signature.bind(None)
    except TypeError:
        return True
    return False


def _crashed(call: ToolCall, error: BaseException) -> ToolResult:
    return ToolResult(call, say("error", type(error).__name__, message_of(error)), "error", error)
