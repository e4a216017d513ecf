"""Tables for LaTeX. The output is ASCII, so it compiles with any engine."""

from collections.abc import Iterator

from reports.panels import Panel
from reports.tables import Cell, Table

PACKAGES = r"% Needs \usepackage[T1]{fontenc} and \usepackage{booktabs,graphicx,textcomp,xcolor}."
SPECIALS = {
    **{character: f"\\{character}" for character in "#$%&_{}"},
    # Braces keep these from joining into ligatures, or being read as an option of \\.
    **{character: f"{{{character}}}" for character in "[]*"},
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\textquotedbl{}",
    "`": r"\textasciigrave{}",
}
CODE = {
    **SPECIALS,
    "-": "-{}",
    ",": ",{}",
    "'": r"\textquotesingle{}",
    " ": r"$\cdot$",
    "\t": r"$\rightarrow$",
    "\n": r"$\hookleftarrow$",
}
PROSE = {
    **SPECIALS,
    "–": "--",
    "−": "$-$",
    "“": "``",
    "”": "''",
    "×": r"$\times$",
    "∞": r"$\infty$",
    "…": r"\dots{}",
    "·": CODE[" "],
    "→": CODE["\t"],
    "↵": CODE["\n"],
}
COLOURS = {
    "language_defined": "yellow!45",
    "common_structure": "cyan!25",
    "punctuation": "orange!40",
}


def latex_table(panel: Panel, table: Table, label: str) -> str:
    alignment = "".join("r" if column.numeric else "l" for column in table.columns)
    legend = ", ".join(_cell(Cell(meaning, tone=tone)) for tone, meaning in table.legend.items())
    caption = escape(f"{panel.title} (n = {panel.n}). {panel.caption}")
    lines = [
        PACKAGES,
        r"\begin{table}",
        r"\centering",
        rf"\caption{{{caption}}}",
        rf"\label{{tab:{label}}}\smallskip",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        *_groups(table),
        _row([escape(column.title) for column in table.columns]),
        r"\midrule",
        *(_row([_cell(cell) for cell in row]) for row in table.cells),
        r"\bottomrule",
        r"\end{tabular}}",
        *([rf"\par\smallskip{{\footnotesize {legend}}}"] if legend else []),
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def escape(text: str, *, code: bool = False) -> str:
    """Characters outside printable ASCII are shown by their code point."""
    known = CODE if code else PROSE
    return "".join(
        known.get(c) or (c if " " <= c <= "~" else rf"$\langle$U+{ord(c):04X}$\rangle$")
        for c in text
    )


def _groups(table: Table) -> Iterator[str]:
    if not table.groups:
        return
    yield _row([rf"\multicolumn{{{span}}}{{c}}{{{escape(name)}}}" for name, span in table.groups])
    first = 1
    for name, span in table.groups:
        if name:
            yield rf"\cmidrule(lr){{{first}-{first + span - 1}}}"
        first += span


def _cell(cell: Cell) -> str:
    text = rf"\texttt{{{escape(cell.text, code=True)}}}" if cell.code else escape(cell.text)
    if cell.tone in COLOURS:
        text = rf"\colorbox{{{COLOURS[cell.tone]}}}{{{text}}}"
    if any(cell.around):
        before, after = (rf"\texttt{{{escape(side, code=True)}}}" for side in cell.around)
        text = before + text + after
    return rf"{text} {{\scriptsize {escape(cell.note)}}}" if cell.note else text


def _row(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"
