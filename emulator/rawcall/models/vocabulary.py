"""Copies a checkpoint's byte-level BPE tokenizer and chat template into a GGUF file."""

from pathlib import Path
from typing import Any

from gguf import GGUFWriter, TokenType

from rawcall.errors import ModelError
from rawcall.models.checkpoint import read_json

_LLAMA_3_SPLIT = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
# llama.cpp knows each way of splitting text by a name. A wrong name would load and quietly tokenize badly.
_PRE_TOKENIZERS: dict[tuple[str, ...], str] = {
    ("Digits", "ByteLevel"): "smollm",
    ("ByteLevel",): "gpt-2",
    (_LLAMA_3_SPLIT, "ByteLevel"): "llama-bpe",
}


def write_vocabulary(writer: GGUFWriter, folder: Path, config: dict[str, Any]) -> None:
    tokenizer = read_json(folder / "tokenizer.json")
    settings = read_json(folder / "tokenizer_config.json")
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(_pre_tokenizer_name(tokenizer, folder))

    # The embedding matrix is often padded beyond the last real token.
    tokens = [f"[PAD{number}]" for number in range(config["vocab_size"])]
    types = [TokenType.UNUSED] * len(tokens)
    for text, number in tokenizer["model"]["vocab"].items():
        tokens[number], types[number] = text, TokenType.NORMAL
    for added in tokenizer.get("added_tokens", []):
        tokens[added["id"]] = added["content"]
        types[added["id"]] = TokenType.CONTROL if added["special"] else TokenType.USER_DEFINED
    writer.add_token_list(tokens)
    writer.add_token_types(types)
    writer.add_token_merges(
        [pair if isinstance(pair, str) else " ".join(pair) for pair in tokenizer["model"]["merges"]]
    )

    for role, add in (("bos", writer.add_bos_token_id), ("eos", writer.add_eos_token_id)):
        if token := settings.get(f"{role}_token"):
            add(tokens.index(token if isinstance(token, str) else token["content"]))
        elif isinstance(number := config.get(f"{role}_token_id"), int):
            add(number)  # or llama.cpp would take token 11, which is often a comma
    writer.add_add_bos_token(settings.get("add_bos_token", _starts_with_special_token(tokenizer)))

    template_file = folder / "chat_template.jinja"
    template = template_file.read_text("utf-8-sig") if template_file.exists() else settings.get("chat_template")
    if template:
        writer.add_chat_template(template)


def _pre_tokenizer_name(tokenizer: dict[str, Any], folder: Path) -> str:
    splitter = tokenizer.get("pre_tokenizer") or {"type": "None"}
    steps = tuple(
        step.get("pattern", {}).get("Regex", step["type"]) for step in splitter.get("pretokenizers", [splitter])
    )
    if tokenizer["model"].get("type") != "BPE" or steps not in _PRE_TOKENIZERS:
        raise ModelError(
            f"cannot convert the tokenizer of {folder}: only the byte-level BPE of SmolLM, GPT-2 and LLaMA 3 "
            "is supported; use a GGUF build of this model"
        )
    name = _PRE_TOKENIZERS[steps]
    # The two split alike, and differ in whether a word that is one token is taken whole or merged from its bytes.
    return "smaug-bpe" if name == "llama-bpe" and not tokenizer["model"].get("ignore_merges") else name


def _starts_with_special_token(tokenizer: dict[str, Any]) -> bool:
    processor = tokenizer.get("post_processor") or {}
    return any(
        "SpecialToken" in step["single"][0] for step in processor.get("processors", [processor]) if "single" in step
    )
