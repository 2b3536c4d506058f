"""An engine that is slow, down or broken, and a caller that leaves."""

import logging
import math
import multiprocessing
import socket
import subprocess
import sys
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from email.utils import formatdate

import pytest

from rawcall import Emulator
from rawcall.backends.cancelling import cancelled_by
from rawcall.backends.protocol import Job, Scoring
from rawcall.backends.remote import client, open_engine
from rawcall.errors import Cancelled, EngineError, EngineTimeoutError, ModelError, RawcallError

PATIENCE = 30  # seconds, reached only by a failing test
SECRET = "s3cret-t0ken"


class RecordedWaits(threading.Event):
    def __init__(self):
        super().__init__()
        self.waits = []

    def wait(self, seconds):
        self.waits.append(seconds)


@pytest.fixture(params=["llama-server", "ollama", "vllm", "chat"])
def mock(request, start_mock):
    return start_mock(request.param)


@pytest.fixture
def job():
    return Job("Hi", 20, chat=(("user", "Hi"),), cancel=RecordedWaits())


def text_of(backend, job):
    *pieces, _ = backend.generate(job)
    return "".join(piece.text for piece in pieces)


def status(code, headers=None):
    return lambda handler, _: handler.answer(code, {"error": {"message": "busy"}}, headers)


def silent(handler, _):
    handler.wait_for_hang_up()


def stalling(handler, events):
    handler.stream(events()[:2], end=False)
    handler.wait_for_hang_up()


def test_passing_failures_are_retried_with_growing_waits(mock, connect, job):
    backend = connect(mock)
    mock.faults = [status(503), lambda handler, _: handler.stream([], end=False), status(429)]
    assert text_of(backend, job) == "Hello there."
    assert len(job.cancel.waits) == 3 and job.cancel.waits == sorted(job.cancel.waits)


def test_retries_are_bounded(mock, connect, job):
    backend = connect(mock)
    mock.faults = [status(503)] * 9
    with pytest.raises(EngineError, match="answered 503: busy"):
        text_of(backend, job)
    assert len(mock.bodies) == 4


def test_retry_after_is_honoured_as_seconds_or_as_a_date(start_mock, connect, job):
    mock = start_mock("chat")
    values = ["7", formatdate(time.time() + 55, usegmt=True), "soon"]
    mock.faults = [status(429, {"Retry-After": value}) for value in values]
    text_of(connect(mock), job)
    seconds, date, nonsense = job.cancel.waits
    assert 7 <= seconds < 8 and 20 < date < 56 and nonsense < 2


def test_a_wait_that_is_too_long_is_reported_and_not_cut_short(start_mock, connect, job):
    mock = start_mock("chat")
    mock.faults = [status(429, {"Retry-After": "3600"})]
    with pytest.raises(EngineError, match="a wait of 3600 s"):
        text_of(connect(mock), job)
    assert len(mock.bodies) == 1


@pytest.mark.parametrize("orderly", [True, False])
def test_a_reply_that_stops_short_is_an_error_and_is_not_repeated(mock, connect, job, orderly):
    backend, texts = connect(mock), []
    mock.faults = [lambda handler, events: handler.stream(events()[:2], end=orderly)]
    with pytest.raises(EngineError, match="without finishing" if orderly else "broke off"):
        texts.extend(piece.text for piece in backend.generate(job))
    assert texts[0] == "Hello" and len(mock.bodies) == 1


@pytest.mark.parametrize(
    "rubbish",
    [b"<html>\x1b[2J\n", b"data: {]\n\n", b"data: 7\n\n", b"\xff\xfe\n", b'{"other": 1}\n', b"[" * 9000, b"x" * 2**21],
    ids=lambda rubbish: repr(rubbish[:8]),
)
def test_rubbish_is_a_short_clear_error(mock, connect, job, rubbish):
    backend = connect(mock)
    mock.faults = [lambda handler, _: handler.stream([rubbish])]
    with pytest.raises(EngineError, match="outside its protocol|in one piece") as raised:
        text_of(backend, job)
    assert str(raised.value).isprintable() and len(str(raised.value)) < 500


def test_an_error_in_the_stream_is_passed_on(mock, connect, job):
    backend = connect(mock)
    mock.faults = [lambda handler, events: handler.stream([*events()[:2], {"error": {"message": "out of memory"}}])]
    with pytest.raises(EngineError, match="failed: out of memory"):
        text_of(backend, job)


def test_an_error_in_the_stream_before_any_text_is_retried(mock, connect, job):
    backend = connect(mock)
    mock.faults = [lambda handler, _: handler.stream([{"error": {"message": "Context size has been exceeded."}}])]
    assert text_of(backend, job) == "Hello there."


def test_an_engine_that_is_down_is_named(monkeypatch):
    monkeypatch.setattr(client, "_BACKOFF_SECONDS", (0,))
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{reserved.getsockname()[1]}"
        with pytest.raises(EngineError, match=f"the ollama engine at {url} cannot be reached"):
            open_engine(url, "ollama")


def for_ever(event):
    while True:
        yield event
        time.sleep(0.02)


def repeating(event):
    return lambda handler, _: handler.stream(for_ever(event))


def trickling_headers(handler, _):
    handler.wfile.write(b"HTTP/1.1 200 OK\r\nX-Slow: ")
    for byte in for_ever(b"z"):
        handler.wfile.write(byte)


@pytest.mark.parametrize(
    ("name", "fault"),
    [
        ("chat", silent),
        ("chat", stalling),
        ("chat", trickling_headers),
        ("chat", repeating(b": ping\n\n")),
        ("chat", repeating({"choices": [{"delta": {}}]})),
        ("vllm", repeating({"choices": [{"text": "", "logprobs": {"token_logprobs": [-1.0]}}]})),
        ("ollama", repeating({"response": "", "done": False})),
        ("llama-server", repeating({"content": "", "stop": False})),
    ],
)
def test_an_engine_that_sends_no_text_times_out(start_mock, connect, job, name, fault):
    mock = start_mock(name)
    backend = connect(mock)
    backend._client._timeout = 0.3  # only now, so that a slow machine has time to connect
    mock.faults = [fault]
    with pytest.raises(EngineTimeoutError, match="no answer for 0.3 s"):
        text_of(backend, replace(job, logprobs=True))
    assert len(mock.bodies) <= 1


def test_a_slow_reader_does_not_use_up_the_engines_time(start_mock, connect, job):
    pieces = connect(start_mock("chat"), timeout=1).generate(job)
    next(pieces)
    time.sleep(1.1)
    assert [*pieces][-1].reason == "stop"


@pytest.mark.parametrize("timeout", [None, math.inf, 10**400], ids=["none", "inf", "huge"])
def test_a_timeout_may_be_left_out(start_mock, timeout):
    with Emulator(start_mock("chat").url, engine="chat", engine_timeout=timeout) as emulator:
        assert emulator.complete("Hi").text == "Hello there."


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("engine_timeout", value) for value in (0, -1, math.nan, "5", True)),
        *(("engine", []), ("engine_key", 5), ("engine_model", b"m"), ("context_size", True), ("gpu_layers", "all")),
    ],
)
def test_an_odd_setting_is_named(start_mock, name, value):
    with pytest.raises(RawcallError, match=name.removeprefix("engine_")):
        Emulator(start_mock("chat").url, **{"engine": "chat", name: value})


@pytest.mark.parametrize("name", ["llama-server", "vllm"])
def test_a_slow_count_is_bounded(start_mock, connect, name):
    mock = start_mock(name)
    backend = connect(mock)
    backend._client._timeout = 0.3
    mock.other_faults["/tokenize"] = [trickling_headers]
    with pytest.raises(EngineTimeoutError):
        backend.count_tokens("Hi")


def count(backend, cancel):
    with cancelled_by(cancel):
        return backend.count_tokens("Hi")


def score(backend, cancel):
    return backend.score(Scoring("Hi", [" you"], cancel))


@pytest.mark.parametrize("name", ["llama-server", "vllm"])
@pytest.mark.parametrize(("ask", "path"), [(count, "/tokenize"), (score, "/tokenize"), (score, None)])
def test_a_slow_count_or_score_can_be_cancelled(start_mock, connect, name, ask, path):
    mock, cancel = start_mock(name), threading.Event()
    backend = connect(mock, timeout=2 * PATIENCE)
    mock.other_faults[path or mock.route] = [silent]
    with ThreadPoolExecutor() as pool:
        result = pool.submit(ask, backend, cancel)
        assert mock.waiting.wait(PATIENCE)
        cancel.set()
        assert isinstance(result.exception(PATIENCE), Cancelled) and mock.hung_up.wait(PATIENCE)


forking = pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")


@forking
def test_forked_workers_each_get_their_own_connection(start_mock, connect):
    mock = start_mock("llama-server")
    mock.script = lambda prompt: f"Answer to {prompt}"
    backend = connect(mock)
    mock.peers.clear()

    def work(name):
        assert {text_of(backend, Job(name, 20)) for _ in range(5)} == {f"Answer to {name}"}

    work("parent")
    workers = [multiprocessing.get_context("fork").Process(target=work, args=[name], daemon=True) for name in "abcd"]
    for worker in workers:
        worker.start()
        worker.join(PATIENCE)  # in turn, or a collision would break the shared connection and hide it
    assert [worker.exitcode for worker in workers] == [0] * 4
    assert len(mock.peers) == 5
    work("parent")


@forking
def test_a_forked_worker_does_not_hold_its_parents_request_open(start_mock, connect, job):
    mock, fork = start_mock("chat"), multiprocessing.get_context("fork")
    mock.faults = [stalling]
    pieces = connect(mock).generate(job)
    next(pieces)
    worker = fork.Process(target=time.sleep, args=[2 * PATIENCE], daemon=True)
    worker.start()
    try:
        pieces.close()
        assert mock.hung_up.wait(PATIENCE)
    finally:
        worker.terminate()


@pytest.mark.parametrize("fault", [silent, stalling])
def test_cancelling_hangs_up_on_an_engine_that_is_silent(mock, connect, job, fault):
    backend = connect(mock, timeout=2 * PATIENCE)
    mock.faults = [fault]
    with ThreadPoolExecutor() as pool:
        result = pool.submit(text_of, backend, job)
        assert mock.waiting.wait(PATIENCE)
        job.cancel.set()
        assert isinstance(result.exception(PATIENCE), Cancelled) and mock.hung_up.wait(PATIENCE)


def test_closing_the_generator_hangs_up_and_leaves_the_backend_usable(mock, connect, job):
    backend = connect(mock)
    mock.faults = [stalling]
    pieces = backend.generate(job)
    next(pieces)
    pieces.close()
    assert mock.hung_up.wait(PATIENCE)
    assert text_of(backend, job) == "Hello there."


def test_requests_run_at_once(mock, connect, job):
    backend, everyone = connect(mock), threading.Barrier(20)
    mock.script = lambda prompt: f"Number {everyone.wait(PATIENCE)}"
    with ThreadPoolExecutor(everyone.parties) as pool:
        assert len(set(pool.map(lambda _: text_of(backend, job), range(everyone.parties)))) == everyone.parties


def test_one_connection_serves_job_after_job(mock, connect, job):
    backend = connect(mock)
    mock.peers.clear()
    assert {text_of(backend, job) for _ in range(5)} == {"Hello there."}
    assert len(mock.peers) == 1


@pytest.mark.parametrize("place", ["key", "password", "query"])
def test_credentials_are_sent_and_never_shown(mock, connect, job, caplog, place):
    caplog.set_level(logging.DEBUG)
    urls = {"password": mock.url.replace("//", f"//me:{SECRET}@"), "query": f"{mock.url}?key={SECRET}"}
    backend = connect(mock, urls.get(place), key=SECRET if place == "key" else None)

    def quoting(code):
        return lambda handler, _: handler.answer(code, {"error": f"{handler.headers['Authorization']} {handler.path}"})

    mock.faults = [quoting(503), quoting(401)]
    with pytest.raises(EngineError, match=r"\[hidden\].*check the engine's key") as raised:
        text_of(backend, job)
    shown = "".join(traceback.format_exception(raised.value)) + caplog.text + repr(vars(backend))
    assert SECRET not in shown
    expected = {"key": f"Bearer {SECRET}", "password": "Basic bWU6czNjcmV0LXQwa2Vu", "query": None}[place]
    assert {headers["Authorization"] for headers in mock.headers} == {expected}


def test_a_malformed_url_or_key_is_refused_without_being_shown(start_mock):
    url = start_mock("chat").url
    for options in ({"url": url.replace("http://", f"me:{SECRET}@")}, {"url": url, "key": f"{SECRET}\nX: 1"}):
        with pytest.raises(ModelError) as raised:
            open_engine(engine="chat", **options)
        assert SECRET not in str(raised.value)


def test_engines_need_nothing_from_the_local_extra():
    code = "import sys, rawcall.backends.remote; print({'llama_cpp', 'llguidance', 'numpy'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
