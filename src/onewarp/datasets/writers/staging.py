"""Writing into a hidden folder first, so that a dataset is either whole or not there.

A receipt lists each file that was written, with a stamp of its content. `overwrite=True` deletes
only files that still match it, so whatever the user added or corrected stays.
"""

import contextlib
import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from ...errors import DataError
from ...io.writing import replacing

RECEIPT, VERSION = ".onewarp-written", 2
PARTIAL = ".onewarp-partial-"


class Destination:
    """The folder that a dataset is written into."""

    def __init__(self, path: str, overwrite: bool) -> None:
        self.path = Path(path)
        if self.path.exists() and not self.path.is_dir():
            raise DataError(f"{path} is a file; a dataset is written into a folder")
        self.replaced: set[str] = set()
        if any(not entry.name.startswith(PARTIAL) for entry in self.path.glob("*")):
            if not overwrite:
                raise DataError(
                    f"{path} is not empty; choose another folder, or pass overwrite=True"
                )
            self.replaced = _still_ours(self.path)
        self._real = os.path.realpath(path) + os.sep

    def spare(self, source: str | None) -> None:
        """Refuse to replace a file that the new dataset is read from."""
        if source and self.replaced:
            place = os.path.realpath(source).removeprefix(self._real)
            if place.replace(os.sep, "/") in self.replaced:
                raise DataError(
                    f"{self.path} holds the data that is being written ({source}), and replacing "
                    "it would lose the rest; choose another folder"
                )

    @contextlib.contextmanager
    def staged(self) -> Iterator[Path]:
        """A folder whose files move into place when the block has ended well."""
        made = not self.path.exists()
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            abandoned = list(self.path.glob(f"{PARTIAL}*/"))
            with tempfile.TemporaryDirectory(prefix=PARTIAL, dir=self.path) as hidden:
                # A writer that is still at work finds its mark gone, and publishes nothing.
                for folder in abandoned:
                    shutil.rmtree(folder.rename(Path(hidden, folder.name)), ignore_errors=True)
                new, mark = Path(hidden, "new"), Path(hidden, "mark")
                new.mkdir()
                mark.touch()
                yield new
                if not mark.exists():
                    raise DataError(f"another program began to write into {self.path}")
                self._publish(new)
        except OSError as error:
            raise DataError(f"{self.path} cannot be written: {error}") from error
        finally:
            if made:
                with contextlib.suppress(OSError):
                    self.path.rmdir()

    def _publish(self, new: Path) -> None:
        written = {name: _stamp(new / name) for name in _files(new)}
        old = _still_ours(self.path) if self.replaced else set()  # hours may have passed
        # In any letter case, since some file systems ignore it.
        kept = {name.lower(): name for name in _files(self.path) if name not in old}
        needed = {place.lower() for place in (*written, *_folders(written))}
        if taken := needed & kept.keys():
            raise DataError(
                f"{self.path / kept[min(taken)]} was added or changed after onewarp wrote here; "
                "move it away first"
            )
        with replacing(self.path / RECEIPT) as receipt:
            receipt.write(json.dumps({"version": VERSION, "files": written}).encode())
            for name in old:
                (self.path / name).unlink()
            for folder in sorted(_folders(old), reverse=True):
                with contextlib.suppress(OSError):  # it has files of the user's
                    (self.path / folder).rmdir()
        _move_into(new, self.path)


def _folders(names: Iterable[str]) -> set[str]:
    """Every folder on the way to these files."""
    parents = {name.rpartition("/")[0] for name in names} - {""}
    return parents | _folders(parents) if parents else set()


def _stamp(path: Path) -> str:
    """An image that is saved again changes its size; a corrected label may not."""
    if path.suffix in (".jpg", ".tif"):
        return str(path.stat().st_size)
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def _files(folder: Path | str, prefix: str = "") -> Iterator[str]:
    """Links count as files, so nothing outside the folder is reached."""
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if entry.name == RECEIPT or entry.name.startswith(PARTIAL):
            continue
        if entry.is_dir(follow_symlinks=False):
            yield from _files(entry.path, f"{prefix}{entry.name}/")
        else:
            yield prefix + entry.name


def _still_ours(folder: Path) -> set[str]:
    files = [name for name in _files(folder) if not (folder / name).is_symlink()]
    try:
        receipt = json.loads((folder / RECEIPT).read_bytes())
        if receipt["version"] == 1:
            return {name for name in files if _in_version_1(folder, name, receipt["names"])}
        stamps = dict(receipt["files"])
    except (OSError, ValueError, KeyError, TypeError):
        raise DataError(
            f"{folder} holds files that onewarp did not write, and it replaces no others; "
            "choose another folder, or empty this one yourself"
        ) from None
    return {name for name in files if name in stamps and stamps[name] == _stamp(folder / name)}


def _in_version_1(folder: Path, name: str, tops: list[str]) -> bool:
    """That receipt has only the top names. It was saved after all files, before those moved."""
    status = (folder / name).stat()
    touched = status.st_ctime_ns if "/" in name else status.st_mtime_ns
    return name.partition("/")[0] in tops and touched <= (folder / RECEIPT).stat().st_mtime_ns


def _move_into(new: Path, folder: Path) -> None:
    # Images come last: without them, labels cannot pass for a whole dataset.
    for entry in sorted(new.iterdir(), key=lambda entry: entry.name.lower().endswith("images")):
        if (folder / entry.name).is_dir():
            _move_into(entry, folder / entry.name)
        else:
            entry.rename(folder / entry.name)
