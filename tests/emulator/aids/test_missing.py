import pytest

from rawcall.aids.grounding import Source
from rawcall.aids.mentions import mentions_in
from rawcall.aids.missing import gaps_in, keys_to_ask_for
from rawcall_parsers import Toolset


def gaps(request, name, **arguments):
    parameters = {"properties": dict.fromkeys(arguments, {}), "required": list(arguments)}
    (tool,) = Toolset([{"name": name, "parameters": parameters}])
    return gaps_in(tool, arguments, request, mentions_in(request, [tool], ()), Source(request))


@pytest.mark.parametrize(
    ("request_", "keys"),
    [("Start a timer.", ["minutes"]), ("Aunt Edda needs a timer.", ["minutes"]), ("Name a famous bridge.", [])],
)
def test_a_missing_value_is_asked_for_only_where_the_tool_is_meant(toolset, request_, keys):
    assert keys_to_ask_for(toolset["set_timer"], {"minutes": 10}, request_, Source(request_)) == keys


@pytest.mark.parametrize(
    ("request_", "value", "placeholders"),
    [
        ("Print the photo.", "photo.jpg", {"path"}),
        ("Print the photo.", "my_path", {"path"}),
        ("Print the photo.", "/path/to/photo", {"path"}),
        ("Print the photo.", "photo1", {"path"}),
        ("Print photo 1.", "photo1", set()),
        ("Print photo.jpg.", "photo.jpg", set()),
        ("Print the photo of the harbour.", "harbour photo", set()),
    ],
)
def test_the_tools_own_words_are_no_value(request_, value, placeholders):
    assert gaps(request_, "print_photo", path=value).placeholders == placeholders


@pytest.mark.parametrize(("request_", "invented"), [("Quote Nokia.", False), ("Quote Fortum.", True), ("Quote.", True)])
def test_a_symbol_may_stand_for_a_name_that_starts_as_it_does(request_, invented):
    assert (gaps(request_, "quote", symbol="NKAF").lacks["symbol"] >= 0.5) == invented


@pytest.mark.parametrize(("key", "lack"), [("source_language", 0), ("target_language", 1)])
def test_a_request_shows_its_own_language(key, lack):
    assert gaps("Put this into Finnish.", "translate", **{key: "en"}).lacks[key] == lack


def test_a_foreign_request_may_have_its_names_translated_but_not_its_identifiers():
    lacks = gaps("Wo ist mein Paket aus Köln?", "track", city="Cologne", parcel_id="X77").lacks
    assert lacks["city"] < 0.5 < lacks["parcel_id"]


def test_a_word_that_the_description_offers_is_no_placeholder():
    level = {"description": "Either 'brief' or 'detailed'."}
    (tool,) = Toolset([{"name": "report", "parameters": {"properties": {"detail": level}, "required": ["detail"]}}])
    assert not gaps_in(tool, {"detail": "detailed"}, "Report in detail.", (), Source("Report in detail.")).placeholders


def test_the_description_itself_is_one():
    parameters = {"properties": {"at": {"description": "A harbour."}}, "required": ["at"]}
    (tool,) = Toolset([{"name": "tides", "parameters": parameters}])
    assert gaps_in(tool, {"at": "harbour"}, "The tides.", (), Source("The tides.")).placeholders == {"at"}
