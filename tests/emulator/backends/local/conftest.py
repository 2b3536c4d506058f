"""Tiny models with seeded random weights and a vocabulary of bytes, one for each kind of memory."""

from contextlib import ExitStack, closing

import gguf
import numpy as np
import pytest

from rawcall.backends.local import LocalBackend

WIDTH, HEADS, HEAD, FEED_FORWARD, WINDOW = 32, 2, 16, 32, 24
Q8_0 = gguf.GGMLQuantizationType.Q8_0
SPECIAL = ["<unk>", "<s>", "</s>"]
TOKENS = [*SPECIAL, "▁", *(f"<0x{byte:02X}>" for byte in range(256))]
ATTENTION = {f"attn_{part}.weight": (WIDTH, WIDTH) for part in ("q", "k", "v", "output")}
HEAD_NORMS = {"attn_q_norm.weight": (HEAD,), "attn_k_norm.weight": (HEAD,)}
COMMON = {
    "attn_norm.weight": (WIDTH,),
    "ffn_norm.weight": (WIDTH,),
    "ffn_gate.weight": (FEED_FORWARD, WIDTH),
    "ffn_up.weight": (FEED_FORWARD, WIDTH),
    "ffn_down.weight": (WIDTH, FEED_FORWARD),
}


def plain(writer):
    writer.add_head_count_kv(HEADS)
    return [COMMON | ATTENTION] * 2


def long_rope(writer):
    writer.add_rope_scaling_orig_ctx_len(2560)
    writer.add_rope_scaling_type(gguf.RopeScalingType.LONGROPE)
    writer.add_tensor("rope_factors_short.weight", np.ones(HEAD // 2, np.float32))
    writer.add_tensor("rope_factors_long.weight", np.full(HEAD // 2, 7, np.float32))
    return plain(writer)


def windowed(writer):
    """Of Gemma 3's layers, the sixth sees everything."""
    writer.add_head_count_kv(HEADS)
    writer.add_sliding_window(WINDOW)
    norms = {"post_attention_norm.weight": (WIDTH,), "post_ffw_norm.weight": (WIDTH,)}
    return [COMMON | ATTENTION | HEAD_NORMS | norms] * 6


def hybrid(writer):
    writer.add_head_count_kv([0, HEADS])
    writer.add_shortconv_l_cache(4)
    shapes = {"conv": (WIDTH, 4), "in_proj": (3 * WIDTH, WIDTH), "out_proj": (WIDTH, WIDTH)}
    convolution = {f"shortconv.{name}.weight": shape for name, shape in shapes.items()}
    return [COMMON | convolution, COMMON | ATTENTION | HEAD_NORMS]


def recurrent(writer):
    inner, state, rank = 2 * WIDTH, 8, 4
    writer.add_ssm_conv_kernel(4)
    writer.add_ssm_inner_size(inner)
    writer.add_ssm_state_size(state)
    writer.add_ssm_time_step_rank(rank)
    layer = {
        "attn_norm.weight": (WIDTH,),
        "ssm_in.weight": (2 * inner, WIDTH),
        "ssm_conv1d.weight": (inner, 4),
        "ssm_conv1d.bias": (inner,),
        "ssm_x.weight": (rank + 2 * state, inner),
        "ssm_dt.weight": (inner, rank),
        "ssm_dt.bias": (inner,),
        "ssm_a": (inner, state),
        "ssm_d": (inner,),
        "ssm_out.weight": (WIDTH, inner),
    }
    return [layer] * 2


KINDS = {
    "plain": ("llama", plain),
    "long_rope": ("llama", long_rope),
    "windowed": ("gemma3", windowed),
    "hybrid": ("lfm2", hybrid),
    "recurrent": ("mamba", recurrent),
}


def write_model(path, kind, seed=0):
    architecture, describe = KINDS[kind]
    writer = gguf.GGUFWriter(path, architecture)
    layers = describe(writer)
    write_layers(writer, layers, WIDTH, FEED_FORWARD, HEADS, seed)
    return path


def write_quantized(path, head, heads, key_heads, feed_forward):
    """A LLaMA in Q8_0."""
    writer, width = gguf.GGUFWriter(path, "llama"), head * heads
    writer.add_head_count_kv(key_heads)
    layer = {name: (width,) * len(shape) for name, shape in (COMMON | ATTENTION).items()}
    layer |= dict.fromkeys(["attn_k.weight", "attn_v.weight"], (head * key_heads, width))
    layer |= dict.fromkeys(["ffn_gate.weight", "ffn_up.weight"], (feed_forward, width))
    layer["ffn_down.weight"] = (width, feed_forward)
    write_layers(writer, [layer] * 2, width, feed_forward, heads, seed=0, quantized=True)
    return path


def write_layers(writer, layers, width, feed_forward, heads, seed, quantized=False):
    writer.add_context_length(131_072)
    writer.add_embedding_length(width)
    writer.add_feed_forward_length(feed_forward)
    writer.add_block_count(len(layers))
    writer.add_head_count(heads)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_tokenizer_model("llama")
    writer.add_add_space_prefix(False)
    writer.add_token_list(TOKENS)
    writer.add_token_scores([0.0] * len(TOKENS))
    kinds = gguf.TokenType
    writer.add_token_types([kinds.UNKNOWN, kinds.CONTROL, kinds.CONTROL, kinds.NORMAL, *[kinds.BYTE] * 256])

    shapes = {"token_embd.weight": (len(TOKENS), width), "output.weight": (len(TOKENS), width)}
    shapes["token_embd_norm.weight" if writer.arch == "lfm2" else "output_norm.weight"] = (width,)
    shapes |= {f"blk.{at}.{name}": shape for at, layer in enumerate(layers) for name, shape in layer.items()}
    random = np.random.default_rng(seed)
    for name, shape in shapes.items():
        spread = shape[-1] ** -0.5 if quantized else 0.2
        values = np.ones(shape) if "norm" in name else random.normal(0, spread, shape)
        if name == "output.weight":  # it writes only small letters, so a reply reads back as the same tokens
            values[[not "<0x61>" <= token <= "<0x7A>" for token in TOKENS]] = 0
        values = (-0.1 * abs(values) if name.endswith("ssm_a") else values).astype(np.float32)
        if quantized and values.ndim == 2:
            writer.add_tensor(name, gguf.quantize(values, Q8_0), raw_dtype=Q8_0)
        else:
            writer.add_tensor(name, values)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


@pytest.fixture(scope="session")
def write_tiny():
    return write_model


@pytest.fixture(scope="session")
def write_tiny_quantized():
    return write_quantized


@pytest.fixture(scope="session")
def tiny_paths(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny")
    return {kind: write_model(folder / f"{kind}.gguf", kind) for kind in KINDS}


@pytest.fixture
def tiny(tiny_paths, monkeypatch):
    """Opens a backend on a kind of model, or on a path."""
    # Saved states get a share of the weights' size, and these weights are smaller than their states.
    monkeypatch.setattr("rawcall.backends.local.sizing._SNAPSHOT_SHARE", 200)
    with ExitStack() as stack:
        yield lambda kind, **options: stack.enter_context(
            closing(LocalBackend(tiny_paths.get(kind, kind), threads=1, **options))
        )
