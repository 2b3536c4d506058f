import pytest

from rawcall import Agent, Emulator, RawcallError, ScriptedBackend, Tool
from rawcall.cli.chat_file import ChatFile
from rawcall.cli.chat_screen import Screen
from rawcall.cli.chat_session import ChatSession
from rawcall.evaluation.cases import read_cases

PARIS = '[get_weather(city="Paris")]'
ROME = '[get_weather(city="Rome")]'


def get_weather(city: str, days: list[int] | None = None) -> str:
    return "sunny"


@pytest.fixture
def asked(tmp_path):
    def start(*replies):
        tools = [Tool(get_weather)]
        agent = Agent(Emulator(ScriptedBackend(replies)), tools)
        session = ChatSession(agent, tools, Screen(), ChatFile(print), tmp_path / "mine.jsonl")
        session.obey("Weather at home?")
        return session

    return start


def test_a_correction_becomes_a_case_and_is_shown_to_the_model(asked):
    session = asked(PARIS, "Sunny.", "Well.")
    session.obey('/correct get_weather(city="Tromsø", days=[1, 2])')
    (case,) = read_cases(session.examples)
    assert case.messages == [{"role": "user", "content": "Weather at home?"}]
    assert case.calls == [("get_weather", {"city": "Tromsø", "days": [1, 2]})]
    session.agent.history = []
    session.obey("What is the weather at home?")
    assert "Tromsø" in session.agent.emulator.backend.jobs[-1].prompt


def test_corrections_are_appended_even_where_the_last_line_has_no_end(asked):
    session = asked("No idea.")
    session.obey("/correct none")
    session.examples.write_bytes(session.examples.read_bytes().rstrip())
    session.obey('/correct get_weather(city="A"), get_weather(city="B")')
    assert [len(case.calls) for case in read_cases(session.examples)] == [0, 2]


def test_among_several_steps_the_wrong_one_is_named_by_its_number(asked):
    session = asked(PARIS, ROME, "Sunny.")
    with pytest.raises(RawcallError, match=r'2\. get_weather\(city="Rome"\)'):
        session.obey("/correct none")
    session.obey("/correct 2 none")
    assert [message["role"] for message in read_cases(session.examples)[0].messages] == ["user", "assistant", "tool"]


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ("", "write /correct"),
        ("it was Oslo", "write /correct"),
        ("get_weather(town='Oslo')", "city"),
        ("f(a=1)", "tool"),
    ],
)
def test_a_correction_that_is_no_valid_call_is_refused(asked, written, cause):
    session = asked(PARIS, "Sunny.")
    with pytest.raises(RawcallError, match=cause):
        session.obey(f"/correct {written}")
    assert not session.examples.exists()


def test_a_file_that_cannot_be_loaded_is_left_as_it_was(asked):
    session = asked(PARIS, "Sunny.")
    session.examples.write_text("notes\n")
    with pytest.raises(RawcallError, match="line 1"):
        session.obey("/correct none")
    assert session.examples.read_text() == "notes\n"
