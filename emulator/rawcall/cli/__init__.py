"""The `rawcall` command. Each subcommand's module imports what is heavy only when it runs."""

import typer

from rawcall.cli.chat import chat
from rawcall.cli.demo import demo
from rawcall.cli.eval import evaluate_model
from rawcall.cli.parse import parse
from rawcall.cli.render import render
from rawcall.cli.serve import serve
from rawcall.cli.streams import complain, finish_output, prepare_streams
from rawcall.cli.tune import tune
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
app.command()(tune)


@app.callback()
def _group() -> None:
    pass


def main() -> None:
    prepare_streams()
    try:
        try:
            app()
        finally:
            finish_output()
    except RawcallError as error:
        complain(str(error))
        raise SystemExit(1) from None
    except OSError as error:
        complain(f"{error.filename}: {error.strerror}" if error.filename else error.strerror or str(error))
        raise SystemExit(1) from None
