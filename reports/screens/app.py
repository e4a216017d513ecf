"""The frame around every page: navigation, shared filters, caveats and errors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import streamlit as st

from reports import ReportError
from reports.caveats import caveats
from reports.markup import asset, html
from reports.panels import Note, Page
from reports.results import current_results
from reports.screens import address
from reports.screens.draw import draw_note, draw_page
from reports.screens.sidebar import choose_selection, draw_navigation
from reports.selection import Selection
from warehouse import WarehouseError
from warehouse.layout import Warehouse

SIDEBAR = 250  # Pixels. In a window of 1,024 it leaves room for `charts.WIDTH`.


@dataclass(frozen=True)
class Screen:
    """An entry of the navigation. `draw` may call Streamlit freely."""

    path: str
    title: str
    icon: str  # A Material Symbols name.
    summary: str
    draw: Callable[[Selection], None]

    @classmethod
    def of(cls, page: Page) -> Screen:
        return cls(page.path, page.title, page.icon, page.summary, partial(draw_page, page))


def show(warehouse: Warehouse, screens: Sequence[Screen]) -> None:
    st.set_page_config(layout="wide", page_icon=asset("icon.svg"), initial_sidebar_state=SIDEBAR)
    st.logo(asset("logo.svg"), icon_image=asset("icon.svg"))
    st.html(f"<style>{asset('report.css')}{asset('app.css')}</style>")

    def page(screen: Screen, path: str) -> st.Page:
        draw, icon = partial(_show_screen, warehouse, screen), f":material/{screen.icon}:"
        return st.Page(draw, title=screen.title, icon=icon, url_path=path, default=not path)

    # Streamlit serves its default page only at the root, so the first screen is two pages.
    root = page(screens[0], "")
    first, *others = (page(screen, screen.path) for screen in screens)
    current = st.navigation([root, first, *others], position="hidden")
    draw_navigation([root if current is root else first, *others])
    current.run()


def _show_screen(warehouse: Warehouse, screen: Screen) -> None:
    # An explicit icon: Streamlit would fetch the page's Material icon from a font service.
    st.set_page_config(f"{screen.title} · depthlens", asset("icon.svg"))
    st.html(html("heading", screen.title, screen.summary, 1))
    try:
        _show_results(warehouse, screen)
    except (ReportError, WarehouseError) as error:
        draw_note(Note(str(error), warning=True))
    address.draw_frame_script()
    st.html('<span data-drawn="true" hidden></span>')  # Tests and benchmarks wait for this.


def _show_results(warehouse: Warehouse, screen: Screen) -> None:
    selection = choose_selection(current_results(warehouse))
    if selection is None:
        start = warehouse.command("infer")
        draw_note(Note(f"There is no run in {warehouse.root}. Start one:", start))
        return
    for note in caveats(selection):
        draw_note(note)
    if selection.labels:
        screen.draw(selection)
    elif selection.tag:
        draw_note(Note(f"No scored file in these languages has the tag {selection.tag!r}."))
