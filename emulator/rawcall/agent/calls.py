"""Run one turn's calls."""

import asyncio
import inspect
from collections.abc import AsyncGenerator, Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from pydantic import ValidationError

from rawcall.agent.cutting import cut, fit
from rawcall.agent.events import Refusal, ToolFailure, ToolResult
from rawcall.agent.settings import AgentSettings
from rawcall.agent.threads import Relay, in_thread
from rawcall.agent.wording import faults, say
from rawcall.errors import RequestError
from rawcall_templates.messages import ToolCall

_SHARE_OF_CONTEXT = 1 / 2  # for one turn's results together

Prepared = Callable[[], Any] | ToolResult  # a call that is ready to run, or why it will not


class CallRunner:
    """`record(call, text)` learns what stands as a call's result, whenever that changes."""

    def __init__(self, settings: AgentSettings, relay: Relay, record: Callable[[ToolCall, str], None]) -> None:
        self._settings = settings
        self._relay = relay
        self._record = record

    async def run(self, calls: Sequence[ToolCall]) -> AsyncGenerator[ToolResult, None]:
        """Ask about each call in turn, run them all at once, and yield their results in the order of the calls."""
        prepared = [await self._prepare(call) for call in calls]
        share = _SHARE_OF_CONTEXT / len(calls)
        tasks = [asyncio.create_task(self._finish(*pair, share)) for pair in zip(calls, prepared, strict=True)]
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

    async def _ask(self, callback: Callable[[Any], Any], subject: object) -> Any:
        answer = await self._relay(partial(callback, subject))
        return await answer if inspect.isawaitable(answer) else answer

    async def _prepare(self, call: ToolCall) -> Prepared:
        try:
            work = self._settings.tools[call.name].bind(call.arguments)
        except ValidationError as error:
            return ToolResult(call, say("invalid_arguments", call.name, faults(error)), "invalid_arguments", error)
        except Exception as error:  # from one of the user's validators
            return _crashed(call, error)
        answer = await self._ask(self._settings.approve, call) if self._settings.approve else True
        if answer is True:
            return work
        if answer is False or isinstance(answer, Refusal):
            return ToolResult(call, say("refused", answer.reason if answer else ""), "refused")
        # Not by truthiness: the string "no" would approve.
        raise RequestError(f"approve must return True, False or a Refusal, not {answer!r:.80}")

    async def _finish(self, call: ToolCall, prepared: Prepared, share: float) -> ToolResult:
        result = prepared if isinstance(prepared, ToolResult) else await self._execute(call, prepared)
        if self._settings.on_result and (changed := await self._ask(self._settings.on_result, result)) is not None:
            result = replace(changed, call=call) if isinstance(changed, ToolResult) else replace(result, value=changed)
        result = await in_thread(partial(self._fitted, result, share))
        self._record(call, result.text)
        return result

    async def _execute(self, call: ToolCall, work: Callable[[], Any]) -> ToolResult:
        tool = self._settings.tools[call.name]
        seconds = tool.timeout or self._settings.tool_timeout
        self._record(call, say("interrupted"))
        try:
            async with asyncio.timeout(seconds) as deadline:
                value = work() if inspect.iscoroutinefunction(work) else await in_thread(work)
                if inspect.isawaitable(value):
                    value = await value
        except asyncio.CancelledError as error:
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            return _crashed(call, error)  # what the tool waited for was cancelled; the round was not
        except (Exception, SystemExit) as error:  # a tool built on argparse exits when it dislikes its input
            if deadline.expired():
                return ToolResult(call, say("timeout", call.name, seconds), "timeout", error)
            return _crashed(call, error)
        return ToolResult(call, value, ends_round=tool.ends_round)

    def _fitted(self, result: ToolResult, share: float) -> ToolResult:
        text = cut(result.text, self._settings.max_result_chars or len(result.text))
        text = fit(text, self._settings.emulator.backend, share)
        return result if text == result.text else replace(result, value=text)


def _crashed(call: ToolCall, error: BaseException) -> ToolResult:
    return ToolResult(call, say("error", type(error).__name__, " ".join(str(error).split())), "error", error)
