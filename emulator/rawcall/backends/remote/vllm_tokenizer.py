"""vLLM's `/tokenizer_info`: the arguments that a Transformers tokenizer was made with, whose shapes vary."""

from typing import Any

from pydantic import BaseModel

from rawcall.backends.remote.guessing import COMMON_CONTROL_TOKENS


class TokenizerInfo(BaseModel, extra="allow"):
    """Each field is read by itself, so that one of an unexpected shape does not lose the others."""

    chat_template: Any = None
    eos_token: Any = None
    added_tokens_decoder: Any = None

    @property
    def template(self) -> str | None:
        template = self.chat_template
        if isinstance(template, list):
            template = {str(named.get("name")): named.get("template") for named in template if isinstance(named, dict)}
        if isinstance(template, dict):
            template = template.get("default")
        return template if isinstance(template, str) and template.strip() else None

    @property
    def eos(self) -> str:
        return _spelling(self.eos_token)

    @property
    def special_tokens(self) -> tuple[str, ...]:
        tokens = [*(_members(self.added_tokens_decoder) or COMMON_CONTROL_TOKENS), self.eos_token]
        for key, value in (self.model_extra or {}).items():
            if key.endswith("_token"):
                tokens.append(value)
            elif key.endswith("_special_tokens"):
                tokens += _members(value)
        return tuple(text for text in dict.fromkeys(map(_spelling, tokens)) if text.strip())


def _members(tokens: Any) -> list[Any]:
    return list(tokens.values()) if isinstance(tokens, dict) else tokens if isinstance(tokens, list) else []


def _spelling(token: Any) -> str:
    text = token.get("content") if isinstance(token, dict) else token
    return text if isinstance(text, str) else ""
