"""Notice a round that is getting nowhere."""

import json
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from rawcall.agent.events import ToolResult
from rawcall.turn.exchanges import PastCall


@dataclass(frozen=True)
class _Turn:
    outcomes: object  # equal for two turns with the same calls and results
    tries_allowed: int  # above the limit where a result says that asking again could give another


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
        tries = max(
            (PastCall(each.call, each.text, 0).tries_allowed for each in results if each.status == "ok"), default=0
        )
        # A turn with a failure equals no other: trying it again is a retry, which has its own limit.
        self._turns.append(_Turn(object() if self.invites_repeat(results) else outcomes, tries))

    def invites_repeat(self, results: Sequence[ToolResult]) -> bool:
        return any(each.failed or (each.status == "ok" and each.call.name in self._repeatable) for each in results)

    def is_cycling(self, limit: int) -> bool:
        """Whether the latest turns are one sequence of calls and results, `limit` times over (and at least twice)."""
        for length in range(1, self.turns // 2 + 1) if limit else ():
            sequence = self._turns[-length:]
            times = max(limit, 2, *(turn.tries_allowed for turn in sequence))
            if length * times <= self.turns and self._turns[-length * times :] == sequence * times:
                return True
        return False
