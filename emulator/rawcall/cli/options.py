"""The options that every command with a model shares."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import asdict, dataclass
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rawcall.aids import Aids

if TYPE_CHECKING:
    from rawcall.emulator import Emulator


class AidName(StrEnum):
    whether = "whether"
    which = "which"
    how_many = "how-many"
    arguments = "arguments"


class AssistMode(StrEnum):
    auto = "auto"
    on = "on"
    off = "off"


def _read_thinking(text: str) -> bool | int:
    if text in ("off", "on"):
        return text == "on"
    if not (text.isascii() and text.isdigit() and len(text) < 10):
        raise typer.BadParameter("give off, on or a number of tokens")
    return int(text)


def _option(text: str, *names: str, **settings: Any) -> Any:
    return typer.Option(*names, help=text, rich_help_panel="Model", show_default=False, **settings)


@dataclass(frozen=True)
class ModelOptions:
    """Each field is a flag. Apart from the two that choose the aids, it is also `Emulator`'s argument of that name."""

    model: Annotated[
        str | None,
        typer.Argument(
            help="A GGUF file, a checkpoint folder, hf:owner/repo or an engine's URL. Default: SmolLM2-360M-Instruct.",
            show_default=False,
        ),
    ] = None
    engine: Annotated[str | None, _option("What the URL is: llama-server, ollama, vllm or chat.")] = None
    engine_model: Annotated[str | None, _option("The model's name at the engine, if it has several.")] = None
    engine_key: Annotated[str | None, _option("The engine's API key.", envvar="RAWCALL_ENGINE_KEY")] = None
    template: Annotated[str | None, _option("A chat layout such as llama2, or a template file. Default: detected.")] = (
        None
    )
    dialect: Annotated[str | None, _option("How calls are spelled: native, python, json or mistral.")] = None
    no_aids: Annotated[bool, _option("Leave every decision to the model.", "--no-aids")] = False
    without_aid: Annotated[list[AidName] | None, _option("Switch one aid off. Repeatable.")] = None
    assist: Annotated[
        AssistMode, _option("Whether the aids lead the model. Default: auto, which leads a small one.")
    ] = AssistMode.auto
    examples: Annotated[
        Path | None, _option("Requests with their right calls, in the format of eval's cases.", metavar="FILE")
    ] = None
    profile: Annotated[Path | None, _option("A profile that `rawcall tune` wrote.", metavar="FILE")] = None
    thinking: Annotated[
        int | None,
        _option(
            "Whether the model reasons first, or for at most how many tokens.",
            metavar="off|on|N",
            parser=_read_thinking,
        ),
    ] = None
    context_size: Annotated[int | None, _option("In tokens. Default: the model's own, if memory allows.", min=1)] = None
    threads: Annotated[int | None, _option("Default: every core that the process may use.", min=1)] = None
    gpu_layers: Annotated[int | None, _option("Layers on Metal or CUDA. Default: all.", min=0)] = None
    prompt_cache_gb: Annotated[
        float | None, _option("Disk space for prompts that were read. 0 keeps none. Default: 4.", min=0)
    ] = None

    @property
    def aids(self) -> Aids:
        return Aids(**{aid.name: not self.no_aids and aid not in (self.without_aid or ()) for aid in AidName})

    def open(self, **more: Any) -> "Emulator":
        """Load the model. `more` holds the arguments of `Emulator` that only one command has flags for."""
        from rawcall.emulator import Emulator

        arguments: dict[str, Any] = asdict(self) | {"aids": self.aids, "assist": self.assist.value} | more
        del arguments["no_aids"], arguments["without_aid"]
        return Emulator(**arguments)


def with_model_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the model's argument and flags. Its first parameter receives them as one `ModelOptions`."""
    first, *own = inspect.signature(command).parameters.values()
    model, *flags = inspect.signature(first.annotation).parameters.values()
    parameters = sorted([model, *own, *flags], key=lambda parameter: parameter.default is not parameter.empty)

    @functools.wraps(command)
    def run(**values: Any) -> None:
        shared = {parameter.name: values.pop(parameter.name) for parameter in (model, *flags)}
        command(first.annotation(**shared), **values)

    # Typer reads a command's flags from these two attributes.
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
