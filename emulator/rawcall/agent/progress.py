"""Notice a round that is getting nowhere."""

import json
import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from rawcall.agent.events import ToolResult

_MOST_POLLS = 20
_OPENING = 200  # characters; further on in a result, these words are data
# A match only lets the model ask again. A tool that says it in other words is marked as repeatable.
_NOT_YET = re.compile(
    r"\b(pending|queued|waiting|running|processing|in.progress|not (yet )?(ready|done|finished)|busy|try again)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class _Turn:
    outcomes: object  # equal for two turns with the same calls and results
    is_waiting: bool


class Progress:
    def __init__(self, repeatable: Collection[str]) -> None:
        self.failures: Counter[str] = Counter()  # by tool: the turns in a row in which it failed
        self._repeatable = repeatable
        self._turns: list[_Turn] = []

    @property
    def turns(self) -> int:
        return len(self._turns)

    def add(self, results: Sequence[ToolResult]) -> None:
        failed = {result.call.name for result in results if result.failed}
        self.failures.update(failed)
        for name in {result.call.name for result in results} - failed:
            del self.failures[name]
        outcomes = {(each.call.name, json.dumps(each.call.arguments, sort_keys=True), each.text) for each in results}
        is_waiting = any(each.status == "ok" and _NOT_YET.search(each.text, 0, _OPENING) for each in results)
        # A turn with a failure equals no other: trying it again is a retry, which has its own limit.
        self._turns.append(_Turn(object() if self.invites_repeat(results) else outcomes, is_waiting))

    def invites_repeat(self, results: Sequence[ToolResult]) -> bool:
        return any(each.failed or (each.status == "ok" and each.call.name in self._repeatable) for each in results)

    def is_cycling(self, limit: int) -> bool:
        """Whether the latest turns are one sequence of calls and results, `limit` times over (and at least twice)."""
        for length in range(1, self.turns // 2 + 1) if limit else ():
            sequence = self._turns[-length:]
            times = max(limit, _MOST_POLLS if any(turn.is_waiting for turn in sequence) else 2)
            if length * times <= self.turns and self._turns[-length * times :] == sequence * times:
                return True
        return False
