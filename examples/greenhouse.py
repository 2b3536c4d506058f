"""Three tools, and model-written requests with their right calls, for the tutorial in docs/teaching.md.

python examples/greenhouse.py > cases.jsonl
"""

import json
from typing import Literal

from rawcall import Tool


def water(bed: str, minutes: int | None = None) -> str:
    """Water a bed of plants."""
    return f"Watering the {bed} for {minutes or 5} minutes."


def set_vents(position: Literal["open", "half", "closed"]) -> str:
    """Move the roof vents."""
    return f"The vents are {position}."


def read_sensor(sensor: Literal["temperature", "humidity", "light"]) -> str:
    """Read one of the greenhouse's sensors."""
    return {"temperature": "24°C", "humidity": "61%", "light": "18,000 lux"}[sensor]


# By tool, each request with its arguments.
REQUESTS = {
    "water": {
        "Water the tomatoes": {"bed": "tomatoes"},
        "Give the basil a drink": {"bed": "basil"},
        "Give the ferns a drink, please": {"bed": "ferns"},
        "The peppers look thirsty": {"bed": "peppers"},
        "The orchids look dry": {"bed": "orchids"},
        "Water the lettuce for 10 minutes": {"bed": "lettuce", "minutes": 10},
        "Sprinkle the seedlings for two minutes": {"bed": "seedlings", "minutes": 2},
        "Soak the cucumbers for half an hour": {"bed": "cucumbers", "minutes": 30},
        "Strawberries, 8 minutes": {"bed": "strawberries", "minutes": 8},
    },
    "set_vents": {
        "Open the vents": {"position": "open"},
        "Let some air in": {"position": "open"},
        "Let the fresh air in, it's stuffy": {"position": "open"},
        "Shut the roof": {"position": "closed"},
        "Shut everything up for the night": {"position": "closed"},
        "Rain is coming, close up": {"position": "closed"},
        "Open the roof just a crack": {"position": "half"},
        "Leave the vents open a crack": {"position": "half"},
        "Vents halfway": {"position": "half"},
    },
    "read_sensor": {
        "How warm is it in there?": {"sensor": "temperature"},
        "Is it cold in there?": {"sensor": "temperature"},
        "How many degrees is it?": {"sensor": "temperature"},
        "How damp is the air?": {"sensor": "humidity"},
        "Is it too damp inside?": {"sensor": "humidity"},
        "What's the humidity?": {"sensor": "humidity"},
        "How bright is it?": {"sensor": "light"},
        "Is it bright enough in there?": {"sensor": "light"},
        "How much sun are we getting?": {"sensor": "light"},
    },
}
NO_CALL = [
    "Hello there",
    "Thanks, that's all",
    "Thanks a lot",
    "Don't water the roses",
    "Don't open the vents today",
    "I already watered the beans",
    "I already shut the roof myself",
    "Is a tomato a fruit?",
    "Is mint a herb?",
]

if __name__ == "__main__":
    tools = [Tool(function).definition for function in (water, set_vents, read_sensor)]
    cases = [
        (name, request, [{name: {key: [value] for key, value in arguments.items()}}])
        for name, requests in REQUESTS.items()
        for request, arguments in requests.items()
    ]
    for kind, request, expected in cases + [("no call", request, []) for request in NO_CALL]:
        messages = [{"role": "user", "content": request}]
        print(json.dumps({"id": request, "kind": kind, "messages": messages, "tools": tools, "expected": expected}))
