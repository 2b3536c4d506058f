"""Which tools and examples a led model is shown."""

import json
import re

import pytest

from rawcall import Aids
from rawcall.errors import ModelError, RequestError
from rawcall.models import meanings

from .weak_model import arguments, push


@pytest.mark.parametrize(("assist", "shown"), [("on", "null"), ("off", "false")])
def test_a_led_model_is_not_shown_a_default_to_copy(led, assist, shown):
    emulator = led('push(branch="main")', assist=assist)
    emulator.complete("Push main", tools=[push], tool_choice="required")
    assert re.search(rf"force: \w+ = {shown}\)", emulator.backend.jobs[0].prompt)


@pytest.mark.parametrize(("aids", "shown"), [(True, ("set_timer",)), (Aids(which=False), ("get_weather", "set_timer"))])
def test_the_tool_that_best_explains_the_request_is_shown(led, tools, calls, aids, shown):
    emulator = led("set_timer(minutes=5)", beliefs={r"set_timer\(\.\.\.\)\nUser: 5 Minuten\n$": 5}, aids=aids)
    reply = emulator.complete("5 Minuten", tools=tools)
    assert (calls(reply), reply.trace.shown_tools) == ([("set_timer", 5)], shown)


@pytest.mark.parametrize(
    ("said", "shown"), [("Timer for 5", "set_timer"), ("Timer for 5 in my city", "get_weather"), ("5", "get_weather")]
)
def test_the_model_chooses_the_tool_unless_a_request_names_one_and_has_no_word_of_another(led, tools, said, shown):
    reply = led(beliefs={r"get_weather\(\.\.\.\)\nUser: .*\n$": 9}).complete(said, tools=tools, max_tokens=8)
    assert reply.trace.shown_tools[0] == shown


def test_the_nearest_examples_are_shown_and_find_their_tool(led, tools, tmp_path):
    def case(said, minutes):
        return {"messages": [{"role": "user", "content": said}], "expected": [{"set_timer": {"minutes": [minutes]}}]}

    path = tmp_path / "examples.jsonl"
    cases = [case("Eieruhr auf 3", 3), *(case(f"wake me in {minutes}", minutes) for minutes in range(100, 300))]
    path.write_text("\n".join(map(json.dumps, cases)))
    reply = led("set_timer(minutes=7)", examples=path).complete("Eieruhr auf 7", tools=tools)
    assert (arguments(reply), reply.trace.shown_tools) == ([{"minutes": 7}], ("set_timer",))
    assert reply.trace.prompt.count("wake me in") == 3
    assert reply.trace.prompt.rindex("wake me in") < reply.trace.prompt.index("Eieruhr auf 3")


def test_an_example_that_does_not_fit_its_tool_is_refused_with_its_line(led, tools, tmp_path):
    wrong = {"messages": [{"role": "user", "content": "Soon"}], "expected": [{"set_timer": {"minutes": ["soon"]}}]}
    path = tmp_path / "examples.jsonl"
    path.write_text("\n" + json.dumps(wrong))
    with pytest.raises(RequestError, match=r"examples.jsonl, line 2: .*minutes"):
        led(examples=path).complete("Hello", tools=tools)


class TestManyTools:
    TOOLS = [{"name": f"tool_{word}", "description": f"About {word}."} for word in [*"abcdefghijk", "lamps"]]

    @pytest.fixture
    def embedder(self, monkeypatch):
        """Stands in for the download, and counts the attempts."""

        def install(load):
            attempts = []
            monkeypatch.setattr(meanings, "load_embedder", lambda: attempts.append(1) or load())
            monkeypatch.setattr(meanings, "_vector", meanings._vector.__wrapped__)
            meanings._embedder.cache_clear()
            return attempts

        yield install
        meanings._embedder.cache_clear()

    def test_a_request_in_another_language_finds_its_tool_by_meaning(self, led, embedder):
        class Lights:
            def embed(self, texts):
                return [[float("lamps" in text or "灯" in text)] for text in texts]

        embedder(Lights)
        assert led("tool_lamps()").complete("开灯", tools=self.TOOLS).trace.shown_tools == ("tool_lamps",)

    def test_an_embedder_that_cannot_be_fetched_is_mentioned_once(self, led, embedder, caplog):
        def offline():
            raise ModelError("no connection")

        attempts = embedder(offline)
        for _ in range(2):
            assert led("tool_lamps()").complete("The lamp", tools=self.TOOLS).tool_calls[0].name == "tool_lamps"
        assert (len(attempts), caplog.text.count("no connection")) == (1, 1)

    def test_none_is_fetched_for_few_tools_or_a_model_that_is_not_led(self, led, embedder):
        attempts = embedder(object)
        led().complete("The lamp", tools=self.TOOLS[-8:])
        led(assist="off").complete("The lamp", tools=self.TOOLS)
        assert not attempts
