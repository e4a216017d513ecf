"""Widgets whose values live in the URL, so that any view can be bookmarked or reloaded."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from reports.screens import address
from reports.selection import Controls

MOST_SEGMENTS = 6
# Their defaults change as results arrive, so a link has to state them.
FOLLOWS_DATA = ("other", "baseline", "series")


def in_url(key: str, value: Any, write: Callable[[Any], str] = str) -> dict[str, Any]:
    """Arguments for a widget that shows `value` now, and writes changes to the URL as `key`."""
    widget = f"widget-{key}"
    st.session_state[widget] = value

    def store() -> None:
        st.query_params[key] = write(st.session_state[widget])

    return {"key": widget, "on_change": store}


def draft_key(name: str, text: str) -> str:
    """For a box that starts with `text`. Unlike `in_url`, it keeps an unsent edit on a redraw."""
    return f"draft-{name}-{hash(text)}"


def chosen(key: str, options: Mapping[str, str], default: str | None = None) -> str:
    """The option that the URL names, or else the default, or else the first."""
    value = st.query_params.get(key)
    return value if value is not None and value in options else default or next(iter(options))


class Widgets(Controls):
    """Controls that are asked for together share a row, above whatever is drawn next."""

    interactive = True

    def __init__(self) -> None:
        super().__init__()
        self._row: DeltaGenerator | None = None

    def choose(
        self, key: str, label: str, options: Mapping[str, str], default: str | None = None
    ) -> str:
        value = chosen(key, options, default)
        if len(options) > 1 and key in FOLLOWS_DATA:
            address.state(key, value)
        if len(options) == 1:
            return value
        shared = {"format_func": options.get, **in_url(key, value)}
        if len(options) > MOST_SEGMENTS:
            self.row().selectbox(label, list(options), width=260, **shared)
        else:
            self.row().segmented_control(label, list(options), required=True, **shared)
        return value

    def several(
        self, key: str, label: str, options: Mapping[str, str], default: Sequence[str]
    ) -> list[str]:
        asked = st.query_params[key].split(",") if key in st.query_params else default
        values = [value for value in dict.fromkeys(asked) if value in options]
        if len(options) > 1:
            shared = {"format_func": options.get, **in_url(key, values, ",".join)}
            self.row().multiselect(
                label, list(options), placeholder="None", width=640, wrap=True, **shared
            )
        return values

    def each(self, key: str, label: str, options: Mapping[str, str]) -> list[str]:
        return [self.choose(key, label, options)]

    def text(self, key: str, label: str, default: str = "") -> str:
        value = st.query_params.get(key, default)
        self.row().text_input(label, width=260, **in_url(key, value))
        return value

    def row(self) -> DeltaGenerator:
        if self._row is None:
            self._row = st.container(horizontal=True, gap="medium")
        return self._row

    def end_row(self) -> None:
        self._row = None
