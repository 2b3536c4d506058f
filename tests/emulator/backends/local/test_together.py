"""Jobs that overlap get what each gets alone, whether they share batches, take turns or have to be read again."""

import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from rawcall import Emulator
from rawcall.backends.local import LocalBackend
from rawcall.backends.local.native import NativeContext
from rawcall.backends.protocol import Job, Scoring
from rawcall.errors import Cancelled, ModelError
from rawcall.grammar.nodes import Repeat, choice, series

from .readings import Reading, read, text

LOCAL = "rawcall.backends.local"
PATIENCE = 60  # seconds; only a test that fails waits so long
PROMPTS = [text(100, 0) + text(40 * (1 + seed), 1 + seed) for seed in range(4)]


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(f"{LOCAL}.scheduler._LEAST_SLICE", 0)
    monkeypatch.setattr(f"{LOCAL}.scheduler._SLICE_PER_COPY", 0)
    monkeypatch.setattr(f"{LOCAL}.lanes._LEAST_PATIENCE", 0)


@pytest.fixture
def in_step(monkeypatch, no_waiting):
    """Every step waits for all the jobs in the lanes, however slow their threads."""
    monkeypatch.setattr(f"{LOCAL}.lanes._LEAST_PATIENCE", PATIENCE)


@pytest.fixture
def steps(monkeypatch):
    """The streams of each batch that the lanes read."""
    seen, decode = [], NativeContext.decode_streams

    def noting(native, entries):
        seen.append(sorted({entry.stream for entry in entries}))
        decode(native, entries)

    monkeypatch.setattr(NativeContext, "decode_streams", noting)
    return seen


@pytest.fixture
def alone(tiny):
    fresh = tiny("plain", reuse=False)
    return lambda prompt, length: read(fresh, prompt, length)


class Client:
    """A job that is read piece by piece."""

    def __init__(self, backend, prompt, max_tokens, **options):
        self.job = Job(prompt, max_tokens, logprobs=True, **options)
        self.items, self.pieces = backend.generate(self.job), []

    def advance(self, count=1):
        self.pieces += [next(self.items) for _ in range(count)]
        return self

    def finish(self):
        *pieces, finish = [*self.pieces, *self.items]
        return Reading("".join(it.text for it in pieces), [it.logprob for it in pieces], finish.evaluated_tokens)


def begun(backend, lengths, **options):
    return [Client(backend, *pair, **options).advance() for pair in zip(PROMPTS, lengths, strict=False)]


def finishing(clients):
    with ThreadPoolExecutor(len(clients)) as pool:
        return [pool.submit(client.finish) for client in clients]


def in_turns(clients, rounds):
    for _ in range(rounds):
        for client in clients:
            client.advance()
    return [client.finish() for client in clients]


def test_four_jobs_share_their_batches_and_leave_no_gaps_as_they_end(tiny, alone, steps, in_step):
    lengths = [30, 10, 20, 40]
    readings = [future.result() for future in finishing(begun(tiny("plain"), lengths))]
    assert all(it.agrees_with(alone(*pair)) for it, *pair in zip(readings, PROMPTS, lengths, strict=True))
    assert max(map(len, steps)) >= 3 and len(steps) < sum(lengths) * 0.8
    assert all(streams[-1] - streams[0] < len(streams) for streams in steps)


def test_one_client_never_makes_the_lanes(tiny, monkeypatch):
    backend = tiny("plain", context_size=4096)
    monkeypatch.setattr(NativeContext, "resize", lambda *_: pytest.fail("a second context was made"))
    lamp = {"name": "lamp", "parameters": {"properties": {"room": {"enum": ["hall", "den"]}}, "required": ["room"]}}
    Client(backend, PROMPTS[0], 9).advance(3).items.close()
    emulator = Emulator(backend, template="llama2", assist="on")
    assert emulator.complete("Light the den.", tools=[lamp], tool_choice="required", max_tokens=60).tool_calls


@pytest.mark.parametrize("kind", ["plain", "long_rope", "windowed", "hybrid", "recurrent"])
def test_jobs_and_scores_that_alternate_read_nothing_twice(tiny, kind):
    backend, fresh = tiny(kind), tiny(kind, reuse=False)
    clients, question = begun(backend, [12] * 4), Scoring(text(50, 9), ["yes", "no"])
    assert backend.score(question) == pytest.approx(fresh.score(question), abs=0.01)
    before = backend.tokens_read
    readings = in_turns(clients, 10)
    assert backend.tokens_read - before == 4 * 11
    assert all(it.agrees_with(read(fresh, prompt, 12)) for it, prompt in zip(readings, PROMPTS, strict=True))


def test_the_next_turn_reads_only_what_is_new(tiny, alone):
    backend = tiny("plain")
    for prompt, reading in zip(PROMPTS, in_turns(begun(backend, [40] * 4), 39), strict=True):
        following = read(backend, prompt + reading.reply + "MORE")
        assert following.evaluated == 5 and following.agrees_with(alone(prompt + reading.reply + "MORE", 4))


@pytest.mark.parametrize("forced", [True, False])
def test_forced_and_guessed_tokens_are_read_in_a_lane(tiny, steps, forced):
    """The fixed text is longer than a step. It is in the prompt, so guesses are right in it and wrong after."""
    letter = choice(*"abcdefghijklmnopqrstuvwxyz")
    grammar = series(Repeat(letter, 5, 5), PROMPTS[0][:90], Repeat(letter, 20, 20))
    backend, fresh = tiny("plain", forced_tokens=forced), tiny("plain", forced_tokens=forced, drafts=False)
    readings = in_turns(begun(backend, [200] * 2, grammar=grammar), 20)
    assert 20 < len(steps) < 100
    for prompt, reading in zip(PROMPTS, readings, strict=False):
        assert reading.agrees_with(Client(fresh, prompt, 200, grammar=grammar).finish())


def test_the_lanes_and_the_context_grow_under_running_jobs(tiny, alone):
    backend, long_prompt = tiny("plain"), text(2400, 7)
    clients = [client.advance(5) for client in begun(backend, [420, 20])]
    before = backend.tokens_read
    clients[0].advance(400)
    assert read(backend, long_prompt).agrees_with(alone(long_prompt, 4))
    readings = in_turns(clients, 10)
    assert readings[0].agrees_with(alone(PROMPTS[0], 420)) and readings[1].agrees_with(alone(PROMPTS[1], 20))
    assert backend.tokens_read - before == 414 + 14 + 2400 + 3


def test_a_job_may_fill_a_context_of_any_size(tiny, alone):
    readings = in_turns(begun(tiny("plain", context_size=301), [500] * 2), 100)
    for prompt, reading in zip(PROMPTS, readings, strict=False):
        assert reading.agrees_with(alone(prompt, 301 - len(prompt)))


def test_a_seeded_draw_never_shares_a_batch(tiny, steps):
    options = {"temperature": 1.0, "seed": 7}
    readings = in_turns(begun(tiny("plain"), [20] * 2, **options), 19)
    assert not steps
    for prompt, reading in zip(PROMPTS, readings, strict=False):
        assert reading.reply == Client(tiny("plain"), prompt, 20, **options).finish().reply


@pytest.mark.parametrize("fault", ["layout", "allocation", "loading"])
def test_jobs_take_turns_where_llama_cpp_refuses_the_lanes(tiny, alone, steps, monkeypatch, fault):
    backend = tiny("plain")
    name, stand_in = {
        "layout": (f"{LOCAL}.lanes.has_known_layout", lambda *_: False),
        "allocation": ("llama_cpp.llama_init_from_model", lambda *_: None),
        "loading": (f"{LOCAL}.lanes.for_streams", lambda state, _: state),
    }[fault]
    monkeypatch.setattr(name, stand_in)
    readings = in_turns(begun(backend, [8] * 3), 7)
    assert not steps and all(it.agrees_with(alone(prompt, 8)) for it, prompt in zip(readings, PROMPTS, strict=False))


def test_without_memory_a_job_keeps_the_model_until_it_stalls(tiny, alone, steps, monkeypatch):
    backend = tiny("plain")
    monkeypatch.setattr(f"{LOCAL}.sizing.free_ram", lambda: 0)
    monkeypatch.setattr(f"{LOCAL}.writers._PAUSE", PATIENCE)
    first = Client(backend, PROMPTS[0], 60).advance()
    with ThreadPoolExecutor(1) as pool:
        second = pool.submit(read, backend, PROMPTS[1], 4)
        first.advance(40)
        assert backend.tokens_read == 2 + len(PROMPTS[0]) + 40  # two were read to size the context
        monkeypatch.setattr(f"{LOCAL}.writers._PAUSE", 0)
        assert second.result(PATIENCE).agrees_with(alone(PROMPTS[1], 4))
    assert first.finish().agrees_with(alone(PROMPTS[0], 60)) and not steps


@pytest.mark.parametrize("error", [ModelError, KeyboardInterrupt])
def test_a_step_that_fails_ends_only_the_job_whose_thread_ran_it(tiny, alone, monkeypatch, in_step, error):
    decode, calls = NativeContext.decode_streams, iter(range(1000))

    def failing(native, entries):
        decode(native, entries)
        if next(calls) == 5:
            raise error("the batch was read, and then this happened")

    monkeypatch.setattr(NativeContext, "decode_streams", failing)
    outcomes = list(zip(PROMPTS, finishing(begun(tiny("plain"), [20] * 4)), strict=True))
    assert [type(it.exception()) for _, it in outcomes if it.exception()] == [error]
    assert all(it.result().agrees_with(alone(prompt, 20)) for prompt, it in outcomes if not it.exception())


def test_jobs_that_are_cancelled_abandoned_or_paused_hold_up_no_other(tiny, alone):
    backend = tiny("plain")
    cancelled, abandoned, paused, other = (client.advance(3) for client in begun(backend, [20] * 4))
    cancelled.job.cancel.set()
    with pytest.raises(Cancelled):
        cancelled.advance()
    del abandoned.items
    assert other.finish().agrees_with(alone(PROMPTS[3], 20))
    assert read(backend, text(80, 9)).agrees_with(alone(text(80, 9), 4))
    assert paused.finish().agrees_with(alone(PROMPTS[2], 20))


def test_closing_the_model_ends_every_job(tiny):
    backend = tiny("plain")
    clients = begun(backend, [100_000] * 4)
    with ThreadPoolExecutor(4) as pool:
        futures = [pool.submit(client.finish) for client in clients[1:]]
        clients[0].advance(10)
        backend.close()
        futures.append(pool.submit(clients[0].finish))
        assert all("closed" in str(future.exception(PATIENCE)) for future in futures)


@pytest.mark.parametrize("kind", ["plain", "hybrid"])
def test_more_threads_than_lanes_doing_anything_get_their_own_results(tiny, kind):
    backend, fresh = tiny(kind), tiny(kind, reuse=False)

    def act(backend, seed):
        chance = random.Random(seed)
        prompt = chance.choice(PROMPTS)[: chance.randint(1, 260)] + text(chance.choice([1, 50, 300]), seed)
        if seed % 4 == 0:
            return Reading("", backend.score(Scoring(prompt, ["yes", "no"])), 0)
        return read(backend, prompt, chance.choice([1, 8, 30]))

    with ThreadPoolExecutor(6) as pool:
        readings = list(pool.map(lambda seed: act(backend, seed), range(36)))
    assert all(reading.agrees_with(act(fresh, seed)) for seed, reading in enumerate(readings))


def get_weather(city: str):
    """Get the weather in a city."""


def test_a_real_model_calls_for_two_clients_during_two_long_answers(instruct_model_path, steps):
    cities = ["Lisbon", "Oslo"]
    with closing(LocalBackend(instruct_model_path, context_size=2048, threads=1)) as backend:
        emulator = Emulator(backend, assist="off")

        def city_called(city):
            reply = emulator.complete(f"What is the weather in {city}?", tools=[get_weather], tool_choice="required")
            return reply.tool_calls[0].arguments["city"]

        def count_from(first):
            return emulator.continue_text("".join(f" {first + at}," for at in range(7)), max_tokens=1900)

        with count_from(1) as low, count_from(41) as high, ThreadPoolExecutor(2) as pool:
            counts = [iter(low), iter(high)]
            openings = ["".join(next(count).text for _ in range(16)) for count in counts]
            assert list(pool.map(city_called, cities)) == cities
    assert openings[0].startswith(" 8, 9, 10, 11,") and openings[1].startswith(" 48, 49, 50,")
    assert max(map(len, steps)) > 1 and len(steps) < 1500
