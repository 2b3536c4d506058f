"""Rules about the source as a whole, which keep it easy to search and to read in order."""

import ast
import re
import sys
import tomllib
from collections import defaultdict
from graphlib import TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).parent.parent
MODULES = {
    ".".join(path.relative_to(ROOT / folder).with_suffix("").parts).removesuffix(".__init__"): path
    for folder in ("emulator", "parsers", "templates")
    for path in (ROOT / folder).glob("rawcall*/**/*.py")
}


def nodes_of(module, kind):
    return [node for node in ast.walk(ast.parse(MODULES[module].read_text("utf-8"))) if isinstance(node, kind)]


def test_no_two_classes_share_a_name():
    places = defaultdict(list)
    for module in MODULES:
        for node in nodes_of(module, ast.ClassDef):
            places[node.name.lstrip("_")].append(module)
    assert places["Toolset"] == ["rawcall_parsers.toolset"]
    assert {name: modules for name, modules in places.items() if len(modules) > 1} == {}


def test_the_parsers_imports_form_no_circle_even_for_type_checking():
    imports = {
        module: {node.module for node in nodes_of(module, ast.ImportFrom)}
        for module in MODULES
        if module.startswith("rawcall_parsers")
    }
    order = list(TopologicalSorter(imports).static_order())
    assert order.index("rawcall_parsers.scan") < order.index("rawcall_parsers.format")


def test_the_testing_extra_installs_what_the_shipped_strategies_import():
    extra = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["optional-dependencies"]["testing"]
    imported = {
        node.module.partition(".")[0] for node in nodes_of("rawcall_parsers.testing.strategies", ast.ImportFrom)
    }
    outside = imported - sys.stdlib_module_names - {"rawcall_parsers"}
    assert outside == {requirement.partition(">=")[0] for requirement in extra} == {"hypothesis"}


def test_imports_follow_the_table_in_the_docs():
    table = (ROOT / "docs" / "architecture.md").read_text("utf-8").partition("## What may import what")[2]
    rows = [re.findall(r"`(\w+)`", line.split("|")[1]) for line in table.splitlines() if line.startswith("| `")]
    ranks = {"rawcall_parsers": -2, "rawcall_templates": -1}
    ranks |= {f"rawcall.{name}": rank for rank, names in enumerate(rows) for name in names}

    def rank_of(module):
        parts = module.split(".")
        return ranks[".".join(parts[: 2 if parts[0] == "rawcall" else 1])]

    upwards = {
        (module, node.module)
        for module in MODULES.keys() - {"rawcall", "rawcall.__main__"}
        for node in nodes_of(module, ast.ImportFrom)
        if node.module in MODULES.keys() - {"rawcall"} and rank_of(node.module) > rank_of(module)
    }
    assert upwards == {("rawcall.examples", "rawcall.evaluation.cases")}
