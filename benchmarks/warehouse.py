"""Time the summary views, the command line and every page on generated predictions.

python -m benchmarks.warehouse [PREDICTIONS] [--keep DIR]

The warehouse has two runs of that size, so that there is something to compare. Views and pages
read one of them, and Compare both.
"""

import argparse
import shutil
import statistics
import subprocess
import sys
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlencode

from playwright.sync_api import Browser, sync_playwright

from benchmarks.synthetic import write_run
from depthlens.app import screens
from depthlens.cli.terminal import print_table, say
from depthlens.scoring.series.members import join
from depthlens.scoring.tags import store_tags, tag_patterns
from reports.pages import PAGES
from warehouse import reader
from warehouse.layout import Warehouse
from warehouse.runs import StoredRun
from warehouse.views import views

RUN, OTHER, REPEATS = "synthetic", "other", 3
COMMAND = [sys.executable, "-m", "depthlens"]
# These have a row per token, or hold whole files. All other views are summaries.
DETAIL = {"predictions", "layer_predictions", "ngram_predictions", "file_tokens", "files"}
DETAIL |= {"completions", "clustered_completions", "ngram_completions"}
# The server is done, and every chart has been drawn.
DRAWN = """() => document.querySelector('[data-testid=stException]') || (
    document.querySelector('[data-drawn]') && !document.querySelector('[data-testid=stSkeleton]')
    && [...document.querySelectorAll('[data-testid=stVegaLiteChart]')]
        .every(chart => chart.querySelector('.marks')))"""

type Timing = tuple[str, str, float, str]


def seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def time_views(warehouse: Warehouse) -> Iterator[Timing]:
    """On a new connection each time, so that no Parquet metadata is cached. The median leaves
    out the first try, which verifies the parts."""
    for name in sorted(views().keys() - DETAIL):
        times = []
        for _ in range(REPEATS):
            with reader.connect(warehouse) as connection:
                where = f"where run = '{RUN}'" if "run" in connection.table(name).columns else ""
                query = f"create table answer as from {name} {where}"
                times.append(seconds(partial(connection.execute, query)))
                empty = not connection.execute("from answer limit 1").fetchall()
        if empty:
            sys.exit(f"{name} has no rows, so its time would say nothing.")
        yield "view", name, statistics.median(times), ""


def time_commands(warehouse: Warehouse) -> Iterator[Timing]:
    small = ["sql", "from runs", "--warehouse", str(warehouse.root)]
    for name, arguments in {"--help": ["--help"], 'sql "from runs"': small}.items():
        run = partial(subprocess.run, [*COMMAND, *arguments], check=True, stdout=subprocess.DEVNULL)
        yield "command", name, statistics.median(seconds(run) for _ in range(REPEATS)), ""


def time_pages(warehouse: Warehouse, browser: Browser) -> Iterator[Timing]:
    """From the request to the last chart. The browser has the app's scripts; the server has
    imported its modules, and remembers no answer."""
    tabs = {page.path: list(page.sections) for page in PAGES}
    context = browser.new_context(viewport={"width": 1440, "height": 1200})
    page = context.new_page()

    def visit(url: str) -> None:
        page.goto(url, wait_until="commit")
        page.wait_for_function(DRAWN, timeout=300_000)
        if faults := page.locator("[data-testid=stException], .dl-warning").all_inner_texts():
            sys.exit(f"{url}: {faults[0]}")

    with _served(warehouse) as first_address:
        address = first_address.partition("/?")[0]
        yield "page", "the first of all", seconds(partial(visit, f"{first_address}&run={RUN}")), ""
        for screen in screens(warehouse):
            for tab in tabs.get(screen.path, [""]):
                query = urlencode({"run": RUN, "tab": tab.lower().replace(" ", "-")})
                times = []
                for _ in range(REPEATS):
                    _forget_answers(warehouse)
                    times.append(seconds(partial(visit, f"{address}/{screen.path}?{query}")))
                name = (
                    f"{screen.title}: {tab}" if len(tabs.get(screen.path, [])) > 1 else screen.title
                )
                yield "page", name, statistics.median(times), ""


def _forget_answers(warehouse: Warehouse) -> None:
    """A new part makes the server ask again, as when results have just arrived."""
    store_tags(StoredRun(warehouse, RUN), tag_patterns([("none", uuid.uuid4().hex)]))


@contextmanager
def _served(warehouse: Warehouse) -> Iterator[str]:
    command = [*COMMAND, "report", "--port", "0", "--warehouse", str(warehouse.root)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            yield server.stdout.readline().strip()
        finally:
            server.terminate()


def main() -> None:
    parser = argparse.ArgumentParser(description="Time views, commands and pages.")
    parser.add_argument("predictions", type=int, nargs="?", default=3_072_000, help="per run")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="generate there once, and reuse")
    arguments = parser.parse_args()
    chromium = next(
        filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
    )
    if chromium is None:
        sys.exit("Timing the pages needs Chromium or Chrome on PATH.")
    with TemporaryDirectory() as scratch, sync_playwright() as playwright:
        warehouse = Warehouse(Path(arguments.keep or scratch, str(arguments.predictions)))
        for run in sorted({RUN, OTHER} - set(warehouse.run_names())):
            say(f"Generating {arguments.predictions:,} predictions.")
            write_run(warehouse, arguments.predictions, run)
        for step, run in enumerate([OTHER, RUN], start=1):
            join(StoredRun(warehouse, run), "generated", step)
        timings = [*time_views(warehouse), *time_commands(warehouse)]
        timings += time_pages(warehouse, playwright.chromium.launch(executable_path=chromium))
    print(f"{arguments.predictions:,} predictions a run; the median of {REPEATS} tries")
    rows = [(kind, name, round(took, 2), remark) for kind, name, took, remark in timings]
    print_table(["kind", "name", "seconds", "remark"], rows)


if __name__ == "__main__":
    main()
