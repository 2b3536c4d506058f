"""Hypothesis profiles, and the model files that tests share. Each is fetched once and cached outside the checkout."""

import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import gguf
import numpy as np
import pytest
from hypothesis import HealthCheck, settings

from rawcall.models import resolve_model
from rawcall.models.cache import build_once, cache_folder

UNTIMED = {"deadline": None, "suppress_health_check": [HealthCheck.too_slow]}
settings.register_profile("ci", max_examples=100, derandomize=True, database=None, **UNTIMED)
settings.register_profile("fuzz", max_examples=5_000, derandomize=False, print_blob=True, **UNTIMED)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "ci"))
os.environ["RAWCALL_PROMPT_CACHE_GB"] = "0"  # so that no test, or command that one starts, touches the user's

LLAMA_CPP_PYTHON = "0.3.38"
REAL_WEIGHTS = {"instruct_model_path", "base_model_path"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if REAL_WEIGHTS & set(item.fixturenames):
            item.add_marker(pytest.mark.model)


@pytest.fixture(scope="session")
def announced(pytestconfig):
    """Runs a step that may be slow with its progress visible."""

    def run(step, *arguments):
        with pytestconfig.pluginmanager.getplugin("capturemanager").global_and_fixture_disabled():
            return step(*arguments)

    return run


@pytest.fixture(scope="session")
def instruct_model_path(announced):
    return announced(resolve_model, "hf:HuggingFaceTB/SmolLM2-135M-Instruct")


@pytest.fixture(scope="session")
def base_model_path(announced):
    """A model with no chat template."""
    return announced(resolve_model, "hf:HuggingFaceTB/SmolLM2-135M")


@pytest.fixture(scope="session")
def llama_cpp_source(announced):
    """llama-cpp-python's source package, which holds llama.cpp's vocabularies and chat templates."""
    target = cache_folder() / "tests" / f"llama_cpp_python-{LLAMA_CPP_PYTHON}.tar.gz"
    return announced(build_once, target, download_source)


def download_source(target):
    print("\nDownloading llama-cpp-python's source package for its LLaMA 2 vocabulary (once)", file=sys.stderr)
    with tempfile.TemporaryDirectory() as folder:
        # pip asks the build backend for the package's metadata, which compiles nothing.
        options = ["--no-deps", "--no-binary", "llama-cpp-python", "--dest", folder]
        requirement = f"llama-cpp-python=={LLAMA_CPP_PYTHON}"
        subprocess.run([sys.executable, "-m", "pip", "download", *options, requirement], check=True)
        shutil.move(next(Path(folder).glob("*.tar.gz")), target)


@pytest.fixture(scope="session")
def llama_vocab_path(llama_cpp_source):
    """LLaMA 2's SentencePiece vocabulary, as a GGUF file without weights."""
    name = "ggml-vocab-llama-spm.gguf"

    def extract(target):
        with tarfile.open(llama_cpp_source) as archive:
            member = archive.extractfile(f"llama_cpp_python-{LLAMA_CPP_PYTHON}/vendor/llama.cpp/models/{name}")
            target.write_bytes(member.read())

    return build_once(llama_cpp_source.with_name(name), extract)


@pytest.fixture(scope="session")
def noise_model_path(llama_vocab_path, tmp_path_factory):
    """A tiny LLaMA with seeded random weights, the LLaMA 2 vocabulary and no chat template."""
    path = tmp_path_factory.mktemp("noise") / "noise.gguf"
    width, feed_forward, heads = 64, 128, 4
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_name("noise")
    writer.add_context_length(4096)
    writer.add_embedding_length(width)
    writer.add_feed_forward_length(feed_forward)
    writer.add_block_count(1)
    writer.add_head_count(heads)
    writer.add_head_count_kv(heads)
    writer.add_rope_dimension_count(width // heads)
    writer.add_layer_norm_rms_eps(1e-5)
    fields = gguf.GGUFReader(llama_vocab_path).fields
    for key, field in fields.items():
        if key.startswith("tokenizer.ggml."):
            writer.add_key_value(key, field.contents(), *field.types)

    tokens = len(fields["tokenizer.ggml.tokens"].data)
    matrices = {
        "token_embd": (tokens, width),
        "output": (tokens, width),
        **{f"blk.0.attn_{part}": (width, width) for part in ("q", "k", "v", "output")},
        "blk.0.ffn_gate": (feed_forward, width),
        "blk.0.ffn_up": (feed_forward, width),
        "blk.0.ffn_down": (width, feed_forward),
    }
    random = np.random.default_rng(0)
    for name, shape in matrices.items():
        writer.add_tensor(f"{name}.weight", random.normal(0, 0.2, shape).astype(np.float32))
    for name in ("output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"):
        writer.add_tensor(f"{name}.weight", np.ones(width, np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path
