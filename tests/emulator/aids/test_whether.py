import pytest

from rawcall.aids.grounding import Source
from rawcall.aids.topic import Topic
from rawcall.aids.whether import weigh
from rawcall_parsers import Toolset


@pytest.fixture
def confidence(toolset):
    def of(request, name, inclination=0.0, doubts=None, **arguments):
        return weigh(toolset[name], arguments, doubts or {}, request, Source(request)).inclined(inclination).confidence

    return of


@pytest.mark.parametrize(
    "request_",
    ["What is the weather in Turku?", "Should I take a coat to Turku today?", "Quel temps fait-il à Turku ?"],
)
def test_direct_indirect_and_foreign_requests_call(confidence, request_):
    assert confidence(request_, "get_weather", city="Turku") > 0.5


@pytest.mark.parametrize("request_", ["Good evening!", "Who painted the Night Watch?", "Write a limerick."])
def test_an_unrelated_request_with_an_invented_value_does_not(confidence, request_):
    assert confidence(request_, "get_weather", city="London") < 0.5


def test_an_ungrounded_value_alone_does_not_veto_a_model_that_is_sure(confidence):
    assert confidence("What is the weather in the capital of Finland?", "get_weather", 8.0, city="Helsinki") > 0.5


def test_a_name_that_was_typed_is_a_value_whatever_it_spells(confidence):
    assert confidence("What is the weather in my-city?", "get_weather", city="my-city") > 0.5


def test_a_parameters_own_name_is_no_value(confidence):
    assert confidence("What is the weather in my city?", "get_weather", city="my_city") < 0.5


@pytest.mark.parametrize(
    ("request_", "calls"),
    [("Tide times, please.", False), ("Tide times, says Edda.", False), ("Tide times in Bayou City.", True)],
)
def test_a_descriptions_example_needs_a_hint_in_the_request(request_, calls):
    harbour = {"type": "string", "description": "A harbour, e.g. Houston."}
    (tool,) = Toolset([{"name": "tide_times", "parameters": {"properties": {"at": harbour}, "required": ["at"]}}])
    assert (weigh(tool, {"at": "Houston"}, {}, request_, Source(request_)).confidence > 0.5) == calls


def test_a_lookup_is_as_relevant_as_the_call_that_needs_it(toolset):
    request = "Which loans has Ilse got?"
    goal = weigh(toolset["list_loans"], {"member_id": "Ilse"}, {}, request, Source(request))
    lookup = weigh(toolset["find_member"], {"email": "Ilse"}, {}, request, Source(request))
    assert lookup.confidence < 0.5 < lookup.on_behalf_of(goal).confidence


def test_a_fragment_leans_on_the_tool_that_was_just_used(toolset):
    topic = Topic("What about Oulu?", "Is it cold in Turku?", "Yes.", list(toolset), "get_weather")
    assert "weather" in topic.text({"city": "Oulu"})


def test_the_models_doubt_counts_and_its_habit_does_not(confidence):
    plain = confidence("Weather in Turku", "get_weather", city="Turku")
    assert confidence("Weather in Turku", "get_weather", doubts={"city": 2.0}, city="Turku") < plain
    assert confidence("Weather in Turku", "get_weather", 2.0, city="Turku") == plain


def test_a_request_about_the_speaker_is_no_reason_to_guess_a_value(confidence):
    assert confidence("Start my countdown timer now.", "set_timer", minutes=10) < 0.5


@pytest.mark.parametrize(
    ("request_", "reply", "leans"),
    [("And in Oulu?", "Sunny.", True), ("Oulu", "In which city?", True), ("Thanks!", "Anything else?", False)],
)
def test_a_fragment_leans_on_the_request_before_it(toolset, request_, reply, leans):
    topic = Topic(request_, "How is the weather?", reply, list(toolset))
    assert ("weather" in topic.text({"city": "Oulu"})) == leans


@pytest.mark.parametrize(
    ("text", "value", "support"),
    [
        ("at 4% a year", 0.04, 1),
        ("for twelve nights", 12, 1),
        ("about 1,500 metres", 1500, 1),
        ("for 3 years", 36, 1),
        ("in Norwegian kroner", "NOK", 1),
        ("in no known currency", "NOK", 0),
        ("for 20 dollars", "USD", 1),
        ("compound interest", "GBP", 0),
        ("for £20", "USD", 0),
        ("in Spanish", "es-ES", 1),
        ("at 3 pm", 15, 1),
        ("at 3 am", 15, 0),
        ("to Edda@mill.example.", "edda@mill.example", 1),
        ("to edda@mill.example", "cc@mill.example", 0),
        ("in New York City", "NYC", 1),
        ("ferns and ivy", ["fern", "cactus"], 0.5),
        ("for twelve nights", 13, 0),
        ("anything", 10**400, 0),
    ],
)
def test_a_value_is_found_in_another_spelling(text, value, support):
    assert Source(text).support(value) == support
