import pytest

from rawcall import Emulator, ScriptedBackend


@pytest.fixture
def scripted():
    """An emulator that neither steers nor masks, so that what is tested is the agent."""

    def make(*replies, repeat_limit=0, **backend):
        script = replies[0] if callable(replies[0]) else list(replies)
        return Emulator(ScriptedBackend(script, **backend), aids=False, repeat_limit=repeat_limit)

    return make


@pytest.fixture
def get_weather():
    def get_weather(city: str) -> str:
        """Get the weather in a city."""
        get_weather.cities.append(city)
        return f"sunny in {city}"

    get_weather.cities = []
    return get_weather


@pytest.fixture
def results():
    return lambda agent: [message.text for message in agent.history if message.role == "tool"]
