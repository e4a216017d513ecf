"""HTML for the app and the exported report. The templates escape everything."""

from functools import cache
from importlib.resources import files
from typing import Any

import jinja2

from reports.tokens import characters


@cache
def templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("reports", "assets"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals["characters"] = characters
    return environment


def html(macro: str, *arguments: Any) -> str:
    """Calls a macro of `assets/parts.html`: token, table, heading or note."""
    return str(getattr(templates().get_template("parts.html").module, macro)(*arguments))


def asset(name: str) -> str:
    return (files("reports") / "assets" / name).read_text(encoding="utf-8")
