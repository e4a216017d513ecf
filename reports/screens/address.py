"""Keeps the page's address true to what is shown, without adding steps to the browser's history."""

import streamlit as st

from reports.markup import asset

CORRECTIONS = "address-corrections"


def correct(key: str, value: object) -> None:
    """For what the page has chosen by itself. A reader's choice goes into `st.query_params`."""
    st.session_state.setdefault(CORRECTIONS, {})[key] = str(value)


def draw_frame_script() -> None:
    """Comes last, once every correction is known."""
    corrections = st.session_state.pop(CORRECTIONS, {})
    script = st.components.v2.component("frame", js=asset("frame.js"))
    script(key="frame", data={"corrections": corrections})
