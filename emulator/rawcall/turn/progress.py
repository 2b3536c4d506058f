"""How far a request has come: the calls that were made for it, and what an earlier look at it has decided."""

from dataclasses import dataclass

from rawcall.turn.dictation import Dictated
from rawcall.turn.likelihoods import Likelihoods
from rawcall.turn.plan import Plan
from rawcall_parsers import Call
from rawcall_parsers.toolset import ToolSpec
from rawcall_templates.dialects import CallLike


@dataclass(frozen=True)
class Settled:
    tool: ToolSpec | None = None
    chance: float = 1.0  # that it is the right tool
    is_due: bool = False
    doubted: str = ""  # a tool that the message by itself forbids, may not mean, or lacks a value for
    entry: str = ""  # of a list, which the user has chosen for this tool
    dictated: Dictated | None = None  # the message, where it is the text that we asked for
    needs_a_yes: bool = False  # for any action, as where an order may only be the text that we asked for


class TurnProgress:
    def __init__(self, plan: Plan, model: Likelihoods, settled: Settled) -> None:
        self._tools, self._past, self._model = plan.request.tools, plan.exchanges[-1].past_calls, model
        self.settled = settled
        self.sent: list[Call] = []  # in this reply
        self.chances: dict[str, float] = {}  # of the choices behind the latest call, by question
        self.ordered: dict[str, str] = {}  # by tool, the part of the request that was found to ask for it

    @property
    def made(self) -> list[CallLike]:
        """The calls since the request, in earlier replies and in this one."""
        return [*(past.call for past in self._past), *self.sent]

    @property
    def done(self) -> list[CallLike]:
        """Those of them that serve the request. One that failed serves nothing."""
        return [*(past.call for past in self._past if past.has_served), *self.sent]

    @property
    def has_acted(self) -> bool:
        return any(map(self.acts, self.made))

    @property
    def may_ask(self) -> bool:
        """A question cannot share a reply with a call, and after an action it is too late for "nothing yet"."""
        return not (self.sent or self.has_acted)

    def acts(self, call: CallLike) -> bool:
        return call.name in self._tools and self._model.of_acting(self._tools[call.name]) > 0
