"""One shard, streamed with `datasets` a row group at a time."""

import glob
import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from ingest import IngestError
from ingest.failures import first_line
from ingest.sources.base import seeded_hash
from ingest.sources.rows import Row

Piece = tuple[str, Iterator[Row]]  # the name and rows of a row group, or of a shard without any


def pieces(shard: str, address: str, seed: int) -> Iterator[Piece]:
    """The shard's pieces in seeded order. The address is opened when the first is asked for."""
    from datasets import IterableDataset

    logging.getLogger("datasets.packaged_modules").setLevel(logging.CRITICAL)  # logs, then raises
    # Unlike `load_dataset`, these run no script and send no usage statistics.
    is_parquet = shard.endswith(".parquet")
    stream = IterableDataset.from_parquet if is_parquet else IterableDataset.from_json
    with _naming_failures(address):
        groups = stream(glob.escape(address)).reshard()
    indices = {f"{shard}#{index}": index for index in range(groups.num_shards)}
    for name in sorted(indices, key=lambda name: seeded_hash(seed, "piece", name)):
        yield name, _rows(groups.shard(len(indices), indices[name]), address)


def _rows(group: Iterable[Row], address: str) -> Iterator[Row]:
    with _naming_failures(address):
        yield from group


@contextmanager
def _naming_failures(address: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # of datasets, pyarrow, fsspec or the HTTP client
        raise IngestError(
            f"Reading {address} broke off ({first_line(error)}). "
            "Check that file and the network, then repeat the command."
        ) from error
