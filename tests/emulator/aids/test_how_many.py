import pytest

from rawcall import ToolCall
from rawcall.aids.grounding import Source
from rawcall.aids.how_many import Progress
from rawcall.aids.which import Shortlists


def weather(city):
    return ToolCall("", "get_weather", {"city": city})


def timer(minutes):
    return ToolCall("", "set_timer", {"minutes": minutes})


@pytest.fixture
def progress(toolset):
    def after(request, *calls):
        parts = Shortlists(toolset, False, True, True).parts(request)
        return Progress(request, parts, list(toolset), calls, Source(request))

    return after


@pytest.mark.parametrize(
    ("request_", "calls", "needs"),
    [
        ("Weather in Turku and Oulu?", [weather("Turku")], ["get_weather"]),
        ("weather in turku and oulu?", [weather("turku")], ["get_weather"]),
        ("Weather in Turku and Oulu?", [weather("Turku"), weather("Oulu")], []),
        ("Weather in Turku, Finland?", [weather("Turku")], []),
        ("Set timers for 5 and 20 minutes.", [timer(5)], ["set_timer"]),
        ("Set a timer for 5 minutes for my 3 eggs.", [timer(5)], []),
        ("Get the weather in Turku, then set a timer for 5 minutes.", [weather("Turku")], ["set_timer"]),
    ],
)
def test_calls_go_on_while_a_part_of_the_request_is_unserved(progress, request_, calls, needs):
    assert [need.tool.name for need in progress(request_, *calls).needs()] == needs


@pytest.mark.parametrize(
    ("call", "advances"), [(weather("Oulu"), True), (weather("London"), False), (timer(10), False)]
)
def test_a_further_call_must_take_up_what_is_unserved(progress, call, advances):
    assert progress("Weather in Turku and Oulu?", weather("Turku")).is_advanced_by(call) == advances
