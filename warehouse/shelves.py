"""Publishes, reads and removes the parts of one owner: a run, or the lenses."""

import shutil
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa

from warehouse import WarehouseError, scans
from warehouse.contents import Contents, Fault, Share
from warehouse.layout import Warehouse
from warehouse.listings import write_listing
from warehouse.parts import MANIFEST, Label
from warehouse.reader import job_cursor
from warehouse.schemas import StoredTable, tables_of
from warehouse.staging import publish_folder, scratch_folder
from warehouse.writing import PartWriter


class Shelf:
    def __init__(self, warehouse: Warehouse, name: str) -> None:
        self.warehouse, self.name = warehouse, name
        self.folder = warehouse.parts / name

    def contents(self) -> Contents:
        return Contents(self.warehouse, self.name)

    def faults(self, kinds: Sequence[str] = (), *, afresh: bool = False) -> list[Fault]:
        """Of these kinds or else all, with every byte that counts verified."""
        contents, found = self.contents(), []
        for kind in kinds or contents.kinds:
            found += contents.faults(kind)
            for share in contents[kind].shares:
                if damage := share.part.find_damage(afresh=afresh):
                    found.append(scans.damage_fault(share.part.folder, damage))
        return list(dict.fromkeys(found))

    def require_intact(self, *kinds: str) -> None:
        for fault in self.faults(kinds):
            raise WarehouseError(str(fault))

    def shares(self, table: StoredTable, language: str | None = None) -> list[Share]:
        """Those that hold the table's rows."""
        contents = self.contents()
        for fault in contents.faults(table.kind):
            raise WarehouseError(str(fault))
        holding = contents[table.kind]
        return holding.shares if language is None else holding.of(language)

    def rows(
        self, table: StoredTable, language: str | None = None, columns: Sequence[str] = ()
    ) -> Iterator[dict[str, Any]]:
        return self.rows_of(table, self.shares(table, language), columns)

    def rows_of(
        self, table: StoredTable, shares: Sequence[Share], columns: Sequence[str] = ()
    ) -> Iterator[dict[str, Any]]:
        """`token_ids` are arrays, as making lists of them takes longer than reading them."""
        for batch in batches(table, shares, columns, size=64):
            if "token_ids" not in batch.column_names:
                yield from batch.to_pylist()
                continue
            rows = batch.drop_columns("token_ids").to_pylist()
            for row, ids in zip(rows, batch["token_ids"], strict=True):
                # A copy, so that a kept row does not keep its batch.
                yield row | {"token_ids": ids.values.to_numpy().copy()}

    def file(self, kind: str, key: str, filename: str, language: str = "") -> Path | None:
        """A verified file that is no table, from the part that holds `key`."""
        contents = self.contents()
        for share in contents[kind].of(language):
            if key in share.keys and filename in share.part.files:
                if damage := share.part.find_damage([filename]):
                    raise WarehouseError(str(scans.damage_fault(share.part.folder, damage)))
                return share.part.folder / filename
        return None

    @contextmanager
    def stage(self, kind: str) -> Iterator[PartWriter]:
        """Leaving without publishing discards the part."""
        with scratch_folder(self.warehouse.staging) as folder:
            yield PartWriter(folder, kind)

    def publish(self, part: PartWriter, label: Label, name: str | None = None) -> None:
        """Without a name it gets one of its own. Of parts with the same name, the first stays."""
        # The newest part counts, so this one must be newest even if another host's clock is ahead.
        latest = max((other.written for other in self.contents()[part.kind].parts), default=0)
        part.finish(label, written=max(time.time_ns(), latest + 1))
        unique = ".".join(filter(None, [label.language, uuid.uuid4().hex[:12]]))
        self.place(part.folder, part.kind, name or unique)

    def place(self, finished: Path, kind: str, name: str) -> None:
        destination = self.folder / kind / name
        publish_folder(finished, destination)
        self._write_receipt(destination)
        write_listing(self.warehouse, self.name)

    def write_receipts(self) -> None:
        """For parts that have none: older ones, those copied by hand, and a killed job's last."""
        contents = self.contents()
        for kind in contents.kinds:
            for part in contents[kind].parts:
                self._write_receipt(part.folder)
        write_listing(self.warehouse, self.name)

    def remove(self, folders: Sequence[Path], into: Path | None = None) -> None:
        """Readers see all of a part or none of it. With `into`, the parts are moved there."""
        if not folders:
            return
        with scratch_folder(self.warehouse.staging) as bin_folder:
            for folder in folders:
                self.warehouse.receipt(folder).unlink(missing_ok=True)
                name = ".".join([*folder.parts[-3:], uuid.uuid4().hex[:6]])
                try:
                    folder.rename((into or bin_folder) / name)
                except FileNotFoundError:
                    continue  # It is lost, or another job was quicker.
        write_listing(self.warehouse, self.name)

    def remove_replaced(self, kind: str) -> None:
        """Only while the parts that replace them are sound."""
        if replaced := self.contents()[kind].replaced:
            self.require_intact(kind)
            self.remove([part.folder for part in replaced])

    def _write_receipt(self, part: Path) -> None:
        receipt = self.warehouse.receipt(part)
        if not receipt.exists():
            receipt.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(part / MANIFEST, receipt)


def copy_rows(shares: Sequence[Share], part: PartWriter) -> None:
    """In today's format. The part computes its own sums."""
    for table in tables_of(part.kind):
        if not table.sums_of:
            for batch in batches(table, shares):
                part.append(table, pa.table(batch))


def batches(
    table: StoredTable, shares: Sequence[Share], columns: Sequence[str] = (), size: int = 30_000
) -> Iterator[pa.RecordBatch]:
    """The shares' rows in order, verified. `columns` are SQL expressions, and default to all."""
    for fault in scans.damaged(table, shares):
        raise WarehouseError(str(fault))
    chosen = ", ".join(columns) or "*"
    with job_cursor() as cursor:
        rows = cursor.sql(f"select {chosen} from ({scans.scan(table, shares)})")
        yield from rows.to_arrow_reader(size)
