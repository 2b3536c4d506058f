"""The layouts that ship with rawcall. Each has a template of its name in the `chat` folder."""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib.resources import files

from rawcall_templates.layout import Layout, SystemPlace
from rawcall_templates.sandbox import ChatTemplate
from rawcall_templates.thinking import usual_thinking
from rawcall_templates.traits import ModelTraits


@dataclass(frozen=True)
class Family:
    system_place: SystemPlace
    stops: tuple[str, ...]
    other_markers: tuple[str, ...] = ()
    reply_prefix: str = ""
    # The usual tokens, for when the model's own are not known.
    bos: str = ""
    eos: str = ""


_MISTRAL_TOOL_TOKENS = ("[/AVAILABLE_TOOLS]", "[TOOL_CALLS]", "[/TOOL_RESULTS]")

FAMILIES: Mapping[str, Family] = {
    "llama2": Family("first", ("[INST]", "[/INST]", "<<SYS>>"), ("<</SYS>>", "<unk>"), " ", "<s>", "</s>"),
    "mistral": Family("nowhere", ("[INST]", "[/INST]"), ("<unk>",), " ", "<s>", "</s>"),
    "mistral-v3": Family(
        "nowhere",
        ("[INST]", "[/INST]", "[TOOL_RESULTS]", "[AVAILABLE_TOOLS]"),
        ("<unk>", *_MISTRAL_TOOL_TOKENS),
        bos="<s>",
        eos="</s>",
    ),
    "chatml": Family("anywhere", ("<|im_end|>", "<|im_start|>"), ("<|endoftext|>",)),
    "llama3": Family(
        "anywhere",
        ("<|eot_id|>", "<|eom_id|>", "<|start_header_id|>"),
        ("<|end_header_id|>", "<|python_tag|>"),
        bos="<|begin_of_text|>",
        eos="<|end_of_text|>",
    ),
    "gemma": Family("nowhere", ("<end_of_turn>", "<start_of_turn>"), bos="<bos>", eos="<eos>"),
    "zephyr": Family("anywhere", ("<|user|>", "<|system|>", "<|assistant|>"), bos="<s>", eos="</s>"),
    "alpaca": Family("first", ("### Instruction:", "### Input:", "### Response:"), bos="<s>", eos="</s>"),
    "vicuna": Family("first", ("USER:", "ASSISTANT:"), reply_prefix=" ", bos="<s>", eos="</s>"),
    "plain": Family("anywhere", ("\nUser:", "\nSystem:", "\nAssistant:"), reply_prefix=" "),
}


def family_layout(name: str, traits: ModelTraits, dialect: str) -> Layout:
    family = FAMILIES[name]
    bos, eos = traits.bos or family.bos, traits.eos or family.eos
    source = files("rawcall_templates").joinpath("chat", f"{name}.jinja").read_text("utf-8")
    markers = (*map(str.strip, family.stops), *family.other_markers, family.bos, family.eos, bos, eos)
    return Layout(
        name,
        ChatTemplate(source, f"the {name} layout", bos, eos),
        family.system_place,
        # The end token is a stop too, for a model that spells it out piece by piece.
        stops=(*family.stops, eos) if family.eos else family.stops,
        markers=(*markers, *traits.special_tokens),
        reply_prefix=family.reply_prefix,
        dialect="mistral" if name == "mistral-v3" else dialect,
        bos=bos if traits.wants_bos or not traits.bos else "",
        thinking=usual_thinking(traits.chat_template or ""),
    )
