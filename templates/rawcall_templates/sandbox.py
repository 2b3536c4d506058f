"""Runs chat templates. One that comes with a model is a stranger's code: it gets no access, and few resources."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextvars import ContextVar
from datetime import datetime
from functools import wraps
from typing import Any, NoReturn

from jinja2 import TemplateError, TemplateSyntaxError, Undefined, nodes
from jinja2.exceptions import SecurityError
from jinja2.ext import Extension
from jinja2.parser import Parser
from jinja2.runtime import Context, Macro
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.utils import Namespace
from jinja2.visitor import NodeTransformer

from rawcall_parsers.errors import RequestError
from rawcall_templates.allowance import Allowance
from rawcall_templates.growth import check_operation, check_operator

_REMOVAL = re.compile(r"""replace\(\s*(["'])([^"'\\\s]{2,40})\1\s*,\s*(?:""|'')""")
_LIST_CHANGES = ("append", "pop")
_WIDEST_INDENT = 16

_allowance: ContextVar[Allowance] = ContextVar("allowance")


class TemplateStoppedError(RequestError):
    """The sandbox stopped the template, so other input would not help."""


class ChatTemplate:
    """A template in the Hugging Face convention: it reads `messages`, `bos_token` and `eos_token`."""

    def __init__(self, source: str, origin: str, bos: str, eos: str) -> None:
        self.origin = origin
        self.source = source
        # Words that it deletes from messages, such as `/no_think`.
        self.removed_words = tuple(dict.fromkeys(word for _, word in _REMOVAL.findall(source)))
        self._values = {"bos_token": bos, "eos_token": eos}
        try:
            tree = _Metering().visit(_ENVIRONMENT.parse(source))
            tree.set_environment(_ENVIRONMENT)
            self._template = _ENVIRONMENT.from_string(tree)
        except TemplateSyntaxError as error:
            raise RequestError(f"{origin} is not valid Jinja: line {error.lineno}: {_summary(error)}") from None
        except (SyntaxError, RecursionError):
            raise RequestError(f"{origin} is nested too deeply to compile") from None

    def render(self, messages: Sequence[Mapping[str, Any]], add_generation_prompt: bool = True, **values: Any) -> str:
        """The template may change the lists that it is given, so they must not be shared."""
        values.update(self._values, messages=list(messages), add_generation_prompt=add_generation_prompt)
        token = _allowance.set(Allowance(values, len(messages)))
        try:
            return _joined(self._template.generate(values))
        except SecurityError as error:
            raise TemplateStoppedError(f"{self.origin} failed: {_summary(error)}") from None
        except Exception as error:  # a template can raise whatever Python can
            raise RequestError(f"{self.origin} failed: {_summary(error)}") from None
        finally:
            _allowance.reset(token)


class _Metering(NodeTransformer):
    """Sends through a filter what Jinja would otherwise do without asking the sandbox."""

    def generic_visit(self, node: nodes.Node, *args: Any, **kwargs: Any) -> nodes.Node:
        node = super().generic_visit(node)
        if isinstance(node, nodes.For):
            node.iter = _filtered(node.iter, "_metered")
        elif isinstance(node, nodes.Output):
            node.nodes = [
                part if isinstance(part, nodes.TemplateData) else _filtered(part, "_text") for part in node.nodes
            ]
        elif isinstance(node, nodes.Concat):
            return _filtered(nodes.List(node.nodes, lineno=node.lineno), "_concat")
        return _filtered(node, "_kept") if _makes_value(node) else node


def _makes_value(node: nodes.Node) -> bool:
    if isinstance(node, nodes.Getitem):
        return isinstance(node.arg, nodes.Slice)
    return isinstance(node, nodes.List | nodes.Dict) or (isinstance(node, nodes.Tuple) and node.ctx == "load")


def _filtered(node: Any, name: str) -> nodes.Filter:
    return nodes.Filter(node, name, [], [], None, None, lineno=node.lineno)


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


def _text(value: object) -> str:
    if isinstance(value, str):
        return value
    allowance = _allowance.get()
    allowance.weigh(value)
    return allowance.keep(str(value))


def _joined(pieces: Iterable[object]) -> str:
    allowance, texts, size = _allowance.get(), [], 0
    for piece in pieces:
        texts.append(text := _text(piece))
        size += len(text) + 8
        allowance.expect(size)
    return allowance.keep("".join(texts))


class _MeteredEnvironment(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset({"+", "*", "**", "%"})
    concat = staticmethod(_joined)

    def call(self, context: Context, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        allowance = _allowance.get()
        if not isinstance(function, Macro | Undefined) and function is not Namespace:
            # Jinja wraps `str.format`, and hands each call the variables of the loop that it stands in.
            method = getattr(function, "__wrapped__", function)
            args = tuple(_listed(item) for item in args)
            named = {key: value for key, value in kwargs.items() if key not in ("_loop_vars", "_block_vars")}
            check_operation(allowance, getattr(method, "__name__", ""), getattr(method, "__self__", None), args, named)
        return _kept_whole(super().call(context, function, *args, **kwargs), function)

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        allowance = _allowance.get()
        check_operator(allowance, operator, left, right)
        return allowance.keep(super().call_binop(context, operator, left, right))

    def is_safe_attribute(self, obj: Any, attr: str, value: Any) -> bool:
        return (type(obj) is list and attr in _LIST_CHANGES) or super().is_safe_attribute(obj, attr, value)

    def unsafe_undefined(self, obj: Any, attribute: str) -> NoReturn:
        raise SecurityError(f"it may not use the attribute {attribute!r} of a {type(obj).__name__}")


def _metered_filter(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    skipped = 1 if hasattr(function, "jinja_pass_arg") else 0  # Jinja's own context comes first

    @wraps(function)
    def run(*args: Any, **named: Any) -> Any:
        subject = _listed(args[skipped])
        check_operation(_allowance.get(), name, subject, args[skipped + 1 :], named)
        return _kept_whole(function(*args[:skipped], subject, *args[skipped + 1 :], **named), function)

    return run


def _listed(value: Any) -> Any:
    """What a lazy filter gives cannot be measured until it is a list. A loop's own variable is left as it is."""
    return _kept(list(_metered(value))) if type(value).__name__.endswith(("generator", "iterator")) else value


def _kept_whole(result: Any, function: Any) -> Any:
    """Splitting a text makes new strings inside its result."""
    if isinstance(result, list | tuple) and getattr(function, "__name__", "") != "get":
        for item in result:
            _kept(item)
    return _kept(result)


def _kept(value: Any) -> Any:
    return _allowance.get().keep(value)


def _metered(items: Iterable[object]) -> Iterator[object]:
    step = _allowance.get().step
    for item in items:
        step()
        yield item


def _raise_exception(message: object) -> NoReturn:
    raise TemplateError(_text(message))


def _to_json(value: object, ensure_ascii: bool = False, **options: Any) -> str:
    """Jinja's own filter escapes HTML and all that is not ASCII."""
    indent, separators = options.get("indent") or 0, options.get("separators") or ()
    if max([indent if isinstance(indent, int) else len(indent), *map(len, separators)]) > _WIDEST_INDENT:
        raise SecurityError("the indent of its JSON is too large")
    encoder = json.JSONEncoder(ensure_ascii=ensure_ascii, **options)
    return _joined(encoder.iterencode(value)) if indent else encoder.encode(value)


def _strftime_now(form: str) -> str:
    if len(form) > 200 or re.search(r"%\D?\d", form):
        raise SecurityError("the form of its date is too large")
    return datetime.now().strftime(form)


def _summary(error: Exception) -> str:
    printable = "".join(character if character.isprintable() else " " for character in str(error)[:200])
    return printable.strip() or type(error).__name__


_ENVIRONMENT = _MeteredEnvironment(
    trim_blocks=True,
    lstrip_blocks=True,
    optimized=False,
    undefined=_Blank,
    extensions=["jinja2.ext.loopcontrols", _GenerationTag],
)
_ENVIRONMENT.filters = {
    **{name: _metered_filter(name, run) for name, run in {**_ENVIRONMENT.filters, "tojson": _to_json}.items()},
    "_metered": _metered,
    "_kept": _kept,
    "_text": _text,
    "_concat": _joined,
}
del _ENVIRONMENT.globals["lipsum"]
_ENVIRONMENT.globals.update(raise_exception=_raise_exception, strftime_now=_strftime_now)
