"""Chooses one stored prediction, by the URL's `language`, `file` and `position`."""

from collections import Counter
from typing import Any

import streamlit as st

from reports.pages.explorer import NOTHING_SCORED, ScoredFile, scored_files
from reports.panels import Note
from reports.screens import address
from reports.screens.controls import chosen, in_url
from reports.screens.draw import draw_note
from reports.selection import Selection


def choose_place(selection: Selection) -> tuple[ScoredFile, int] | None:
    """None if there is nothing to show, or not yet."""
    row = st.container(horizontal=True, gap="medium")
    labels = selection.labels
    language = chosen("language", labels)
    arguments = _resetting("language", language, "file", "position")
    row.selectbox("Language", list(labels), format_func=labels.__getitem__, width=160, **arguments)

    files = scored_files(selection, language)
    if not files:
        draw_note(NOTHING_SCORED)
        return None
    repeats = Counter(file.path for file in files.values())
    paths = {
        file_id: file.path if repeats[file.path] == 1 else f"{file.path} ({file_id[:8]})"
        for file_id, file in files.items()
    }
    file = files[chosen("file", paths)]
    arguments = _resetting("file", file.file_id, "position")
    row.selectbox("File", list(paths), format_func=paths.__getitem__, **arguments)

    positions = {str(position): position for position in file.targets().frame["position"]}
    position = positions.get(st.query_params.get("position", ""), file.opening_position())
    bounds = min(positions.values()), max(positions.values())
    if (moved := _same_text_as_before(file)) is not None:
        address.correct("position", min(max(moved, bounds[0]), bounds[1]))
        return None
    row.number_input("Position", *bounds, width=160, **in_url("position", position))

    for key, shown in {"language": language, "file": file.file_id, "position": position}.items():
        if st.query_params.get(key, str(shown)) != str(shown):
            text = (
                f"This selection has no scored {key} {st.query_params[key]}, so another is shown."
            )
            draw_note(Note(text, warning=True))
            break
    else:
        address.state("language", language)
        address.state("file", file.file_id)
    return file, position


def _same_text_as_before(file: ScoredFile) -> int | None:
    """Just after a change of run, the position to move to. Its tokenizer may count differently."""
    position, run = st.query_params.get("position", ""), file.selection.run
    earlier, earlier_position = st.session_state.get("place", (file, ""))
    st.session_state["place"] = file, position
    is_same_link = (earlier.file_id, earlier_position) == (file.file_id, position)
    if earlier.selection.run == run or not (is_same_link and position.isdecimal()):
        return None
    # Its last byte, since a token may begin with the white space before it.
    offset = earlier.byte_ends().get(int(position))
    moved = None if offset is None else int(file.byte_ends().searchsorted(offset))
    return None if moved == int(position) else moved


def _resetting(key: str, value: str, *dependants: str) -> dict[str, Any]:
    arguments = in_url(key, value)

    def store() -> None:
        arguments["on_change"]()
        for dependant in dependants:
            st.query_params.pop(dependant, None)

    return {**arguments, "on_change": store}
