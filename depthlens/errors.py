"""What goes wrong, as users meet it."""

from collections.abc import Iterator
from contextlib import contextmanager

from inference import InferenceError
from ingest import IngestError
from reports import ReportError
from warehouse import WarehouseError


class Error(Exception):
    """Something cannot be done as asked. The message says why, as the command would print it."""


# All of these carry a message that is meant for users.
EXPECTED_ERRORS = (Error, IngestError, InferenceError, WarehouseError, ReportError, OSError)


@contextmanager
def one_kind_of_error() -> Iterator[None]:
    """Whatever a command would print as its error is raised as `Error`."""
    try:
        yield
    except EXPECTED_ERRORS as error:
        raise Error(str(error)) from None
