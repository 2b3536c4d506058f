"""Runs chat templates. One that comes with a model is a stranger's code, so it gets no access and little time."""

import json
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from contextvars import ContextVar
from datetime import datetime
from typing import Any, NoReturn

from jinja2 import TemplateError, TemplateSyntaxError, Undefined, nodes
from jinja2.exceptions import SecurityError
from jinja2.ext import Extension
from jinja2.parser import Parser
from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment

from rawcall_parsers.errors import RequestError

MAX_CPU_SECONDS = 3.0
_MAX_PRODUCT_SIZE = 1_000_000  # items in a repeated string or list; bits in a number

_deadline: ContextVar[float] = ContextVar("deadline")


class ChatTemplate:
    """A template in the Hugging Face convention: it reads `messages`, `bos_token` and `eos_token`."""

    def __init__(self, source: str, origin: str, bos: str, eos: str) -> None:
        self.origin = origin
        self._values = {"bos_token": bos, "eos_token": eos}
        try:
            tree = _ENVIRONMENT.parse(source)
            for loop in list(tree.find_all(nodes.For)):
                loop.iter = nodes.Filter(loop.iter, "metered", [], [], None, None, lineno=loop.lineno)
            tree.set_environment(_ENVIRONMENT)
            self._template = _ENVIRONMENT.from_string(tree)
        except TemplateSyntaxError as error:
            raise RequestError(f"{origin} is not valid Jinja: line {error.lineno}: {_summary(error)}") from None
        except (SyntaxError, RecursionError):
            raise RequestError(f"{origin} is nested too deeply to compile") from None

    def render(self, messages: Sequence[Mapping[str, str]], add_generation_prompt: bool = True) -> str:
        _deadline.set(time.thread_time() + MAX_CPU_SECONDS)
        try:
            return self._template.render(self._values, messages=messages, add_generation_prompt=add_generation_prompt)
        except Exception as error:  # a template can raise whatever Python can
            raise RequestError(f"{self.origin} failed: {_summary(error)}") from None


class _GenerationTag(Extension):
    """`{% generation %}` marks the assistant's text for training, and changes nothing in a prompt."""

    tags = {"generation"}

    def parse(self, parser: Parser) -> list[nodes.Node]:
        next(parser.stream)
        return parser.parse_statements(("name:endgeneration",), drop_needle=True)


class _Blank(Undefined):
    """Some templates add variables of their own to a string, such as a list of functions. Those are empty."""

    def __add__(self, other: object) -> Any:
        return other

    __radd__ = __add__


class _MeteredEnvironment(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset({"*", "**"})

    def call(self, context: Context, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        _check_deadline()
        return super().call(context, function, *args, **kwargs)

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        if _product_size(operator, left, right) > _MAX_PRODUCT_SIZE:
            raise SecurityError(f"the result of {operator} is too large")
        return super().call_binop(context, operator, left, right)

    def unsafe_undefined(self, obj: Any, attribute: str) -> NoReturn:
        raise SecurityError(f"it may not use the attribute {attribute!r} of a {type(obj).__name__}")


def _product_size(operator: str, left: object, right: object) -> int:
    if isinstance(left, int) and isinstance(right, int):
        return left.bit_length() * right if operator == "**" else left.bit_length() + right.bit_length()
    sequence, times = (right, left) if isinstance(left, int) else (left, right)
    return len(sequence) * times if isinstance(sequence, Sized) and isinstance(times, int) else 0


def _check_deadline() -> None:
    if time.thread_time() > _deadline.get():
        raise SecurityError(f"it ran for more than {MAX_CPU_SECONDS:g} seconds")


def _metered(items: Iterable[object]) -> Iterator[object]:
    for item in items:
        _check_deadline()
        yield item


def _raise_exception(message: str) -> NoReturn:
    raise TemplateError(message)


def _to_json(value: object, ensure_ascii: bool = False, **options: Any) -> str:
    """Jinja's own filter escapes HTML and all that is not ASCII."""
    return json.dumps(value, ensure_ascii=ensure_ascii, **options)


def _summary(error: Exception) -> str:
    printable = "".join(character if character.isprintable() else " " for character in str(error)[:200])
    return printable.strip() or type(error).__name__


_ENVIRONMENT = _MeteredEnvironment(
    trim_blocks=True, lstrip_blocks=True, undefined=_Blank, extensions=["jinja2.ext.loopcontrols", _GenerationTag]
)
_ENVIRONMENT.filters.update(metered=_metered, tojson=_to_json)
_ENVIRONMENT.globals.update(raise_exception=_raise_exception, strftime_now=lambda form: datetime.now().strftime(form))
