"""A led model's draft may never end."""

from .weak_model import ACTS, EAGER, arguments, tool_with


def test_a_draft_without_end_is_followed_by_one_with_fewer_parameters(led):
    keys = ["depth", "height", "weight", "width", "colour", "notes"]
    tool = tool_with("Get sights.", **{key: {"type": "string"} for key in keys})
    endless = 'visit(colour="red", notes="' + " ".join(map(str, range(400)))
    emulator = led(endless, 'visit(colour="red")', beliefs=ACTS)
    reply = emulator.complete("Sights whose colour is red, with notes", tools=[tool])
    assert arguments(reply) == [{"colour": "red"}]
    first, second = (repr(job.grammar) for job in emulator.backend.jobs if job.logprobs)
    assert [key for key in keys if key in first] == keys
    assert [key for key in keys if key in second] == ["width", "colour"]


def test_an_action_whose_draft_has_no_end_keeps_its_parameters_and_is_not_made(led):
    tool = tool_with("Set hosts back.", host={"type": "string"})
    emulator = led('visit(host="' + " ".join(map(str, range(400))), "visit()", beliefs=ACTS)
    assert emulator.complete("Set castor back", tools=[tool]).tool_calls == ()
    assert emulator.backend.drafts == ["visit()"]


def test_a_draft_that_never_ends_leaves_a_small_budget_to_the_answer(led):
    emulator = led(*[f'visit(place="{" ".join(map(str, range(400)))}")'] * 3)
    tool = {"name": "visit", "parameters": {"properties": {"place": {"type": "string"}}, "required": ["place"]}}
    reply = emulator.complete("How are you today, my friend?", tools=[tool], max_tokens=20)
    assert (reply.text, reply.finish_reason) == ("In words.", "stop")


def test_a_long_call_is_written_to_its_end_where_the_model_would_open_one_by_itself(led):
    text = " ".join(map(str, range(400)))
    tool = tool_with("Set a note.", text={"type": "string"})
    emulator = led(*[f'visit(text="{text}")'] * 2, beliefs=ACTS | EAGER)
    assert arguments(emulator.complete("Set a note that counts up", tools=[tool])) == [{"text": text}]
