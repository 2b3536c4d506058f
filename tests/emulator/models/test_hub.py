import math
import struct
from types import SimpleNamespace

import gguf
import huggingface_hub
import pytest
from huggingface_hub import errors

from rawcall.errors import ModelError
from rawcall.models import resolve_model
from rawcall.models.convert import QUANTS


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """Stands in for the hub's client: the repository owner/NAME is the folder NAME."""
    state = SimpleNamespace(downloads=[], failure=None, fails_on="", cached_config=None)

    def list_repo_files(repository):
        if state.failure and not state.fails_on:
            raise state.failure
        folder = tmp_path / repository.split("/")[1]
        return [path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()]

    def download(repository, file):
        if file == state.fails_on:
            raise state.failure
        state.downloads.append(file)
        return str(tmp_path / repository.split("/")[1] / file)

    monkeypatch.setattr(huggingface_hub, "list_repo_files", list_repo_files)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_: state.cached_config)
    return state


@pytest.fixture
def publish(make_checkpoint, tmp_path):
    content = resolve_model(make_checkpoint()).read_bytes()

    def write(*files):
        for file in files:
            (tmp_path / "builds" / file).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "builds" / file).write_bytes(content)

    return write


@pytest.mark.parametrize("name", ["hf:owner/tiny", "owner/tiny", "hf:owner/tiny:q8_0"])
def test_a_checkpoint_is_converted_and_only_what_is_needed_is_fetched(hub, make_checkpoint, name):
    (make_checkpoint(sharded=True) / "pytorch_model.bin").touch()
    assert resolve_model(name).name == "tiny-Q8_0.gguf"
    assert "pytorch_model.bin" not in hub.downloads
    assert "model.safetensors.index.json" in hub.downloads


@pytest.mark.parametrize("quant", QUANTS)
def test_a_checkpoint_converts_to_the_quant_that_is_named(hub, make_checkpoint, cache, quant):
    make_checkpoint()
    path = resolve_model(f"hf:owner/tiny:{quant.lower()}")
    reader = gguf.GGUFReader(path)
    assert gguf.LlamaFileType(reader.fields["general.file_type"].contents()).name == f"MOSTLY_{quant}"
    [matrix] = (tensor for tensor in reader.tensors if tensor.name == "blk.0.ffn_up.weight")
    assert gguf.dequantize(matrix.data, matrix.tensor_type)[:, 0] == pytest.approx(range(32), rel=0.05)
    assert [file.name for file in path.parent.iterdir() if file.suffix != ".lock"] == [f"tiny-{quant}.gguf"]


def test_a_failed_quantization_names_its_cause_and_leaves_nothing(hub, make_checkpoint, cache):
    weights = make_checkpoint(dtype="F32") / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-4] + struct.pack("<f", math.nan))
    with pytest.raises(ModelError, match="cannot quantize to Q4_0: .*invalid data"):
        resolve_model("hf:owner/tiny:Q4_0")
    assert [path for path in cache.rglob("*.gguf*") if path.suffix != ".lock"] == []


@pytest.mark.parametrize("name", ["hf:owner/tiny", "hf:owner/tiny:Q4_0", "hf:owner/builds", "hf:owner/builds:Q2_K"])
def test_a_second_run_is_silent_and_needs_no_network(hub, publish, capsys, name):
    publish("m.Q2_K.gguf")
    first = resolve_model(name)
    assert "Downloading" in capsys.readouterr().err
    hub.failure = ConnectionError("no route")
    assert resolve_model(name) == first
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("quant", "file"),
    [
        ("", "Qwen2-7b.Q4_K_M.gguf"),
        (":q2_k", "Qwen2-7b.Q2_K.gguf"),
        (":Q2_K_L", "Qwen2-7b.Q2_K_L.gguf"),
        (":F16", "Qwen2-7b-f16.gguf"),
        (":BF16", "Qwen2-7b-bf16.gguf"),
        (":Qwen2-7b.IQ2_K.gguf", "Qwen2-7b.IQ2_K.gguf"),
    ],
)
def test_a_quant_is_matched_whole(hub, publish, quant, file):
    publish(*(f"Qwen2-7b{end}.gguf" for end in (".Q4_K_M", ".Q2_K", ".Q2_K_L", ".IQ2_K", "-f16", "-bf16")))
    publish("mmproj-f16.gguf")
    assert resolve_model(f"hf:owner/builds{quant}").name == file
    assert hub.downloads == [file]


def test_every_part_of_a_split_build_is_fetched(hub, publish):
    parts = ["Q6_K/m-Q6_K-00001-of-00002.gguf", "Q6_K/m-Q6_K-00002-of-00002.gguf"]
    publish(*parts, "m-Q8_0.gguf")
    assert resolve_model("hf:owner/builds:Q6_K").name == "m-Q6_K-00001-of-00002.gguf"
    assert hub.downloads == parts


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("hf:owner/builds:Q9", "no quant Q9; name one of Q2_K, Q6_K"),
        ("hf:owner/builds", "name one of Q2_K, Q6_K"),
        ("hf:owner/tiny:IQ1_S", "converts to Q2_K, .*Q4_0"),
        ("hf:owner/empty", "neither a GGUF file nor a safetensors checkpoint"),
    ],
)
def test_what_a_repository_lacks_is_named(hub, publish, name, cause):
    publish("m.Q2_K.gguf", "m.Q6_K.gguf")
    with pytest.raises(ModelError, match=cause):
        resolve_model(name)


def test_an_unsupported_checkpoint_is_refused_before_its_weights_are_fetched(hub, make_checkpoint):
    make_checkpoint(model_type="bert")
    with pytest.raises(ModelError, match="'bert'"):
        resolve_model("hf:owner/tiny")
    assert "model.safetensors" not in hub.downloads


def without_response(error_type):
    """The constructors of the hub's errors differ between its versions."""
    return error_type.__new__(error_type)


@pytest.mark.parametrize(
    ("failure", "cause"),
    [
        (without_response(errors.RepositoryNotFoundError), "no repository owner/tiny"),
        (without_response(errors.GatedRepoError), "gated"),
        (ConnectionError("no route\nto host"), "offline.*no route to host"),
    ],
)
def test_the_hubs_failures_become_one_line(hub, failure, cause):
    hub.failure = failure
    with pytest.raises(ModelError, match=cause):
        resolve_model("hf:owner/tiny")


def test_a_checkpoint_in_the_hubs_own_cache_converts_offline(hub, make_checkpoint):
    hub.failure, hub.cached_config = ConnectionError(), str(make_checkpoint() / "config.json")
    assert resolve_model("hf:owner/tiny").name == "tiny-Q8_0.gguf"


def test_a_broken_download_can_be_tried_again(hub, make_checkpoint):
    make_checkpoint()
    hub.failure, hub.fails_on = ConnectionError("reset"), "model.safetensors"
    with pytest.raises(ModelError, match="reset"):
        resolve_model("hf:owner/tiny")
    hub.failure, hub.fails_on = None, ""
    assert resolve_model("hf:owner/tiny").name == "tiny-Q8_0.gguf"
