import pytest

from rawcall_parsers import Toolset

TEXT, WHOLE, FLAG = {"type": "string"}, {"type": "integer"}, {"type": "boolean"}


def define(name, description, required, optional=None):
    parameters = {"type": "object", "properties": required | (optional or {}), "required": list(required)}
    return {"name": name, "description": description, "parameters": parameters}


@pytest.fixture(scope="session")
def definitions():
    return [
        define("get_weather", "Get the weather in a city.", {"city": TEXT}, {"unit": {"enum": ["celsius", "kelvin"]}}),
        define("set_timer", "Start a countdown timer.", {"minutes": WHOLE}),
        define("book_cabin", "Book a ferry cabin.", {"port": TEXT}, {"berths": WHOLE, "window": FLAG, "note": TEXT}),
        define("find_member", "Find a member by email.", {"email": TEXT}),
        define("list_loans", "List the loans of a member.", {"member_id": TEXT}),
    ]


@pytest.fixture(scope="session")
def toolset(definitions):
    return Toolset(definitions)
