"""What each backend sends, and what it makes of the answer."""

import math
from dataclasses import replace

import pytest

from rawcall.backends.protocol import Abilities, Job
from rawcall.backends.remote import open_engine
from rawcall.backends.remote.guessing import parameters_in
from rawcall.errors import ContextOverflowError, EngineError, ModelError
from rawcall.grammar.nodes import Exact
from rawcall_templates.layouts import find_layout

from .. import mock_engines

PROMPT = "<s><|im_start|>user\nHi<|im_end|>\n<|im_start|>assistant\n"
JOB = Job(PROMPT, max_tokens=20, chat=(("system", "Be brief."), ("user", "Hi")))
RAW = ["llama-server", "ollama", "vllm", "completions", "strict-completions"]
ALL = [*RAW, "chat", "strict-chat"]


def text_of(backend, job=JOB):
    *pieces, _ = backend.generate(job)
    return "".join(piece.text for piece in pieces)


@pytest.mark.parametrize(
    ("name", "abilities"),
    [
        ("llama-server", Abilities(True, True, True, True, True)),
        ("vllm", Abilities(True, True, True, True, True)),
        ("ollama", Abilities(prefill=True, probabilities=True, concurrent=True)),
        ("completions", Abilities(prefill=True, concurrent=True)),
        ("strict-completions", Abilities(prefill=True, concurrent=True)),
        ("chat", Abilities(concurrent=True)),
    ],
)
def test_a_backend_declares_what_its_engine_obeys(start_mock, connect, name, abilities):
    assert connect(start_mock(name)).abilities == abilities


@pytest.mark.parametrize("name", ALL)
def test_text_arrives_unchanged_and_without_the_end_token(start_mock, connect, name):
    mock = start_mock(name)
    mock.script = lambda prompt: "[TOOL_CALLS] Grüße\u2028\x85 👋\ndata: [DONE]"
    assert text_of(connect(mock)) == mock.script("")


@pytest.mark.parametrize("name", ALL)
def test_the_finish_says_whether_the_limit_was_reached(start_mock, connect, name):
    backend = connect(start_mock(name))
    assert [*backend.generate(JOB)][-1].reason == "stop"
    assert [*backend.generate(replace(JOB, max_tokens=1))][-1].reason == "length"


@pytest.mark.parametrize("name", RAW)
def test_the_model_reads_exactly_one_bos(start_mock, connect, name):
    mock = start_mock(name)
    backend = connect(mock)
    text_of(backend)
    assert mock.read[:2] == ["<s>", "<|im_start|>"]
    assert backend.count_tokens(PROMPT) in (None, len(mock.read))


@pytest.mark.parametrize("name", ["llama-server", "ollama", "vllm"])
def test_traits_and_context_come_from_the_engine(start_mock, connect, name):
    mock = start_mock(name)
    backend = connect(mock)
    assert (backend.traits.name, backend.traits.bos, backend.traits.parameters) == ("tiny", "<s>", 10**8)
    assert find_layout(None, backend.traits).name == "chatml"
    assert backend.context_size == connect(mock, context_size=10**6).context_size == 2048
    assert connect(mock, context_size=512).context_size == 512


@pytest.mark.parametrize("name", ["llama-server", "ollama"])
def test_control_tokens_are_learned_from_the_vocabulary(start_mock, connect, name):
    assert set(connect(start_mock(name)).traits.special_tokens) == {"<s>", "<|im_start|>", "<|im_end|>", "[TOOL_CALLS]"}


@pytest.mark.parametrize(
    ("model", "layout"),
    [
        ("meta-llama/Llama-2-7b-chat-hf", "llama2"),
        ("meta-llama/Llama-3.1-8B-Instruct", "llama3"),
        ("mistralai/Mistral-7B-Instruct-v0.2", "mistral"),
        ("mistralai/Mistral-7B-Instruct-v0.3", "mistral-v3"),
        ("Qwen/Qwen3-8B", "chatml"),
        ("google/gemma-2-2b-it", "gemma"),
        ("HuggingFaceTB/SmolLM2-135M", "plain"),
    ],
)
def test_a_plain_endpoints_layout_is_guessed_from_the_models_name(start_mock, connect, model, layout):
    assert find_layout(None, connect(start_mock("completions"), model=model).traits).name == layout


def test_a_models_size_is_read_from_its_name():
    names = ["SmolLM2-360M", "llama3.2:1b", "Qwen2.5-0.5B-Instruct-1M", "Mixtral-8x7B", "gpt2"]
    assert list(map(parameters_in, names)) == [360e6, 1e9, 5e8, None, None]


@pytest.mark.parametrize("name", ["llama-server", "ollama", "vllm"])
def test_odds_are_reported_with_control_tokens_spelled_out(start_mock, connect, name):
    mock = start_mock(name)
    mock.script = lambda prompt: "[TOOL_CALLS] now"
    first, second, *_ = connect(mock).generate(replace(JOB, logprobs=True, alternatives=40))
    assert first.logprob == first.alternatives["[TOOL_CALLS]"] == second.logprob == math.log(0.98)
    assert not second.alternatives


@pytest.mark.parametrize("name", ["llama-server", "vllm"])
def test_a_grammar_is_obeyed(start_mock, connect, name):
    assert text_of(connect(start_mock(name)), replace(JOB, grammar=Exact("Hello you"))) == "Hello you"


@pytest.mark.parametrize(
    ("forced", "limit", "read"),
    [("Hello you there", 20, "Hello you"), ("Hello you there", 1, ""), ("a <|im_end|> b c", 20, "")],
)
def test_llama_server_reads_the_words_that_a_grammar_forces(start_mock, connect, forced, limit, read):
    mock = start_mock("llama-server")
    backend = connect(mock)
    mock.script = lambda prompt: forced
    *pieces, finish = backend.generate(replace(JOB, grammar=Exact(forced), max_tokens=limit))
    assert mock.bodies[-1]["prompt"].endswith("assistant\n" + read)
    assert finish.prompt_tokens == backend.count_tokens(PROMPT)
    assert "".join(piece.text for piece in pieces).startswith(read) and finish.completion_tokens <= limit


@pytest.mark.parametrize(
    ("name", "field"),
    [("llama-server", "grammar"), ("vllm", "structured_outputs"), ("ollama", "format"), ("chat", "response_format")],
)
def test_a_refused_constraint_is_dropped_for_that_job_only(start_mock, connect, name, field):
    mock = start_mock(name)
    backend = connect(mock)
    refusals = 2 if name == "vllm" else 1  # as a tag, and then as a plain grammar
    mock.faults = [lambda handler, _: handler.answer(500, {"error": "invalid JSON schema in format"})] * refusals
    grammar = Exact("Hello there.") if backend.abilities.grammar else None
    job = replace(JOB, grammar=grammar, json_schema={"type": "object"})
    for dropped in (True, False):
        *pieces, finish = backend.generate(job)
        assert ("".join(piece.text for piece in pieces), finish.grammar_dropped) == ("Hello there.", dropped)
    assert [field in body for body in mock.bodies] == [True] * refusals + [False, True]


@pytest.mark.parametrize("name", ["ollama", "completions", "chat"])
def test_a_grammar_that_an_engine_cannot_take_is_reported_as_dropped(start_mock, connect, name):
    backend = connect(start_mock(name))
    assert [*backend.generate(replace(JOB, grammar=Exact("Hello there.")))][-1].grammar_dropped
    assert not [*backend.generate(JOB)][-1].grammar_dropped


@pytest.mark.parametrize("name", ["strict-completions", "strict-chat"])
def test_what_a_strict_endpoint_rejects_is_not_sent_again(start_mock, connect, name):
    mock = start_mock(name)
    backend = connect(mock)
    text_of(backend)
    mock.bodies.clear()
    assert text_of(backend, replace(JOB, seed=1)) == "Hello there."
    assert len(mock.bodies) == 1


def test_a_system_message_joins_the_users_where_the_role_is_rejected(start_mock, connect):
    mock = start_mock("strict-chat")
    text_of(connect(mock))
    assert mock.bodies[-1]["messages"] == [{"role": "user", "content": "Be brief.\n\nHi"}]


def test_reasoning_that_a_chat_endpoint_splits_off_gets_its_tags_back(start_mock, connect):
    mock = start_mock("chat")
    deltas = [{"reasoning_content": "Easy"}, {"reasoning_content": "."}, {"content": "Four."}]
    events = [*({"choices": [{"delta": delta}]} for delta in deltas), {"choices": [{"finish_reason": "stop"}]}]
    mock.faults = [lambda handler, _: handler.stream(events)]
    assert text_of(connect(mock)) == "<think>Easy.</think>Four."


def test_a_chat_endpoint_that_does_not_stream_is_understood(start_mock, connect):
    mock = start_mock("chat")
    whole = {"choices": [{"message": {"content": "Four."}, "finish_reason": "stop"}]}
    mock.faults = [lambda handler, _: handler.answer(200, whole)]
    assert text_of(connect(mock)) == "Four."


@pytest.mark.parametrize("name", ALL)
def test_a_prompt_past_the_engines_context_is_an_overflow(start_mock, connect, name):
    text = "a,b,c " * 500
    with pytest.raises(ContextOverflowError):
        text_of(connect(start_mock(name)), Job(text, 20, chat=(("user", text),)))


def test_an_older_ollama_that_truncates_is_caught(start_mock, connect):
    mock = start_mock("ollama")
    mock.version = "0.9.0"
    backend = connect(mock)
    assert not backend.abilities.probabilities
    with pytest.raises(ContextOverflowError):
        text_of(backend, Job("a,b,c " * 500, 20))


@pytest.mark.parametrize("name", ["vllm", "completions", "chat"])
def test_a_limit_that_would_pass_the_end_of_the_context_is_lowered(start_mock, connect, name):
    assert text_of(connect(start_mock(name)), replace(JOB, max_tokens=2048)) == "Hello there."


@pytest.mark.parametrize(("name", "words"), [("chat", 2000), ("completions", 2000), ("strict-chat", 1024)])
def test_an_open_ended_job_gets_as_much_as_the_endpoint_accepts(start_mock, connect, monkeypatch, name, words):
    monkeypatch.setattr(mock_engines, "CONTEXT", 4096)
    mock = start_mock(name)
    backend = connect(mock)
    mock.script = lambda prompt: " word" * 2000
    assert text_of(backend, replace(JOB, max_tokens=1024, open_ended=True)) == " word" * words


def test_an_overflow_after_some_text_is_not_tried_again(start_mock, connect):
    mock = start_mock("chat")
    backend = connect(mock)
    mock.faults = [lambda handler, events: handler.stream([*events()[:1], {"error": "context_length_exceeded"}])]
    with pytest.raises(ContextOverflowError):
        text_of(backend)
    assert len(mock.bodies) == 1


def test_a_vllm_that_fails_the_trial_of_its_abilities_is_taken_at_its_word(start_mock, connect):
    mock = start_mock("vllm")
    mock.faults = [lambda handler, _: handler.answer(429, {}, {"Retry-After": "3600"})]
    assert connect(mock).abilities.grammar


@pytest.mark.parametrize(("name", "path"), [("vllm", "/v1/"), ("chat", "/v1/chat/completions"), ("ollama", "/api")])
def test_the_url_may_name_the_root_or_a_route(start_mock, connect, name, path):
    mock = start_mock(name)
    assert text_of(connect(mock, mock.url + path)) == "Hello there."


def test_a_choice_of_models_is_left_to_the_caller(start_mock, connect):
    mock = start_mock("chat")
    mock.models = [{"id": "one"}, {"id": "two"}]
    with pytest.raises(ModelError, match="'one', 'two'"):
        connect(mock)
    text_of(connect(mock, model="two"))
    assert mock.bodies[-1]["model"] == "two"


def test_a_missing_model_or_the_wrong_engine_is_named_at_once(start_mock, connect):
    with pytest.raises(EngineError, match="model 'other' not found"):
        connect(start_mock("ollama"), model="other")
    with pytest.raises(EngineError, match="the llama-server engine at .* answered 404"):
        open_engine(start_mock("chat").url, "llama-server")
    with pytest.raises(ModelError, match="llama-server, ollama, vllm, chat"):
        open_engine(start_mock("chat").url, "other")
