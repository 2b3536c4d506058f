"""What a model says about its own prompt format."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ModelTraits:
    """Read from a GGUF's metadata or asked of an engine. Whatever is unknown stays empty."""

    name: str = ""
    parameters: int | None = None  # how many weights it has
    chat_template: str | None = None
    bos: str = ""
    eos: str = ""
    wants_bos: bool = False
    # Every string that the tokenizer turns into one control or user-defined token.
    special_tokens: tuple[str, ...] = ()
    # Those of them that the engine leaves out of a reply, so that no call can be spelled with them.
    unsent_tokens: tuple[str, ...] = ()
