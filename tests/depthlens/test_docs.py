"""The manual's queries run, and its links lead somewhere."""

import re
import shutil
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parents[2]
PAGES = [REPOSITORY / "README.md", *sorted(REPOSITORY.glob("docs/*.md"))]


def test_every_query_in_the_docs_runs(project):
    shutil.unpack_archive(REPOSITORY / "tests/warehouse/format-1.zip", project.warehouse)
    texts = [page.read_text(encoding="utf-8") for page in PAGES]
    queries = [
        query for text in texts for query in re.findall(r"```sql\n(.*?)```", text, re.DOTALL)
    ]
    assert len(queries) > 10
    assert sum(bool(project.rows(query)) for query in queries) > len(queries) / 2


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    prose = re.sub(r"```.*?```|`.*?`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
