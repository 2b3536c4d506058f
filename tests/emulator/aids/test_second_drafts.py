import pytest

from rawcall.aids.grounding import Source
from rawcall.aids.second_drafts import rewording_of, with_numbers_from

REQUEST = "Book a cabin from the old harbour, with 2 berths."


@pytest.fixture
def reworded(toolset):
    def of(request=REQUEST, name="book_cabin", doubt=1.0, **arguments):
        return rewording_of(request, toolset[name], arguments, dict.fromkeys(arguments, doubt), Source(request))

    return of


def test_a_number_with_a_zero_lost_is_limited_to_the_requests(toolset):
    request, tool = "A timer for 120000 minutes.", toolset["set_timer"]
    narrowed = with_numbers_from(request, tool, {"minutes": 12000}, Source(request))
    assert narrowed.parameters["properties"]["minutes"] == {"enum": [120000]}
    assert with_numbers_from(request, tool, {"minutes": 120000}, Source(request)) is None


def test_a_text_from_nowhere_is_limited_to_the_unused_phrases_and_the_rest_is_kept(reworded):
    properties = reworded(port="Dover", berths=2).tool.parameters["properties"]
    assert {phrase.lower() for phrase in properties["port"]["enum"]} == {"old", "old harbour", "harbour"}
    assert properties["berths"] == {"enum": [2]}


@pytest.mark.parametrize(
    "drafted",
    [
        {"port": "old harbour"},
        {"port": "Dover", "doubt": 0.0},
        {"port": "DOV"},
        {"note": "2031-04-09"},
        {"note": "edda@mill.example"},
        {"name": "list_loans", "member_id": "someone"},
        {"name": "get_weather", "unit": "kelvin"},
        {"port": "Dover", "request": "Book a cabin."},
        {"port": "Dover", "request": "Bitte eine Kabine von der Insel."},
        {"port": "Dover", "request": "Book a cabin. " + "Lorem ipsum dolor sit amet " * 40},
    ],
    ids=["copied", "sure", "symbol", "date", "address", "identifier", "choice", "no phrase", "foreign", "document"],
)
def test_other_values_are_not_drafted_again(reworded, drafted):
    assert reworded(**drafted) is None


@pytest.mark.parametrize(("doubt", "taken"), [(1.0, {"port": "old harbour"}), (6.0, {}), (0.0, {})])
def test_a_phrase_is_taken_as_the_request_spells_it_unless_it_was_unlikely_or_forced(reworded, doubt, taken):
    assert reworded(port="Dover").taken({"port": "Old harbour"}, {"port": doubt}) == taken


def test_a_phrase_goes_to_the_key_where_it_was_likeliest(reworded):
    again = {"port": "old harbour", "note": "harbour"}
    assert reworded(port="Dover", note="sea view").taken(again, {"port": 1.0, "note": 2.0}) == {"port": "old harbour"}


@pytest.mark.parametrize(
    ("request_", "key", "phrase", "taken"),
    [
        ("A cabin from Kiel.", "note", "Kiel", True),
        ("A cabin for my friend Edda.", "port", "Edda", False),
        ("A quiet cabin.", "note", "quiet", False),
        ("A quiet cabin.", "port", "quiet", True),
    ],
)
def test_a_stray_word_or_name_has_to_be_likelier(reworded, request_, key, phrase, taken):
    rewording = reworded(request_, **{key: "Dover"})
    assert bool(rewording.taken({key: phrase}, {key: 2.5})) == taken and rewording.taken({key: phrase}, {key: 1.0})
