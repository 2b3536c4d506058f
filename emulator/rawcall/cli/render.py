"""`rawcall render`: the exact prompt for a request."""

import json
import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rawcall.cli import options
from rawcall.cli.streams import complain
from rawcall.cli.terminal import printable
from rawcall.errors import RequestError

if TYPE_CHECKING:
    from rawcall_templates.traits import ModelTraits


class Switch(StrEnum):
    on = "on"
    off = "off"


RequestFile = Annotated[
    typer.FileBinaryRead,
    typer.Argument(metavar="REQUEST.json", help="A Chat Completions request body, or - for standard input."),
]
Template = Annotated[
    str | None, typer.Option(help="A chat layout such as llama2, or a Jinja file. Default: the model's, or chatml.")
]
Model = Annotated[str | None, typer.Option(help="Load this model, and give the very prompt that it would get.")]
Token = Annotated[str | None, typer.Option(help="How the model spells this token, where no model is loaded.")]


def render(
    request: RequestFile,
    template: Template = None,
    dialect: options.Dialect = None,
    no_aids: options.NoAids = False,
    thinking: Annotated[Switch | None, typer.Option(help="Switch reasoning. Default: the template's own.")] = None,
    model: Model = None,
    bos: Token = None,
    eos: Token = None,
) -> None:
    """Print the exact prompt for a request, with BOS and control tokens spelled out."""
    from rawcall.preview import preview_prompt
    from rawcall.turn.settings import Behaviour

    try:
        body = json.loads(request.read())
    except (ValueError, RecursionError) as error:
        raise RequestError(f"the request is not valid JSON: {error}") from None
    behaviour = Behaviour(dialect=dialect, aids=not no_aids, thinking=None if thinking is None else thinking == "on")
    if model is None:
        behaviour["template"] = template = template or "chatml"
        prompt = preview_prompt(body, _traits(template, bos, eos), **behaviour)
    else:
        behaviour["template"] = template
        with options.ModelOptions(model=model, template=template).open() as emulator:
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
