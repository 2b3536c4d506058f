"""Dates that were said are candidates for a parameter that takes one."""

import pytest

from .weak_model import arguments, use_weights

TODAY = "Today is Wednesday, 2031-01-29."
SAID_DATES = {"date_said": 9, "date_taken": -9, "date_too_late": -3}


def sail(**descriptions):
    properties = {key: {"type": "string", "description": text} for key, text in descriptions.items()}
    return {"name": "sail", "parameters": {"properties": properties, "required": [*properties]}}


def chat(said, system=TODAY):
    return [{"role": "system", "content": system}, {"role": "user", "content": said}]


@pytest.fixture
def sent(led, monkeypatch):
    """The arguments that go out, where the model finds any words likelier than none."""
    use_weights(monkeypatch, arguments=SAID_DATES)

    def run(draft, messages, tool, gain=1):
        emulator = led(draft, beliefs={r': "[^"]+"\n$': gain})
        return arguments(emulator.complete(messages, tools=[tool], tool_choice="required"))[0]

    return run


@pytest.mark.parametrize(
    ("said", "day"),
    [
        ("on June 9th, 2032", "09.06.2032"),
        ("on the 9th of June", "09.06.2031"),
        ("on 3 jan", "03.01.2032"),
        ("on the 30th", "30.01.2031"),
        ("on the 2nd", "02.02.2031"),
        ("on the 4th of this month", "04.01.2031"),
        ("on the 4th of next month", "04.02.2031"),
        ("the day after tomorrow", "31.01.2031"),
        ("this Friday", "31.01.2031"),
        ("next Wednesday", "05.02.2031"),
        ("on Friday next week", "07.02.2031"),
        ("on 2031-05-06", "06.05.2031"),
        ("on 2031/05/06", "06.05.2031"),
        ("on 2031.5.6", "06.05.2031"),
        ("on 6.5.2031", "06.05.2031"),
        ("on 05/23/2031", "23.05.2031"),
        ("on 23/05/2031", "23.05.2031"),
        ("on June 9th of 2032", "09.06.2032"),
    ],
)
def test_a_date_goes_out_in_the_format_that_the_description_asks_for(sent, said, day):
    assert sent('sail(day="soon")', chat(f"Sail {said}"), sail(day="As DD.MM.YYYY")) == {"day": day}


@pytest.mark.parametrize(
    ("said", "system"),
    [("tomorrow", "Be brief."), ("on June 9th", "Be brief."), ("on February 30, 2031", TODAY), ("last Friday", TODAY)],
)
def test_a_day_that_cannot_be_told_is_not_guessed(sent, said, system):
    assert sent('sail(day="soon")', chat(f"Sail {said}", system), sail(day="As YYYY-MM-DD")) == {"day": "soon"}


@pytest.mark.parametrize("drafted", ["2031-05-06", "2031-06-05", "soon"])
def test_figures_that_may_be_either_of_two_days_are_left_to_the_model(sent, drafted):
    assert sent(f'sail(day="{drafted}")', chat("Sail on 05/06/2031"), sail(day="As YYYY-MM-DD")) == {"day": drafted}


@pytest.mark.parametrize(
    ("said", "drafted", "day"),
    [
        ("on June 9th", "2029-06-09", "2029-06-09"),
        ("on June 9th", "2029-04-15", "2029-06-09"),
        ("on February 29", "2029-04-15", "2029-04-15"),
    ],
)
def test_a_year_that_nobody_gave_is_the_drafts(sent, said, drafted, day):
    assert sent(f'sail(day="{drafted}")', chat(f"Sail {said}", "Be brief."), sail(day="As YYYY-MM-DD")) == {"day": day}


def test_the_user_may_say_what_day_it_is(led, monkeypatch):
    use_weights(monkeypatch, arguments=SAID_DATES | {"form": 3})
    messages = chat("Today is 2031.3.1, and I sail tomorrow", "Be brief.")
    reply = led('sail(day="soon")', beliefs={r'"tomorrow"\n$': 3}).complete(
        messages, tools=[sail(day="As YYYY-MM-DD")], tool_choice="required"
    )
    assert arguments(reply) == [{"day": "2031-03-02"}]


@pytest.mark.parametrize(
    ("key", "description", "said", "drafted", "value"),
    [
        ("day", "As MM/DD/YYYY", "next month, on March 9th 2031", "2031-03-09", "03/09/2031"),
        ("day", "As month-day-year", "on 2031/03/09", "2031/03/09", "03-09-2031"),
        ("day", "As YYYY-MM-DD", "on 2031.3.9", "2031-3-9", "2031-03-09"),
        ("time", "As HH:MM", "at 10:00 AM", "10:00 AM", "10:00"),
        ("time", "On a 24-hour clock", "at 9 pm", "9 pm", "21:00"),
        ("time", "Such as '14:00'", "at 9 pm", "14:00", "21:00"),
        ("date", "Such as '2020-04-15'", "tomorrow", "2020-04-15", "2031-01-30"),
        ("time", "Such as '2020-04-15 14:00'", "at 9 pm", "2031-01-29 21:00", "2031-01-29 21:00"),
    ],
)
def test_the_format_of_a_description_or_of_its_example_is_kept_to(sent, key, description, said, drafted, value):
    assert sent(f'sail({key}="{drafted}")', chat(f"Sail {said}"), sail(**{key: description})) == {key: value}


def test_a_date_that_the_model_does_not_take_for_given_leaves_the_draft_alone(sent):
    assert sent('sail(day="soon")', chat("Sail, but not tomorrow"), sail(day="When"), gain=-1) == {"day": "soon"}


def test_a_parameter_with_a_time_in_its_format_gets_no_bare_day(sent):
    assert sent('sail(day="soon")', chat("Sail tomorrow"), sail(day="As YYYY-MM-DD HH:MM")) == {"day": "soon"}


def test_a_right_draft_keeps_its_own_spelling(sent):
    assert sent('sail(day="2031-01-30")', chat("Sail tomorrow"), sail(day="When")) == {"day": "2031-01-30"}


def test_two_parameters_get_two_dates_in_the_words_that_were_said(sent):
    tool, draft = sail(out_date="Leaving", back_date="Returning"), 'sail(out_date="2023", back_date="2024")'
    messages = chat("Back on March 11th, leaving next Monday")
    assert sent(draft, messages, tool) == {"out_date": "next Monday", "back_date": "March 11th"}


@pytest.mark.parametrize("description", ["As YYYY-MM-DD", "When"])
@pytest.mark.parametrize(
    ("said", "day"),
    [
        ("on January 3rd", "2031-01-03"),
        ("on the 9th of June", "2030-06-09"),
        ("on the 30th", "2030-12-30"),
        ("on Monday", "2031-01-27"),
        ("this Monday", "2031-01-27"),
        ("next Friday", "2031-02-07"),
        ("last Friday, not today", "2031-01-24"),
    ],
)
def test_the_model_may_read_a_date_that_leaves_something_out_in_the_other_way(sent, said, day, description):
    assert sent(f'sail(day="{day}")', chat(f"The sailing {said}"), sail(day=description)) == {"day": day}


@pytest.mark.parametrize(
    ("said", "drafted", "day"),
    [("on June 9th", "2023-06-09", "2031-06-09"), ("next Friday", "2031-01-24", "2031-01-31")],
)
def test_a_day_that_the_words_cannot_mean_gives_way(sent, said, drafted, day):
    assert sent(f'sail(day="{drafted}")', chat(f"Sail {said}"), sail(day="As YYYY-MM-DD")) == {"day": day}


@pytest.mark.parametrize(
    ("said", "time"),
    [
        ("at 5pm", "17:00"),
        ("at 12 a.m.", "00:00"),
        ("at 12:15 PM", "12:15"),
        ("at noon", "12:00"),
        ("at quarter to 12 in the morning", "11:45"),
        ("at half past 7 tonight", "19:30"),
        ("at 7:30", "07:30"),
        ("at 7 o'clock", "soon"),
        ("with 7 amigos", "soon"),
        ("for $5:30", "soon"),
    ],
)
def test_a_time_of_day_goes_out_on_a_24_hour_clock_if_it_can_be_told(sent, said, time):
    assert sent('sail(at="soon")', chat(f"Sail {said}"), sail(at="As HH:MM")) == {"at": time}


def test_the_model_says_which_half_of_the_day_is_meant(sent):
    assert sent('sail(at="19:30")', chat("Sail at 7:30"), sail(at="As HH:MM")) == {"at": "19:30"}


@pytest.mark.parametrize("description", ["As HH:MM AM/PM", "The duration, as HH:MM", "From HH:MM to HH:MM"])
def test_another_kind_of_format_gets_no_time_of_day(sent, description):
    assert sent('sail(at="soon")', chat("Sail at 5pm"), sail(at=description)) == {"at": "soon"}


def test_a_time_alone_never_replaces_a_value_that_holds_a_day(sent):
    draft = 'sail(start_time="2031-01-30T14:00")'
    assert sent(draft, chat("Sail tomorrow at 5pm"), sail(start_time="When")) == {"start_time": "2031-01-30T14:00"}


@pytest.mark.parametrize(
    ("said", "description", "drafted", "moment"),
    [
        ("tomorrow at 5pm", "As YYYY-MM-DD HH:MM", "soon", "2031-01-30 17:00"),
        ("at 5pm", "The time, in ISO 8601", "soon", "2031-01-29T17:00:00"),
        ("on Friday, 5pm", "The time, in ISO 8601", "2023-01-01T15:00:00+01:00", "2031-01-31T17:00:00+01:00"),
        ("on Friday, 5pm", "As YYYY-MM-DDTHH:MM:SS", "2023-01-01T15:00:00Z", "2031-01-31T17:00:00"),
        ("on Monday at 7:30", "The time, in ISO 8601", "2031-01-27T19:30:00Z", "2031-01-27T19:30:00Z"),
    ],
)
def test_a_day_and_a_time_are_joined_and_the_zone_is_the_models(sent, said, description, drafted, moment):
    assert sent(f'sail(at="{drafted}")', chat(f"Sail {said}"), sail(at=description)) == {"at": moment}


def test_a_date_drafted_in_the_users_words_is_put_into_its_format(sent):
    tool = sail(day="As YYYY-MM-DD")
    assert sent('sail(day="14 March")', chat("Sail on 14 March"), tool, gain=-1) == {"day": "2031-03-14"}


@pytest.mark.parametrize(
    ("beside", "time"), [({"date": "The day"}, "17:00"), ({}, "2031-01-30 5 pm")], ids=["with a date", "alone"]
)
def test_a_time_loses_its_day_only_where_another_parameter_takes_that(sent, beside, time):
    draft = 'sail(time="2031-01-30 5 pm"' + ', date="tomorrow"' * len(beside) + ")"
    assert sent(draft, chat("Sail tomorrow at 5 pm"), sail(time="As HH:MM", **beside))["time"] == time


@pytest.mark.parametrize(
    ("said", "drafted", "day"),
    [
        ("on June 9th", "2031-06-11", "2031-06-09"),
        ("two days after June 9th", "2031-06-11", "2031-06-11"),
        ("with the following details: June 9th", "2031-06-11", "2031-06-09"),
        ("on June 9th, or rather the following evening", "2031-06-10", "2031-06-10"),
        ("for two nights from June 9th", "2022-06-09", "2031-06-09"),
        ("a year after June 9th", "2032-06-09", "2032-06-09"),
    ],
)
def test_a_day_counts_as_worked_out_only_where_there_is_something_to_work_out(led, monkeypatch, said, drafted, day):
    use_weights(monkeypatch, arguments=SAID_DATES)
    beliefs = {r': "[^"]+"\n$': 1, rf'User: Hello\.\n.*\n.*"{drafted}"\n$': -12}
    emulator = led(f'sail(day="{drafted}")', beliefs=beliefs)
    reply = emulator.complete(chat(f"Sail {said}"), tools=[sail(day="As YYYY-MM-DD")], tool_choice="required")
    assert arguments(reply) == [{"day": day}]


def test_a_format_may_stand_in_the_description_of_the_tool(sent):
    tool = sail(date="", time="") | {"description": "Book a crossing. The date is YYYY-MM-DD and the time HH:MM."}
    given = sent('sail(date="soon", time="late")', chat("Sail tomorrow at 5 pm"), tool)
    assert given == {"date": "2031-01-30", "time": "17:00"}


@pytest.mark.parametrize(
    ("said", "day"),
    [("on Monday", "2031-02-03"), ("two days after Monday", "2031-01-01"), ("but not Monday", "2031-01-01")],
)
def test_a_day_that_nobody_named_gives_way_more_readily_unless_days_are_counted_or_ruled_out(sent, said, day):
    assert sent('sail(day="2031-01-01")', chat(f"Sail {said}"), sail(day="As YYYY-MM-DD"), gain=0) == {"day": day}


def test_so_does_one_in_a_format_that_nobody_asked_for(sent):
    assert sent('sail(day="2031-01-01")', chat("Sail on Monday"), sail(day="The day"), gain=0) == {"day": "Monday"}
