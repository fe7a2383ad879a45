"""ImageDetIter's sources, with their coordinates as written."""

import os
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ...datasets.formats import recordio
from ...datasets.request import Request
from ...errors import DataError
from ...sample import Sample
from ..common.color import as_decoded
from .labels import from_table, valid_rows

Path = str | os.PathLike[str]


class Item(NamedTuple):
    key: int
    table: np.ndarray
    vector: np.ndarray  # the label as it is stored
    path: str  # the image, or the file that holds its record
    name: str = ""  # the image, as its list has it
    offset: int | None = None

    def sample(self) -> Sample:
        image = self.path if self.offset is None else recordio.RecordImage(self.path, self.offset)
        return as_decoded(from_table(image, self.table))


def read_items(
    records: Path | None, index: Path | None, listing: Path | None, root: Path | None, given: Any
) -> list[Item]:
    """Images come from the records if there are any, and labels from a list if there is one."""
    items = None
    if listing and given is not None:
        warnings.warn("imglist does nothing beside path_imglist", stacklevel=3)
    if index and not records:
        warnings.warn("path_imgidx does nothing without path_imgrec", stacklevel=3)
    if root and records and not listing:
        warnings.warn("path_root does nothing beside path_imgrec", stacklevel=3)
    if listing:
        request = Request(os.fspath(listing))
        lines = list(recordio.read_list(request.path, request))
        if request.problems:
            raise DataError(f"{request.problems[0]}; correct or remove that line")
        items = [_item(entry, os.path.join(root or "", name), name) for entry, name in lines]
    elif given is not None:
        items = [
            _item(_entry(key, "imglist", np.hstack(values)), os.path.join(root or "", name), name)
            for key, (*values, name) in enumerate(given, 1)
        ]
    if records:
        items = _recorded(os.fspath(records), os.fspath(index or ""), items)
    if not items:
        raise ValueError("there is no sample; pass path_imgrec, path_imglist or imglist")
    if len(widths := {item.table.shape[1] for item in items}) > 1:
        raise DataError(
            f"{records or listing or 'imglist'} mixes labels of {sorted(widths)} values an object; "
            "use one width"
        )
    return items


def part_of(items: Sequence[Item], index: int, count: int) -> list[Item]:
    """Equal runs; the last parts each take one of the samples that are left over."""
    if not 0 <= index < count <= len(items):
        raise ValueError(f"there is no part {index} of {count} in {len(items)} samples")
    length = len(items) // count
    spare = len(items) - count + index
    part = list(items[index * length : (index + 1) * length])
    if spare >= count * length:
        part.append(items[spare])
    return part


def _recorded(path: str, index: str, listed: Sequence[Item] | None) -> list[Item]:
    by_key, items = {item.key: item for item in listed or ()}, []
    for key, offset, payload in recordio.read_payloads(path, index):
        try:
            own, label, _ = recordio.unpack(payload)
        except ValueError as error:
            raise DataError(f"{path}, the record at byte {offset}: {error}") from None
        key = own if key is None else key
        if listed is None:
            items.append(_item(_entry(key, path, label), path)._replace(offset=offset))
        elif key in by_key:
            items.append(by_key[key]._replace(path=path, offset=offset))
        else:
            raise DataError(f"{path} has the key {key}, and the list has no label for it")
    return items


def parse_label(vector: Any) -> np.ndarray:
    """The valid rows of a label as it is stored."""
    return _item(_entry(0, "a label", vector), "").table


def _entry(key: int, where: str, label: Any) -> recordio.Entry:
    try:
        return recordio.parse_entry(key, where, np.asarray(label, np.float32))
    except ValueError as error:
        raise DataError(f"{where}, key {key}: {error}") from None


def _item(entry: recordio.Entry, path: str, name: str = "") -> Item:
    table = valid_rows(entry.rows.astype(np.float32))
    if not len(entry.rows) or not np.isfinite(table[:, :5]).all():
        raise DataError(
            f"{entry.where}, key {entry.key}: a label needs a row, with a finite class and "
            "corners; for an image without objects, write one row of -1"
        )
    vector = 2 + len(entry.header), entry.rows.shape[1], entry.header, entry.rows.ravel()
    return Item(entry.key, table, np.hstack(vector).astype(np.float32), path, name)
