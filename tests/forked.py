"""The command in a process of its own, forked from one that has imported torch already."""

import multiprocessing
import os
import signal
import sys
from tempfile import NamedTemporaryFile

FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(["transformers.models.gpt2.modeling_gpt2", "pandas", "tuned_lens"])


class ForkedCommand:
    """It runs some lines of Python first. Its methods are those of `subprocess.Popen`."""

    def __init__(self, prelude, arguments):
        self._errors = NamedTemporaryFile("r")  # noqa: SIM115  It lives as long as this object.
        script = f"{prelude}\nfrom depthlens.cli import main\nmain()"
        self._process = FORKS.Process(target=_run, args=(script, arguments, self._errors.name))
        self._process.start()
        self.kill, self.pid = self._process.kill, self._process.pid

    def poll(self):
        return self._process.exitcode

    returncode = property(poll)

    def communicate(self):
        self._process.join()
        return None, self._errors.read()


def _run(script, arguments, errors):
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    os.dup2(os.open(errors, os.O_WRONLY), 2)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
    sys.argv = ["depthlens", *arguments]
    exec(script, {})
