"""A model that reviews another's answers and calls."""

from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Literal

from pydantic import BaseModel

from rawcall.agent.cutting import fit
from rawcall.agent.threads import in_thread
from rawcall.agent.verdicts import CannotTell, NoCorrection, Verdict, WrongContent, WrongForm
from rawcall.agent.weighing import Weigher
from rawcall.agent.wording import say
from rawcall.emulator import Emulator
from rawcall.errors import RequestError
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


@dataclass(frozen=True)
class Judge:
    """Reviews each answer, and each turn's calls before they run, against the instructions and the request."""

    emulator: Emulator
    _: KW_ONLY
    criteria: str = ""  # added to the judge's own instructions
    answers: bool = True
    calls: bool = True
    accept_unsure: bool = True  # whether a reply may stand that the judge has not approved
    max_tokens: int = 200

    def __post_init__(self) -> None:
        if not isinstance(self.emulator, Emulator):
            raise RequestError(f"a judge needs an Emulator, not {self.emulator!r:.80}")

    @property
    def weighs(self) -> bool:
        """Whether it is asked by likelihood. On a backend that cannot score, it writes its verdict instead."""
        return self.emulator.backend.abilities.scoring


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
    case = await in_thread(partial(_write_case, judge, conversation, tools if reply.tool_calls else ()))
    if judge.weighs:
        text = _say("spelled", reply.tool_calls) or reply.text
        weigher = Weigher(judge.emulator, judge.criteria, case)
        return await weigher.verdict(text, judge.max_tokens, is_call=bool(reply.tool_calls))
    question = _say("question", case, corrections, reply, again)
    messages = [Message("system", _say("duty", judge.criteria)), Message("user", question)]
    # The agent counts every retry, so the emulator must not add its own.
    opinion = await judge.emulator.with_options(max_retries=0).acomplete(
        messages, response_format=_Opinion, max_tokens=judge.max_tokens
    )
    return opinion.parsed.typed() if isinstance(opinion.parsed, _Opinion) else None


async def prefers(judge: Judge, new: Message, old: Message, conversation: Sequence[Message]) -> bool:
    """Whether a judge that weighs finds the new answer clearly better than the old."""
    case = await in_thread(partial(_write_case, judge, conversation, ()))
    return await Weigher(judge.emulator, judge.criteria, case).prefers(new.text, old.text)


def _write_case(judge: Judge, conversation: Sequence[Message], tools: Iterable[Tool]) -> str:
    spoken = [message for message in conversation if message.role != "system"]
    asked = max((index for index, message in enumerate(spoken) if message.role == "user"), default=-1)

    def evidence(messages: Sequence[Message], share: float) -> str:
        return fit(_say("transcript", messages), judge.emulator.backend, share)

    return _say(
        "case",
        instructions="\n".join(message.text for message in conversation if message.role == "system"),
        earlier=evidence(spoken[: max(asked, 0)][-_EARLIER_MESSAGES:], 1 / 8),
        request=spoken[asked].text if asked >= 0 else "",
        steps=evidence(spoken[asked + 1 :], 1 / 2),
        tools=tools,
    )
