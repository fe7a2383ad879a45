"""The rows of numbers in YOLO's label files, parsed many files at a time."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ...errors import DataError
from ...geometry.outlines import offsets
from ...io.text import read_bytes
from ..columns import Growing
from ..request import Request
from ..text import MAX_LABEL_BYTES, numbers, read_lines

CHUNK = 2**18  # bytes that are parsed at a time


class Rows(NamedTuple):
    owners: np.ndarray  # each row's image
    lines: np.ndarray
    labels: np.ndarray
    starts: np.ndarray  # in `values`, after the class
    lengths: np.ndarray
    values: np.ndarray

    def block(self, chosen: np.ndarray, length: int) -> np.ndarray:
        """The first values of the chosen rows."""
        return self.values[self.starts[chosen, None] + np.arange(length)]

    def last(self, back: int = 1) -> np.ndarray:
        """Each row's last value, or an earlier one."""
        return self.values[np.maximum(self.starts + self.lengths - back, 0)]

    def repeats(self) -> np.ndarray:
        """The places of the rows that are the same as an earlier one of their file."""
        if not len(self.owners):
            return np.zeros(0, np.int64)
        with np.errstate(all="ignore"):
            sums = np.add.reduceat(self.values, self.starts - 1) + np.pi * self.last()
        order = np.lexsort((sums, self.owners))
        alike = (sums[order[1:]] == sums[order[:-1]]) & (np.diff(self.owners[order]) == 0)
        seen, found = set(), []
        for place in np.union1d(order[1:][alike], order[:-1][alike]).tolist():
            start = self.starts[place]
            key = self.owners[place], self.values[start - 1 : start + self.lengths[place]].tobytes()
            if key in seen:
                found.append(place)
            seen.add(key)
        return np.array(found, np.int64)


def read_rows(
    pairs: Sequence[tuple[str, str]], request: Request
) -> tuple[list[tuple[str, str]], Rows]:
    """Of (image, label file or ""), those that can be read, and their rows."""
    kept: list[tuple[str, str]] = []
    heads, values = Growing(np.int64, 3), Growing(np.float64)
    waiting = iter(pairs)
    while chunk := _chunk(waiting, request):
        try:
            head, parsed = _parse(list(chunk.values()))
        except ValueError:
            mended = {pair: _plain(pair, text, request) for pair, text in chunk.items()}
            chunk = {pair: text for pair, text in mended.items() if text is not None}
            head, parsed = _parse(list(chunk.values()))
        head[:, 0] += len(kept)
        heads.add(head)
        values.add(parsed)
        kept += chunk
    owners, lines, counts = heads.done().T.copy()
    starts = offsets(counts)[:-1]
    return kept, Rows(owners, lines, values.done()[starts], starts + 1, counts - 1, values.done())


def _chunk(pairs: Iterator[tuple[str, str]], request: Request) -> dict[tuple[str, str], bytes]:
    texts, size = {}, 0
    for image, file in pairs:
        try:
            texts[image, file] = text = read_bytes(file, MAX_LABEL_BYTES) if file else b""
        except DataError as error:
            _report(error, image, file, request)
            continue
        if (size := size + len(text) + 1) > CHUNK:
            break
    return texts


def _parse(texts: list[bytes]) -> tuple[np.ndarray, np.ndarray]:
    """Each row's file, line and count of values; and all values. Only for plain numbers."""
    texts = [
        text.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in text else text
        for text in texts
    ]
    joined = b"\n".join([*texts, b""])
    words = joined.split()
    values = np.fromiter(map(float, words), np.float64, len(words))
    codes = np.frombuffer(joined, np.uint8)
    blank = codes <= ord(" ")
    word_ends, line_ends = np.flatnonzero(blank[1:] & ~blank[:-1]), np.flatnonzero(codes == 10)
    counts = np.diff(word_ends.searchsorted(line_ends), prepend=0)
    first_lines = line_ends.searchsorted(offsets([len(text) + 1 for text in texts]))
    lines = np.flatnonzero(counts)
    files = first_lines.searchsorted(lines, "right") - 1
    return np.column_stack([files, lines - first_lines[files] + 1, counts[lines]]), values


def _plain(pair: tuple[str, str], text: bytes, request: Request) -> bytes | None:
    """A file as people typed or saved it, rewritten line for line. Bad rows are reported."""
    image, file = pair
    if _is_plain(text):
        return text
    rows, last = [], 1
    try:
        lines = list(read_lines(file))
    except DataError as error:
        _report(error, image, file, request)
        return None
    for number, line in lines:
        try:
            rows.append("\n" * (number - last) + " ".join(map(repr, numbers(line))))
            last = number
        except ValueError as error:
            request.report("row", file, f"line {number}", str(error), image)
    return "".join(rows).encode()


def _is_plain(text: bytes) -> bool:
    try:
        sum(map(float, text.split()))
    except ValueError:
        return False
    return True


def _report(error: DataError, image: str, file: str, request: Request) -> None:
    request.report("file", file, None, str(error).removeprefix(f"{file} "), image)
