import csv
import json
import shutil
import subprocess
from xml.etree import ElementTree

import pytest
from awkward_run import BEST, INSTEAD, WORST, add_awkward_run, add_lens_card

from reports import ReportError
from reports.export import export_run
from reports.export.folder import MANIFEST, write_files
from reports.export.latex import escape
from warehouse.layout import Warehouse


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    warehouse = Warehouse(tmp_path_factory.mktemp("exported"))
    add_awkward_run(warehouse, "awkward", languages=["go"])
    add_lens_card(warehouse, "awkward")
    return export_run(warehouse, "awkward", warehouse.root / "new" / "a [b] it's").parent


def test_every_table_and_figure_comes_with_its_rows(exported):
    def names(suffix):
        return {str(p.relative_to(exported).with_suffix("")) for p in exported.glob(f"*/*{suffix}")}

    assert {"overview/accuracy-non-excluded", "null-attention/by-token-go"} <= names(".tex")
    assert {"depth/histogram", "depth/lens-card", "null-attention/heads-go"} <= names(".svg")
    assert names(".svg") == names(".pdf")
    assert names(".svg") | names(".tex") <= names(".csv")
    assert all(path.read_bytes().startswith(b"%PDF") for path in exported.glob("*/*.pdf"))


def test_depth_is_exported_with_its_lens_and_with_and_without_white_space(exported):
    for name in ("depth/histogram", "depth/histogram-non-whitespace"):
        assert "Lens: fitted." in (exported / f"{name}.svg").read_text()
        with (exported / f"{name}.csv").open(newline="") as file:
            assert {row["lens"] for row in csv.DictReader(file)} == {"fitted"}
    table = (exported / "overview" / "accuracy-all.tex").read_text()
    assert "Lens: fitted." in table and r"\label{tab:overview-accuracy-all}" in table


def test_the_heatmap_shows_three_eighths_in_every_layer(exported):
    figure = ElementTree.parse(exported / "null-attention" / "null-by-layer.svg")
    labels = [text.text for text in figure.iter("{http://www.w3.org/2000/svg}text")]
    assert labels.count("37.5") == 4


def test_settings_name_the_model_and_the_sources(exported):
    settings = json.loads((exported / "settings.json").read_text())
    assert (settings["model"], settings["layers"], settings["seed"]) == ("<b>model</b>", 4, 0)
    assert [(row["language"], row["source"]) for row in settings["languages"]] == [("go", "typed")]


def test_tokens_stay_text_in_csv(exported):
    with (exported / "tokens" / "by-count.csv").open(newline="", encoding="utf-8") as file:
        tokens = [row["token"] for row in csv.DictReader(file)]
    assert tokens == ["'=1+1" if token == "=1+1" else token for token in BEST + WORST]


def test_tokens_stay_text_in_latex(exported):
    table = (exported / "tokens" / "by-count.tex").read_text(encoding="ascii")
    for escaped in [
        r"\_\_init\_\_",
        r"List\textless{}T\textgreater{}",
        r"\textbackslash{}",
        r"\%",
        r"\$a$\cdot$+$\cdot$\$b",
        r"$\langle$U+2208$\rangle$",
    ]:
        assert rf"\texttt{{{escaped}}}" in table
    assert len({escape(token, code=True) for token in INSTEAD}) == len(INSTEAD)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_every_table_compiles(exported, tmp_path):
    tables = "\\clearpage\n".join(path.read_text() for path in exported.glob("*/*.tex"))
    (tmp_path / "all.tex").write_text(
        r"\documentclass{article}\usepackage[T1]{fontenc}"
        rf"\usepackage{{booktabs,graphicx,textcomp,xcolor}}\begin{{document}}{tables}\end{{document}}"
    )
    command = ["pdflatex", "-draftmode", "-halt-on-error", "-interaction=nonstopmode", "all.tex"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout


def test_the_report_opens_offline_and_shows_tokens_literally(exported, browser):
    page, requests = browser.new_page(), []
    page.on("request", lambda request: requests.append(request.url.partition(":")[0]))
    page.goto((exported / "report.html").as_uri())
    tokens = page.locator("#tokens article").first.locator(".dl-token").all_inner_texts()
    widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
    assert set(tokens) == {token.replace(" ", "·") for token in BEST + WORST}
    assert len(widths) == len(list(exported.glob("*/*.svg")))
    assert min(widths) > 0
    assert set(requests) <= {"file", "data"}
    assert page.locator("script, b").count() == 0
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 700, "height": 1000})  # A4, less its margins.
    assert page.evaluate("document.documentElement.scrollWidth") <= 700
    page.close()


def test_exporting_again_replaces_only_what_was_exported(tmp_path):
    (tmp_path / "paper.tex").write_text("mine")
    write_files(tmp_path, {"a/kept.csv": b"1", "a/stale.csv": b"1", "a/edited.tex": b"1"})
    (tmp_path / "a" / "edited.tex").write_text("mine")
    write_files(tmp_path, {"a/kept.csv": b"2"})
    found = {path.name: path.read_text() for path in tmp_path.rglob("[!.]*.*")}
    assert found == {"paper.tex": "mine", "edited.tex": "mine", "kept.csv": "2"}


@pytest.mark.parametrize("obstacle", ["report.html", "edited.tex", "depth"])
def test_a_file_in_the_way_stops_the_export_before_it_writes(tmp_path, obstacle):
    write_files(tmp_path, {"first.csv": b"old", "edited.tex": b"old"})
    (tmp_path / obstacle).write_text("mine")
    files = dict.fromkeys(["first.csv", "report.html", "edited.tex", "depth/a.csv"], b"new")
    with pytest.raises(ReportError, match=f"{obstacle} is in the way"):
        write_files(tmp_path, files)
    assert (tmp_path / obstacle).read_text() == "mine"
    assert (tmp_path / "first.csv").read_text() == "old"


def test_a_manifest_cannot_claim_files_outside_its_folder(tmp_path):
    write_files(tmp_path, {"paper.tex": b"mine"})
    (tmp_path / "out").mkdir()
    claim = (tmp_path / MANIFEST).read_text().replace("paper.tex", "../paper.tex")
    (tmp_path / "out" / MANIFEST).write_text(claim)
    write_files(tmp_path / "out", {"report.html": b""})
    assert (tmp_path / "paper.tex").read_text() == "mine"
