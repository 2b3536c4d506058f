"""What the request bodies of all wire formats share."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic_core import from_json

from rawcall.server.failures import Failure, unsupported
from rawcall.server.wire.writing import Writer

_Item = TypeVar("_Item")

Json = dict[str, Any]
# Bounded, and checked only up to the first error, so that a body of a million tiny items is refused at once.
Items = Annotated[list[_Item], Field(max_length=10_000, fail_fast=True)]
TokenCount = Annotated[int, Field(ge=1, description="The default is what the context has left.")]

# The most tokens of thinking at each level of effort. Higher levels have no bound.
_THINKING_BY_EFFORT: dict[str, bool | int] = {"none": False, "minimal": 256, "low": 1024, "medium": 4096}


class Shape(BaseModel):
    """Part of a body. Unknown fields are kept, and null means the same as absent."""

    model_config = ConfigDict(extra="allow", strict=True)

    def model_post_init(self, _: Any, /) -> None:
        """Pydantic holds the GIL until it enters Python code, so without this a large body stops every thread."""

    def as_sent(self) -> Json:
        return self.model_dump(exclude_unset=True, by_alias=True)


class Function(Shape):
    name: str = Field(examples=["get_weather"])
    description: str | None = None
    parameters: Json | None = Field(
        default=None,
        description="A JSON Schema. A `$ref` may point only within it.",
        examples=[{"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}],
    )
    strict: bool | None = None
    examples: Items[Any] | None = Field(default=None, description="Example requests, with their calls.")
    input_examples: Items[Json] | None = Field(default=None, description="Example arguments.")
    read_only: bool | None = Field(default=None, description="Whether it changes nothing.")

    def as_tool(self) -> Json:
        function = {name: value for name in Function.model_fields if (value := getattr(self, name)) is not None}
        return {"type": "function", "function": function}


@dataclass(frozen=True)
class TurnInput:
    """A request in the emulator's terms, and the writer of its reply."""

    prompt: list[Json] | str  # messages as Chat Completions spells them, or a text to continue
    options: Json
    writer: Writer
    stream: bool
    left_out: Sequence[str]  # the types of the tools and items that the model is not shown


class TurnRequest(Shape):
    model: str | None = Field(default=None, description="Any name: the server has one model.")
    stream: bool | None = None
    temperature: float | None = Field(default=None, ge=0, le=2, description="The default is 0.")
    top_p: float | None = Field(default=None, ge=0, le=1)

    @classmethod
    def read(cls, body: bytes, model: str, max_tools: int) -> TurnInput:
        turn = cls._from_json(body, max_tools).turn_input(model)
        _limit_tools(turn.options, max_tools)  # now with those that came in namespaces or in the conversation
        return turn

    @classmethod
    def _from_json(cls, body: bytes, max_tools: int) -> Self:
        try:
            data = from_json(body.decode("utf-8-sig"), allow_inf_nan=False)
        except ValueError as error:
            raise Failure(400, "invalid_json", f"the request body is not valid JSON: {error}") from None
        if not isinstance(data, dict):
            raise Failure(400, "invalid_json", "the request body must be a JSON object")
        _limit_tools(data, max_tools)
        cls.refuse_unsupported(data)
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            raise _invalid(error, data) from None

    @classmethod
    @abstractmethod
    def refuse_unsupported(cls, body: Json) -> None:
        """Raise for a field that asks for what cannot be done. Such a body often lacks required fields as well."""

    @abstractmethod
    def turn_input(self, model: str) -> TurnInput: ...

    def _turn(self, prompt: list[Json] | str, options: Json, writer: Writer, left_out: Sequence[str] = ()) -> TurnInput:
        """Adds the fields that all formats share. An option that is None keeps its default."""
        options = {"temperature": self.temperature, "top_p": self.top_p, **options}
        given = {name: value for name, value in options.items() if value is not None}
        return TurnInput(prompt, given, writer, bool(self.stream), left_out)


def thinking_at(effort: str | None) -> bool | int | None:
    return _THINKING_BY_EFFORT.get(effort, True) if effort else None


def refuse_fields(body: Json, reasons: dict[str, str]) -> None:
    for name, reason in reasons.items():
        if body.get(name):
            raise unsupported(name, reason)


def refuse_hosted_tools(body: Json, *client_types: str) -> None:
    tools = body.get("tools")
    for index, tool in enumerate(tools if isinstance(tools, list) else ()):
        if isinstance(tool, dict) and tool.get("type") not in (None, *client_types):
            raise hosted_tool(f"tools[{index}]", tool["type"])


def hosted_tool(param: str, kind: object) -> Failure:
    return unsupported(param, f"tools of type {kind!r:.80} are not supported, only tools that the client runs")


def named_choice(name: str) -> Json:
    return {"type": "function", "function": {"name": name}}


def past_call(call_id: str | None, name: str, arguments: object) -> Json:
    return {"id": call_id, "type": "function", "function": {"name": name, "arguments": arguments}}


def required(value: _Item | None, param: str) -> _Item:
    """For a field that only some types of an item need."""
    if value is None:
        raise Failure(400, "invalid_request", f"{param}: Field required", param=param)
    return value


def _limit_tools(body: Json, limit: int) -> None:
    for name in ("tools", "functions"):
        if isinstance(tools := body.get(name), list) and len(tools) > limit:
            raise Failure(400, "too_many_tools", f"{name}: {len(tools)} is more than the limit of {limit}", param=name)


def _invalid(error: ValidationError, data: Json) -> Failure:
    # Every branch of a union fails; the one that got furthest is the one that the client meant.
    deepest = max(error.errors(include_url=False), key=lambda found: len(found["loc"]))
    param = ""
    node: Any = data
    for step in deepest["loc"]:
        children = range(len(node)) if isinstance(node, list) else node if isinstance(node, dict) else ()
        if step in children:  # the other steps name branches
            param += f"[{step}]" if isinstance(step, int) else f".{step}"
            node = node[step]
    if deepest["type"] == "missing":
        param += f".{deepest['loc'][-1]}"
    param = param.removeprefix(".")
    message = "Input should be an object" if deepest["type"] == "model_type" else deepest["msg"]
    return Failure(400, "invalid_request", f"{param}: {message}", param=param)
