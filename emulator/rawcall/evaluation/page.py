"""An evaluation's report as one HTML page that needs no other file, no script and no network."""

import json
from collections.abc import Mapping
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined


def render_page(report: Mapping[str, Any]) -> bytes:
    environment = Environment(
        loader=PackageLoader("rawcall.evaluation", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["as_json"] = lambda value: json.dumps(value, ensure_ascii=False)
    environment.filters["percent"] = lambda share: f"{share:.0%}"
    return environment.get_template("page.html.jinja").render(report).encode(errors="backslashreplace")
