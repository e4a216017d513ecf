"""Time a warehouse that a week's job has filled, and measure one with fifty runs.

python -m benchmarks.crowded [--publishes N] [--keep DIR]

Each query runs in a new process, so its figures include starting Python and reading manifests.
"""

import argparse
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.synthetic import TARGETS, write_run
from benchmarks.usage import usage_of
from depthlens.cli.terminal import print_table, say
from warehouse.layout import Warehouse

REPEATS = 3
MANY_RUNS, PREDICTIONS_EACH = 50, 76_000
SMALL_RUN = 6 * TARGETS


def measure(warehouse: Warehouse, query: str) -> tuple[float, float]:
    """CPU seconds and peak memory in GB. The best try is one after the parts were verified."""
    command = [sys.executable, "-m", "depthlens", "sql", query, f"--warehouse={warehouse.root}"]
    best = min(usage_of(command) for _ in range(REPEATS))
    return round(best.cpu_seconds, 2), round(best.peak_bytes / 1e9, 2)


def generate(folder: Path, publishes: int) -> tuple[Warehouse, Warehouse, Warehouse]:
    crowded, alone, many = (Warehouse(folder / n) for n in (f"week{publishes}", "alone", "many"))
    if "small" not in crowded.run_names():
        say(f"Publishing {publishes:,} times, one file each time.")
        write_run(crowded, publishes * TARGETS, "week", files_per_part=1, baselines=False)
    for warehouse in (crowded, alone):
        if "small" not in warehouse.run_names():
            write_run(warehouse, SMALL_RUN, "small", baselines=False)
    for name in sorted({f"run{n}" for n in range(MANY_RUNS)} - set(many.run_names())):
        write_run(many, PREDICTIONS_EACH, name, baselines=False)
    return crowded, alone, many


def main() -> None:
    parser = argparse.ArgumentParser(description="Time a crowded warehouse.")
    parser.add_argument("--publishes", type=int, default=10_000)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="generate there once, and reuse")
    arguments = parser.parse_args()
    small = "from accuracy where run = 'small'"
    with TemporaryDirectory() as scratch:
        crowded, alone, many = generate(arguments.keep or Path(scratch), arguments.publishes)
        parts = len(list(crowded.parts.glob("week/scores/*")))
        cases = {
            f"accuracy after {arguments.publishes:,} publishes, in {parts} parts": (
                crowded,
                "from accuracy where run = 'week'",
            ),
            "accuracy of a small run beside it": (crowded, small),
            "the same alone": (alone, small),
            f"all of run_differences, {MANY_RUNS} runs": (
                many,
                "create table answer as from run_differences",
            ),
        }
        rows = [(name, *measure(*case)) for name, case in cases.items()]
    print_table(["query", "CPU seconds", "peak GB"], rows)


if __name__ == "__main__":
    main()
