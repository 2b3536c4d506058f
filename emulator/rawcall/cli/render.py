"""`rawcall render`: the exact prompt for a request, without a model."""

import json
import sys
from typing import Annotated

import typer

from rawcall.cli import options
from rawcall.cli.terminal import printable
from rawcall.errors import RequestError

RequestFile = Annotated[
    typer.FileBinaryRead,
    typer.Argument(metavar="REQUEST.json", help="A Chat Completions request body, or - for standard input."),
]
Template = Annotated[str, typer.Option(help="A chat layout, such as llama2, mistral or chatml, or a Jinja file.")]


def render(
    request: RequestFile,
    template: Template = "chatml",
    dialect: options.Dialect = None,
    no_aids: options.NoAids = False,
) -> None:
    """Print the exact prompt for a request, with BOS and control tokens spelled out. Loads no model."""
    from rawcall.preview import preview_prompt

    try:
        body = json.loads(request.read())
    except (ValueError, RecursionError) as error:
        raise RequestError(f"the request is not valid JSON: {error}") from None
    prompt = preview_prompt(body, template, dialect, aids=not no_aids)
    if sys.stdout.isatty():
        print(printable(prompt))
    else:
        # A pipe or a file gets the very bytes that a model would, with no newline added.
        sys.stdout.buffer.write(prompt.encode())
