import pytest

from rawcall.aids.arguments import amend, with_numbers_from
from rawcall.aids.grounding import Source
from rawcall_parsers import Toolset

KIEL = {"port": "Kiel"}


@pytest.mark.parametrize(
    ("request_", "drafted", "sent"),
    [
        ("A cabin from Kiel.", KIEL | {"berths": 4, "window": True, "note": "Port Louis"}, KIEL),
        ("A cabin from Kiel with two berths.", KIEL | {"berths": 2}, KIEL | {"berths": 2}),
        ("A cabin from Kiel with a window.", KIEL, KIEL | {"window": True}),
        ("A cabin from Kiel without a window.", KIEL, KIEL),
        ("A cabin from Portland, Maine.", {"port": "Portland"}, {"port": "Portland, Maine"}),
        ("Cabins from Kiel, Oslo and Riga.", KIEL, KIEL),
        ("A cabin, please.", KIEL, KIEL),
    ],
)
def test_optional_values_follow_the_request(toolset, request_, drafted, sent):
    assert amend(toolset["book_cabin"], drafted, request_, Source(request_)) == sent


def test_a_unit_that_the_request_names_is_filled_in(toolset):
    request = "The weather in Turku, in kelvin."
    assert amend(toolset["get_weather"], {"city": "Turku"}, request, Source(request))["unit"] == "kelvin"


@pytest.mark.parametrize(
    ("properties", "sent"),
    [
        ({"city": {}}, "Portland"),
        ({"city": {"description": "With its state."}}, "Portland, Maine"),
        ({"place": {}, "state": {}}, "Portland"),
    ],
)
def test_a_region_is_added_only_where_it_belongs(properties, sent):
    (tool,) = Toolset([{"name": "tides", "parameters": {"properties": properties}}])
    request, key = "The tides in Portland, Maine.", next(iter(properties))
    assert amend(tool, {key: "Portland"}, request, Source(request)) == {key: sent}


def test_a_code_that_is_also_a_short_word_is_not_filled_in():
    (tool,) = Toolset([{"name": "speak", "parameters": {"properties": {"voice": {"enum": ["it-IT", "de-DE"]}}}}])
    assert amend(tool, {}, "Read it out.", Source("Read it out.")) == {}


def test_a_strict_schema_gets_null_or_the_default_in_place_of_an_invention():
    properties = {"note": {"type": ["string", "null"]}, "berths": {"type": "integer", "default": 2}}
    (tool,) = Toolset([{"name": "book", "parameters": {"properties": properties, "required": list(properties)}}])
    assert amend(tool, {"note": "sea view", "berths": 7}, "Book it.", Source("Book it.")) == {"note": None, "berths": 2}


def test_a_number_with_a_zero_lost_is_limited_to_the_requests(toolset):
    request, tool = "A timer for 120000 minutes.", toolset["set_timer"]
    narrowed = with_numbers_from(request, tool, {"minutes": 12000}, Source(request))
    assert narrowed.parameters["properties"]["minutes"] == {"enum": [120000]}
    assert with_numbers_from(request, tool, {"minutes": 120000}, Source(request)) is None


@pytest.mark.parametrize(
    ("request_", "sent"),
    [
        ("Ship it by rail.", "rail"),
        ("Ship it by road or rail.", "road"),
        ("Ship it by rail or ferry.", "road"),
        ("Ship it, but not by rail.", "road"),
    ],
)
def test_a_choice_from_nowhere_gives_way_to_the_only_one_that_is_named(request_, sent):
    way = {"enum": ["road", "rail", "ferry"], "default": "road"}
    tool = Toolset([{"name": "ship", "parameters": {"properties": {"way": way}}}])["ship"]
    assert amend(tool, {"way": "road"}, request_, Source(request_)) == {"way": sent}
