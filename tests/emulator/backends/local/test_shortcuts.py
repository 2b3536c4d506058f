"""Reuse, forced tokens and drafts save work, and change nothing else."""

from contextlib import closing
from dataclasses import replace

import pytest

from rawcall import Emulator
from rawcall.backends.local import LocalBackend
from rawcall.backends.local.cores import usable_cores
from rawcall.backends.local.guesses import TokenGuesser, rest_of_word
from rawcall.backends.local.prefixes import WORTH_SAVING
from rawcall.backends.protocol import Job, Scoring

NOTE = "The ferry leaves from the north quay at dawn, and the last tickets are sold at the kiosk beside the lighthouse"


def get_weather(city: str):
    """Get the weather in a city."""


def save_note(text: str):
    """Save a note, word for word."""


def set_timer(minutes: int):
    """Set a timer."""


TOOLS = [get_weather, save_note, set_timer]
REQUESTS = ["What is the weather in Paris and Berlin?", f'Save this note: "{NOTE}"', "Set a timer for 25 minutes."]


@pytest.fixture(scope="module")
def backend(instruct_model_path):
    with closing(LocalBackend(instruct_model_path, context_size=2048)) as backend:
        yield backend


def greedy_replies(backend):
    """Only one turn is led, since without reuse each of its questions reads a whole prompt."""
    unled = Emulator(backend, assist="off")
    replies = [unled.complete(request, tools=TOOLS, tool_choice="required", max_tokens=64) for request in REQUESTS[:2]]
    replies.append(Emulator(backend).complete(REQUESTS[2], tools=TOOLS, max_tokens=64))
    return [(reply.text, [(call.name, call.arguments) for call in reply.tool_calls]) for reply in replies]


def test_greedy_replies_are_the_same_without_them(backend, instruct_model_path):
    with closing(LocalBackend(instruct_model_path, 2048, reuse=False, forced_tokens=False, drafts=False)) as plain:
        expected = greedy_replies(plain)
    assert all(calls for _, calls in expected)
    assert greedy_replies(backend) == expected


def test_a_later_round_reads_only_its_new_tokens(backend):
    emulator, messages = Emulator(backend), [{"role": "user", "content": "What is the weather in Lima?"}]
    first = emulator.complete(messages, tools=TOOLS)
    too_long_to_read_again = "Grey and mild, with mist along the coast. " * 50
    messages += [first.message, {"role": "tool", "content": too_long_to_read_again}]
    second = emulator.complete(messages, tools=TOOLS, max_tokens=8)
    growth = second.usage.prompt_tokens - first.usage.prompt_tokens
    # A question to a led model may overwrite the prompt's end, where that is too short to be worth saving.
    assert 0 < second.trace.evaluated_tokens < growth + WORTH_SAVING


def test_the_examples_for_an_answer_from_results_are_not_read_each_time(backend):
    emulator = Emulator(backend)
    for city in ("Lima", "Quito", "Oslo"):
        messages = [{"role": "user", "content": f"What is the weather in {city}?"}]
        messages += [emulator.complete(messages, tools=TOOLS).message, {"role": "tool", "content": "Grey and mild."}]
        answer = emulator.complete(messages, tools=TOOLS, max_tokens=8)
    assert "Grey and mild.\n\nTell me" in answer.trace.prompt
    assert 0 < answer.trace.evaluated_tokens < answer.usage.prompt_tokens / 2


def test_conversations_that_alternate_keep_their_prefixes(backend):
    jobs = [Job(f"{opening} {NOTE}. {NOTE}.", max_tokens=1) for opening in ("One.", "Another.", "Still more.")]
    firsts = [list(backend.generate(job))[-1] for job in jobs]
    seconds = [list(backend.generate(replace(job, prompt=job.prompt + " Then")))[-1] for job in jobs]
    assert all(finish.evaluated_tokens > 40 for finish in firsts)
    assert [finish.evaluated_tokens for finish in seconds] == [1, 1, 1]


@pytest.mark.parametrize(("written", "guess"), [([99], []), ([2, 3, 4], [5, 6, 7]), ([*range(6)], [*range(6, 13)])])
def test_a_longer_match_earns_a_longer_guess(written, guess):
    guesser = TokenGuesser([*range(30)], room=10)
    guesser.extend(written)
    assert guesser.guess() == guess


@pytest.mark.parametrize(
    ("written", "rest"), [('city="L', "isbon"), ("n=2", "50"), ('to="kim@', "example.org"), ('a="X', ""), ('a="', "")]
)
def test_a_word_that_has_begun_is_guessed_from_its_latest_use(written, rest):
    assert rest_of_word("Lima 20. Send 250 to Lisbon, and tell kim@example.org.", written) == rest


@pytest.mark.parametrize(
    ("quota_files", "cores"),
    [
        ({}, 16),
        ({"cpu.max": "max 100000"}, 16),
        ({"cpu.max": "350000 100000"}, 3),
        ({"cpu.max": "50000 100000"}, 1),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 16),
        ({"cpu/cpu.cfs_quota_us": "400000", "cpu/cpu.cfs_period_us": "100000"}, 4),
    ],
)
def test_threads_respect_a_containers_quota(tmp_path, monkeypatch, quota_files, cores):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(16), raising=False)
    (tmp_path / "cpu").mkdir()
    for name, text in quota_files.items():
        (tmp_path / name).write_text(text)
    assert usable_cores(tmp_path, tmp_path) == cores


def test_alternatives_scored_together_get_the_scores_that_they_get_alone(backend):
    prefix = "The capital of France is"
    texts = [" Paris", " Paris, of course", " Rome", *(f" {number} km away" for number in range(20))]
    together = backend.score(Scoring(prefix, texts))
    assert together[0] > together[1] and together[0] > together[2]
    assert together == pytest.approx([backend.score(Scoring(prefix, [text]))[0] for text in texts], abs=0.5)


def test_where_one_alternative_merges_with_the_prefix_all_are_scored_from_before_the_seam(backend):
    merged = backend.score(Scoring("The capital of France is", [" Paris", "land"]))
    assert merged == pytest.approx(backend.score(Scoring("The capital of France", [" is Paris", " island"])), abs=0.1)


def test_a_continuation_longer_than_a_batch_scores_as_the_sum_of_its_parts(backend):
    start, rest = " one two three" * 50, " one two three" * 40
    whole, first = backend.score(Scoring("Count:", [start + rest, start]))
    assert whole == pytest.approx(first + backend.score(Scoring("Count:" + start, [rest]))[0], abs=1)
