"""A backend that says what it is told to, for tests that need no weights."""

import re
import threading
from collections.abc import Callable, Generator, Iterable

from rawcall.backends.protocol import Abilities, Finish, Job, Piece
from rawcall.errors import Cancelled, ModelError
from rawcall_templates.traits import ModelTraits

_TOKEN = re.compile(r"\s?\w{1,8}|\s?[^\w\s]{1,2}|\s")
_JOBS_KEPT = 100
_CHATML = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{{ '<|im_start|>assistant\\n' }}"
)


class ScriptedBackend:
    """Writes each of `script` in turn, or what `script(job)` returns. A retry takes the next one.

    `delay` is the seconds that each token takes. `jobs` holds the latest jobs, with their prompts.
    """

    abilities = Abilities()
    traits = ModelTraits(name="scripted", chat_template=_CHATML, special_tokens=("<|im_start|>", "<|im_end|>"))

    def __init__(
        self, script: str | Iterable[str] | Callable[[Job], str], *, delay: float = 0.0, context_size: int | None = 4096
    ) -> None:
        self._script = script if callable(script) else iter([script] if isinstance(script, str) else script)
        self._delay = delay
        self._lock = threading.Lock()
        self.context_size = context_size
        self.jobs: list[Job] = []

    def generate(self, job: Job) -> Generator[Piece | Finish, None, None]:
        tokens = _TOKEN.findall(self._next_reply(job))
        for token in tokens[: job.max_tokens]:
            if job.cancel.wait(self._delay):
                raise Cancelled("the turn was cancelled")
            yield Piece(token)
        written = min(len(tokens), job.max_tokens)
        yield Finish("length" if written < len(tokens) else "stop", completion_tokens=written)

    def count_tokens(self, text: str) -> int:
        return len(_TOKEN.findall(text))

    def close(self) -> None:
        """There is nothing to free."""

    def _next_reply(self, job: Job) -> str:
        with self._lock:
            self.jobs.append(job)
            del self.jobs[:-_JOBS_KEPT]
            if not callable(self._script):
                if (reply := next(self._script, None)) is None:
                    raise ModelError("the script has no reply left")
                return reply
        return self._script(job)
