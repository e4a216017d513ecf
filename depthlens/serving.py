"""The reports in a process of their own, since a notebook's event loop is taken."""

import atexit
import subprocess
import sys
from html import escape
from tempfile import TemporaryFile
from typing import Self

from depthlens.errors import Error
from warehouse.layout import Warehouse


class ReportServer:
    def __init__(self, warehouse: Warehouse, port: int) -> None:
        flags = [f"--port={port}", f"--warehouse={warehouse.root}"]
        with TemporaryFile("w+") as errors:
            self._process = subprocess.Popen(
                [sys.executable, "-m", "depthlens", "report", *flags],
                stdout=subprocess.PIPE,
                stderr=errors,
                text=True,
            )
            atexit.register(self.stop)
            assert self._process.stdout
            self.address = self._process.stdout.readline().strip()
            if not self.address:
                self.stop()
                errors.seek(0)
                raise Error(errors.read().strip().removeprefix("depthlens: "))

    def stop(self) -> None:
        atexit.unregister(self.stop)
        self._process.terminate()
        self._process.communicate()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def __repr__(self) -> str:
        return f"<The reports at {self.address}>"

    def _repr_html_(self) -> str:
        return f'<a href="{escape(self.address)}" target="_blank">{escape(self.address)}</a>'
