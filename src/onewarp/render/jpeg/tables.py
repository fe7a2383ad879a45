"""A JPEG's Huffman and quantisation tables, checked, in the form that the kernels read."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .huffman import TABLE, ZIGZAG, fill_table

FRAME, HUFFMAN, SCAN, QUANTIZATION, RESTARTS, ADOBE = 0xC0, 0xC4, 0xDA, 0xDB, 0xDD, 0xEE
SAMPLINGS = {0x11: (1, 1), 0x21: (2, 1), 0x22: (2, 2)}

_UNZIGZAG = np.argsort(ZIGZAG)


class Tables(NamedTuple):
    codes: np.ndarray  # (luma, chroma) x (DC, AC) Huffman tables
    quantizers: np.ndarray  # components x 64, row by row
    sampling: tuple[int, int]  # luma blocks across and down for each chroma block
    restart_interval: int


def read_tables(data: bytes, segments: Sequence[tuple[int, int, int]]) -> Tables | None:
    """`segments` are each marker, and the start and end of its content. None for an odd file."""
    wanted = FRAME, HUFFMAN, SCAN, QUANTIZATION, RESTARTS, ADOBE
    # Without the picture's size, the files of one camera or program have the same tables.
    parts = [(m, data[start + 5 * (m == FRAME) : end]) for m, start, end in segments if m in wanted]
    try:
        return _tables(tuple(parts))
    except (LookupError, ValueError):
        return None


@functools.lru_cache(8)
def _tables(parts: tuple[tuple[int, bytes], ...]) -> Tables | None:
    huffman, quantization, last = {}, {}, dict(parts)
    for marker, content in parts:
        while marker == HUFFMAN and content:
            end = 17 + sum(content[1:17])
            huffman[content[0]], content = content[1:end], content[end:]
        while marker == QUANTIZATION and content:
            quantization[content[0]], content = content[1:65], content[65:]
    frame, scan, restarts = last[FRAME], last[SCAN], last.get(RESTARTS, b"\0\0")
    ids, samplings = frame[1::3], frame[2::3]
    usual = (
        ids in (b"\0", b"\1", b"\0\1\2", b"\1\2\3")
        and frame[0] == scan[0] == len(ids)
        and scan[1:-3:2] == ids
    )
    if (
        not usual
        or scan[-3:] != b"\0\x3f\0"
        or set(samplings[1:]) - {0x11}
        or max(quantization) > 3
        or len(restarts) != 2
    ):
        return None
    if ADOBE in last and last[ADOBE][11] != 1 and len(ids) == 3:  # not stored as YCbCr
        return None
    codes, choices = np.zeros((2, 2, TABLE), np.uint64), scan[2:-3:2]
    if len(set(choices[1:])) > 1:
        return None
    for own, choice in zip(codes, choices, strict=False):
        dc, ac = (np.frombuffer(huffman[key], np.uint8) for key in (choice >> 4, 16 + choice % 16))
        if not (fill_table(dc, False, own[0]) and fill_table(ac, True, own[1])):
            return None
    steps = np.frombuffer(b"".join([quantization[key] for key in frame[3::3]]), np.uint8)
    quantizers = steps.reshape(len(ids), 64).take(_UNZIGZAG, 1).astype(np.int32)
    sampling = SAMPLINGS[samplings[0]] if len(ids) == 3 else (1, 1)
    return Tables(codes, quantizers, sampling, int.from_bytes(restarts))
