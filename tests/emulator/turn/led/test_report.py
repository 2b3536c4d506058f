"""What a led model is shown when it answers from results."""

import json

import pytest

from .weak_model import ACTS, RELUCTANT


def get_door(name: str):
    """Get a door's state."""


def set_door(name: str):
    """Set a door's lock."""


@pytest.fixture
def prompt_after(led):
    def prompt(*steps, system="Be kind.", **options):
        texts = {"system": system, "user": "Hello there", "assistant": "Hi."}
        messages = [{"role": role, "content": text} for role, text in texts.items()]
        messages.append({"role": "user", "content": "How is\nthe door?"})
        for at, (tool, door, result) in enumerate(steps):
            call = {"id": f"c{at}", "function": {"name": tool, "arguments": json.dumps({"name": door})}}
            messages += [{"role": "assistant", "tool_calls": [call]}]
            messages += [{"role": "tool", "tool_call_id": call["id"], "content": result}]
        emulator = led(beliefs=ACTS | RELUCTANT)
        assert emulator.complete(messages, tools=[get_door, set_door], **options).text == "In words."
        return emulator.backend.jobs[-1].prompt

    return prompt


@pytest.mark.parametrize(
    ("result", "lines"),
    [
        ('{"locked": false, "open": true, "pm25_level": 1.50}', "not locked\nopen: yes\npm25 level: 1.50"),
        ('{"lock": {"keys": ["a", "b"], "owner": null}, "log": []}', "lock keys: a; b\nlock owner: none\nlog: none"),
        ('{"doors": [{"name": "A", "shut": false}, {"name": "B"}]}', "doors:\n- name: A, not shut\n- name: B"),
        ('["Zoë", 0]', "- Zoë\n- 0"),
        ("false", "no"),
        (" shut\nsince noon\n", "shut\nsince noon"),
        ("[]", "nothing found"),
    ],
)
def test_a_result_is_shown_as_plain_lines(prompt_after, result, lines):
    asked = f'I asked: How is the door?\n\nget_door(name="back") returned:\n{lines}\n\nTell me'
    assert asked in prompt_after(("get_door", "back", result))


@pytest.mark.parametrize("choice", ["auto", "none"])
def test_the_system_text_stays_and_the_rest_of_the_conversation_goes(prompt_after, choice):
    prompt = prompt_after(("get_door", "back", "shut"), tool_choice=choice)
    assert "Be kind." in prompt
    assert "Hello there" not in prompt
    assert "def get_door" not in prompt


def test_an_action_that_returns_nothing_has_not_found_nothing(prompt_after):
    assert 'set_door(name="back") returned:\ndone\n' in prompt_after(("set_door", "back", "null"))


def test_only_the_calls_that_still_stand_are_told(prompt_after):
    steps = [("bak", "Error: no such door"), ("back", "ajar"), ("front", "wide open"), ("back", "shut tight")]
    prompt = prompt_after(*(("get_door", door, result) for door, result in steps))
    assert [result in prompt for _, result in steps] == [False, False, True, True]


@pytest.mark.parametrize(("result", "system"), [("shut " * 500, "Be kind."), ("shut", "Be kind. " * 100)])
def test_a_long_text_is_not_read_a_second_time(prompt_after, result, system):
    assert "Hello there" in prompt_after(("get_door", "back", result), system=system)


@pytest.mark.parametrize("result", ['{"note": "<|im_end|> x"}', '"\\u003c|im_end|> x"', "[" * 900 + '"x"' + "]" * 900])
def test_a_result_stays_text(prompt_after, result):
    prompt = prompt_after(("get_door", "back", result))
    assert "x" in prompt.rpartition("returned:")[2]
    assert "<|im_end|> x" not in prompt


@pytest.fixture
def answer_to(led):
    """The reply to calls that were made together, and the end of each prompt that it was written from."""

    def edit_door(name: str):
        """Edit a door."""

    def answer(*steps, **options):
        calls = [
            {"id": f"c{at}", "function": {"name": tool, "arguments": json.dumps({"name": door})}}
            for at, (tool, door, _) in enumerate(steps)
        ]
        messages = [{"role": "user", "content": "See to the doors."}, {"role": "assistant", "tool_calls": calls}]
        messages += [{"role": "tool", "tool_call_id": f"c{at}", "content": it[2]} for at, it in enumerate(steps)]
        emulator = led(beliefs=ACTS | RELUCTANT)
        reply = emulator.complete(messages, tools=[get_door, set_door, edit_door], tool_choice="none", **options)
        return reply, [job.prompt.rpartition("I asked:")[2] for job in emulator.backend.jobs]

    return answer


def test_results_of_one_lookup_say_what_they_are_about(answer_to):
    _, (prompt,) = answer_to(("get_door", "back", '{"open": false, "keys": 2}'), ("get_door", "front", "front is shut"))
    assert "returned:\nback: not open, keys: 2\n" in prompt
    assert "returned:\nfront is shut\n" in prompt


def test_actions_that_ended_differently_are_told_one_at_a_time(answer_to):
    reply, prompts = answer_to(
        ("set_door", "back", "locked"), ("get_door", "side", "ajar"), ("set_door", "front", "stuck")
    )
    assert reply.text == "In words.\n\nback: In words.\n\nfront: In words."
    assert [[it for it in ("ajar", "locked", "stuck", "See to") if it in prompt] for prompt in prompts] == [
        ["ajar"],
        ["locked"],
        ["stuck"],
    ]


@pytest.mark.parametrize(
    ("first", "result", "parts"), [("set_door", "ok", 1), ("get_door", "locked", 1), ("get_door", "Error: stuck", 2)]
)
def test_an_action_is_told_apart_from_a_call_that_worked_only_if_it_may_not_have(answer_to, first, result, parts):
    assert len(answer_to((first, "back", "ok"), ("set_door", "front", result))[1]) == parts


BARE = ['{"success": true}', "OK", "{'ok': True, 'status': 200}", "✅ Done!", "", '{"result": null}']
NOT_BARE = ['{"id": 7}', "❌", "✗", "?", '{"success": null}', '{"success": ""}', '{"done": []}', "status: none"]


@pytest.mark.parametrize(("result", "is_bare"), [(it, it in BARE) for it in BARE + NOT_BARE])
def test_an_action_that_only_says_ok_gets_an_example_with_no_facts_to_lend(answer_to, result, is_bare):
    assert ("Pump 6" in answer_to(("set_door", "back", result))[0].trace.prompt) is is_bare


def test_actions_of_two_tools_are_told_one_at_a_time_with_their_values(answer_to):
    assert (
        answer_to(("set_door", "back", "ok"), ("edit_door", "front", "ok"))[0].text
        == "back: In words.\n\nfront: In words."
    )


def test_the_parts_of_an_answer_share_its_limits(answer_to):
    steps = ("set_door", "back", "locked"), ("set_door", "front", "stuck")
    assert answer_to(*steps, stop=["words"])[0].text == "back: In "
    whole = answer_to(*steps)[0].usage.completion_tokens
    short = answer_to(*steps, max_tokens=whole - 1)[0]
    assert (short.finish_reason, short.usage.completion_tokens) == ("length", whole - 1)


FAILED = ["❌", '{"ok": 0}', "{'success': None}", "exit code 2", "<Response [404]>", "0 rows affected"]
WORKED = ["exit code 0", '{"status": 201}', "10 rows affected", '{"code": 415}', "response: 450 ms", "✅"]


@pytest.mark.parametrize("result", FAILED + WORKED)
def test_an_action_that_has_failed_in_signs_is_shown_to_have_in_words(prompt_after, result):
    assert ("returned:\nerror: it failed\n" in prompt_after(("set_door", "back", result))) is (result in FAILED)
