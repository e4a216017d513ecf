"""The CPU time and peak memory of a whole command."""

import subprocess
import sys
from collections.abc import Mapping
from typing import NamedTuple

# A child's peak starts at its parent's size, so the command is the child of a small process.
MEASURED = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024)
"""


class Usage(NamedTuple):
    cpu_seconds: float
    peak_bytes: float  # With the pages of mapped files.


def usage_of(command: list[str], environment: Mapping[str, str] | None = None) -> Usage:
    printed = subprocess.check_output([sys.executable, "-c", MEASURED, *command], env=environment)
    return Usage(*map(float, printed.split()))
