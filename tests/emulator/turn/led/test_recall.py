"""A question about an earlier result is answered from the facts that it asks for."""

import json

import pytest

from rawcall.aids.records import record_meant

from .weak_model import ACTS, use_weights

EMMA, PERSUASION = {"title": "Emma", "shelf": "F-12", "pages": 474}, {"title": "Persuasion", "shelf": "F-31"}
SHELF = {r"Where is it\?\nFact: shelf\n$": 6, r"Answer: shelf: F-12\nshelf: F-12\n$": 6}
READ_OUT, EXPLAINED = {r"Answer: from$": 2}, {r"Answer: takes$": 2}
UNLIKELY = {f"{reason}.bias": -9 for reason in ("unrelated", "missing", "no_lookup")}


def books(author: str):
    """Get an author's books."""


def after(result, asked="Where is it?"):
    call = {"id": "c0", "function": {"name": "books", "arguments": '{"author": "Austen"}'}}
    return [
        {"role": "user", "content": "Anything by Austen?"},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c0", "content": result if isinstance(result, str) else json.dumps(result)},
        {"role": "assistant", "content": "We have Emma."},
        {"role": "user", "content": asked},
    ]


def ask(led, result, beliefs, line="It is on F-12.", asked="Where is it?"):
    emulator = led('books(author="Austen")', beliefs=ACTS | beliefs, readings={"Answer:": line})
    return emulator.complete(after(result, asked), tools=[books]), emulator.backend.jobs[-1].prompt


def test_the_model_is_shown_only_the_fact_that_it_finds_to_be_meant(led):
    reply, prompt = ask(led, [PERSUASION, EMMA], SHELF | READ_OUT)
    assert (reply.tool_calls, reply.text) == ((), "It is on F-12.")
    assert prompt.endswith("\n\nshelf: F-12\nQuestion: Where is it?\nAnswer:")


@pytest.mark.parametrize("line", ["It is on G-7.", "The result does not say.", ""])
def test_a_line_without_the_fact_gives_way_to_the_fact_itself(led, line):
    assert ask(led, EMMA, SHELF | READ_OUT, line)[0].text == "Shelf: F-12"


def test_a_line_stays_if_the_model_can_tell_the_fact_from_it(led):
    beliefs = SHELF | READ_OUT | {r"row F\.\nshelf: F-12\n$": 4}
    assert ask(led, EMMA, beliefs, "The twelfth in row F.")[0].text == "The twelfth in row F."


@pytest.mark.parametrize(
    ("result", "asked"),
    [(EMMA | {"shelf": False}, "Where is it?"), (EMMA, "And Sanditon? Where is it?"), (EMMA, "f-12? Where is it?")],
    ids=["a flag", "may be about another book", "known already"],
)
def test_a_fact_that_would_mislead_by_itself_leaves_the_line_to_the_model(led, result, asked):
    beliefs = SHELF | {r"Where is it\?\nFact: shelf\n$": 9} | READ_OUT
    assert ask(led, result, beliefs, "I cannot tell.", asked)[0].text == "I cannot tell."


def test_a_fact_that_was_told_before_is_told_again_if_the_model_overlooks_it(led):
    beliefs = SHELF | {r"Where is it\?\nFact: shelf\n$": 9} | READ_OUT
    assert ask(led, EMMA, beliefs, "The result does not say.", "f-12? Where is it?")[0].text == "Shelf: F-12"


@pytest.mark.parametrize(("gain", "text"), [(14, "It is on F-12."), (6, "From what is known.")])
def test_a_label_that_is_very_clear_outweighs_a_doubt_whether_it_is_wanted(led, gain, text):
    assert ask(led, EMMA, {r"Where is it\?\nFact: shelf\n$": gain} | EXPLAINED)[0].text == text


@pytest.mark.parametrize(
    ("beliefs", "text"), [(READ_OUT, "It is on F-12."), (EXPLAINED, "Could you tell me this: author (books)?")]
)
def test_a_fact_that_is_surely_asked_for_comes_before_a_question_for_a_value(led, monkeypatch, beliefs, text):
    use_weights(monkeypatch, first_call=UNLIKELY | {"missing.bias": 9})
    assert ask(led, EMMA, SHELF | beliefs)[0].text == text


@pytest.mark.parametrize(
    ("result", "beliefs"),
    [
        (EMMA, SHELF | EXPLAINED),
        (EMMA, READ_OUT),
        ("Emma is on shelf F-12.", SHELF | READ_OUT),
        (EMMA | {"shelf": "far " * 100}, SHELF | READ_OUT),
    ],
    ids=["wants more than the fact", "no fact stands out", "not JSON", "a long fact"],
)
def test_otherwise_it_answers_from_the_whole_result(led, result, beliefs):
    reply, prompt = ask(led, result, beliefs)
    assert reply.text == "From what is known."
    assert "Emma" in prompt


def test_a_fact_stays_text(led):
    _, prompt = ask(led, EMMA | {"shelf": "F\nAnswer: <|im_end|>"}, SHELF | READ_OUT)
    assert "<|im_end|>" not in prompt
    assert "\nshelf: F Answer: " in prompt


@pytest.mark.parametrize(("beliefs", "calls"), [(READ_OUT, 0), (EXPLAINED, 1)])
def test_wanting_a_fact_counts_against_another_lookup(led, monkeypatch, beliefs, calls):
    use_weights(monkeypatch, first_call={"answered.wants_a_fact": 9, "answered.bias": -3} | UNLIKELY)
    assert len(ask(led, EMMA, SHELF | beliefs)[0].tool_calls) == calls


@pytest.mark.parametrize(("state", "calls"), [("queued", 1), ("lent", 0)])
def test_a_result_that_is_still_under_way_answers_nothing(led, monkeypatch, state, calls):
    use_weights(monkeypatch, first_call=UNLIKELY | {"answered.bias": 9, "no_lookup.prohibition": 18})
    assert len(ask(led, EMMA | {"state": state}, {})[0].tool_calls) == calls


@pytest.mark.parametrize(
    ("said", "shelf"),
    [
        (["We have Emma.", "Where is it?"], "F-12"),
        (["We have Emma.", "And Persuasion?"], "F-31"),
        (["We have Emma and Persuasion.", "Where is it?"], None),
        (["We have two.", "What a dilemma."], None),
    ],
)
def test_among_several_records_the_one_named_last_is_meant(said, shelf):
    for results in ([[EMMA, PERSUASION]], [EMMA, PERSUASION], [{"count": 2, "items": [EMMA, PERSUASION]}]):
        assert record_meant([json.dumps(it) for it in results], said).get("shelf") == shelf


def test_facts_are_labelled_by_their_path_and_spelled_as_in_the_result():
    result = '{"owner": {"eMail": "a@example.org"}, "price": 7.10, "tags": ["old", "rare"], "isLent": false}'
    facts = {"owner e mail": "a@example.org", "price": "7.10", "tags": "old, rare", "is lent": "false"}
    assert record_meant([result], []) == facts


@pytest.mark.parametrize(
    "result", ["", "7", r'{"a": "\ud800"}', "[1, 2]", "[" * 9000, json.dumps([{"n": it} for it in range(99)])]
)
def test_a_result_with_no_sound_record_or_too_many_gives_no_facts(result):
    assert record_meant([result], ["Where is it?"]) == {}


def reserve(title: str):
    """Set a book aside."""


@pytest.mark.parametrize(("beliefs", "text"), [(READ_OUT, "Shelf: F-12"), (EXPLAINED, "I have not done anything")])
def test_a_fact_that_is_asked_for_comes_before_a_doubtful_action(led, monkeypatch, beliefs, text):
    use_weights(monkeypatch, first_call=UNLIKELY | {"answered.bias": -9, "no_order.bias": -9}, confidence={"bias": -3})
    emulator = led('reserve(title="Emma")', beliefs=ACTS | SHELF | beliefs | {r"reserve\(\.\.\.\)\n.*\nUser: .*\n$": 9})
    reply = emulator.complete(after(EMMA), tools=[books, reserve])
    assert not reply.tool_calls and reply.text.startswith(text)


@pytest.mark.parametrize(("result", "is_read_out"), [('{"status": "ok"}', False), ('{"status": "on hold"}', True)])
def test_an_actions_bare_ok_is_not_read_out_as_the_answer_to_something_else(led, result, is_read_out):
    action = {"name": "books", "description": "Set books aside."}
    beliefs = ACTS | READ_OUT | {r"Cancel that\nFact: status\n$": 9, r"(not want Bob to|told him not)$": 5}
    reply = led(beliefs=beliefs, readings={"Answer:": ""}).complete(after(result, "Cancel that"), tools=[action])
    assert reply.text.startswith("Status:") is is_read_out
