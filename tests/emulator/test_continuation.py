import pytest

from rawcall import ContextOverflowError, Emulator, RequestError, ScriptedBackend


def test_a_raw_prompt_is_continued_as_it_stands():
    backend = ScriptedBackend(" a time [f(x=1)] and. More")
    *deltas, reply = Emulator(backend).continue_text("Once upon", stop=".")
    assert reply.text == "".join(delta.text for delta in deltas) == " a time [f(x=1)] and"
    assert backend.jobs[0].prompt == "Once upon" and reply.outcome.stop_sequence == "."


def test_it_ends_with_the_context():
    *_, reply = Emulator(ScriptedBackend(" a" * 50, context_size=20)).continue_text("Say")
    assert (reply.finish_reason, reply.usage.total_tokens) == ("length", 20)


@pytest.mark.parametrize(
    ("prompt", "options", "error"),
    [("", {}, RequestError), ("Hi", {"tools": []}, RequestError), ("word " * 30, {}, ContextOverflowError)],
)
def test_a_wrong_request_is_refused_before_any_event(prompt, options, error):
    with pytest.raises(error):
        Emulator(ScriptedBackend("", context_size=20)).continue_text(prompt, **options)
