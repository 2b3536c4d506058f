"""Scores of alternatives, on mocks and on a real llama-server."""

from contextlib import closing

import pytest

from rawcall.backends.protocol import Scoring
from rawcall.backends.remote import open_engine, vllm_scoring
from rawcall.errors import ContextOverflowError, EngineError, RequestError

from ..mock_engines import LIKELY, UNLIKELY

PROMPT = "<s><|im_start|>user\nHi<|im_end|>\n<|im_start|>assistant\n"


@pytest.fixture(params=["llama-server", "vllm"])
def mock(request, start_mock):
    return start_mock(request.param)


def test_each_continuation_gets_the_sum_for_its_own_tokens(mock, connect):
    continuations = ["Hello there.", "Hello you", "", "No", "Hello there.<|im_end|>", "No"]
    expected = [3 * LIKELY, LIKELY + UNLIKELY, 0, UNLIKELY, 4 * LIKELY, UNLIKELY]
    backend = connect(mock)
    assert backend.score(Scoring(PROMPT, continuations)) == pytest.approx(expected)
    assert backend.score(Scoring(PROMPT, [])) == []


def test_a_question_is_put_to_the_engine_once(mock, connect):
    backend = connect(mock)
    first, asked = backend.score(Scoring(PROMPT, ["Hello", "No"])), len(mock.bodies)
    assert backend.score(Scoring(PROMPT, ["Hello", "No"])) == first
    assert len(mock.bodies) == asked


def test_a_token_that_spans_the_seam_belongs_to_every_continuation(mock, connect):
    scores = connect(mock).score(Scoring(PROMPT + "Hello the", ["re", "."]))
    assert scores == pytest.approx([LIKELY, LIKELY + UNLIKELY])


def test_what_cannot_be_scored_is_refused_before_the_engine_works(mock, connect):
    backend = connect(mock)
    with pytest.raises(ContextOverflowError):
        backend.score(Scoring(PROMPT, ["a,b,c " * 500]))
    with pytest.raises(RequestError, match="one whole token"):
        backend.score(Scoring("", ["Hello"]))
    assert mock.bodies == []


def test_a_reply_without_the_probability_is_an_error(mock, connect):
    backend = connect(mock)
    empty = {"completion_probabilities": [], "choices": []}
    mock.other_faults[mock.route] = [lambda handler, _: handler.answer(200, empty)]
    with pytest.raises(EngineError, match="left out the probability"):
        backend.score(Scoring(PROMPT, ["Hello"]))


def test_llama_server_is_asked_once_for_tokens_that_continuations_share(start_mock, connect):
    mock = start_mock("llama-server")
    connect(mock).score(Scoring(PROMPT, ["One two three four", "One two three five"]))
    assert len(mock.bodies) == 5


def test_vllm_gets_all_continuations_at_once_unless_its_reply_would_be_huge(start_mock, connect, monkeypatch):
    mock = start_mock("vllm")
    backend, other, scoring = connect(mock), connect(mock), Scoring(PROMPT, ["Hello", "No", "Yes"])
    together = backend.score(scoring)
    monkeypatch.setattr(vllm_scoring, "_TOKENS_IN_A_REQUEST", 25)
    assert other.score(scoring) == together
    assert [len(body["prompt"]) for body in mock.bodies] == [3, 2, 1]


def test_a_vllm_that_ignores_prompt_logprobs_does_not_declare_scoring(start_mock, connect):
    mock = start_mock("vllm")
    mock.gives_prompt_odds = False
    abilities = connect(mock).abilities
    assert abilities.grammar and not abilities.scoring


def test_llama_server_agrees_with_the_model_in_process(llama_server_url, instruct_model_path):
    from rawcall.backends.local import LocalBackend

    prefix = "<|im_start|>user\nName a city.<|im_end|>\n<|im_start|>assistant\nIt is "
    # A merge at the seam, an end token, an unlikely branch, and characters of several tokens.
    scoring = Scoring(prefix, ["Paris.", "Paris.<|im_end|>", "Oslo", "xylem", "京", "🙂", ""])
    with closing(LocalBackend(instruct_model_path, 256, threads=1)) as local:
        expected = local.score(scoring)
    with closing(open_engine(llama_server_url, "llama-server")) as remote:
        assert remote.score(scoring) == pytest.approx(expected, rel=0.08, abs=0.5)  # two builds round differently
