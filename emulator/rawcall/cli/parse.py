"""`rawcall parse`: a model's text in, JSON out."""

import json
import re
import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rawcall.errors import RequestError, ToolDefinitionError

if TYPE_CHECKING:
    from rawcall_parsers import Toolset

# JSON allows these raw, but a terminal acts on them.
_TERMINAL_CONTROLS = re.compile("[\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def parse(
    file: Annotated[Path | None, typer.Argument(help="A model's text. Standard input if left out, or '-'.")] = None,
    tools: Annotated[
        Path | None, typer.Option(help="A JSON list of tools, or a request body that has one, to check calls against.")
    ] = None,
) -> None:
    """Sort a model's text into prose, reasoning, calls and problems, and print them as JSON."""
    import rawcall_parsers

    toolset = _load_tools(tools) if tools else None
    result = rawcall_parsers.parse(_read(None if file == Path("-") else file), toolset)
    printed = json.dumps(asdict(result), ensure_ascii=False, indent=2)
    typer.echo(_TERMINAL_CONTROLS.sub(lambda control: f"\\u{ord(control[0]):04x}", printed).encode())


def _read(file: Path | None) -> str:
    try:
        data = file.read_bytes() if file else sys.stdin.buffer.read()
        return data.decode("utf-8-sig").replace("\r\n", "\n")
    except OSError as error:
        raise RequestError(f"cannot read {file or 'standard input'}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        raise RequestError(f"{file or 'standard input'} is not UTF-8 text (byte {error.start})") from None


def _load_tools(file: Path) -> "Toolset":
    from rawcall_parsers import Toolset

    try:
        document = json.loads(file.read_bytes())
    except OSError as error:
        raise RequestError(f"cannot read {file}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise RequestError(f"{file} is not valid JSON: {error}") from None
    try:
        return Toolset(document.get("tools", [document]) if isinstance(document, dict) else document)
    except ToolDefinitionError as error:
        raise ToolDefinitionError(f"{file}: {error}") from None
