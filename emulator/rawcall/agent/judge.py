"""A model that reviews another's answers and calls."""

from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Literal

from pydantic import BaseModel, ValidationError

from rawcall.agent.cutting import fit
from rawcall.agent.threads import in_thread
from rawcall.agent.verdicts import CannotTell, NoCorrection, Verdict, WrongContent, WrongForm
from rawcall.agent.wording import say
from rawcall.emulator import Emulator
from rawcall.errors import RequestError
from rawcall.output import OutputType
from rawcall.tools import Tool
from rawcall_templates.messages import Message

_EARLIER_MESSAGES = 4  # enough to make sense of "And in Madrid?"
_say = partial(say, file="judge.jinja")


# One flat object with the reason first: a small model then gives its reason before it commits to a verdict.
class _Opinion(BaseModel):
    reason: str
    verdict: Literal["no_correction", "wrong_content", "wrong_form", "cannot_tell"]
    correction: str | None = None

    def typed(self) -> Verdict:
        match self.verdict:
            case "no_correction":
                return NoCorrection(self.reason)
            case "wrong_content":
                return WrongContent(self.reason, self.correction or self.reason)
            case "wrong_form":
                return WrongForm(self.reason, self.correction or self.reason)
            case "cannot_tell":
                return CannotTell(self.reason)


_OPINION = OutputType(_Opinion)


@dataclass(frozen=True)
class Judge:
    """Reviews each answer, and each turn's calls before they run, against the instructions and the request."""

    emulator: Emulator
    _: KW_ONLY
    criteria: str = ""  # added to the judge's own instructions
    answers: bool = True
    calls: bool = True
    accept_unsure: bool = True  # whether `CannotTell` lets a reply through
    max_tokens: int = 200

    def __post_init__(self) -> None:
        if not isinstance(self.emulator, Emulator):
            raise RequestError(f"a judge needs an Emulator, not {self.emulator!r:.80}")


async def review(
    judge: Judge,
    reply: Message,
    conversation: Sequence[Message],
    tools: Iterable[Tool],
    corrections: Sequence[str],
    *,
    again: bool,
) -> Verdict | None:
    """The judge's verdict on `reply`, or None if it could not be read. `again` says that the last could not."""
    spoken = [message for message in conversation if message.role != "system"]
    asked = max((index for index, message in enumerate(spoken) if message.role == "user"), default=-1)

    def evidence(messages: Sequence[Message], share: float) -> str:
        return fit(_say("transcript", messages), judge.emulator.backend, share)

    def write_case() -> str:
        return _say(
            "case",
            instructions="\n".join(message.text for message in conversation if message.role == "system"),
            earlier=evidence(spoken[: max(asked, 0)][-_EARLIER_MESSAGES:], 1 / 8),
            request=spoken[asked].text if asked >= 0 else "",
            steps=evidence(spoken[asked + 1 :], 1 / 2),
            tools=tools,
            corrections=corrections,
            reply=reply,
            again=again,
        )

    messages = [Message("system", _say("duty", judge.criteria)), Message("user", await in_thread(write_case))]
    # The agent counts every retry, so the emulator must not add its own.
    opinion = await judge.emulator.with_options(max_retries=0).acomplete(
        messages, response_format=_OPINION.response_format, max_tokens=judge.max_tokens
    )
    try:
        read: _Opinion = _OPINION.read(opinion.text)
    except ValidationError:
        return None
    return read.typed()
