"""What a model said to a case, and the journal that lets an interrupted run go on."""

import json
import time
from contextlib import suppress
from hashlib import sha256
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict

import rawcall
import rawcall_parsers
import rawcall_templates
from rawcall import Emulator
from rawcall.errors import RequestError
from rawcall.evaluation.cases import Case
from rawcall.models.cache import cache_folder
from rawcall.reply import Weighing


class AnsweredCall(BaseModel):
    model_config = ConfigDict(frozen=True)

    name: str
    arguments: dict[str, Any]


class Answer(BaseModel):
    model_config = ConfigDict(frozen=True)

    content: str = ""
    calls: list[AnsweredCall] = []
    confidences: list[float | None] = []  # one for each call
    cut_off: bool = False
    error: str | None = None  # why the request was refused
    seconds: float = 0.0
    weighings: list[Weighing] = []  # for `rawcall tune`


def ask(emulator: Emulator, case: Case, max_tokens: int) -> Answer:
    """A refused request is a failed case. A broken model or engine is no fact about the case, and raises."""
    start = time.perf_counter()
    try:
        reply = emulator.complete(case.messages, tools=case.tools, temperature=0.0, max_tokens=max_tokens)
    except RequestError as error:
        return Answer(error=str(error))
    return Answer(
        content=reply.text,
        calls=[AnsweredCall(name=call.name, arguments=dict(call.arguments)) for call in reply.tool_calls],
        confidences=[call.confidence for call in reply.tool_calls],
        cut_off=reply.finish_reason == "length",
        seconds=round(time.perf_counter() - start, 3),
        weighings=reply.trace.weighings,
    )


class Journal:
    """The answers given under one set of conditions. Verdicts are not kept, so a corrected label needs no new run."""

    def __init__(self, conditions: object) -> None:
        self._path = cache_folder() / "evaluations" / f"{_digest([conditions, _software()])}.jsonl"
        self._path.parent.mkdir(parents=True, exist_ok=True)
        self._answers: dict[str, Answer] = {}
        for line in self._path.read_bytes().splitlines() if self._path.exists() else ():
            with suppress(ValueError, TypeError):  # a line that an interruption cut short
                question, answer = json.loads(line)
                self._answers[question] = Answer.model_validate(answer)

    def recall(self, case: Case) -> Answer | None:
        return self._answers.get(_question(case))

    def record(self, case: Case, answer: Answer) -> None:
        with self._path.open("a", encoding="ascii") as file:
            # The line break comes first, so that a record never joins on to half of another.
            file.write("\n" + json.dumps([_question(case), answer.model_dump()]))
        self._answers[_question(case)] = answer

    def discard(self) -> None:
        self._answers.clear()
        self._path.unlink(missing_ok=True)


def file_state(path: Path) -> tuple[str, int, int]:
    """Tells one version of a file from another without reading gigabytes."""
    status = path.stat()
    return str(path.resolve()), status.st_size, status.st_mtime_ns


def _question(case: Case) -> str:
    return _digest([case.messages, case.tools])


def _digest(value: Any) -> str:
    return sha256(json.dumps(value).encode()).hexdigest()[:32]


def _software() -> list[str]:
    """rawcall by its files, since an edit to a prompt in a checkout changes no version number."""
    marks = [
        sha256(path.read_bytes()).hexdigest()
        for package in (rawcall, rawcall_parsers, rawcall_templates)
        for path in sorted(Path(package.__path__[0]).rglob("*"))
        if path.suffix != ".pyc" and path.is_file()
    ]
    for library in ("llama-cpp-python", "llguidance"):
        with suppress(PackageNotFoundError):
            marks.append(version(library))
    return marks
