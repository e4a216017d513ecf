"""A run's pages as files to publish from."""

import base64
import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from reports import ReportError
from reports.caveats import caveats, key_settings
from reports.export.figures import svg_and_pdf
from reports.export.folder import write_files
from reports.export.latex import latex_table
from reports.markup import asset, templates
from reports.pages import PAGES, compare, overview
from reports.panels import Note, Page, Panel, csv_text, with_footnote
from reports.results import Results, from_view
from reports.sections import items_of
from reports.selection import Controls, Selection, default_excluded
from warehouse.layout import Warehouse

REPORT = "report.html"
TESTING_PAGES = [overview.PAGE, compare.PAGE]


def export_run(
    warehouse: Warehouse, run: str, folder: Path, choices: Controls | None = None
) -> Path:
    """Returns the HTML report's path. `choices` answers the pages that test differences."""
    selection = _selection(warehouse, run, folder)
    chosen = replace(selection, controls=choices or Controls())
    contents = [
        (page, list(_items(page, chosen if page in TESTING_PAGES else selection))) for page in PAGES
    ]
    return _write(folder, run, key_settings(selection), _settings(selection), selection, contents)


def export_series(
    warehouse: Warehouse, series: str, runs: Sequence[str], folder: Path, choices: Controls
) -> Path:
    """The Compare page alone, with the last run as the one that it features."""
    selection = replace(_selection(warehouse, runs[-1], folder), controls=choices)
    contents = [(compare.PAGE, list(_items(compare.PAGE, selection)))]
    own = [_settings(Selection(selection.results, run, Controls())) for run in runs]
    settings = {"series": series, "runs": own}
    return _write(folder, series, {"Runs": ", ".join(runs)}, settings, selection, contents)


def _selection(warehouse: Warehouse, run: str, folder: Path) -> Selection:
    if folder.exists() and not folder.is_dir():
        raise ReportError(f"{folder} is a file. Name a folder to export into.")
    selection = Selection(Results(warehouse), run, Controls())
    if not selection.labels:
        raise ReportError(f"Run {run!r} has no results yet. Repeat its `depthlens infer` command.")
    return selection


def _write(
    folder: Path,
    title: str,
    facts: dict[str, str],
    settings: dict[str, Any],
    selection: Selection,
    contents: list[tuple[Page, list[Panel | Note]]],
) -> Path:
    """Nothing is written unless everything could be made."""
    files = {"settings.json": (json.dumps(settings, indent=1, ensure_ascii=False) + "\n").encode()}
    for page, items in contents:
        for panel in items:
            if isinstance(panel, Panel):
                files |= {f"{page.path}/{name}": data for name, data in _files(page, panel)}
    figures = {name: base64.b64encode(files[name]).decode() for name in files if ".svg" in name}
    excluded = default_excluded(selection.results)
    report = templates().get_template(REPORT)
    files[REPORT] = report.render(
        run=title,
        settings=facts | {"Excluded characters": excluded},
        caveats=list(caveats(selection)),
        contents=contents,
        figures=figures,
        style=asset("report.css") + asset("export.css"),
    ).encode()
    write_files(folder, files)
    return folder / REPORT


def _items(page: Page, selection: Selection) -> Iterator[Panel | Note]:
    for section in page.sections.values():
        yield from items_of(section, selection)


def _files(page: Page, panel: Panel) -> Iterator[tuple[str, bytes]]:
    for name, rows in panel.sources.items():
        yield f"{name}.csv", csv_text(rows.frame).encode()
    if panel.table is not None:
        yield (
            f"{panel.name}.tex",
            latex_table(panel, panel.table, f"{page.path}-{panel.name}").encode(),
        )
    if panel.chart is not None:
        svg, pdf = svg_and_pdf(with_footnote(panel))
        yield f"{panel.name}.svg", svg.encode()
        yield f"{panel.name}.pdf", pdf


def _settings(selection: Selection) -> dict[str, Any]:
    def records(view: str) -> list[dict[str, object]]:
        frame = selection.results.fetch(from_view(view, run=selection.run), selection.slicing).frame
        return json.loads(frame.to_json(orient="records", date_format="iso"))

    return {
        **records("runs")[0],
        "languages": sorted(records("run_languages"), key=lambda row: str(row["language"])),
        "excluded_characters": default_excluded(selection.results),
        "caveats": [note.text for note in caveats(selection)],
    }
