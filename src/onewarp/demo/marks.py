"""Telling a generated dataset from a user's, which the demo must not replace."""

import contextlib
from pathlib import Path


def starts_with_mark(path: Path, mark: str) -> bool:
    with contextlib.suppress(FileNotFoundError), open(path, "rb") as file:
        return mark.encode() in file.read(100)
    return False
