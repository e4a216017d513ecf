"""The menu, and the filters that follow the reader from page to page."""

from collections.abc import Sequence

import streamlit as st
from sqlalchemy import column

from reports.caveats import key_settings
from reports.markup import html
from reports.panels import Note
from reports.results import Results, Slicing, from_view
from reports.run_labels import run_labels
from reports.screens import address
from reports.screens.controls import Widgets, chosen, in_url
from reports.screens.draw import draw_note
from reports.selection import (
    DEFAULT_SCOPE,
    SCOPES,
    Selection,
    default_excluded,
    language_labels,
    run_tags,
)

SHARED = ("run", "languages", "scope", "excluded", "tag")
ALL_FILES = ""


def draw_navigation(pages: Sequence[st.Page]) -> None:
    """Streamlit's own menu would drop the shared filters from the URL."""
    shared = {key: st.query_params[key] for key in SHARED if key in st.query_params}
    with st.sidebar.container(key="navigation"):
        for page in pages:
            st.page_link(page, query_params=shared, width="stretch")


def choose_selection(results: Results) -> Selection | None:
    """None if there is no run."""
    query = from_view("runs").order_by(column("created_at").desc())
    faults: list[str] = []
    listable = Slicing(results.listable_runs(faults.append))
    for fault in faults:
        draw_note(Note(f"A damaged run is left out. {fault}", warning=True))
    runs = run_labels(results.fetch(query, listable).frame)
    if not runs:
        return None
    newest = next(iter(runs))
    if not (run := st.query_params.get("run")):
        # It is the newest when the reader came. One that starts later must not take over.
        address.state("run", run := st.session_state.setdefault("first-run", newest))
    if run not in runs:
        draw_note(Note(f"There is no run {run!r}, so this is the newest one.", warning=True))
        run = newest
    st.sidebar.selectbox("Run", list(runs), format_func=runs.__getitem__, **in_url("run", run))
    scope, languages, tag = _scope(), _languages(results, run), _tag(results, run)
    with st.sidebar:
        excluded = _excluded(results)
        selection = Selection(results, run, Widgets(), languages, excluded, tag, scope=scope)
        st.html(html("facts", {"Run": run} | key_settings(selection)))
    return selection


def _scope() -> str:
    scope = chosen("scope", SCOPES, DEFAULT_SCOPE)
    st.sidebar.radio(
        "Targets",
        list(SCOPES),
        format_func=SCOPES.__getitem__,
        help="White space is frequent and easy, and can hide what happens to the code itself. "
        "The thesis's figures are over all targets.",
        **in_url("scope", scope),
    )
    return scope


def _languages(results: Results, run: str) -> list[str]:
    labels = language_labels(results, run)
    asked = list(filter(None, st.query_params.get("languages", "").split(",")))
    only = [name for name in labels if name in asked]
    if unknown := [name for name in asked if name not in labels]:
        instead = "that is left out" if only else "all its languages are shown"
        text = f"This run has no language {', '.join(map(repr, unknown))}, so {instead}."
        draw_note(Note(text, warning=True))
    if len(labels) > 1:
        st.sidebar.pills(
            "Only these languages",
            list(labels),
            selection_mode="multi",
            format_func=labels.__getitem__,
            **in_url("languages", only, ",".join),
        )
    return only


def _tag(results: Results, run: str) -> str | None:
    tags, tag = run_tags(results, run), st.query_params.get("tag", ALL_FILES)
    if tag and tag not in tags:
        draw_note(Note(f"This run has no tag {tag!r}, so all its files are shown.", warning=True))
        tag = ALL_FILES
    if tags:
        st.sidebar.selectbox(
            "Only files with this tag",
            [ALL_FILES, *tags],
            format_func=lambda name: name or "All files",
            **in_url("tag", tag),
        )
    return tag or None


def _excluded(results: Results) -> str | None:
    default = default_excluded(results)
    characters = st.query_params.get("excluded", default)
    st.text_input(
        "Excluded characters",
        help="A token of only these and white space is left out of the rankings, and of the "
        "scope without excluded tokens.",
        **in_url("excluded", characters),
    )
    return None if characters == default else characters
