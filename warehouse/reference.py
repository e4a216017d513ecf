"""What the views and recipes in `sql/` say about themselves, for the SQL page and the docs.

python -m warehouse.reference docs      rewrites the generated part of views.md and sql.md
"""

import re
import sys
import tomllib
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from warehouse import reader
from warehouse.layout import Warehouse
from warehouse.views import View, sql_folder, views

MARKER = "<!-- The rest is written by: python -m warehouse.reference docs -->\n"


@dataclass(frozen=True)
class Description:
    summary: str
    columns: list[tuple[str, str, str]]  # Name, type and meaning.


def describe(view: View, columns: Iterable[tuple[str, str]]) -> Description:
    types = dict(columns)
    summary, meanings = _read_header(view, types)
    return Description(summary, [(name, kind, meanings[name]) for name, kind in types.items()])


def _read_header(view: View, columns: Collection[str]) -> tuple[str, dict[str, str]]:
    """After the opening paragraph, a line `COLUMN: text` starts that column's meaning.

    A column without one has that of the view which the header refers to, or else the glossary's.
    """
    texts: dict[str, list[str]] = defaultdict(list)
    subject, is_opening = "", True
    for line in view.header:
        is_opening = is_opening and bool(line)
        if not line or (not is_opening and re.match(r"[a-z]\w*: ", line)):
            subject, _, line = line.partition(": ")
        texts[subject] += line.split()
    summary = " ".join(texts[""])
    model = re.search(r"Other columns are as in `(\w+)`", summary)
    inherited = _read_header(views()[model[1]], columns)[1] if model else {}
    return summary, {
        name: " ".join(texts[name]) or inherited.get(name) or _usual_meaning(name)
        for name in columns
    }


def _usual_meaning(column: str) -> str:
    if bound := re.fullmatch(r"(\w+)_(low|high)", column):
        end = "lower" if bound[2] == "low" else "upper"
        return f"The {end} end of the 95% interval of `{bound[1]}`."
    return _glossary().get(column, "")


@cache
def _glossary() -> dict[str, str]:
    return tomllib.loads((sql_folder() / "glossary.toml").read_text(encoding="utf-8"))


def recipes() -> dict[str, str]:
    """Worked examples, by title."""
    text = (sql_folder() / "recipes" / "recipes.sql").read_text(encoding="utf-8")
    blocks = (block.partition("\n") for block in f"\n\n{text}".split("\n\n-- ")[1:])
    return {title: query.strip() for title, _, query in blocks}


def updated_docs(folder: Path) -> dict[Path, str]:
    """Each page as it should be: its own text up to the marker, then the generated part."""
    generated = {
        folder / "views.md": _view_sections(),
        folder / "sql.md": [
            f"### {title}\n\n```sql\n{sql}\n```" for title, sql in recipes().items()
        ],
    }
    return {
        path: "\n".join([_written_part(path), "\n\n".join(sections), ""])
        for path, sections in generated.items()
    }


def _written_part(path: Path) -> str:
    return path.read_text(encoding="utf-8").partition(MARKER)[0] + MARKER


@cache
def descriptions() -> dict[str, Description]:
    with TemporaryDirectory() as nowhere, reader.connect(Warehouse(nowhere)) as connection:
        return {
            name: describe(view, [row[:2] for row in connection.sql(f"describe {name}").fetchall()])
            for name, view in views().items()
        }


def _view_sections() -> list[str]:
    names = sorted(views(), key=lambda name: (views()[name].is_step, name))
    sections = [
        opening + " · ".join(f"[{n}](#{n})" for n in names if views()[n].is_step == is_step)
        for is_step, opening in [(False, "**Views to query:** "), (True, "**Steps behind them:** ")]
    ]
    described = descriptions()
    for name in names:
        rows = [
            f"| `{column}` | {kind.lower()} | " + meaning.replace("|", r"\|") + " |"
            for column, kind, meaning in described[name].columns
        ]
        table = "\n".join(["| column | type | meaning |", "|---|---|---|", *rows])
        sections += [f"## {name}", described[name].summary, table]
    return sections


if __name__ == "__main__":
    for page, content in updated_docs(Path(sys.argv[1])).items():
        page.write_text(content, encoding="utf-8")
