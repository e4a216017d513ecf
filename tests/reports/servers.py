"""`depthlens report` in a process of its own."""

import subprocess
import sys
from pathlib import Path


class Server:
    def __init__(self, warehouse):
        self._warehouse, self.port = warehouse, 0

    def __enter__(self):
        """Entering it again starts it on the same port."""
        flags = [f"--port={self.port}", f"--warehouse={self._warehouse.root}"]
        self._process = subprocess.Popen(
            [sys.executable, "-m", "depthlens", "report", *flags],
            cwd=Path(__file__).parents[2],
            stdout=subprocess.PIPE,
            text=True,
        )
        self.printed = self._process.stdout.readline().strip()
        self.address = self.printed.partition("/?")[0]
        self.port = int(self.address.rpartition(":")[2])
        return self

    def __exit__(self, *exception):
        self._process.terminate()
        self._process.communicate()
