"""`rawcall render`: the exact prompt for a request."""

import json
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rawcall.cli import options
from rawcall.cli.streams import complain
from rawcall.cli.terminal import printable
from rawcall.errors import RequestError

if TYPE_CHECKING:
    from rawcall_templates.traits import ModelTraits

RequestFile = Annotated[
    typer.FileBinaryRead,
    typer.Argument(metavar="REQUEST.json", help="A Chat Completions request body, or - for standard input."),
]
Token = Annotated[str | None, typer.Option(help="How the model spells this token, where no model is loaded.")]


@dataclass(frozen=True)
class RenderOptions(options.ModelOptions):
    model: Annotated[
        str | None,
        typer.Option(help="Load this model, and give the very prompt that it would get.", rich_help_panel="Model"),
    ] = None


@options.with_model_options
def render(chosen: RenderOptions, request: RequestFile, bos: Token = None, eos: Token = None) -> None:
    """Print the exact prompt for a request, with BOS and control tokens spelled out."""
    from rawcall.preview import preview_prompt
    from rawcall.turn.settings import Behaviour

    try:
        body = json.loads(request.read())
    except (ValueError, RecursionError) as error:
        raise RequestError(f"the request is not valid JSON: {error}") from None
    behaviour = Behaviour(
        template=chosen.template,
        dialect=chosen.dialect,
        aids=chosen.aids,
        assist=chosen.assist.value,
        examples=chosen.examples,
        profile=chosen.profile,
        thinking=chosen.thinking,
    )
    if chosen.model is None:
        if chosen.engine or chosen.context_size:
            raise RequestError("--engine and --context-size need --model")
        behaviour["template"] = template = chosen.template or "chatml"
        prompt = preview_prompt(body, _traits(template, bos, eos), **behaviour)
    else:
        with chosen.open() as emulator:
            prompt = preview_prompt(body, emulator.backend, **behaviour)
    if sys.stdout.isatty():
        print(printable(prompt))
    else:
        # A pipe or a file gets the very bytes that a model would, with no newline added.
        sys.stdout.buffer.write(prompt.encode())


def _traits(template: str, bos: str | None, eos: str | None) -> "ModelTraits":
    from rawcall_templates.layouts import LAYOUT_NAMES, read_template
    from rawcall_templates.template_files import traits_beside
    from rawcall_templates.traits import ModelTraits

    if template in LAYOUT_NAMES:
        return ModelTraits(bos=bos or "", eos=eos or "", wants_bos=bool(bos))
    traits, guessed = traits_beside(Path(template), read_template(Path(template)), {"bos": bos, "eos": eos})
    for kind, token in guessed.items():
        complain(f"the model's {kind.upper()} token is taken to be {token}: give --{kind} or --model if it is not")
    return traits
