"""Finds stop strings in a text that arrives in pieces."""

from collections.abc import Sequence


class StopFilter:
    """Passes a text on up to its first stop string, holding back only what may yet prove to be one."""

    def __init__(self, stops: Sequence[str]) -> None:
        self._stops = stops
        self._held = ""
        self.met: str | None = None

    def feed(self, text: str) -> str:
        if self.met is not None:
            return ""
        window, self._held = self._held + text, ""
        if found := [(at, stop) for stop in self._stops if (at := window.find(stop)) >= 0]:
            at, self.met = min(found)
            return window[:at]
        ready = min((_where_begun(stop, window) for stop in self._stops), default=len(window))
        self._held = window[ready:]
        return window[:ready]

    def flush(self) -> str:
        held, self._held = self._held, ""
        return held


def _where_begun(stop: str, text: str) -> int:
    """Where the text's end starts to spell the stop string; its length if it does not."""
    at = text.find(stop[0], max(0, len(text) - len(stop) + 1))
    while at >= 0 and not stop.startswith(text[at:]):
        at = text.find(stop[0], at + 1)
    return len(text) if at < 0 else at
