"""The default context: as long as the model and the memory allow, and taken only as it is needed."""

from types import SimpleNamespace

import llama_cpp
import pytest

from rawcall import ModelError
from rawcall.backends.local import backend as backend_module
from rawcall.backends.local.free_memory import free_on_devices, free_ram
from rawcall.backends.protocol import Job, Scoring
from rawcall.grammar.nodes import Exact

from .readings import read, text

MB = 2**20


@pytest.fixture
def made(monkeypatch):
    """The sizes of the contexts that llama.cpp is asked for. It refuses those over `made.most`."""
    made, make = SimpleNamespace(sizes=[], most=10**9), llama_cpp.llama_init_from_model

    def record(model, settings):
        made.sizes.append(settings.n_ctx)
        return make(model, settings) if settings.n_ctx <= made.most else None

    monkeypatch.setattr(llama_cpp, "llama_init_from_model", record)
    return made


def with_ram(monkeypatch, megabytes):
    monkeypatch.setattr("rawcall.backends.local.model.free_ram", lambda: megabytes * MB)


def test_the_default_is_the_trained_length_and_a_short_chat_takes_little_of_it(tiny, made, monkeypatch):
    with_ram(monkeypatch, 1000)
    backend = tiny("plain")
    read(backend, text(300, 0))
    assert backend.context_size == 131_072
    assert max(made.sizes) < 2500


@pytest.mark.parametrize(("kind", "keys_and_values"), [("plain", 256), ("hybrid", 128), ("windowed", 768)])
def test_the_default_fits_the_memory(tiny, monkeypatch, kind, keys_and_values):
    with_ram(monkeypatch, 100)
    attention_scores = 2 * 256 * 4
    assert 30 * MB < tiny(kind).context_size * (keys_and_values + attention_scores) < 70 * MB


def test_a_recurrent_model_needs_no_memory_for_its_length(tiny, monkeypatch):
    with_ram(monkeypatch, 10)
    assert tiny("recurrent").context_size == 131_072


def test_with_no_memory_to_spare_the_default_is_still_usable_and_a_given_size_is_obeyed(tiny, made, monkeypatch):
    with_ram(monkeypatch, 0)
    assert tiny("plain").context_size == 4096
    assert tiny("plain", context_size=10_000).context_size == 10_000 <= made.sizes[-1]


@pytest.mark.parametrize("kind", ["plain", "long_rope", "windowed", "hybrid", "recurrent"])
def test_a_context_that_grows_in_a_reply_loses_nothing(tiny, made, kind):
    whole, growing = tiny(kind, context_size=4096), tiny(kind)
    prompt = text(2555 if kind == "long_rope" else 2040, 0)
    first = read(growing, prompt, 16)
    assert len(made.sizes) == 3
    assert first.agrees_with(read(whole, prompt, 16))
    second = read(growing, prompt + "?")
    assert second.agrees_with(read(whole, prompt + "?")) and second.evaluated < 16


def test_alternatives_may_reach_past_what_has_been_taken(tiny):
    scoring = Scoring(text(2040, 0), [text(100, 1), text(100, 2)])
    for kind in ("plain", "hybrid"):
        assert tiny(kind).score(scoring) == pytest.approx(tiny(kind, context_size=4096).score(scoring), abs=0.02)


def test_a_context_that_cannot_grow_is_an_error_and_shorter_prompts_still_work(tiny, made):
    backend, made.most = tiny("plain"), 3000
    before = read(backend, text(100, 0))
    with pytest.raises(ModelError, match="cannot make a context of 4096 tokens"):
        read(backend, text(3000, 1))
    assert read(backend, text(100, 0)).agrees_with(before)


@pytest.mark.parametrize(
    ("membership", "files", "free"),
    [
        (None, {}, 8000),
        ("0::/", {"memory.max": "max", "memory.stat": "anon 100"}, 8000),
        ("0::/", {"memory.max": "1000", "memory.stat": "anon 100\nfile 800"}, 900),
        ("0::/", {"memory.max": "99000", "memory.stat": "anon 100"}, 8000),
        ("0::/a/b", {"a/b/memory.max": "max", "a/memory.max": "500", "a/memory.stat": "anon 200"}, 300),
        ("4:memory:/docker/x", {"memory/memory.limit_in_bytes": "700", "memory/memory.stat": "total_rss 50"}, 650),
    ],
)
def test_free_memory_respects_a_containers_limit(tmp_path, monkeypatch, membership, files, free):
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=8000))
    for name, content in (files | ({"membership": f"1:cpu:/\n{membership}\n"} if membership else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
    assert free_ram(tmp_path, tmp_path / "membership") == free


def test_a_device_tells_its_free_memory():
    cpu, no_such_kind = 0, 99
    assert free_on_devices((cpu,)) > 100 * MB
    assert free_on_devices((no_such_kind,)) is None


def test_compiled_grammars_are_kept_within_a_bound_in_bytes(tiny, monkeypatch):
    compiled, spell = [], backend_module.to_guidance
    monkeypatch.setattr(backend_module, "to_guidance", lambda *given: compiled.append(given[0]) or spell(*given))
    monkeypatch.setattr(backend_module, "_GRAMMARS_MEGABYTES", 1)
    backend, (first, second, third) = tiny("plain", forced_tokens=False), (Exact(text(10_000, n)) for n in range(3))
    for grammar in (first, second, first, third, second):
        list(backend.generate(Job("Go", 1, grammar=grammar)))
    assert compiled == [first, second, third, second]
