"""The one page that runs the model, and only once the reader has asked for a window."""

from functools import partial

import numpy as np
import pandas as pd
import streamlit as st

from reports.markup import html
from reports.pages.attention import ShownWindow, WindowRunner, grid_panel, head_panel, heads_panel
from reports.screens.app import Screen
from reports.screens.controls import in_url
from reports.screens.draw import draw_panel, draw_sources
from reports.screens.place import choose_place
from reports.selection import Selection

THESIS_SNIPPET = "request.request()?.url()"
MOST_CHARACTERS = 20_000
WAITING = "Running the model. The first time, it has to be loaded."


def draw(run_window: WindowRunner, selection: Selection) -> None:
    inputs = {"snippet": "A snippet", "stored": "A stored prediction"}
    if "file" in st.query_params:  # A link to a prediction.
        st.query_params.setdefault("input", "stored")
    following = None
    if selection.controls.choose("input", "Window", inputs) == "snippet":
        text_or_ids: str | list[int] = _ask_for_snippet()
    elif place := choose_place(selection):
        file, position = place
        context = file.targets().frame.set_index("position")["context_length"][position]
        has_start_token = pd.notna(selection.settings["start_token"])  # It is not in the file.
        tokens = file.tokens(position - int(context) + has_start_token, position).frame
        text_or_ids, following = tokens["token_id"][:-1].tolist(), tokens[-1:]
        st.html(html("small", f"The {context:,} tokens that the model saw before this target."))
    else:
        return
    if text_or_ids != "":
        with st.spinner(WAITING):
            window = run_window(selection.run, text_or_ids)
        draw_panel(head_panel(window, *_choose_head(window)))
        draw_panel(grid_panel(window, following))


def _ask_for_snippet() -> str:
    """Nothing, until it is submitted or the URL holds one."""
    arguments = in_url("snippet", st.query_params.get("snippet", THESIS_SNIPPET))
    with st.form("snippet", border=False):
        st.text_area("Code", key=arguments["key"], max_chars=MOST_CHARACTERS, height="content")
        st.form_submit_button("Run the model", type="primary", on_click=arguments["on_change"])
    return st.query_params.get("snippet", "")


def _choose_head(window: ShownWindow) -> tuple[int, int]:
    """At first, a head whose null ratio is near the 3/8 of the thesis's Figure 3."""
    layers, heads = window.null_ratios.shape
    nearest = divmod(int(np.abs(window.null_ratios - 3 / 8).argmin()), heads)
    layer = _from_url("layer", range(1, layers + 1), nearest[0] + 1)
    head = _from_url("head", range(heads), nearest[1])
    panel = heads_panel(window, layer, head)
    key = f"heads-{layer}-{head}"  # A new chart, so that its last click does not linger.

    def store_click() -> None:
        for cell in st.session_state[key]["selection"]["cell"]:
            st.query_params.update(layer=str(cell["layer"]), head=str(cell["head"]))

    with st.container(border=True, key="panel-heads"):
        st.html(html("heading", panel.title, panel.reading))
        st.altair_chart(panel.chart, key=key, on_select=store_click, alt=panel.title)  # type: ignore[call-overload]
        with st.container(horizontal=True, gap="medium"):
            st.number_input("Layer", 1, layers, width=140, **in_url("layer", layer))
            st.number_input("Head", 0, heads - 1, width=140, **in_url("head", head))
        draw_sources(panel)
    return layer, head


def _from_url(key: str, options: range, default: int) -> int:
    return {str(option): option for option in options}.get(st.query_params.get(key, ""), default)


def screen(run_window: WindowRunner) -> Screen:
    summary = "What each head attends to, in your own snippet or before a stored prediction."
    return Screen("attention", "Attention", "grid_on", summary, partial(draw, run_window))
