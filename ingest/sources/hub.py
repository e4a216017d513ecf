"""A data set on the Hugging Face Hub."""

from functools import partial

lazy from huggingface_hub import HfApi, HfFileSystem

from ingest import IngestError
from ingest.failures import explain_hub_failure, patiently
from ingest.sources.dataset import DatasetSource
from ingest.tables import ColumnRoles, SourceTable, table_in

_TIMEOUT_SECONDS = 10  # a mistyped folder also ends up here, and must not wait on a firewall


class HubSource(DatasetSource):
    def __init__(self, name: str, columns: ColumnRoles) -> None:
        self.name, self._columns = name, columns

    def _listing(self) -> list[str]:
        try:
            return patiently(self._ask_for_listing)
        except Exception as error:  # of the Hub's client or the HTTP library under it
            cause = explain_hub_failure(error, f"datasets/{self.name}")
            raise IngestError(f"Cannot read {self.name}: {cause}") from error

    def _ask_for_listing(self) -> list[str]:
        hub = HfApi()
        # All languages are read at the revision that the first one saw.
        info = hub.dataset_info(self.name, revision=self.revision, timeout=_TIMEOUT_SECONDS)
        if info.gated:  # anyone may list its files
            hub.auth_check(self.name, repo_type="dataset")
        self.revision = info.sha
        return [file.rfilename for file in info.siblings or []]

    def _table(self, shard: str) -> SourceTable:
        address = f"hf://datasets/{self.name}@{self.revision}/{shard}"
        open_once = partial(HfFileSystem().open, address, "rb")
        return table_in(address, partial(patiently, open_once), self._columns)
