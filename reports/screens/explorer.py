"""The Code explorer's listing, in which a click or an arrow key chooses a target."""

from dataclasses import replace

import pandas as pd
import streamlit as st

from reports.markup import asset, html
from reports.pages.explorer import PAGE, ScoredFile, grid_panel
from reports.panels import Panel, counted
from reports.screens.app import Screen
from reports.screens.draw import draw_panel, draw_sources
from reports.screens.place import choose_place
from reports.selection import Selection
from reports.tokens import MARKS, visible

# A long file is listed from one stretch of tokens before the chosen one's to one after it.
STRETCH = 2500
GRID_COLUMNS = 5


def draw(selection: Selection) -> None:
    if not (place := choose_place(selection)):
        return
    grid = grid_panel(*place, GRID_COLUMNS)
    code, layers = st.columns(2)
    with code:
        _draw_listing(*place)
    with layers:
        draw_panel(selection, replace(grid, table=None, more_rows={}))
    st.html(html("table", grid.table))


def _draw_listing(file: ScoredFile, position: int) -> None:
    first = (position // STRETCH - 1) * STRETCH
    tokens, targets = file.tokens(first, first + 3 * STRETCH), file.targets()
    counting = targets.frame["tier"] >= file.selection.lowest_tier
    is_marked = counting & ~targets.frame["correct"]
    panel = Panel(
        "listing",
        f"{counted(is_marked.sum(), 'mistake')} in {counted(counting.sum(), 'prediction')}",
        "The stronger the colour, the earlier the model settled on a wrong token. Faint code was "
        "not scored. Click a token, or move with ← and →.",
        f"{counted(counting.sum(), 'prediction')}, {file.selection.targets}",
        targets,
    )
    pieces = _pieces(tokens.frame, targets.frame.assign(is_marked=is_marked))
    if first > 0:
        pieces.insert(0, {"text": "…\n"})
    if len(tokens.frame) and tokens.frame["position"].iloc[-1] == first + 3 * STRETCH:
        pieces[-1] = {"text": "\n…"}
    listing = st.components.v2.component(
        "listing", css=asset("listing.css"), js=asset("listing.js")
    )
    with st.container(border=True, key="panel-listing"):
        st.html(html("heading", panel.title, panel.reading))
        layers = int(file.selection.settings["layers"])
        data = {"file": file.file_id, "pieces": pieces, "chosen": position, "layers": layers}
        listing(key="listing", data=data)
        draw_sources(file.selection, panel)


def _pieces(tokens: pd.DataFrame, targets: pd.DataFrame) -> list[dict[str, object]]:
    scored = {row["position"]: row for row in targets.to_dict("records")}
    pieces: list[dict[str, object]] = []
    for position, token in zip(tokens["position"], tokens["text"], strict=True):
        text = "".join(part if part in MARKS else visible(part) for part in token)
        if (target := scored.get(position)) is None:
            pieces.append({"text": text})
            continue
        hint = (
            f"Predicted {visible(target['predicted'])} with probability "
            f"{target['probability']:.0%}, at depth {target['depth']}"
        )
        piece = {"text": text, "position": position, "hint": hint}
        if target["is_marked"]:
            piece |= {"text": text.replace("\n", MARKS["\n"] + "\n"), "depth": target["depth"]}
        pieces.append(piece)
    return pieces


def screen() -> Screen:
    return replace(Screen.of(PAGE), draw=draw)
