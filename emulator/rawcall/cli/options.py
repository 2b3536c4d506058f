"""The options that every command with a model shares."""

from enum import StrEnum
from typing import Annotated, Any

import typer

from rawcall.aids import Aids


class AidName(StrEnum):
    whether = "whether"
    which = "which"
    how_many = "how-many"
    arguments = "arguments"


def _option(text: str, *names: str, **settings: Any) -> Any:
    return typer.Option(*names, help=text, rich_help_panel="Model", show_default=False, **settings)


ModelArgument = Annotated[
    str | None,
    typer.Argument(
        help="A GGUF file, a checkpoint folder, hf:owner/repo or an engine's URL. Default: SmolLM2-360M-Instruct.",
        show_default=False,
    ),
]
Engine = Annotated[str | None, _option("What the URL is: llama-server, ollama, vllm or chat.")]
EngineModel = Annotated[str | None, _option("The model's name at the engine, if it has several.")]
EngineKey = Annotated[str | None, _option("The engine's API key.", envvar="RAWCALL_ENGINE_KEY")]
Template = Annotated[str | None, _option("A chat layout such as llama2, or a template file. Default: detected.")]
Dialect = Annotated[str | None, _option("How calls are spelled: python, json or mistral. Default: the layout's.")]
NoAids = Annotated[bool, _option("Leave every decision to the model.", "--no-aids")]
WithoutAid = Annotated[list[AidName] | None, _option("Switch one aid off. Repeatable.")]
ContextSize = Annotated[int | None, _option("In tokens. Default: the model's own, up to 8192.", min=1)]
Threads = Annotated[int | None, _option("Default: every core that the process may use.", min=1)]
GpuLayers = Annotated[int | None, _option("Layers on Metal or CUDA. Default: all.", min=0)]


def aids_from(no_aids: bool, without_aid: list[AidName] | None) -> Aids:
    return Aids(**{aid.name: not no_aids and aid not in (without_aid or ()) for aid in AidName})
