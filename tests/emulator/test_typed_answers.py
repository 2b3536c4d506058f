import asyncio
import datetime
from typing import Literal

import pytest
from pydantic import BaseModel, Field, field_validator

from rawcall import Emulator, RequestError, ScriptedBackend
from rawcall.backends.protocol import Abilities

BARE = '{"customer": "Ada", "urgency": "high"}'


class Ticket(BaseModel):
    """A support ticket."""

    customer: str = Field(description="Who wrote it")
    urgency: Literal["low", "high"]
    due: datetime.date | None = Field(default=None, description="Only if a date is named")

    @field_validator("customer")
    @classmethod
    def _is_a_name(cls, name):
        if name.islower():
            raise ValueError("start it with a capital")
        return name


class Spam(BaseModel):
    reason: str


def emulator(*replies):
    return Emulator(ScriptedBackend(replies))


def test_a_model_as_the_format_gives_an_instance():
    written = '{"customer": "Ada", "urgency": "low", "due": "2027-03-14"}'
    reply = emulator(f"Here it is: {written}").complete("From Ada", response_format=Ticket)
    assert reply.parsed == Ticket(customer="Ada", urgency="low", due=datetime.date(2027, 3, 14))
    assert reply.text == written
    assert all(text in reply.trace.prompt for text in ("A support ticket.", "Who wrote it", "Only if a date is named"))


def test_the_grammar_lets_an_optional_field_be_absent_or_null(allows):
    guided = ScriptedBackend([BARE])
    guided.abilities = Abilities(prefill=True, grammar=True)
    assert Emulator(guided).complete("From Ada", response_format=Ticket).parsed.due is None
    grammar = guided.jobs[-1].grammar
    assert allows(grammar, BARE) and allows(grammar, BARE.replace("}", ', "due": null}'))
    assert not allows(grammar, '{"customer": "Ada"}')


def test_what_a_validator_refuses_goes_back_to_the_model():
    reply = emulator(BARE.lower(), BARE).complete("From Ada", response_format=Ticket)
    assert reply.parsed.customer == "Ada" and "customer: start it with a capital" in reply.trace.retries[0]


def test_there_is_no_instance_without_a_whole_and_valid_answer():
    def look_up(name: str): ...

    invalid = emulator(*[BARE.lower()] * 3).complete("Hi", response_format=Ticket)
    cut = emulator(BARE).complete("Hi", response_format=Ticket, max_tokens=4)
    calling = emulator('[look_up(name="Ada")]').complete("Hi", response_format=Ticket, tools=[look_up])
    assert [(reply.parsed, reply.outcome.cause) for reply in (invalid, cut, calling)] == [
        (None, "gave_up"),
        (None, "length"),
        (None, "calls"),
    ]
    assert emulator(BARE).complete("Hi", response_format={"type": "json_object"}).parsed is None


def test_unions_and_lists_work_streamed_and_async():
    *_, reply = emulator('{"reason": "An advert."}').stream("Buy now", response_format=Ticket | Spam)
    assert reply.parsed == Spam(reason="An advert.")
    reply = asyncio.run(emulator(f"[{BARE}]").acomplete("From Ada", response_format=list[Ticket]))
    assert reply.parsed == [Ticket(customer="Ada", urgency="high")]


@pytest.mark.parametrize("wanted", [Emulator, "json", Spam(reason="An instance, not a class")])
def test_anything_else_is_refused(wanted):
    with pytest.raises(RequestError, match="response_format must be"):
        emulator().complete("Hi", response_format=wanted)
