"""What most tests drive depthlens through."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import tiny
from forked import ForkedCommand
from typer.testing import CliRunner

import depthlens
from depthlens.cli import app
from depthlens.errors import EXPECTED_ERRORS
from warehouse.layout import Warehouse
from warehouse.reader import view_cursor

REPOSITORY = Path(__file__).parents[1]


class Project:
    """A warehouse, a folder of code and the commands that a user would run on them."""

    def __init__(self, folder, model):
        self.warehouse = folder / "data"
        self.source = tiny.write_code(folder / "code", suffixes=("py", "go"))
        self.flags = {
            "model": model,
            "lens": "logit",
            "source": self.source,
            "lang": "python",
            "context": 16,
            "predictions": 20,
        }

    def run(self, *arguments, stdin=None):
        command = [*map(str, arguments), "--warehouse", str(self.warehouse)]
        return CliRunner().invoke(app, command, input=stdin, catch_exceptions=False)

    def arguments(self, **flags):
        given = {name: value for name, value in (self.flags | flags).items() if value is not None}
        return ["infer", *(f"--{name.replace('_', '-')}={value}" for name, value in given.items())]

    def infer(self, **flags):
        result = self.run(*self.arguments(**flags))
        assert result.exit_code == 0, result.output
        return result

    def score(self, **flags):
        """`infer` through the Python interface."""
        given = self.flags | flags
        return depthlens.infer(**given, warehouse=self.warehouse, progress=depthlens.Silent())

    def refusal(self, *arguments, **flags):
        with pytest.raises(EXPECTED_ERRORS) as caught:
            self.run(*(arguments or self.arguments(**flags)))
        assert "\n" not in str(caught.value)
        return str(caught.value)

    def fork(self, prelude, **flags):
        """`infer` in a process of its own, after some lines of Python."""
        return ForkedCommand(prelude, [*self.arguments(**flags), f"--warehouse={self.warehouse}"])

    def start(self, launcher=(), **flags):
        """`infer` in a new interpreter, which takes seconds to start."""
        arguments = [*self.arguments(**flags), f"--warehouse={self.warehouse}"]
        return subprocess.Popen(
            [*launcher, sys.executable, "-m", "depthlens", *arguments],
            cwd=REPOSITORY,
            env=os.environ | {"OMP_NUM_THREADS": "1"},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def rows(self, query):
        with view_cursor(Warehouse(self.warehouse)) as connection:
            return connection.execute(query).fetchall()

    def records(self, query):
        with view_cursor(Warehouse(self.warehouse)) as connection:
            return connection.sql(query).to_arrow_table().to_pylist()

    def heads(self, **flags):
        return depthlens.heads(**flags, warehouse=self.warehouse, progress=depthlens.Silent())

    def ablate(self, **flags):
        return depthlens.ablate(**flags, warehouse=self.warehouse, progress=depthlens.Silent())

    def value(self, query):
        [(value,)] = self.rows(query)
        return value

    def results(self, run=None):
        """Everything computed, in a fixed order and without the run's name."""
        where = f"where run = '{run}'" if run else ""
        views = ("predictions", "stored_heads", "files")
        queries = [f"select * exclude (run) from {view} {where} order by all" for view in views]
        with view_cursor(Warehouse(self.warehouse)) as connection:
            return [connection.execute(query).fetchall() for query in queries]
