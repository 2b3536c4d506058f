"""Every module here adds its `FORMATS` to those that the parser looks for."""

from functools import lru_cache
from importlib import import_module
from pkgutil import iter_modules

from rawcall_parsers.errors import RequestError
from rawcall_parsers.format import Format, repertoire_of
from rawcall_parsers.scan import Repertoire

ALL_FORMATS: tuple[Format, ...] = tuple(
    format for module in iter_modules(__path__) for format in import_module(f"{__name__}.{module.name}").FORMATS
)
FORMAT_NAMES = frozenset(format.name for format in ALL_FORMATS if format.name)


@lru_cache(maxsize=64)
def repertoire(names: frozenset[str] | None, has_odd_names: bool) -> Repertoire:
    if names and (unknown := names - FORMAT_NAMES):
        raise RequestError(f"unknown format {min(unknown)!r}: the formats are {', '.join(sorted(FORMAT_NAMES))}")
    formats = [format for format in ALL_FORMATS if has_odd_names or not format.is_for_odd_names]
    return repertoire_of(formats, FORMAT_NAMES if names is None else names)
