import pytest

from rawcall_parsers import Call, ToolDefinitionError, Toolset


def toolset(parameter, **root):
    return Toolset([{"name": "f", "parameters": {"type": "object", "properties": {"a": parameter}, **root}}])


def nested(depth, core, wrap):
    for _ in range(depth):
        core = wrap(core)
    return core


@pytest.mark.parametrize(
    ("tools", "cause"),
    [
        ({"name": "f"}, "must be a list"),
        (["f"], r"tools\[0\] must be an object"),
        ([{"type": "function", "function": {}}], "no name"),
        ([{"type": "web_search"}], "only functions"),
        ([{"name": "two\nlines"}], "must be up to"),
        ([{"name": "f"}, {"name": "f"}], "duplicate tool name 'f'"),
        ([{"name": "f", "parameters": "none"}], "must be a JSON object"),
        ([{"name": "f", "parameters": {"type": "array"}}], "of type 'object'"),
    ],
)
def test_a_bad_definition_is_refused_in_one_line(tools, cause):
    with pytest.raises(ToolDefinitionError, match=cause) as raised:
        Toolset(tools)
    assert "\n" not in str(raised.value)


@pytest.mark.parametrize(
    ("parameter", "cause"),
    [
        ({"default": {1}}, "not JSON"),
        ({"$ref": "other.json"}, "must point inside"),
        ({"description": "x" * 1_000_000}, "longer than"),
        (nested(70, {}, lambda inner: {"items": inner}), "nested more than"),
        (nested(5000, {}, lambda inner: {"items": inner}), "nested more than"),
    ],
)
def test_a_bad_schema_is_refused_with_the_tools_name(parameter, cause):
    with pytest.raises(ToolDefinitionError, match=f"tool 'f': .*{cause}"):
        toolset(parameter)


def test_references_that_multiply_are_refused():
    doubling = {str(level): {"allOf": [{"$ref": f"#/$defs/{level + 1}"}] * 2} for level in range(25)}
    with pytest.raises(ToolDefinitionError, match="alternatives"):
        toolset({"$ref": "#/$defs/0"}, **{"$defs": {**doubling, "25": {}}})


@pytest.mark.parametrize(
    ("untidy", "tidy"),
    [
        ({"type": "dict"}, {"type": "object"}),
        ({"type": ["float", "str"]}, {"type": ["number", "string"]}),
        ({"type": "any", "description": None}, {}),
        ({"type": "int", "default": "none"}, {"type": "integer", "default": "none"}),
        ({"type": "string", "enum": ["a"], "nullable": True}, {"type": ["string", "null"], "enum": ["a", None]}),
        ({"type": "tuple", "items": [{"type": "bool"}]}, {"type": "array", "prefixItems": [{"type": "boolean"}]}),
        ({"minimum": 0, "exclusiveMinimum": True}, {"exclusiveMinimum": 0}),
        ({"properties": {"type": {"required": True}}}, {"properties": {"type": {}}, "required": ["type"]}),
    ],
)
def test_an_untidy_schema_is_tidied(untidy, tidy):
    assert toolset(untidy)["f"].parameters["properties"]["a"] == tidy


def test_parameters_always_have_properties():
    node = {"type": "object", "properties": {"next": {"$ref": "#/$defs/Node"}}}
    tools = Toolset([{"name": "a"}, {"name": "b", "parameters": {"$ref": "#/$defs/Node", "$defs": {"Node": node}}}])
    assert [list(tool.parameters["properties"]) for tool in tools] == [[], ["next"]]


def test_a_subset_knows_only_its_own_tools(tools):
    subset = tools.only(["clock", "weather"])
    assert ([tool.name for tool in subset], len(subset), "search" in subset) == (["weather", "clock"], 2, False)
    assert subset.check("search", {"query": "a"}).kind == "unknown_tool"


def test_a_name_resolves_only_where_one_tool_matches():
    tools = Toolset([{"name": "read"}, {"name": "Read"}, {"name": "files.list"}])
    assert tools.check("functions.Files.LIST", {}).name == "files.list"
    assert tools.check("functions.Read", {}).name == "Read"
    assert tools.check("READ", {}).kind == "unknown_tool"


@pytest.mark.parametrize(
    ("parameter", "given", "wanted"),
    [
        ({"type": "integer"}, "5", 5),
        ({"items": {"type": "integer"}}, [5.0], [5]),
        ({"type": "number"}, "-2.5", -2.5),
        ({"type": "boolean"}, "False", False),
        ({"type": "string"}, 42, "42"),
        ({"type": ["string", "integer"]}, "007", "007"),
        ({"enum": [1, 2]}, "2", 2),
        ({"anyOf": [{"type": "integer"}, {"type": "null"}]}, "5", 5),
        ({"allOf": [{"$ref": "#/$defs/Counts"}]}, {"x": "1"}, {"x": 1}),
        ({"type": "array", "items": {"type": "integer"}}, "['1', 2]", [1, 2]),
    ],
)
def test_coercion_follows_the_schema(parameter, given, wanted):
    counts = {"type": "object", "additionalProperties": {"type": "integer"}}
    call = toolset(parameter, **{"$defs": {"Counts": counts}}).check("f", {"a": given})
    assert repr(call.arguments) == repr({"a": wanted})


@pytest.mark.parametrize(
    ("kind", "given"),
    [("integer", "007"), ("integer", "2.5"), ("integer", True), ("boolean", 1), ("string", None)],
)
def test_coercion_that_would_lose_something_is_not_made(kind, given):
    assert toolset({"type": kind}, required=["a"]).check("f", {"a": given}).kind == "invalid_arguments"


def test_a_wrapper_stays_where_it_is_a_parameter():
    tools = Toolset([{"name": "f", "parameters": {"properties": {"arguments": {"type": "object"}}}}])
    assert tools.check("f", {"arguments": {"a": 1}}) == Call("f", {"arguments": {"a": 1}})


ITSELF = {"type": "array", "items": {"$ref": "#/properties/a"}}


@pytest.mark.parametrize(
    ("parameter", "value"),
    [
        ({"pattern": "^(a+)+$"}, "a" * 10_000 + "!"),
        ({"pattern": r"^(a|aa)+\1b"}, "a" * 100),
        ({"pattern": "(?=.*b)a"}, "a" * 1_000_000),
        ({"anyOf": [ITSELF, {**ITSELF, "minItems": 0}]}, nested(17, 1, lambda inner: [inner])),
        ({"anyOf": [ITSELF, {**ITSELF, "minItems": 0}]}, nested(90, 1, lambda inner: [inner])),
        (nested(50, {}, lambda inner: {"anyOf": [inner], "unevaluatedProperties": False}), {"b": 1}),
    ],
    ids=["nested repeat", "backreference", "lookahead", "recursion", "deep recursion", "unevaluated"],
)
def test_a_hostile_schema_cannot_hang_validation(parameter, value):
    assert toolset(parameter).check("f", {"a": value}).kind == "invalid_arguments"


def test_recursion_and_lookahead_work_in_ordinary_use():
    assert isinstance(toolset(ITSELF).check("f", {"a": nested(50, [], lambda inner: [inner])}), Call)
    assert isinstance(toolset({"pattern": r"^(?=.*\d).{8,}$"}).check("f", {"a": "password1"}), Call)


def test_examples_are_carried_along_unchecked():
    tools = Toolset([{"function": {"name": "f", "input_examples": [{"a": 1}]}, "examples": "odd"}, {"name": "g"}])
    assert [(tool.examples, tool.input_examples) for tool in Toolset(tools)] == [("odd", [{"a": 1}]), ((), ())]


def test_read_only_is_kept_inside_or_beside_the_function_and_must_be_a_boolean():
    tools = [{"name": "f", "read_only": False}, {"function": {"name": "g"}, "read_only": True}, {"name": "h"}]
    assert [tool.read_only for tool in Toolset(Toolset(tools))] == [False, True, None]
    with pytest.raises(ToolDefinitionError, match="'f': read_only must be true or false, not 'no'"):
        Toolset([{"name": "f", "read_only": "no"}])
