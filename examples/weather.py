"""One question, two calls at once.

python examples/weather.py [MODEL]
"""

import sys

from rawcall import Agent, Emulator
from rawcall.agent import ToolResult

FORECASTS = {"paris": "18°C and sunny", "berlin": "11°C and raining"}


def get_weather(city: str) -> str:
    """Get the current weather in a city.

    Args:
        city: The name of the city.
    """
    return f"{city}: {FORECASTS.get(city.lower(), 'no report')}"


def main(emulator: Emulator) -> None:
    agent = Agent(emulator, tools=[get_weather])
    for event in agent.stream("What is the weather in Paris and Berlin?"):
        if isinstance(event, ToolResult):
            print(f"{event.call.name}({event.call.arguments_json}) -> {event.text}")
    print(agent.history[-1].text)


if __name__ == "__main__":
    with Emulator(*sys.argv[1:2]) as emulator:
        main(emulator)
