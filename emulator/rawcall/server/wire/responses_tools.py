"""The tools of a Responses request, as the flat list of functions that the emulator takes."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import Field

from rawcall.server.wire.custom_tools import InputGrammar, custom_function
from rawcall.server.wire.reading import Function, Items, Json, Shape, hosted_tool, named_choice, required
from rawcall_parsers.limits import MAX_NAME_CHARACTERS

TOOL_SEARCH = "tool_search"


class InputFormat(Shape):
    type: Literal["text", "grammar"]
    syntax: Literal["lark", "regex"] | None = None
    definition: str | None = None

    def grammar(self, param: str) -> InputGrammar | None:
        if self.type == "text":
            return None
        syntax, definition = required(self.syntax, f"{param}.syntax"), required(self.definition, f"{param}.definition")
        return InputGrammar(syntax=syntax, definition=definition)


class SingleTool(Shape):
    """A `function`, a `custom` tool, or a `tool_search` that the client runs. Any other type is left out."""

    type: str = Field(max_length=MAX_NAME_CHARACTERS, examples=["function", "custom"])
    name: str | None = Field(default=None, max_length=MAX_NAME_CHARACTERS, examples=["get_weather"])
    description: str | None = None
    parameters: Json | None = None
    strict: bool | None = None
    examples: Items[Any] | None = None
    input_examples: Items[Json] | None = None
    read_only: bool | None = None
    format: InputFormat | None = None
    execution: str | None = None

    def as_function(self, param: str) -> Function | None:
        fields = {name: getattr(self, name) for name in Function.model_fields}
        match self.type:
            case "function":
                return Function.model_validate(fields | {"name": required(self.name, f"{param}.name")})
            case "custom":
                grammar = self.format.grammar(f"{param}.format") if self.format else None
                function = custom_function(required(self.name, f"{param}.name"), self.description, grammar)
                return function.model_copy(update={"examples": self.examples, "read_only": self.read_only})
            case "tool_search" if self.execution == "client":
                return Function.model_validate(fields | {"name": TOOL_SEARCH})
        return None


class ResponsesTool(SingleTool):
    """One tool, or a `namespace` of them."""

    tools: Items[SingleTool] | None = None


class NamedTool(Shape):
    type: str = Field(default="function", examples=["function", "custom"])
    name: str | None = None
    namespace: str | None = None


class ResponsesToolChoice(NamedTool):
    """One tool, or with the type `allowed_tools` several."""

    mode: Literal["auto", "required"] = "auto"
    tools: Items[NamedTool] = []


@dataclass(frozen=True)
class OfferedTool:
    type: str
    namespace: str | None
    function: Function

    @property
    def address(self) -> tuple[str | None, str]:
        return self.namespace, self.function.name


class ToolCatalog:
    """Gives each tool one name for the model: its own, or `namespace.name` where two tools share that."""

    def __init__(self, offered: Sequence[tuple[str, ResponsesTool]]) -> None:
        """Takes each tool with its place in the body."""
        self.left_out: list[str] = []
        self._tools: list[OfferedTool] = []
        seen = set()
        for param, definition in offered:
            for tool in self._members(param, definition):
                # Two searches may find one tool. A duplicate in `tools` is a mistake, which the emulator reports.
                if tool.address not in seen or param.startswith("tools"):
                    self._tools.append(tool)
                seen.add(tool.address)
        self._uses = Counter(name for _, name in seen)
        self._addresses = seen
        self.by_name = {self.name_of(*tool.address): tool for tool in self._tools}

    def name_of(self, namespace: str | None, name: str) -> str:
        """A past call may be to a tool that is no longer offered, and must not pass for another's."""
        others = self._uses[name] - ((namespace, name) in self._addresses)
        return f"{namespace}.{name}" if namespace and others else name

    def names_in(self, definition: ResponsesTool) -> list[str]:
        namespace, members = (definition.name, definition.tools) if definition.tools else (None, [definition])
        return [self.name_of(namespace, member.name) for member in members if member.name]

    def functions(self) -> list[Json]:
        renamed = (tool.function.model_copy(update={"name": self.name_of(*tool.address)}) for tool in self._tools)
        return [function.as_tool() for function in renamed]

    def choice(self, choice: str | ResponsesToolChoice | None) -> str | Json | None:
        if choice == "required" and self.left_out and not self._tools:
            raise hosted_tool("tool_choice", self.left_out[0])
        if not isinstance(choice, ResponsesToolChoice):
            return choice
        if choice.type != "allowed_tools":
            if (name := self._chosen(choice, "tool_choice")) is None:
                raise hosted_tool("tool_choice", choice.type)
            return named_choice(name)
        names = [name for tool in choice.tools if (name := self._chosen(tool, "tool_choice.tools[]"))]
        if choice.mode == "required" and choice.tools and not names:
            raise hosted_tool("tool_choice", choice.tools[0].type)
        return {"type": choice.type, "allowed_tools": {"mode": choice.mode, "tools": list(map(named_choice, names))}}

    def _chosen(self, chosen: NamedTool, param: str) -> str | None:
        if chosen.type in ("function", "custom"):
            return self.name_of(chosen.namespace, required(chosen.name, f"{param}.name"))
        return TOOL_SEARCH if chosen.type == TOOL_SEARCH and TOOL_SEARCH in self.by_name else None

    def _members(self, param: str, definition: ResponsesTool) -> Iterator[OfferedTool]:
        namespace, about = None, None
        members: dict[str, SingleTool] = {param: definition}
        if definition.type == "namespace":
            namespace, about = required(definition.name, f"{param}.name"), definition.description
            members = {
                f"{param}.tools[{n}]": tool for n, tool in enumerate(required(definition.tools, f"{param}.tools"))
            }
        for place, member in members.items():
            if (function := member.as_function(place)) is None:
                self.left_out.append(member.type)
                continue
            if namespace:  # its description can be long, so only the first member carries it
                origin = f"(In {namespace}: {about})" if about else f"(In {namespace})"
                function.description, about = f"{function.description or ''} {origin}".strip(), None
            yield OfferedTool(member.type, namespace, function)
