"""What can be told about a model whose engine does not hand over its Jinja template or its vocabulary."""

import re
from importlib.resources import files

from rawcall_templates.traits import ModelTraits

# Where a vocabulary is unknown, these are kept out of untrusted text along with the layout's own markers.
COMMON_CONTROL_TOKENS = (
    *("<s>", "</s>", "<unk>", "<bos>", "<eos>", "<end_of_turn>", "<|endoftext|>", "<|im_end|>", "<|end|>"),
    *("<|begin_of_text|>", "<|end_of_text|>", "<|eot_id|>", "<|system|>", "<|user|>", "<|assistant|>"),
)
# The first that is found decides, so a marker comes before those that its layout shares with another.
_LAYOUT_MARKERS = {
    "<|im_start|>": "chatml",
    "<|start_header_id|>": "llama3",
    "<start_of_turn>": "gemma",
    "[AVAILABLE_TOOLS]": "mistral-v3",
    "<<SYS>>": "llama2",
    "[INST]": "mistral",
    "<|user|>": "zephyr",
    "### Instruction": "alpaca",
    "ASSISTANT:": "vicuna",
}
_LAYOUT_NAMES = {
    r"hermes|dolphin|lfm2(?!.*base)|qwen3(?!.*base)|(qwen|smollm).*(instruct|chat)": "chatml",
    r"llama-?3.*instruct": "llama3",
    r"gemma.*-it\b": "gemma",
    r"mi[sx]tral.*instruct.*v0\.3": "mistral-v3",
}
_USUAL_BOS = ("<s>", "<bos>", "<|begin_of_text|>")
_SIZE = re.compile(r"(?<![a-z0-9.])(\d+(?:\.\d+)?)([bm])(?![a-z0-9])")


def template_like(sample: str, name: str = "") -> str | None:
    """The shipped template that a rendered prompt or a foreign template points to, or else the model's name."""
    by_marker = (layout for marker, layout in _LAYOUT_MARKERS.items() if marker in sample)
    by_name = (layout for pattern, layout in _LAYOUT_NAMES.items() if re.search(pattern, name.lower()))
    layout = next(by_marker, None) or next(by_name, None)
    return layout and files("rawcall_templates").joinpath("chat", f"{layout}.jinja").read_text("utf-8")


def without_bos(prompt: str, traits: ModelTraits) -> str:
    """For an engine that adds the BOS which a vocabulary asks for, whether the prompt has one or not."""
    if traits.bos:
        return prompt.removeprefix(traits.bos) if traits.wants_bos else prompt
    return prompt.removeprefix(next((bos for bos in _USUAL_BOS if prompt.startswith(bos)), ""))


def parameters_in(name: str) -> int | None:
    size = _SIZE.search(name.lower())
    return round(float(size[1]) * (1e9 if size[2] == "b" else 1e6)) if size else None


def short_name(name: str) -> str:
    """Without the owner or folder: some clients reject a slash in a model's name."""
    return re.split(r"[/\\]", name.rstrip("/"))[-1].removesuffix(".gguf")
