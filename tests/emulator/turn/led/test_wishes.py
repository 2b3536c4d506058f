"""What a message rules out is not sent, and a flag that it asks for is not lost in silence."""

from typing import Literal

import pytest

from rawcall import Aids

from .weak_model import ACTS, arguments, use_weights

Fabric = Literal["wool", "silk", "linen"]
COPIES_SILK = ACTS | {r'fabric.*: "silk"\n$': 5}
KEEPS_BACKUP = ACTS | {r"Message: [^\n]*copy\nWish: with backup\n$": 8}


def sew(size: int, fabric: Fabric = "linen"):
    """Set up a coat for sewing."""


def cut(fabric: Fabric):
    """Set up a cloth for cutting."""


def swatches(fabric: Fabric | None = None):
    """Get the swatches."""


def block(fabric: Fabric):
    """Set a cloth aside for good."""


def wipe(disk: int, backup: bool = False):
    """Set a disk back to empty."""


@pytest.mark.parametrize("said", ["Sew size 40, any fabric but silk", "Sew size 40 and don't use silk"])
def test_a_ruled_out_choice_never_takes_the_place_of_the_draft(led, said):
    emulator = led('sew(size=40, fabric="wool")', beliefs=COPIES_SILK)
    assert arguments(emulator.complete(said, tools=[sew])) == [{"size": 40, "fabric": "wool"}]


def test_a_ruled_out_number_never_takes_the_place_of_the_draft(led, monkeypatch):
    use_weights(monkeypatch, rival={"likely": 9})
    emulator = led("wipe(disk=4)", beliefs=ACTS | {r"Meant disk: 9\n$": 5})
    reply = emulator.complete("Wipe disk 4 rather than disk 9", tools=[wipe])
    assert not reply.tool_calls and reply.text.endswith("(disk: 4)?")


def test_a_drafted_one_gives_way_to_the_choice_that_was_said(led):
    emulator = led('cut(fabric="silk")', beliefs=COPIES_SILK)
    assert arguments(emulator.complete("Cut wool, not silk", tools=[cut])) == [{"fabric": "wool"}]


def test_it_stays_where_the_model_finds_it_wanted(led):
    emulator = led('cut(fabric="silk")', beliefs=COPIES_SILK | {r"wants silk: .*\n$": 3})
    assert arguments(emulator.complete("Cut it, can't go wrong with silk", tools=[cut])) == [{"fabric": "silk"}]


def test_it_stays_where_the_tool_is_for_what_is_not_wanted(led):
    emulator = led('block(fabric="silk")', beliefs=COPIES_SILK)
    assert arguments(emulator.complete("Block it, no more silk", tools=[block])) == [{"fabric": "silk"}]


def test_a_lookup_goes_without_it(led):
    emulator = led('swatches(fabric="silk")', beliefs=COPIES_SILK)
    assert arguments(emulator.complete("Swatches, anything but silk", tools=[swatches])) == [{}]


def test_an_action_goes_without_it_only_after_a_yes(led):
    reply = led('sew(size=40, fabric="silk")', beliefs=COPIES_SILK).complete("Sew size 40, no silk", tools=[sew])
    assert not reply.tool_calls and reply.text.endswith("Set up a coat for sewing (size: 40)?")


def test_another_choice_is_asked_for_where_one_is_required(led):
    reply = led('cut(fabric="silk")', beliefs=COPIES_SILK).complete("Cut anything but silk", tools=[cut])
    assert not reply.tool_calls and "fabric" in reply.text and "silk" not in reply.text


@pytest.fixture
def flags_are_weighed(led, monkeypatch):
    use_weights(monkeypatch, flag={"on": -2, "off": -2, "likelier": 2})


@pytest.mark.usefixtures("flags_are_weighed")
class TestFlags:
    SAID = "Wipe disk 3, but I want a copy"

    def test_one_that_the_draft_missed_is_put_to_the_user_and_sent_after_a_yes(self, led):
        emulator = led(*["wipe(disk=3)"] * 2, beliefs=KEEPS_BACKUP | {"Ann agrees$": 9})
        messages = [{"role": "user", "content": self.SAID}]
        asked = emulator.complete(messages, tools=[wipe])
        assert not asked.tool_calls and asked.text.endswith("(disk: 3, backup: true)?")
        reply = emulator.complete([*messages, asked.message, {"role": "user", "content": "Yes"}], tools=[wipe])
        assert arguments(reply) == [{"disk": 3, "backup": True}]

    def test_a_call_goes_out_where_the_model_finds_no_such_wish(self, led):
        assert arguments(led("wipe(disk=3)", beliefs=ACTS).complete(self.SAID, tools=[wipe])) == [{"disk": 3}]

    def test_none_is_proposed_that_the_words_turn_down(self, led):
        reply = led("wipe(disk=3)", beliefs=KEEPS_BACKUP).complete("Wipe disk 3, no backup or copy", tools=[wipe])
        assert arguments(reply) == [{"disk": 3}]

    def test_none_is_turned_round_where_nobody_can_be_asked(self, led):
        reply = led("wipe(disk=3)", beliefs=KEEPS_BACKUP).complete(self.SAID, tools=[wipe], tool_choice="required")
        assert arguments(reply) == [{"disk": 3}]

    def test_none_is_weighed_without_the_aid_for_arguments(self, led):
        emulator = led("wipe(disk=3)", beliefs=KEEPS_BACKUP).with_options(aids=Aids(arguments=False))
        assert arguments(emulator.complete(self.SAID, tools=[wipe])) == [{"disk": 3}]


class TestInventedFlags:
    DRAFT, SAID = "wipe(disk=3, backup=True)", "Wipe disk 3 for me please"
    # The form keeps the flag, and the message makes any wish about it less likely.
    BELIEFS = ACTS | {r"Wipe disk 3[^$]*backup[^\n]*: true\n$": 9, r"Message: Wipe disk 3[^\n]*\nWish: .*\n$": -3}

    def sent(self, led, *messages, beliefs=None):
        asked = [{"role": role, "content": text} for role, text in messages]
        return arguments(led(self.DRAFT, beliefs=beliefs or self.BELIEFS).complete(asked, tools=[wipe]))

    def test_one_that_nothing_speaks_of_is_left_out(self, led):
        assert self.sent(led, ("user", self.SAID)) == [{"disk": 3}]

    def test_it_stays_where_the_model_finds_it_spoken_of(self, led):
        beliefs = {key: it for key, it in self.BELIEFS.items() if "Wish" not in key}
        assert self.sent(led, ("user", self.SAID), beliefs=beliefs) == [{"disk": 3, "backup": True}]

    @pytest.mark.parametrize("system", ["We take a backup of each disk.", "You must lose no data."])
    def test_it_stays_where_the_system_text_may_ask_for_it(self, led, system):
        assert self.sent(led, ("system", system), ("user", self.SAID)) == [{"disk": 3, "backup": True}]

    @pytest.mark.parametrize("said", ["Wipe disk 3 with the backup", "Wipe disk 3, aber sichere sie vorher für mich"])
    def test_it_stays_where_the_message_names_it_or_is_not_in_english(self, led, said):
        assert self.sent(led, ("user", said)) == [{"disk": 3, "backup": True}]
