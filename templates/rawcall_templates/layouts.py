"""Chooses the chat layout for a model."""

import re
from collections.abc import Sequence
from pathlib import Path

from rawcall_parsers.caching import bounded_cache
from rawcall_parsers.errors import RequestError
from rawcall_templates.dialects import DIALECTS, Dialect
from rawcall_templates.families import FAMILIES, family_layout
from rawcall_templates.layout import Layout
from rawcall_templates.native.dialect import NativeDialect
from rawcall_templates.native.learning import learn_dialect, lists_tools
from rawcall_templates.probing import probed_layout, renders_alike
from rawcall_templates.sandbox import ChatTemplate
from rawcall_templates.traits import ModelTraits

__all__ = ["DIALECT_NAMES", "LAYOUT_NAMES", "Layout", "find_dialect", "find_layout"]

LAYOUT_NAMES = (*FAMILIES, "gguf")
DIALECT_NAMES = ("native", *DIALECTS)
MAX_TEMPLATE_SIZE = 1_000_000

_TUNED_NAME = re.compile(r"instruct|chat|\bit\b")
# For a model without a template. A fine-tune comes before its base, whose name it often carries too.
_FINE_TUNES = {"zephyr": "zephyr", "vicuna": "vicuna", "alpaca": "alpaca", "hermes": "chatml", "dolphin": "chatml"}
_TELLING_TOKENS = {
    "[TOOL_CALLS]": "mistral-v3",
    "<|start_header_id|>": "llama3",
    "<start_of_turn>": "gemma",
    "<|im_start|>": "chatml",
}


def _compiled_size(layout: Layout) -> int:
    """An estimate, in bytes, of the template's code."""
    return 20 * len(layout.template.source)


def find_layout(template: str | Path | None, traits: ModelTraits) -> Layout:
    """The layout of that name, or from that file, or with None the one that the model's traits point to."""
    if template is None:
        return _detect(traits)
    if template == "gguf":
        return _own_layout(traits)
    if isinstance(template, str) and template in FAMILIES:
        return _named_layout(template, traits)
    return _custom_layout(Path(template).name, read_template(Path(template)), f"the template {str(template)!r}", traits)


def find_dialect(name: str | None, layout: Layout, unsent_tokens: Sequence[str] = ()) -> Dialect:
    """The dialect of that name, or with None the template's own if it has one, and else the layout's emulation."""
    if name is not None and name not in DIALECT_NAMES:
        raise RequestError(f"unknown dialect {name!r:.40}: the dialects are {', '.join(DIALECT_NAMES)}")
    if name is not None and name != "native":
        return DIALECTS[name]
    native = DIALECTS["mistral"] if layout.dialect == "mistral" else _learned_dialect(layout)
    if native is None and name == "native":
        raise RequestError(f"{layout.template.origin} has no way of its own to write tools: use python or json")
    if isinstance(native, NativeDialect) and name is None and native.needs_any(unsent_tokens):
        native = None
    return native or DIALECTS[layout.dialect]


_learned_dialect = bounded_cache(megabytes=32, unseen=lambda native: _compiled_size(native.layout) if native else 0)(
    learn_dialect
)


@bounded_cache(megabytes=32, unseen=_compiled_size)
def _detect(traits: ModelTraits) -> Layout:
    source = traits.chat_template
    if not source or not source.strip():
        return _named_layout(_guess_family(traits), traits)
    # The templates that circulate for these two differ from the official layouts in their spaces and BOS tokens.
    if "[INST]" in source and not re.search(r"\[(SYSTEM_PROMPT|ARGS|THINK)\]", source):
        if "<<SYS>>" in source:
            return _named_layout("llama2", traits)
        has_tools = "[AVAILABLE_TOOLS]" in source or "[TOOL_CALLS]" in traits.special_tokens
        return _named_layout("mistral-v3" if has_tools else "mistral", traits)
    own = _own_layout(traits)
    if not _calls_better_in_python(traits) and lists_tools(own.template):
        return own
    known = (_named_layout(name, traits) for name in FAMILIES)
    return next((layout for layout in known if renders_alike(own, layout)), own)


def _guess_family(traits: ModelTraits) -> str:
    """Only the name tells a chat model from its base, which often has the same special tokens."""
    name = traits.name.lower().replace("_", "-")
    for word, family in _FINE_TUNES.items():
        if word in name and (family != "chatml" or "<|im_start|>" in traits.special_tokens):
            return family
    if not _TUNED_NAME.search(name):
        return "plain"
    for token, family in _TELLING_TOKENS.items():
        if token in traits.special_tokens:
            return family
    if re.search("mi[sx]tral", name):
        return "mistral"
    return "llama2" if re.search(r"llama[- ]?v?2|code[- ]?llama", name) else "plain"


@bounded_cache(megabytes=32, unseen=_compiled_size)
def _named_layout(name: str, traits: ModelTraits) -> Layout:
    return family_layout(name, traits, _dialect(traits.chat_template or "", traits))


def _own_layout(traits: ModelTraits) -> Layout:
    if not traits.chat_template:
        raise RequestError(f"there is no model with a chat template of its own: name one of {', '.join(FAMILIES)}")
    return _custom_layout("gguf", traits.chat_template, "the model's chat template", traits)


@bounded_cache(megabytes=32, unseen=_compiled_size)
def _custom_layout(name: str, source: str, origin: str, traits: ModelTraits) -> Layout:
    if len(source) > MAX_TEMPLATE_SIZE:
        raise RequestError(f"{origin} is longer than {MAX_TEMPLATE_SIZE:,} characters")
    template = ChatTemplate(source, origin, traits.bos, traits.eos)
    return probed_layout(name, template, traits, _dialect(source, traits))


def _dialect(source: str, traits: ModelTraits) -> str:
    return "json" if "<tool_call>" in source and not _calls_better_in_python(traits) else "python"


def _calls_better_in_python(traits: ModelTraits) -> bool:
    """Some SmolLM2 files carry a template with tools, but these models write Python-style calls better."""
    return "smollm2" in traits.name.lower()


def read_template(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            return file.read(MAX_TEMPLATE_SIZE + 1)
    except FileNotFoundError:
        names = ", ".join(LAYOUT_NAMES)
        raise RequestError(f"the template {str(path)[:200]!r} is neither a file nor one of {names}") from None
    except OSError as error:
        raise RequestError(f"cannot read the template {str(path)[:200]!r}: {error.strerror}") from None
    except ValueError as error:
        raise RequestError(f"cannot read the template {str(path)[:200]!r} as UTF-8: {error}") from None
