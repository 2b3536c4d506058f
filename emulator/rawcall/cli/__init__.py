"""The `rawcall` command. Each subcommand's module imports what is heavy only when it runs."""

import sys

import typer

from rawcall.cli.chat import chat
from rawcall.cli.demo import demo
from rawcall.cli.eval import evaluate_model
from rawcall.cli.parse import parse
from rawcall.cli.render import render
from rawcall.cli.serve import serve
from rawcall.cli.terminal import printable
from rawcall.errors import RawcallError

app = typer.Typer(
    help="OpenAI-style function calling for models that only continue text.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(demo)
app.command()(serve)
app.command()(parse)
app.command()(render)
app.command()(chat)
app.command("eval")(evaluate_model)


@app.callback()
def _group() -> None:
    pass


def main() -> None:
    try:
        app()
    except RawcallError as error:
        print(printable(f"rawcall: {error}"), file=sys.stderr)
        raise SystemExit(1) from None
