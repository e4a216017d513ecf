"""What a job computes for each file. With these few things it can resume, and use workers."""

from collections.abc import Callable, Iterable
from typing import Any, Protocol

from inference.tasks import Slice, Task
from ingest.languages import Language
from ingest.tokens import Tokenizer
from warehouse.parts import Label
from warehouse.schemas import StoredTable

type DrawnFile = dict[str, Any]  # A row of `drawn_files`.
# From a file and the engine's result for it, the columns to append to each table.
type RowMaker = Callable[[DrawnFile, Any], Iterable[tuple[StoredTable, dict[str, Any]]]]


class Work(Protocol):
    @property
    def kind(self) -> str:
        """Of the parts that it stores. A file that one of them holds is done."""

    @property
    def activity(self) -> str:
        """Begins a sentence that goes on with a number of predictions."""

    def label(self, language: Language) -> Label:
        """Of those parts, without their keys. Only parts of its topic count as done."""

    def task(self, start_token: int | None) -> Task[Any]:
        """What the model does with each slice, here or on a worker."""

    def targets_of(self, file: DrawnFile) -> int:
        """How many its slice has. It needs only `slice_start` and `targets`."""

    def slice_of(self, file: DrawnFile) -> Slice: ...

    def row_maker(self, language: Language, tokenizer: Tokenizer, vocabulary_size: int) -> RowMaker:
        """It is called on the thread that stores, so the device does not wait for it."""
