"""Every kind of model memory goes back and forth between prompts, and gives what a fresh read gives."""

import random
import threading

import llama_cpp
import pytest

from rawcall import Emulator
from rawcall.backends.local.checkpoints import Checkpoints
from rawcall.backends.local.prefixes import empty_state
from rawcall.backends.protocol import Job, Scoring
from rawcall.errors import Cancelled

from .readings import read, text

SYSTEM = text(400, 0)


@pytest.fixture(params=["plain", "windowed", "hybrid", "recurrent"])
def kind(request):
    return request.param


@pytest.fixture
def backend(tiny, kind):
    return tiny(kind, context_size=1024)


@pytest.fixture
def checked(tiny, kind, backend):
    """Reads a prompt, and compares the result with that of a model that remembers nothing."""
    fresh = tiny(kind, context_size=1024, reuse=False)

    def run(prompt, max_tokens=4):
        reading = read(backend, prompt, max_tokens)
        assert reading.agrees_with(read(fresh, prompt, max_tokens))
        return reading

    return run


@pytest.mark.parametrize("kept", [-30, -4, 0, 148, 150], ids="{} of the reply".format)
def test_a_second_turn_reads_only_what_is_new(checked, kept):
    """A template may rewrite the reply's opening, leave out its reasoning or trim its end."""
    whole = SYSTEM + checked(SYSTEM, 150).reply
    assert checked(whole[: len(SYSTEM) + kept] + text(66, 1).upper()).evaluated <= 66 + 64


def test_the_same_prompt_again_is_hardly_read(checked):
    checked(SYSTEM)
    assert checked(SYSTEM).evaluated <= 8


def test_a_conversation_survives_other_clients_that_share_its_start(checked):
    conversation = SYSTEM + "A" + text(200, 1)
    checked(conversation)
    checked(text(100, 2))
    checked(SYSTEM + "B" + text(80, 3))
    assert checked(SYSTEM + "C" + text(80, 4)).evaluated <= 81 + 16
    assert checked(conversation + "More").evaluated <= 4 + 8


@pytest.mark.parametrize("kind", ["plain"])
def test_conversations_that_share_their_start_keep_it_once(backend, checked):
    conversations = [SYSTEM + mark + text(50, seed) for seed, mark in enumerate("ABCDEFGH")]
    checked(conversations[0])
    backend._context._snapshots.capacity = 4 * backend._context.snapshot_bytes()
    for conversation in conversations[1:]:
        checked(conversation)
    assert [checked(conversation + "More").evaluated for conversation in conversations] == [4] * 8


def test_short_prefixes_that_keep_coming_back_are_not_read_again(tiny):
    backend, fresh = tiny("plain"), tiny("plain", reuse=False)
    entries = [SYSTEM + mark + text(15, seed) for seed, mark in enumerate("ABCDEFGHIJKLMNOPQRST")]
    for message in ("one", "two", "three"):
        for entry in entries:
            backend.score(Scoring(entry, [message]))
        read(backend, text(100, 1))
    before, questions = backend.tokens_read, [Scoring(entry, ["four"]) for entry in entries]
    scores = [backend.score(question)[0] for question in questions]
    assert backend.tokens_read - before == len("four") * len(entries)
    assert scores == pytest.approx([fresh.score(question)[0] for question in questions], abs=0.01)


def test_the_end_of_a_prefix_shares_a_batch_with_the_alternatives(tiny, monkeypatch):
    backend, batches, decode = tiny("plain"), [], llama_cpp.llama_decode
    read(backend, SYSTEM)
    monkeypatch.setattr(llama_cpp, "llama_decode", lambda *given: batches.append(given[1].n_tokens) or decode(*given))
    backend.score(Scoring(SYSTEM + "ASKED", ["yes", "no"]))
    assert batches == [len("ASKED" + "ye" + "n")]


def test_a_restored_state_is_not_cut_where_it_would_lack_context(checked):
    checked(SYSTEM)
    checked(text(100, 1))
    checked(SYSTEM[:300] + "X")


def test_any_order_of_prompts_gives_what_a_fresh_read_gives(checked):
    chance, prompts = random.Random(0), [""]
    for seed in range(25):
        earlier = chance.choice(prompts)
        start = earlier[: chance.choice([len(earlier), len(earlier) - 3, chance.randint(0, len(earlier))])][:250]
        prompt = start + text(chance.choice([1, 20, 120]), seed)
        prompts.append(prompt + checked(prompt, chance.choice([1, 8])).reply)


def test_scores_are_those_of_a_fresh_read_and_leave_the_prompt_in_memory(tiny, kind, backend, checked):
    fresh, prefix = tiny(kind, context_size=1024, reuse=False), SYSTEM[:100]
    replies = [read(fresh, prefix + start, length) for start, length in (("", 1), ("", 12), ("", 270), ("Q", 5))]
    texts = [*(it.reply for it in replies[:3]), "Q" + replies[3].reply, "Q", *(text(9, seed) for seed in range(20))]
    scores = backend.score(Scoring(prefix, texts))
    assert [*scores[:3], scores[3] - scores[4]] == pytest.approx([sum(it.logprobs) for it in replies], abs=0.05)
    assert scores[-1] == pytest.approx(fresh.score(Scoring(prefix, texts[-1:]))[0], abs=0.01)
    before = backend.tokens_read
    checked(prefix + "Z", max_tokens=1)
    assert backend.tokens_read - before <= 9


@pytest.mark.parametrize("ends", [("one", "on", "two", "one"), ("one", "long " * 30)])
def test_questions_that_are_scored_together_get_the_scores_that_they_get_alone(tiny, kind, backend, ends):
    questions = [Scoring(SYSTEM + end, ["yes", "no", ""]) for end in ends]
    fresh = tiny(kind, reuse=False)
    alone = [pytest.approx(fresh.score(it), abs=0.02) for it in questions]
    assert backend.score_together(questions) == alone
    strangers = [Scoring("<s>A", ["yes"]), Scoring("</s>B", ["no"])]
    assert backend.score_together(strangers) == [pytest.approx(fresh.score(it), abs=0.02) for it in strangers]


def test_a_prompt_that_was_read_for_a_score_is_not_reported_as_cached(tiny):
    backend = tiny("plain")
    for prompt, new in ((SYSTEM, 400), (SYSTEM + text(50, 1).upper(), 50)):
        backend.score(Scoring(prompt, ["yes", "no"]))
        assert read(backend, prompt).evaluated == new
    assert read(backend, prompt).evaluated == 1


def test_a_prefix_may_end_inside_a_long_alternative_that_was_just_scored(backend):
    whole = backend.score(Scoring("Go", [SYSTEM]))[0]
    rest = backend.score(Scoring("Go" + SYSTEM[:300], [SYSTEM[300:]]))[0]
    assert whole == pytest.approx(backend.score(Scoring("Go", [SYSTEM[:300]]))[0] + rest, abs=0.05)


def test_recent_questions_are_not_read_again_and_few_are_kept(tiny, monkeypatch):
    monkeypatch.setattr("rawcall.backends.known_scores._SCORES_KEPT", 6)  # two questions of two scores
    backend, answers, were_read = tiny("plain"), [], []
    first, second, third = Scoring("Go", ["ab", "cd"]), Scoring("Go", ["cd", "ab"]), Scoring("No", ["ab", "cd"])
    for question in (first, second, first, third, first, second):
        before = backend.tokens_read
        answers.append(backend.score(question))
        were_read.append(backend.tokens_read > before)
    assert were_read == [True, True, False, True, False, True]
    assert answers[0] == answers[2] == answers[4] == pytest.approx(answers[1][::-1], abs=0.01)


def test_a_turn_that_is_cancelled_while_reading_keeps_what_it_read(backend, checked):
    class AfterTwoBatches(threading.Event):
        answers = iter([False, False, False])

        def is_set(self):
            return next(self.answers, True)

    with pytest.raises(Cancelled):
        list(backend.generate(Job(SYSTEM * 2, 1, cancel=AfterTwoBatches())))
    assert checked(SYSTEM * 2).evaluated < 600


def test_a_prompt_that_is_seldom_needed_outlives_many_that_are_nearly_alike(tiny):
    backend, seldom = tiny("plain"), text(300, 1)
    read(backend, seldom)
    for seed in range(2, 26):
        read(backend, SYSTEM + text(40, seed))
    assert read(backend, seldom).evaluated == 1


def test_checkpoints_stay_few_and_spread_and_the_newest_are_kept():
    checkpoints = Checkpoints(capacity=800)
    for length in range(50, 5001, 50):
        checkpoints.add(length, empty_state(100))
    assert len(checkpoints.states) == 8 and list(checkpoints.states)[-4:] == [4850, 4900, 4950, 5000]
    assert min(checkpoints.states) < 2500


def test_a_hybrid_model_can_be_led_through_a_turn(tiny):
    lamp = {"name": "lamp", "parameters": {"properties": {"room": {"enum": ["hall", "den"]}}, "required": ["room"]}}
    emulator = Emulator(tiny("hybrid"), template="llama2", assist="on")
    reply = emulator.complete("Light the den.", tools=[lamp], tool_choice="required", max_tokens=60)
    assert reply.tool_calls[0].arguments["room"] in ("hall", "den")
