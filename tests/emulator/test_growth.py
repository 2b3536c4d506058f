"""The work of a turn grows linearly. It is counted in function calls, which do not depend on the machine's load."""

import cProfile
import pstats
import re
from dataclasses import replace

import pytest

from rawcall import ContextOverflowError, Emulator, ScriptedBackend
from rawcall.backends.protocol import Abilities


def tool(name, description):
    parameters = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
    return {"type": "function", "function": {"name": name, "description": description, "parameters": parameters}}


def function_calls_in(work):
    with cProfile.Profile() as profile:
        work()
    return pstats.Stats(profile).total_calls


class Reciter(ScriptedBackend):
    """Goes on with one reply from wherever the prompt has reached, and under a grammar stops after each call."""

    def __init__(self, reply, parameters, grammar):
        super().__init__(self._rest, context_size=100_000)
        self.abilities = Abilities(prefill=True, grammar=grammar, probabilities=grammar)
        self.traits = replace(self.traits, parameters=parameters)
        self._whole = reply

    def _rest(self, job):
        rest = self._whole.removeprefix(job.prompt.rpartition("assistant\n")[2])
        return re.match(r".*?\)[,\]]", rest)[0] if job.grammar else rest


def test_the_work_of_a_refusal_is_linear_in_messages_and_tools_together():
    emulator = Emulator(ScriptedBackend((), context_size=64), trim_history=False)

    def cost(exchanges, tool_count):
        turns = [{"role": role, "content": f"City {n}"} for n in range(exchanges) for role in ("user", "assistant")]
        tools = [tool(f"look_{n}", f"Look up city {n} in list {exchanges}.") for n in range(tool_count)]
        messages = [*turns, {"role": "user", "content": "Hello"}]
        return function_calls_in(lambda: pytest.raises(ContextOverflowError, emulator.stream, messages, tools=tools))

    cost(9, 9)  # whatever is loaded on first use
    assert cost(200, 128) < 6 * cost(50, 32)


@pytest.mark.parametrize(
    ("parameters", "grammar"), [(10**8, True), (10**10, True), (10**10, False)], ids=["led", "guided", "unguided"]
)
def test_the_work_of_a_reply_is_linear_in_its_calls(parameters, grammar):
    def cost(count):
        cities = [f"Town{number}" for number in range(count)]
        calls = ", ".join(f'weather(city="{city}")' for city in cities)
        emulator = Emulator(Reciter(f"[{calls}]", parameters, grammar))
        question, tools = f"Get the weather in {', '.join(cities)}.", [tool("weather", "Get the weather in a city.")]
        replies = []
        work = function_calls_in(lambda: replies.append(emulator.complete(question, tools=tools)))
        assert [call.arguments["city"] for call in replies[0].tool_calls] == cities
        return work

    cost(2)
    assert cost(60) < 9 * cost(10)
