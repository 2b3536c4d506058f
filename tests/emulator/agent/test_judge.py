import json

import pytest

from rawcall import Agent
from rawcall.agent import CannotTell, Correction, Judge, NoCorrection, RetriesExhaustedError, WrongContent, WrongForm


def verdict(kind, correction=None):
    return json.dumps({"reason": "Because.", "verdict": kind, "correction": correction})


FINE = verdict("no_correction")


@pytest.mark.parametrize(("kind", "typed"), [("no_correction", NoCorrection), ("cannot_tell", CannotTell)])
def test_an_answer_without_a_correction_stands(scripted, kind, typed):
    reviewer = scripted(verdict(kind))
    result = Agent(scripted("Canberra"), instructions="One word.", judge=reviewer).run("Australia's capital?")
    assert (result.text, result.verdict) == ("Canberra", typed("Because."))
    assert all(text in reviewer.backend.jobs[0].prompt for text in ("One word.", "Australia's capital?", "Canberra"))


def test_the_model_sees_its_latest_answer_and_the_judge_its_earlier_corrections(scripted):
    model = scripted("Sydney", "It is Canberra.", "Canberra")
    reviewer = scripted(verdict("wrong_content", "Not that city."), verdict("wrong_form", "Use one word."), FINE)
    result = Agent(model, judge=Judge(reviewer)).run("Capital?")
    assert result.text == "Canberra"
    assert [attempt.correction.verdict for attempt in result.attempts] == [
        WrongContent("Because.", "Not that city."),
        WrongForm("Because.", "Use one word."),
    ]
    to_model, to_judge = model.backend.jobs[-1].prompt, reviewer.backend.jobs[-1].prompt
    assert "It is Canberra." in to_model and "Use one word." in to_model and "Sydney" not in to_model
    assert "Not that city." in to_judge and "Use one word." in to_judge


def test_a_model_can_judge_itself_and_only_the_accepted_text_is_streamed(scripted):
    model = scripted("Sydney", verdict("wrong_content", "Canberra"), "Canberra", FINE)
    assert "".join(Agent(model, judge=model).stream_text("Capital?")) == "Canberra"


def test_a_rejected_call_never_runs(scripted, get_weather):
    model = scripted('[get_weather(city="Bern")]', '[get_weather(city="Berlin")]', "Sunny.")
    reviewer = scripted(verdict("wrong_content", "Ask for Berlin."), FINE, FINE)
    events = list(Agent(model, [get_weather], judge=reviewer).stream("Weather in Berlin?"))
    assert get_weather.cities == ["Berlin"]
    assert [event.source for event in events if isinstance(event, Correction)] == ["judge"]
    assert "Ask for Berlin." in model.backend.jobs[-1].prompt
    assert "sunny in Berlin" in reviewer.backend.jobs[-1].prompt


def test_calls_can_be_left_unjudged(scripted, get_weather):
    reviewer = scripted(FINE)
    Agent(scripted('[get_weather(city="Bern")]', "Sunny."), [get_weather], judge=Judge(reviewer, calls=False)).run("?")
    assert (get_weather.cities, len(reviewer.backend.jobs)) == (["Bern"], 1)


def test_an_unreadable_verdict_is_asked_for_again(scripted):
    result = Agent(scripted("Canberra"), judge=scripted("Looks good!", FINE)).run("Capital?")
    assert (result.verdict, len(result.attempts)) == (NoCorrection("Because."), 1)


@pytest.mark.parametrize(
    "opinion", [verdict("wrong_content", "No."), verdict("wrong_form"), verdict("cannot_tell"), "?"]
)
@pytest.mark.parametrize("reply", ["Sydney", '[get_weather(city="Bern")]'])
def test_every_path_counts_against_the_limit(scripted, get_weather, opinion, reply):
    reviewer = scripted(lambda job: opinion)
    agent = Agent(scripted(lambda job: reply), [get_weather], judge=Judge(reviewer, accept_unsure=False), max_retries=1)
    with pytest.raises(RetriesExhaustedError) as raised:
        agent.run("Capital?")
    assert len(raised.value.attempts) == len(reviewer.backend.jobs) == 2
    assert get_weather.cities == []
