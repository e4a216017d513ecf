"""The menu, and the filters that follow the reader from page to page."""

from collections.abc import Sequence

import streamlit as st
from sqlalchemy import column, func, select

from reports.caveats import key_settings
from reports.markup import html
from reports.panels import Note
from reports.results import Results, Slicing, from_view
from reports.screens.controls import Widgets, in_url
from reports.screens.draw import draw_note
from reports.selection import Selection, language_labels, run_tags

SHARED = ("run", "languages", "excluded", "tag")
ALL_FILES = ""


def draw_navigation(pages: Sequence[st.Page]) -> None:
    """Streamlit's own menu would drop the shared filters from the URL."""
    shared = {key: st.query_params[key] for key in SHARED if key in st.query_params}
    with st.sidebar.container(key="navigation"):
        for page in pages:
            st.page_link(page, query_params=shared, width="stretch")


def choose_selection(results: Results) -> Selection | None:
    """None if there is no run."""
    query = from_view("runs", "run", "finished").order_by(column("created_at").desc())
    faults: list[str] = []
    listable = Slicing(results.listable_runs(faults.append))
    for fault in faults:
        draw_note(Note(f"A damaged run is left out. {fault}", warning=True))
    runs = {
        run: run if finished else f"{run} (unfinished)"
        for run, finished in results.fetch(query, listable).frame.itertuples(index=False)
    }
    if not runs:
        return None
    # The default is the newest run when the reader came: one that starts later must not take over.
    newest = next(iter(runs))
    run = st.query_params.get("run") or st.session_state.setdefault("default-run", newest)
    if run not in runs:
        draw_note(Note(f"There is no run {run!r}, so this is the newest one.", warning=True))
        run = newest
    with st.sidebar:
        st.selectbox("Run", list(runs), format_func=runs.__getitem__, **in_url("run", run))
        languages = _languages(results, run)
    tag = _tag(results, run)
    with st.sidebar:
        selection = Selection(results, run, Widgets(), languages, _excluded(results), tag)
        st.html(html("facts", key_settings(selection)))
    return selection


def _languages(results: Results, run: str) -> list[str]:
    labels = language_labels(results, run)
    only = [name for name in labels if name in st.query_params.get("languages", "").split(",")]
    if len(labels) > 1:
        st.pills(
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
    default = results.fetch(select(func.excluded_characters()), Slicing()).frame.iat[0, 0]
    characters = st.query_params.get("excluded", str(default))
    st.text_input(
        "Excluded characters",
        help="A token of only these and white space is left out of the rankings, and of the "
        "scope without excluded tokens.",
        **in_url("excluded", characters),
    )
    return None if characters == default else characters
