"""Notice a round that is getting nowhere."""

import json
from collections import Counter
from collections.abc import Sequence

from rawcall.agent.events import ToolResult


class Progress:
    def __init__(self) -> None:
        self.failures: Counter[str] = Counter()  # by tool: the turns in a row in which it failed
        self._turns: list[object] = []

    @property
    def turns(self) -> int:
        return len(self._turns)

    def add(self, results: Sequence[ToolResult]) -> None:
        failed = {result.call.name for result in results if result.failed}
        self.failures.update(failed)
        for name in {result.call.name for result in results} - failed:
            del self.failures[name]
        outcomes = {(each.call.name, json.dumps(each.call.arguments, sort_keys=True), each.text) for each in results}
        # A turn with a failure equals no other: trying it again is a retry, which has its own limit.
        self._turns.append(object() if failed else outcomes)

    def is_cycling(self, limit: int) -> bool:
        """Whether the latest turns are one sequence of calls and results, `limit` times over (and at least twice)."""
        if not limit:
            return False
        times = max(limit, 2)
        return any(
            self._turns[-length * times :] == self._turns[-length:] * times
            for length in range(1, self.turns // times + 1)
        )
