import datetime
import pickle

import pytest
from pydantic import BaseModel, field_validator

from rawcall import Agent
from rawcall.agent import RetriesExhaustedError

ODD, EVEN = '{"guests": 5, "day": "2027-03-14"}', '{"guests": 6, "day": "2027-03-14"}'


class Booking(BaseModel):
    guests: int
    day: datetime.date

    @field_validator("guests")
    @classmethod
    def in_pairs(cls, guests):
        if guests % 2:
            raise ValueError("must be even")
        return guests


class Complaint(BaseModel):
    about: str


SIX = Booking(guests=6, day=datetime.date(2027, 3, 14))


def test_the_answer_is_a_validated_instance(scripted):
    assert Agent(scripted(EVEN), output=Booking).run("A table for six").output == SIX


def test_a_union_gives_the_model_that_matches(scripted):
    emulator = scripted('{"about": "soup"}', EVEN)
    agent = Agent(emulator, output=Booking | Complaint)
    assert [agent.run(text).output for text in ("Cold soup", "Six")] == [Complaint(about="soup"), SIX]
    assert "Complaint" in emulator.backend.jobs[0].prompt


@pytest.mark.parametrize(("max_rounds", "stop_reason"), [(1, "max_rounds"), (2, "answer")])
def test_tools_can_be_called_first(scripted, get_weather, max_rounds, stop_reason):
    agent = Agent(scripted('[get_weather(city="Paris")]', EVEN), [get_weather], output=Booking, max_rounds=max_rounds)
    result = agent.run("Book if it is sunny")
    assert (result.output, result.stop_reason, get_weather.cities) == (SIX, stop_reason, ["Paris"])


def test_a_validators_error_is_fed_back_and_stays_out_of_the_history(scripted):
    emulator = scripted(ODD, EVEN)
    agent = Agent(emulator, output=Booking)
    result = agent.run("A table for six")
    assert result.output == SIX and len(result.attempts) == 1
    assert "guests: must be even" in emulator.backend.jobs[-1].prompt
    assert [message.text for message in agent.history] == ["A table for six", EVEN]


def test_a_missing_field_is_named(scripted):
    emulator = scripted('{"guests": 6}', EVEN)
    assert Agent(emulator, output=Booking).run("A table for six").output == SIX
    assert "day: Field required" in emulator.backend.jobs[-1].prompt


@pytest.mark.parametrize("answer", [ODD, "Certainly!", '{"guests": 6}'])
def test_running_out_of_retries_raises_with_the_attempts(scripted, answer):
    with pytest.raises(RetriesExhaustedError) as raised:
        Agent(scripted(answer, answer, answer), output=Booking).run("A table")
    assert [attempt.message.text for attempt in raised.value.attempts] == [answer] * 3
    assert "\n" not in str(raised.value)
    assert pickle.loads(pickle.dumps(raised.value)).attempts == raised.value.attempts
