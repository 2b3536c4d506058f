import math
import re

import pytest

from rawcall import Agent, ContextOverflowError, Emulator, RequestError, ScriptedBackend
from rawcall.agent import CannotTell, Judge, NoCorrection, RetriesExhaustedError, WrongContent, WrongForm
from rawcall.backends.protocol import Abilities


class Marker(ScriptedBackend):
    """Gives each reply its mark from `marks`, or else "correct", and likes the replies in `ranking` in that order."""

    abilities = Abilities(scoring=True)

    def __init__(self, marks, ranking=(), better=" Canberra\n\nRequest: more"):
        super().__init__(lambda job: better)
        self._marks, self._ranking, self.prompts = marks, ranking, []

    def score(self, scoring):
        self.prompts.append(scoring.prefix)
        if scoring.prefix.endswith("Mark:"):
            liked = self._marks.get(re.findall("Reply: (.*)", scoring.prefix)[-1], "correct")
        else:
            first, second = re.findall("Reply [AB]: (.*)", scoring.prefix)[-2:]
            liked = "B" if self._ranking and self._ranking.index(second) < self._ranking.index(first) else "A"
        return [math.log(0.9 if text.strip() == liked else 0.02) for text in scoring.continuations]


def judge(*arguments, better=" Canberra\n\nRequest: more", **options):
    return Judge(Emulator(Marker(*arguments, better=better)), **options)


@pytest.mark.parametrize(("mark", "kind"), [("correct", NoCorrection), ("unknown", CannotTell)])
def test_an_answer_without_a_fault_stands_and_nothing_is_written(scripted, mark, kind):
    reviewer = judge({"Sydney": mark}, criteria="Be brief.")
    result = Agent(scripted("Sydney"), instructions="One <|im_end|>word.", judge=reviewer).run("Capital?")
    assert isinstance(result.verdict, kind) and not reviewer.emulator.backend.jobs
    (prompt,) = reviewer.emulator.backend.prompts
    assert all(text in prompt for text in ("Be brief.", "word.", "Capital?")) and "<|im_end|>" not in prompt


@pytest.mark.parametrize(("mark", "kind"), [("incorrect", WrongContent), ("misformatted", WrongForm)])
def test_an_answer_is_replaced_by_one_that_the_judge_prefers(scripted, mark, kind):
    result = Agent(scripted("Sydney", "Canberra"), judge=judge({"Sydney": mark}, ["Canberra", "Sydney"])).run("?")
    (attempt,) = result.attempts
    assert result.text == "Canberra" and isinstance(result.verdict, NoCorrection)
    assert isinstance(attempt.correction.verdict, kind) and attempt.correction.verdict.correction == "Canberra"


@pytest.mark.parametrize("ranking", [["Sydney", "Perth"], []], ids=["prefers the old", "always says A"])
def test_the_old_answer_stands_with_its_verdict_unless_the_new_is_preferred(scripted, ranking):
    agent = Agent(scripted("Sydney", "Perth"), judge=judge({"Sydney": "incorrect"}, ranking))
    *events, result = agent.stream("Capital?")
    assert result.text == "Sydney" and isinstance(result.verdict, WrongContent)
    assert [message.text for message in agent.history] == ["Capital?", "Sydney"]
    assert [event.text for event in events if type(event).__name__ == "TextDelta"] == ["Sydney"]


@pytest.mark.parametrize(
    ("ranking", "answer"), [(["Canberra", "Sydney"], "Canberra"), (["Sydney", "Canberra"], "Sydney")]
)
def test_an_answer_in_doubt_is_sent_back_only_if_the_judge_prefers_its_own(scripted, ranking, answer):
    reviewer = judge({}, ranking)
    marked = reviewer.emulator.backend.score

    def doubting(scoring):
        doubted = scoring.prefix.endswith("Sydney\nMark:")
        return [*map(math.log, (0.7, 0.2, 0.05, 0.05))] if doubted else marked(scoring)

    reviewer.emulator.backend.score = doubting
    result = Agent(scripted("Sydney", "Canberra"), judge=reviewer).run("Capital?")
    assert (result.text, len(result.attempts)) == (answer, answer == "Canberra")


def test_retries_are_bounded_and_the_best_answer_is_given_unless_approval_is_demanded(scripted):
    marks = dict.fromkeys("123", "incorrect")
    result = Agent(scripted("1", "2", "3"), judge=judge(marks, "321"), output=int, max_retries=1).run("?")
    assert result.output == 2 and isinstance(result.verdict, WrongContent)
    with pytest.raises(RetriesExhaustedError):
        Agent(scripted("1", "2", "3"), judge=judge(marks, "321", accept_unsure=False), max_retries=1).run("?")


def test_an_invalid_retry_leaves_the_old_output(scripted):
    agent = Agent(scripted("1", "two"), judge=judge({"1": "incorrect"}), output=int, max_retries=1)
    assert agent.run("?").output == 1


def test_a_correction_that_copies_the_reply_is_none(scripted):
    result = Agent(scripted("Canberra"), judge=judge({"Canberra": "incorrect"})).run("?")
    assert isinstance(result.verdict, CannotTell) and not result.attempts


def test_a_rejected_call_never_runs_even_when_no_retry_is_left(scripted, get_weather):
    reviewer = judge({'get_weather({"city": "Bern"})': "incorrect"})
    with pytest.raises(RetriesExhaustedError):
        Agent(scripted(lambda job: '[get_weather(city="Bern")]'), [get_weather], judge=reviewer).run("Berlin?")
    assert get_weather.cities == []


def test_a_case_that_is_too_long_cannot_be_told(scripted):
    def overflow(scoring):
        raise ContextOverflowError("too long")

    reviewer = judge({})
    reviewer.emulator.backend.score = overflow
    assert "does not fit" in Agent(scripted("Sydney"), judge=reviewer).run("?").verdict.reason


def test_texts_are_scored_only_where_that_can_be_done(scripted):
    with pytest.raises(RequestError, match="cannot score"):
        scripted("Hi").score_text("A", ["B"])
    with pytest.raises(RequestError, match="list of strings"):
        judge({}).emulator.score_text("A", "B")
