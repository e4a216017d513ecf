"""What the views and recipes in `sql/` say about themselves, for the SQL page and the docs.

python -m warehouse.reference docs      rewrites the generated part of views.md and sql.md
"""

import sys
from collections.abc import Iterable
from dataclasses import dataclass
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
    """In a header, a line `COLUMN: text` starts that column's meaning."""
    types = dict(columns)
    texts: dict[str, list[str]] = {"": [], **{name: [] for name in types}}
    subject = ""
    for line in view.header:
        name, _, meaning = line.partition(": ")
        if name in types or not line:
            subject, line = name, meaning
        texts[subject] += line.split()
    return Description(
        " ".join(texts[""]), [(name, kind, " ".join(texts[name])) for name, kind in types.items()]
    )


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


def _view_sections() -> list[str]:
    names = sorted(views(), key=lambda name: (views()[name].is_step, name))
    sections = [
        opening + " · ".join(f"[{n}](#{n})" for n in names if views()[n].is_step == is_step)
        for is_step, opening in [(False, "**Views to query:** "), (True, "**Steps behind them:** ")]
    ]
    with TemporaryDirectory() as nowhere, reader.connect(Warehouse(nowhere)) as connection:
        for name in names:
            columns = [row[:2] for row in connection.execute(f"describe {name}").fetchall()]
            description = describe(views()[name], columns)
            rows = [
                f"| `{column}` | {kind.lower()} | " + meaning.replace("|", r"\|") + " |"
                for column, kind, meaning in description.columns
            ]
            table = "\n".join(["| column | type | meaning |", "|---|---|---|", *rows])
            sections += [f"## {name}", description.summary, table]
    return sections


if __name__ == "__main__":
    for page, content in updated_docs(Path(sys.argv[1])).items():
        page.write_text(content, encoding="utf-8")
