"""The one page that runs the model, and only once the reader has asked for a window."""

from functools import partial

import numpy as np
import pandas as pd
import streamlit as st

from reports.markup import html
from reports.pages.attention import ShownWindow, WindowRunner, grid_panel, head_panel, heads_panel
from reports.panels import Note
from reports.screens import address
from reports.screens.app import Screen
from reports.screens.controls import draft_key, in_url
from reports.screens.draw import draw_note, draw_panel, draw_sources
from reports.screens.place import choose_place
from reports.selection import Selection

THESIS_SNIPPET = "request.request()?.url()"
MOST_CHARACTERS = 20_000
WAITING = "Running the model. The first time, it has to be loaded."


def draw(run_window: WindowRunner, selection: Selection) -> None:
    inputs = {"snippet": "A snippet", "stored": "A stored prediction"}
    linked = "stored" if "file" in st.query_params else None
    following = None
    if selection.controls.choose("input", "Window", inputs, linked) == "snippet":
        text_or_ids: str | list[int] = _ask_for_snippet()
    elif place := choose_place(selection):
        file, position = place
        context = file.targets().frame.set_index("position")["context_length"][position]
        has_start_token = pd.notna(selection.settings["start_token"])  # It is not in the file.
        tokens = file.tokens(position - int(context) + has_start_token, position).frame
        text_or_ids, following = tokens["token_id"][:-1].tolist(), tokens[-1:]
        following = following.assign(token=following["name"])
        st.html(html("small", f"The {context:,} tokens that the model saw before this target."))
    else:
        return
    if text_or_ids != "":
        with st.spinner(WAITING):
            left_off = _from_url("left_off", range(MOST_CHARACTERS * 4), 0)
            window = run_window(selection.run, text_or_ids, left_off)
        _choose_end(window)
        draw_panel(selection, head_panel(window, *_choose_head(selection, window)))
        draw_panel(selection, grid_panel(window, following))


def _ask_for_snippet() -> str:
    """What the box holds, once the reader has edited it or asked for it to run."""
    # One that is refused stays in the box, and out of the address.
    snippet = st.query_params.get("snippet", st.session_state.get("refused-snippet"))
    shown = THESIS_SNIPPET if snippet is None else snippet
    key = draft_key("snippet", shown)

    def store() -> None:
        others = {k: v for k, v in st.query_params.items() if k not in ("snippet", "left_off")}
        text = st.session_state[key]
        is_refused = len(text) > MOST_CHARACTERS
        st.session_state["refused-snippet"] = text if is_refused else None
        st.query_params.from_dict(others if is_refused else others | {"snippet": text})

    st.text_area("Code", shown, key=key, height=150, on_change=store)
    st.button("Run the model", type="primary", on_click=store)
    if snippet == "":
        draw_note(Note("The box is empty. Type or paste some code.", warning=True))
    elif snippet and len(snippet) > MOST_CHARACTERS:
        text = f"The box holds {len(snippet):,} characters. Shorten that to {MOST_CHARACTERS:,}."
        draw_note(Note(text, warning=True))
        return ""
    return snippet or ""


def _choose_end(window: ShownWindow) -> None:
    if (whole := window.length + len(window.unread)) > 1:
        arguments = in_url("left_off", window.length, lambda length: str(whole - length))
        st.slider("Stop after this many tokens", 1, whole, **arguments)


def _choose_head(selection: Selection, window: ShownWindow) -> tuple[int, int]:
    """At first, a head whose null ratio is near the 3/8 of the thesis's Figure 3."""
    layers, heads = window.null_ratios.shape
    nearest = divmod(int(np.abs(window.null_ratios - 3 / 8).argmin()), heads)
    first = st.session_state.setdefault(f"first-head-{selection.run}", nearest)  # It then stays.
    layer = _from_url("layer", range(1, layers + 1), first[0] + 1)
    head = _from_url("head", range(heads), first[1])
    address.state("layer", layer)
    address.state("head", head)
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
        draw_sources(selection, panel)
    return layer, head


def _from_url(key: str, options: range, default: int) -> int:
    text = st.query_params.get(key, "")
    return int(text) if text.isdecimal() and len(text) < 10 and int(text) in options else default


def screen(run_window: WindowRunner) -> Screen:
    summary = "What each head attends to, in your own snippet or before a stored prediction."
    return Screen("attention", "Attention", "grid_on", summary, partial(draw, run_window))
