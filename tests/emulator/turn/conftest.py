import json
from dataclasses import replace

import pytest

from rawcall import Emulator, ScriptedBackend
from rawcall.backends.protocol import Abilities, Piece

LARGE = 8_000_000_000
OPENERS = ("[", "<tool_call>")


class GuidedBackend(ScriptedBackend):
    """Writes one reply a job, which its grammar must allow.

    A free job that opens a call is cut short and run again under a grammar, and so is a look at the first token. Such a
    job leaves its reply for the next.
    """

    abilities = Abilities(prefill=True, grammar=True, probabilities=True)

    def __init__(self, replies, parameters, allows, context_size, markers, logprob):
        super().__init__(self._reply, context_size=context_size)
        self.traits = replace(
            self.traits, parameters=parameters, special_tokens=(*self.traits.special_tokens, *markers)
        )
        self.unused = list(replies)
        self._allows = allows
        self._logprob = logprob

    @property
    def grammar_jobs(self):
        return [job for job in self.jobs if job.grammar]

    def generate(self, job):
        for item in super().generate(job):
            yield replace(item, logprob=self._logprob) if isinstance(item, Piece) else item

    def _reply(self, job):
        if job.grammar is None and (job.max_tokens == 1 or self.unused[0].lstrip().startswith(OPENERS)):
            return self.unused[0]
        reply = self.unused.pop(0)
        assert job.grammar is None or self._allows(job.grammar, reply), f"the grammar forbids {reply!r}"
        return reply


@pytest.fixture
def guided(allows):
    def build(*replies, parameters=LARGE, obeys=True, context_size=4096, markers=(), logprob=None, **options):
        check = allows if obeys else lambda *_: True
        return Emulator(GuidedBackend(replies, parameters, check, context_size, markers, logprob), **options)

    return build


@pytest.fixture
def unguided():
    def build(*replies, context_size=4096, **options):
        return Emulator(ScriptedBackend(replies, context_size=context_size), **options)

    return build


@pytest.fixture
def tools():
    def get_weather(city: str):
        """Get the weather in a city."""

    def set_timer(minutes: int):
        """Set a timer."""

    return [get_weather, set_timer]


@pytest.fixture
def calls():
    """A reply's calls, each as its name and values."""
    return lambda reply: [(call.name, *call.arguments.values()) for call in reply.tool_calls]


@pytest.fixture
def weather_round():
    """A request, and then a call and its result for each (city, result)."""

    def build(*steps, request="What is the weather in Paris and Berlin?", role="user"):
        messages = [{"role": role, "content": request}]
        for number, (city, result) in enumerate(steps):
            function = {"name": "get_weather", "arguments": json.dumps({"city": city})}
            messages.append({"role": "assistant", "tool_calls": [{"id": f"c{number}", "function": function}]})
            messages.append({"role": "tool", "tool_call_id": f"c{number}", "content": result})
        return messages

    return build
