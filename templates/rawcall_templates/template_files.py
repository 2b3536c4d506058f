"""What can be known of a model from a template file alone: the tokens that the template takes for granted."""

import json
from pathlib import Path
from typing import Any

from rawcall_parsers.errors import RequestError
from rawcall_templates.families import FAMILIES
from rawcall_templates.traits import ModelTraits

_CONFIG = "tokenizer_config.json"
_USUAL = {"bos": "<s>", "eos": "</s>"}


def traits_beside(path: Path, source: str, given: dict[str, str | None]) -> tuple[ModelTraits, dict[str, str]]:
    """From `given`, the tokenizer's settings in the same folder, or a known family's markers, in that order.

    The second value holds each token that the template writes, and that had to be guessed.
    """
    config = _read_config(path.with_name(_CONFIG))
    family = next((family for family in FAMILIES.values() if family.bos and family.stops[0] in source), None)
    tokens, guessed = {}, {}
    for kind, usual in _USUAL.items():
        if (token := given[kind]) is not None:
            tokens[kind] = token
        elif f"{kind}_token" in config:
            tokens[kind] = _spelling(config[f"{kind}_token"])
        elif f"{kind}_token" in source:
            tokens[kind] = guessed[kind] = getattr(family, kind, usual)
    added = config.get("added_tokens_decoder")
    traits = ModelTraits(
        chat_template=source,
        bos=tokens.get("bos", ""),
        eos=tokens.get("eos", ""),
        wants_bos=config.get("add_bos_token") is True or bool(given["bos"]),
        special_tokens=tuple(filter(None, map(_spelling, added.values()))) if isinstance(added, dict) else (),
    )
    return traits, guessed


def _read_config(path: Path) -> dict[str, Any]:
    try:
        config = json.loads(path.read_bytes()) if path.is_file() else {}
    except (OSError, ValueError, RecursionError) as error:
        raise RequestError(f"cannot read {path}: {error}") from None
    return config if isinstance(config, dict) else {}


def _spelling(token: object) -> str:
    text = token.get("content") if isinstance(token, dict) else token
    return text if isinstance(text, str) else ""
