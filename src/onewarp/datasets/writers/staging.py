"""Writing into a hidden folder first, so that a dataset is either whole or not there."""

import contextlib
import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from ...errors import DataError

RECEIPT = ".onewarp-written"  # lists what a later `overwrite=True` may replace
PARTIAL = ".onewarp-partial-"


@contextlib.contextmanager
def staged(path: str, overwrite: bool) -> Iterator[Path]:
    target = Path(path)
    ours, made = _replaceable(target, overwrite), not target.exists()
    try:
        target.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=PARTIAL, dir=target) as hidden:
            new, old = Path(hidden, "new"), Path(hidden, "old")
            new.mkdir()
            old.mkdir()
            yield new
            # Images come last: without them, labels cannot pass for a whole dataset.
            names = sorted(os.listdir(new), key=lambda name: name.lower().endswith("images"))
            for name in set(os.listdir(target)).intersection(names) - ours:
                raise DataError(f"{target / name} was not written by onewarp; move it away first")
            for name in ours:
                shutil.move(target / name, old / name)
            (target / RECEIPT).write_text(json.dumps({"version": 1, "names": names}))
            for name in names:
                (new / name).rename(target / name)
    except OSError as error:
        raise DataError(f"{path} cannot be written: {error}") from error
    finally:
        if made:
            with contextlib.suppress(OSError):
                target.rmdir()


def _replaceable(target: Path, overwrite: bool) -> set[str]:
    """The names in the folder that an earlier call wrote."""
    if target.exists() and not target.is_dir():
        raise DataError(f"{target} is a file; a dataset is written into a folder")
    names = {entry.name for entry in target.glob("*") if not entry.name.startswith(PARTIAL)}
    if names and not overwrite:
        raise DataError(f"{target} is not empty; choose another folder, or pass overwrite=True")
    try:
        return names.intersection(
            json.loads((target / RECEIPT).read_bytes())["names"] if names else ()
        )
    except (OSError, ValueError, KeyError, TypeError):
        raise DataError(
            f"{target} holds files that onewarp did not write, and it replaces no others; "
            "choose another folder, or empty this one yourself"
        ) from None
