"""What a message is about, where it only goes on from the exchange before it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from rawcall.aids.grounding import Source
from rawcall.aids.relevance import profile_of, request_stems, telling
from rawcall.aids.words import clipped, stems_of, words_of
from rawcall_parsers import Tool

_COURTESIES = frozenset(
    stems_of(
        "hello hi hey greetings greet greeting morning afternoon evening night bye goodbye thanks thank cheers welcome "
        "good great nice cool perfect lovely fine ok okay doing going meet appreciated sorry "
        "hallo guten tag morgen abend danke bonjour bonsoir salut merci hola buenos buenas gracias ciao grazie"
    )
)
_LONGEST_REPLY = 3  # telling words in an answer to a question
_LONGEST_FRAGMENT = 2  # and in "And in Madrid?"


def courtesy_of(request: str) -> float:
    """How much of a text is greetings and thanks, from 0 to 1."""
    stems = stems_of(clipped(request))
    return sum(stem in _COURTESIES for stem in stems) / len(stems) if stems else 0.0


def names_a_tool(text: str, tools: Sequence[Tool]) -> bool:
    words = request_stems(text)
    return any(profile_of(tool).name & words for tool in tools)


@dataclass(frozen=True)
class Topic:
    request: str
    earlier_request: str
    earlier_reply: str
    tools: Sequence[Tool]
    earlier_tool: str = ""  # the name of the last one that served the earlier request

    def text(self, arguments: Mapping[str, Any] | None = None) -> str:
        """The request, after whatever it leans on. A fragment leans on nothing unless the `arguments` use it."""
        request, words = self.request, len(telling(request_stems(self.request)))
        if not self.earlier_request or words > _LONGEST_REPLY or names_a_tool(request, self.tools):
            return request
        if self.earlier_reply.rstrip().endswith("?") and courtesy_of(request) < 0.5 and "no" not in words_of(request):
            return f"{self.earlier_request}\n{self.earlier_reply}\n{request}"
        before, now = Source(clipped(self.earlier_request)), Source(clipped(request))
        used = any(now.support(value) > before.support(value) for value in (arguments or {}).values())
        leans = used and words <= _LONGEST_FRAGMENT
        return "\n".join(filter(None, (self.earlier_tool, self.earlier_request, request))) if leans else request
