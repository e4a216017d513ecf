"""The SQL page: an editor, worked examples and a browser of the views."""

from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from reports.markup import html
from reports.panels import Note, Panel, counted
from reports.results import Results, Rows, Slicing, describing
from reports.screens.app import Screen
from reports.screens.controls import chosen, draft_key, in_url
from reports.screens.draw import draw_note, draw_panel
from reports.selection import Selection
from reports.tables import Cell, Column, Row, Table
from warehouse import WarehouseError
from warehouse.console import LIMITS, Answer, run_query
from warehouse.reference import describe, recipes
from warehouse.views import views

SHOWN_ROWS, SHOWN_CHARACTERS = 100, 200
EDITOR_HEIGHT = 250


def draw(selection: Selection) -> None:
    editor, browser = st.columns([3, 2], gap="medium")
    with editor:
        query = _ask_for_query()
    with browser:
        st.fragment(_browse_views)(selection.results)  # Browsing does not run the query again.
    if not query.strip():
        return
    try:
        with st.spinner("Running the query."):
            answer = run_query(selection.results.warehouse, query)
    except WarehouseError as error:
        with st.container(key="sql-error"):
            st.code(str(error), language=None, wrap_lines=True)  # Its ^ points into the query.
        return
    if answer.columns:
        draw_panel(selection, _result(query, answer))
    else:
        draw_note(Note("The query holds no statement."))


def _ask_for_query() -> str:
    """Nothing, until it is submitted or the URL holds one."""
    examples, query = recipes(), st.query_params.get("query", "")
    shown = query or next(iter(examples.values()))
    title = next((title for title, sql in examples.items() if sql == shown), None)
    st.selectbox(
        "Examples",
        list(examples),
        index=None,
        placeholder="Choose one to run it",
        **_example_arguments(title, examples),
    )
    key = draft_key("query", shown)

    def store() -> None:
        st.query_params["query"] = st.session_state[key]

    with st.form("query", border=False):
        st.text_area("Query", shown, key=key, height=EDITOR_HEIGHT)
        st.form_submit_button("Run", type="primary", on_click=store)
    return query


def _example_arguments(title: str | None, examples: dict[str, str]) -> dict[str, Any]:
    st.session_state["example"] = title

    def store() -> None:
        st.query_params["query"] = examples.get(st.session_state["example"], "")

    return {"key": "example", "on_change": store}


def _browse_views(results: Results) -> None:
    names = {name: name for name in ["predictions", *sorted(views())]}
    name = chosen("view", names)
    st.selectbox("Views", sorted(names), **in_url("view", name))
    columns = results.fetch(describing(name), Slicing()).frame
    description = describe(views()[name], columns.itertuples(index=False))
    with st.container(height=EDITOR_HEIGHT + 55, key="view-browser"):
        st.html(html("view", description))


def _result(query: str, answer: Answer) -> Panel:
    columns = [
        Column(name, partial(_cell, index), numeric=_is_numeric(answer, index))
        for index, name in enumerate(answer.columns)
    ]
    reading = "Shares are fractions here, and white space in text is drawn as · → ↵."
    if len(answer.rows) > SHOWN_ROWS:
        reading += f" The first {SHOWN_ROWS} rows are shown, and the CSV has {len(answer.rows):,}."
    if answer.truncated:
        reading += " The query has more, which the sql command gives."
    return Panel(
        "result",
        "Result",
        reading,
        ("more than " if answer.truncated else "") + counted(len(answer.rows), "row"),
        Rows(pd.DataFrame(answer.rows, columns=answer.columns, dtype=object), query),
        table=Table(columns, [dict(enumerate(row)) for row in answer.rows[:SHOWN_ROWS]]),
    )


def _is_numeric(answer: Answer, index: int) -> bool:
    return any(type(row[index]) in (int, float) for row in answer.rows[:SHOWN_ROWS])


def _cell(index: int, row: Row) -> Cell:
    value = row[index]
    if value is None:
        return Cell("", note="NULL")
    if isinstance(value, str):
        cut = len(value) > SHOWN_CHARACTERS
        return Cell(value[:SHOWN_CHARACTERS], note="…" if cut else "", code=True)
    return Cell(str(value).lower())


def screen() -> Screen:
    summary = (
        "Ask the views anything, across all runs; the sidebar's filters don't apply. A query reads "
        f"no other file, changes nothing, and may take {LIMITS.seconds} s."
    )
    return Screen("sql", "SQL", "database", summary, draw)
