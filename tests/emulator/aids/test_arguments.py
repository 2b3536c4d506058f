import pytest

from rawcall.aids.arguments import amend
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


@pytest.mark.parametrize("shape", [{"$ref": "#/$defs/Cabin"}, {"anyOf": [{"$ref": "#/$defs/Cabin"}, {"type": "null"}]}])
def test_so_do_the_fields_of_an_object(toolset, shape):
    parameters = {"properties": {"cabin": shape}, "$defs": {"Cabin": toolset["book_cabin"].parameters}}
    (tool,), request = Toolset([{"name": "book", "parameters": parameters}]), "A cabin from Kiel."
    assert amend(tool, {"cabin": KIEL | {"berths": 4}}, request, Source(request)) == {"cabin": KIEL}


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


def amended(request, key, value, others=None, **schema):
    """What becomes of one required value."""
    properties = {key: schema, **dict.fromkeys(others or (), {})}
    (tool,) = Toolset([{"name": "act", "parameters": {"properties": properties, "required": list(properties)}}])
    return amend(tool, {key: value, **(others or {})}, request, Source(request))[key]


@pytest.mark.parametrize(
    ("request_", "key", "description", "drafted", "sent"),
    [
        ("Insure it for 3.5 million.", "sum", "", 3.5, 3_500_000),
        ("Insure it for 2 billion.", "sum", "In millions.", 2, 2000),
        ("Insure it for 3 million.", "sum", "In millions.", 3, 3),
        ("Tip 15%.", "tip", "As a percentage.", 0.15, 15),
        ("Tip 15%.", "tip", "As a fraction.", 15, 0.15),
        ("Tip 15 percent.", "tip", "The percentage, e.g. 0.2.", 15, 0.15),
        ("Move it by -15%.", "change", "As a fraction.", -15, -0.15),
        ("Tip 15%.", "tip", "", 15, 15),
        ("Tip 15% for 15 guests.", "tip", "As a percentage.", 0.15, 15),
        ("Lend 1 million for ten years.", "term", "", 10, 10),
        ("Lend 5 million for five years.", "term", "", 5, 5),
        ("Wake me in 2 hours.", "delay_minutes", "", 2, 120),
        ("Wake me in 2 hours.", "delay", "In minutes.", 120, 120),
        ("Lend it for 3 years.", "term", "The term in months.", 3, 36),
        ("Lend it for three years.", "term", "The number of months.", 3, 36),
        ("Tides for the coming week.", "span", "The number of days.", 1, 7),
        ("Tides for 2 months.", "span_days", "", 2, 60),
        ("Tides for 2 days.", "span_days", "", 5, 2),
        ("A parcel of 750 g.", "weight_kg", "", 750, 0.75),
        ("A coil of 22mH.", "coil", "In henries.", 22e-6, 0.022),
        ("At 90 km per hour.", "reach", "In metres.", 90, 90),
        ("Walk 5 km, then 5 m.", "length", "In metres.", 5, 5),
        ("Saved for 10 years.", "payments_per_year", "", 1, 1),
        ("Bake it for 25 minutes.", "time", "In minutes; the default is 60.", 60, 25),
        ("Bake it in time for two guests.", "time", "", 60, 60),
        ("Bake 25 rolls.", "time", "In minutes; the default is 60.", 60, 60),
        ("Bake it for 25 minutes or 35 minutes.", "time", "In minutes.", 60, 60),
    ],
)
def test_a_number_is_stated_as_its_parameter_asks(request_, key, description, drafted, sent):
    assert amended(request_, key, drafted, type="number", description=description) == sent


def test_a_million_is_not_given_to_two_arguments():
    assert amended("Lend 1 million.", "instalments", 1, {"sum": 1_000_000}, type="integer") == 1


def test_a_number_stays_where_its_unit_goes_with_it_or_its_type_would_not_fit():
    assert amended("Wait 2 hours.", "delay", 2, {"unit": "hours"}, type="number", description="In minutes.") == 2
    assert amended("Wait 90 seconds.", "delay_minutes", 90, type="integer") == 90


@pytest.mark.parametrize(
    ("key", "schema", "drafted", "sent"),
    [
        ("when", {"description": "As DD.MM.YYYY."}, "2031-04-09", "09.04.2031"),
        ("when", {"description": "As DD/MM/YYYY."}, "04/09/2031", "09/04/2031"),
        ("when", {"description": "Written month-day-year."}, "9th of April, 2031", "04-09-2031"),
        ("when", {"format": "date"}, "2019-04-09", "2031-04-09"),
        ("due_date", {}, "April 9, 2031", "2031-04-09"),
        ("due_date", {}, "9th of April", "2031-04-09"),
        ("due_date", {}, "2031-09-04", "2031-09-04"),
        ("due_date", {}, "31 April 2031", "31 April 2031"),
        ("due_date", {}, "05/06/2031", "05/06/2031"),
        ("due_date", {"description": "Such as May 1, 2020."}, "April 9, 2031", "April 9, 2031"),
        ("title", {}, "April 9, 2031", "April 9, 2031"),
    ],
)
def test_a_date_is_spelled_as_its_parameter_asks(key, schema, drafted, sent):
    assert amended("Book it for the 9th of April, 2031.", key, drafted, type="string", **schema) == sent


@pytest.mark.parametrize(
    ("request_", "key", "drafted", "others", "sent"),
    [
        ("Trails in Abisko National Park.", "area", "Abisko", None, "Abisko National Park"),
        ("Trails in Abisko District.", "district", "Abisko", None, "Abisko"),
        ("Price a Volvo Amazon.", "make", "Volvo", {"model": "Amazon"}, "Volvo"),
        ("Trails in Abisko.", "area", " Abisko", None, "Abisko"),
        ("From Oslo to Oslo Airport.", "start", "Oslo", None, "Oslo"),
        ("Post 'We won! It's over.' now.", "text", "We won!", None, "We won! It's over."),
        ("Post 'We won!' and 'Bye.'", "text", "We won!", None, "We won!"),
    ],
)
def test_a_name_or_quotation_is_copied_whole(request_, key, drafted, others, sent):
    assert amended(request_, key, drafted, others, type="string") == sent


def test_a_descriptions_example_gives_way_to_the_one_that_is_named():
    assert amended("A rye loaf.", "flour", "wheat", type="string", description="Such as 'wheat' or 'rye'.") == "rye"


def test_listed_choices_from_nowhere_make_room_for_those_that_are_named():
    items = {"enum": ["wind", "rain", "snow", "fog"]}
    assert amended("Warn of wind and snow.", "of", ["wind", "rain"], type="array", items=items) == ["wind", "snow"]
    assert amended("Warn of wind and snow.", "of", ["wind"], type="array", items=items) == ["wind"]


def test_a_listed_choice_is_kept_for_its_short_form():
    items, drafted = {"enum": ["wind", "temperature", "fog"]}, ["wind", "temperature"]
    assert amended("Chart wind and temp.", "of", drafted, type="array", items=items) == drafted
