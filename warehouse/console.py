"""Runs SQL that somebody typed into a page, in a process of its own (`console_process`)."""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import asdict, dataclass
from tempfile import TemporaryFile
from typing import IO, Any

import psutil

from warehouse import WarehouseError
from warehouse.checksums import cache_folder
from warehouse.layout import LENSES, Warehouse
from warehouse.shelves import Shelf

UNLIMITED = "`depthlens sql` has no such limit."
# All that the process inherits. Python built as a cluster's module cannot start without it.
INHERITED = ("LD_LIBRARY_PATH",)


@dataclass(frozen=True)
class Limits:
    seconds: int = 30
    rows: int = 10_000
    memory_mb: int = 2048
    result_mb: int = 20


@dataclass(frozen=True)
class Answer:
    """Values are numbers, booleans, text or None. Every other type arrives as text."""

    columns: list[str]
    rows: list[list[Any]]
    truncated: bool


LIMITS = Limits()


def run_query(warehouse: Warehouse, query: str, limits: Limits = LIMITS) -> Answer:
    """The result of the last statement. Nothing that a query creates or sets outlives it."""
    for owner in [LENSES, *warehouse.run_names()]:
        Shelf(warehouse, owner).faults()  # A first verification may take longer than a query may.
    request = {"root": str(warehouse.root), "query": query, "limits": asdict(limits)}
    with TemporaryFile() as stdin:  # A pipe would hold only the start of a long query.
        stdin.write(json.dumps(request).encode())
        stdin.seek(0)
        with _start(stdin) as process:
            try:
                output = _watch(process, limits)
            finally:
                process.kill()
    if process.returncode:
        raise WarehouseError(f"The query's process ended with code {process.returncode}.")
    reply = json.loads(output)
    if "error" in reply:
        raise WarehouseError(reply["error"])
    return Answer(**reply)


def _start(stdin: IO[bytes]) -> subprocess.Popen[bytes]:
    environment = {name: os.environ[name] for name in INHERITED if name in os.environ}
    environment["DEPTHLENS_CACHE"] = str(cache_folder())
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "warehouse.console_process"],
        env={**environment, "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
        stdin=stdin,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    )


def _watch(process: subprocess.Popen[bytes], limits: Limits) -> bytes:
    """DuckDB's own limits miss some allocations, and some loops ignore an interrupt."""
    deadline = time.monotonic() + limits.seconds
    while time.monotonic() < deadline:
        with suppress(subprocess.TimeoutExpired):
            return process.communicate(timeout=0.05)[0]
        with suppress(psutil.NoSuchProcess):
            if psutil.Process(process.pid).memory_info().rss > limits.memory_mb << 20:
                raise WarehouseError(too_much_memory(limits))
    raise WarehouseError(f"The query was stopped after {limits.seconds} s. {UNLIMITED}")


def too_much_memory(limits: Limits) -> str:
    return f"The query needs more than {limits.memory_mb:,} MB of memory. {UNLIMITED}"
