"""Tells apart the ways of naming a model."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rawcall.errors import ModelError

DEFAULT_MODEL = "hf:HuggingFaceTB/SmolLM2-360M-Instruct"

_HUB_NAME = re.compile(r"(?:hf:)?(?P<repository>\w[\w.-]*/\w[\w.-]*)(?::(?P<quant>\w[\w.-]*))?", re.ASCII)


def resolve_model(model: str | Path | None) -> Path:
    """The GGUF file for a path, a checkpoint folder or "hf:owner/repo[:quant]", fetched and converted if need be."""
    model = DEFAULT_MODEL if model is None else model
    with explaining(model):
        from rawcall.models.gguf_check import check_gguf

        if isinstance(model, str) and (name := _hub_name(model)):
            from rawcall.models.hub import fetch_model

            path = fetch_model(name["repository"], name["quant"])
        elif (path := Path(model).expanduser()).is_dir():
            from rawcall.models.convert import converted_folder

            path = converted_folder(path)
        check_gguf(path)
    return path


@contextmanager
def explaining(model: str | Path) -> Iterator[None]:
    """A missing package or a failing disk becomes a `ModelError`."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ModelError(
            f"local models need rawcall's `local` extra, and {error.name} is missing: "
            'run pip install ".[local]" in the checkout'
        ) from error
    except OSError as error:
        raise ModelError(f"cannot use the model {model}: {error}") from error


def _hub_name(model: str) -> re.Match[str] | None:
    name = _HUB_NAME.fullmatch(model)
    if model.startswith("hf:"):
        if name is None:
            raise ModelError(f"{model!r} is not of the form hf:owner/repo or hf:owner/repo:quant")
        return name
    if not model:
        raise ModelError("the model's name is empty")
    # A mistyped local path should be reported as one, and not be sent to the hub.
    looks_local = name is None or name["repository"].lower().endswith(".gguf") or Path(model).parent.exists()
    return None if looks_local else name
