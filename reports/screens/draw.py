"""Draws pages, panels and notes in Streamlit."""

from functools import partial
from typing import Any

import streamlit as st

from reports.markup import html
from reports.panels import Note, Page, Panel, Section, csv_text
from reports.screens.controls import Widgets, chosen, in_url
from reports.sections import items_of
from reports.selection import Selection


def draw_page(page: Page, selection: Selection) -> None:
    titles = {title.lower().replace(" ", "-"): title for title in page.sections}
    current = titles[chosen("tab", titles)]
    if len(titles) == 1:
        draw_section(page.sections[current], selection)
        return
    slugs = {title: slug for slug, title in titles.items()}
    tabs = st.tabs(list(slugs), **in_url("tab", current, slugs.__getitem__))
    with tabs[list(slugs).index(current)]:
        draw_section(page.sections[current], selection)


def draw_section(section: Section, selection: Selection) -> None:
    for item in items_of(section, selection):
        if isinstance(selection.controls, Widgets):
            selection.controls.end_row()
        if isinstance(item, Note):
            draw_note(item)
        else:
            draw_panel(selection, item)


def draw_note(note: Note) -> None:
    st.html(html("note", note))


def draw_panel(selection: Selection, panel: Panel) -> None:
    with st.container(border=True, key=f"panel-{panel.name}", horizontal_alignment="center"):
        st.html(html("heading", panel.title, panel.reading))
        if panel.chart is not None:
            st.altair_chart(panel.chart, alt=panel.title, **_clicking(panel))  # type: ignore[call-overload]
        if panel.table is not None:
            st.html(html("table", panel.table))
        draw_sources(selection, panel)


def _clicking(panel: Panel) -> dict[str, Any]:
    if (control := panel.click_sets) is None:
        return {}
    # A new chart for each choice, so that its last click does not linger.
    key = f"{panel.name}-{st.query_params.get(control)}"

    def store_click() -> None:
        for cell in st.session_state[key]["selection"]["cell"]:
            st.query_params[control] = cell["name"]

    return {"key": key, "on_select": store_click}


def draw_sources(selection: Selection, panel: Panel) -> None:
    """The n, the SQL and the downloads."""
    with st.container(horizontal=True, vertical_alignment="center"):
        st.html(html("small", f"n = {panel.n}"))
        with st.popover("SQL", type="tertiary", icon=":material/code:"):
            for rows in panel.sources.values():
                st.code(rows.sql, language="sql", wrap_lines=True)
        for name, rows in panel.sources.items():
            st.download_button(
                f"CSV {name.removeprefix(panel.name).replace('-', ' ')}".strip(),
                partial(csv_text, rows.frame),
                selection.file_name(name, ".csv"),
                "text/csv",
                key=f"download-{name}",
                on_click="ignore",
                type="tertiary",
                icon=":material/download:",
            )
