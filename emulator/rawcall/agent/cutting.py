"""Cut text to a size, and mark the cut."""

from rawcall.agent.wording import say
from rawcall.backends.protocol import Backend

_ASSUMED_CONTEXT = 4096
_ASSUMED_BYTES_PER_TOKEN = 3
_MOST_CHARS_PER_TOKEN = 8  # so that a huge result is never tokenized whole


def cut(text: str, chars: int) -> str:
    if len(text) <= chars:
        return text
    mark = "\n" + say("cut_mark")
    return text[: max(0, chars - len(mark))] + mark


def fit(text: str, backend: Backend, share: float) -> str:
    """`text`, cut to a share of the backend's context."""
    budget = max(1, int((backend.context_size or _ASSUMED_CONTEXT) * share))
    if len(text.encode(errors="replace")) <= budget:
        return text
    chars = min(len(text), budget * _MOST_CHARS_PER_TOKEN)
    while chars:
        kept = cut(text, chars)
        tokens = backend.count_tokens(kept) or len(kept.encode(errors="replace")) // _ASSUMED_BYTES_PER_TOKEN
        if tokens <= budget:
            break
        chars = int(chars * 0.95 * budget / tokens)
    return cut(text, chars)
