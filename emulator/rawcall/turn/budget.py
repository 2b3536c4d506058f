"""What a turn may still spend, and why it stopped."""

from rawcall.reply import FinishReason, StopCause


class Budget:
    """Only what is sent to the caller counts as spent: a discarded draft does not."""

    def __init__(self, max_tokens: int, max_retries: int) -> None:
        self._max_tokens = max_tokens
        self._retries_left = max_retries
        self.spent = 0
        self.cause: StopCause = "answer"

    @property
    def tokens_left(self) -> int:
        return self._max_tokens - self.spent

    @property
    def is_used_up(self) -> bool:
        return self.cause == "length"

    @property
    def finish_reason(self) -> FinishReason:
        return "length" if self.is_used_up else "tool_calls" if self.cause == "calls" else "stop"

    def spend(self, tokens: int) -> None:
        self.spent += min(tokens, self.tokens_left)

    def take_retry(self) -> bool:
        self._retries_left -= 1
        return self._retries_left >= 0

    def stop(self, cause: StopCause) -> None:
        """A later cause replaces an earlier one, but for "length": a client must learn that a reply was cut off."""
        if not self.is_used_up:
            self.cause = cause
