"""Keeps the page's address true to what is shown, without adding steps to the browser's history.

A reader's own choice goes into `st.query_params` instead, which does add one.
"""

import streamlit as st

from reports.markup import asset


def state(key: str, value: object) -> None:
    """A default that is shown, for the address to name unless it names something already."""
    st.session_state.setdefault("address-stated", {})[key] = str(value)


def correct(key: str, value: object) -> None:
    """Replaces what the address names, and then draws the page again."""
    st.session_state.setdefault("address-corrected", {})[key] = str(value)


def draw_frame_script() -> None:
    """Comes last, once all of those are known. It runs again only when its data change."""
    data = {kind: st.session_state.pop(f"address-{kind}", {}) for kind in ("stated", "corrected")}
    script = st.components.v2.component("frame", js=asset("frame.js"))
    script(key="frame", data=data | {"query": st.query_params.to_dict(), "url": st.context.url})
