import subprocess
import sys

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from rawcall.errors import ModelError
from rawcall.models import resolve_model

reusing_fixtures = settings(suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow])


@pytest.fixture
def whole(make_checkpoint):
    return resolve_model(make_checkpoint()).read_bytes()


def test_a_gguf_file_is_used_where_it_is(whole, tmp_path, monkeypatch):
    (tmp_path / "models").mkdir()
    (tmp_path / "models" / "no-suffix").write_bytes(whole)
    monkeypatch.chdir(tmp_path)
    assert resolve_model("models/no-suffix").samefile(tmp_path / "models" / "no-suffix")


def test_a_vocabulary_without_weights_is_a_whole_file(llama_vocab_path):
    assert resolve_model(llama_vocab_path) == llama_vocab_path


@pytest.mark.parametrize("name", ["missing.gguf", "nowhere/missing.gguf", "models/missing", "/no/such/model", "a\0b"])
def test_a_missing_path_is_not_looked_up_on_the_hub(name, tmp_path, monkeypatch):
    (tmp_path / "models").mkdir()
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ModelError, match="no model file"):
        resolve_model(name)


@pytest.mark.parametrize("name", ["hf:", "hf:owner", "hf:a/b/c", "hf:../up", "hf:a/b:", "hf:a/b:../up"])
def test_a_malformed_hub_name_shows_the_right_form(name):
    with pytest.raises(ModelError, match="hf:owner/repo"):
        resolve_model(name)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "not a GGUF file"),
        (b"<!doctype html>", "not a GGUF file"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"GGUF\x01\0\0\0", "version 1"),
        (b"GGUF\x03\0\0\0" + b"\xff" * 64, "cut off or damaged"),
    ],
)
def test_another_kind_of_file_is_refused(content, cause, tmp_path):
    (tmp_path / "model.gguf").write_bytes(content)
    with pytest.raises(ModelError, match=cause):
        resolve_model(tmp_path / "model.gguf")


@reusing_fixtures
@given(st.data())
def test_a_file_cut_anywhere_is_refused(whole, tmp_path, data):
    (tmp_path / "model.gguf").write_bytes(whole[: data.draw(st.integers(4, len(whole) - 1))])
    with pytest.raises(ModelError, match="cut off"):
        resolve_model(tmp_path / "model.gguf")


@reusing_fixtures
@given(position=st.integers(0, 1500), damage=st.binary(min_size=1, max_size=8))
def test_a_damaged_header_passes_or_gets_a_one_line_error(whole, tmp_path, position, damage):
    path = tmp_path / "model.gguf"
    path.write_bytes(whole[:position] + damage + whole[position + len(damage) :])
    try:
        assert resolve_model(path) == path
    except ModelError as error:
        assert "\n" not in str(error)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.delitem(sys.modules, "rawcall.models.gguf_check", raising=False)
    monkeypatch.setitem(sys.modules, "gguf", None)
    with pytest.raises(ModelError, match="`local` extra"):
        resolve_model(None)


def test_the_default_conversion_needs_no_compiled_llama_cpp(make_checkpoint):
    code = (
        "import sys; sys.modules['llama_cpp'] = None; import rawcall.models as m; print(m.resolve_model(sys.argv[1]))"
    )
    assert "tiny-Q8_0.gguf" in subprocess.check_output([sys.executable, "-c", code, make_checkpoint()], text=True)


def test_a_cache_that_cannot_be_written_is_an_error_of_ours(make_checkpoint, cache):
    cache.write_text("a file is in the way")
    with pytest.raises(ModelError, match="cannot use the model"):
        resolve_model(make_checkpoint())
