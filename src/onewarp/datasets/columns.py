"""Columns whose rows differ in length, held in two arrays rather than as an object a row."""

import array
import contextlib
import json
from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np

from ..geometry.outlines import offsets


class Ragged:
    """Row `i` is `values[starts[i] : starts[i + 1]]`."""

    def __init__(self, values: np.ndarray, starts: np.ndarray) -> None:
        self.values, self.starts = values, starts

    @classmethod
    def of(cls, rows: Sequence[Any], dtype: type, tail: tuple[int, ...] = ()) -> Self:
        filled: list[np.ndarray] = [np.asarray(row, dtype) for row in rows if len(row)]
        values: np.ndarray = np.concatenate([np.zeros((0, *tail), dtype), *filled])
        return cls(values, offsets([len(row) for row in rows]))

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, row: int) -> Any:
        return self.values[self.starts[row] : self.starts[row + 1]].copy()

    def item(self, row: int) -> Any:
        """A row as plain Python values, as an array's `item` gives them."""
        return self[row].tolist()

    def take(self, rows: np.ndarray, axis: int = 0) -> Self:
        lengths = self.starts[rows + 1] - self.starts[rows]
        return type(self)(self.values[spans(self.starts[rows], lengths)], offsets(lengths))

    def padded(self, start: int, stop: int) -> np.ndarray:
        """Some rows as one array, with zeros after the end of each."""
        lengths = np.diff(self.starts[start : stop + 1])
        slots = np.arange(lengths.max(initial=0)) < lengths[:, None]
        rows = np.zeros((*slots.shape, *self.values.shape[1:]), self.values.dtype)
        rows[slots] = self.values[self.starts[start] : self.starts[stop]]
        return rows


class Texts(Ragged):
    """Strings, which may be file names in no valid encoding."""

    @classmethod
    def pack(cls, texts: Iterable[str]) -> Self:
        texts = list(texts)
        content = bytearray(joined := "".join(texts), "utf-8", "surrogatepass")
        encoded = texts if joined.isascii() else (t.encode("utf-8", "surrogatepass") for t in texts)
        return cls(np.frombuffer(content, np.uint8), offsets([*map(len, encoded)]))

    def __getitem__(self, row: int) -> str:
        text = self.values.data[self.starts.item(row) : self.starts.item(row + 1)]
        return str(text, "utf-8", "surrogatepass")

    def item(self, row: int) -> str:
        return self[row]

    def padded(self, start: int, stop: int) -> np.ndarray:
        return np.array([self[row] for row in range(start, stop)], np.str_)


class Values(Texts):
    """Any plain values, such as lists of different lengths. An empty row is None."""

    @classmethod
    def pack(cls, values: Iterable[Any]) -> Self:
        return super().pack("" if value is None else json.dumps(value) for value in values)

    def item(self, row: int) -> Any:
        return json.loads(self[row] or "null")

    def padded(self, start: int, stop: int) -> np.ndarray:
        return np.fromiter(map(self.item, range(start, stop)), object, stop - start)


Column = np.ndarray | Ragged


class Growing:
    """An array that is appended to in place, so that its peak memory is its final size."""

    def __init__(self, dtype: type, *tail: int) -> None:
        self.dtype, self.tail = np.dtype(dtype), tail
        self.values: array.array[Any] = array.array("B" if dtype is bool else self.dtype.char)
        self.append, self.extend = self.values.append, self.values.extend

    def add(self, values: np.ndarray) -> None:
        with np.errstate(over="ignore"):  # what is too large becomes infinite, and is reported
            self.values.frombytes(values.astype(self.dtype, copy=False).tobytes())

    def done(self) -> np.ndarray:
        return np.frombuffer(self.values, self.dtype).reshape(-1, *self.tail)


def identifiers(values: Sequence[Any]) -> Column:
    """Ids as whole numbers if all of them are, and otherwise as text."""
    with contextlib.suppress(OverflowError):
        if set(map(type, values)) <= {int}:
            return np.array(values, np.int64)
    return Texts.pack(map(str, values))


def column_of(values: Sequence[Any]) -> Column:
    """Attributes in the narrowest type that holds them. None is False, NaN or "" there."""
    kinds = set(map(type, values))
    given = kinds - {type(None)}
    if given == {bool}:
        return np.array(values, bool)
    if given == {str}:
        return Texts.pack(value or "" for value in values)
    if given <= {bool, int, float}:
        with contextlib.suppress(OverflowError):
            return np.array(values, np.int64 if kinds <= {bool, int} else np.float64)
    if given <= {bool, int, float, str}:
        return Texts.pack("" if value is None else str(value) for value in values)
    return Values.pack(values)


def meta_of(values: Sequence[Any]) -> Column:
    """One value an image, each of which reads back as it was."""
    kinds = set(map(type, values))
    if len(kinds) == 1 and kinds <= {bool, int, float, str}:
        return column_of(values)
    return Values.pack(values)


def spans(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Every index of several ranges, one range after another."""
    ends = offsets(lengths)
    return np.arange(ends[-1]) + np.repeat(starts - ends[:-1], lengths)
