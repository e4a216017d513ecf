"""A run's pages as files to publish from."""

import base64
import json
from collections.abc import Iterator
from pathlib import Path

from reports import ReportError
from reports.caveats import caveats, key_settings
from reports.export.figures import svg_and_pdf
from reports.export.folder import write_files
from reports.export.latex import latex_table
from reports.markup import asset, templates
from reports.pages import PAGES
from reports.panels import Note, Page, Panel, csv_text
from reports.results import Results, from_view
from reports.selection import Controls, Selection
from warehouse.layout import Warehouse

REPORT = "report.html"


def export_run(warehouse: Warehouse, run: str, folder: Path) -> Path:
    """Returns the HTML report's path. Nothing is written unless everything could be made."""
    if folder.exists() and not folder.is_dir():
        raise ReportError(f"{folder} is a file. Name a folder to export into.")
    selection = Selection(Results(warehouse), run, Controls())
    if not selection.labels:
        raise ReportError(f"Run {run!r} has no results yet. Repeat its `depthlens infer` command.")
    contents = [(page, list(_items(page, selection))) for page in PAGES]
    files = {"settings.json": _settings(selection).encode()}
    for page, items in contents:
        for panel in items:
            if isinstance(panel, Panel):
                files |= {f"{page.path}/{name}": data for name, data in _files(panel)}
    figures = {name: base64.b64encode(files[name]).decode() for name in files if ".svg" in name}
    report = templates().get_template(REPORT)
    files[REPORT] = report.render(
        run=run,
        settings=key_settings(selection),
        caveats=list(caveats(selection)),
        contents=contents,
        figures=figures,
        style=asset("report.css") + asset("export.css"),
    ).encode()
    write_files(folder, files)
    return folder / REPORT


def _items(page: Page, selection: Selection) -> Iterator[Panel | Note]:
    for section in page.sections.values():
        yield from section(selection)


def _files(panel: Panel) -> Iterator[tuple[str, bytes]]:
    for name, rows in panel.sources.items():
        yield f"{name}.csv", csv_text(rows.frame).encode()
    if panel.table is not None:
        yield f"{panel.name}.tex", latex_table(panel, panel.table).encode()
    if panel.chart is not None:
        svg, pdf = svg_and_pdf(panel.chart)
        yield f"{panel.name}.svg", svg.encode()
        yield f"{panel.name}.pdf", pdf


def _settings(selection: Selection) -> str:
    def records(view: str) -> list[dict[str, object]]:
        frame = selection.results.fetch(from_view(view, run=selection.run), selection.slicing).frame
        return json.loads(frame.to_json(orient="records", date_format="iso"))

    settings = {
        **records("runs")[0],
        "languages": sorted(records("run_languages"), key=lambda row: str(row["language"])),
        "caveats": [note.text for note in caveats(selection)],
    }
    return json.dumps(settings, indent=1, ensure_ascii=False) + "\n"
