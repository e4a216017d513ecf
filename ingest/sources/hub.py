"""A data set on the Hugging Face Hub."""

from ingest import IngestError
from ingest.failures import explain_hub_failure
from ingest.sources.dataset import DatasetSource

_TIMEOUT_SECONDS = 10  # a mistyped folder also ends up here, and must not wait on a firewall


class HubSource(DatasetSource):
    def _listing(self) -> list[str]:
        from huggingface_hub import HfApi

        hub = HfApi()
        try:
            # All languages are read at the revision that the first one saw.
            info = hub.dataset_info(self.name, revision=self.revision, timeout=_TIMEOUT_SECONDS)
            if info.gated:  # anyone may list its files
                hub.auth_check(self.name, repo_type="dataset")
        except Exception as error:  # of the Hub's client or the HTTP library under it
            cause = explain_hub_failure(error, f"datasets/{self.name}")
            raise IngestError(f"Cannot read {self.name}: {cause}") from error
        self.revision = info.sha
        return [file.rfilename for file in info.siblings or []]

    def _address(self, shard: str) -> str:
        return f"hf://datasets/{self.name}@{self.revision}/{shard}"
