"""A progressive JPEG without the scans that a reduced decode would hardly show.

Those are the high frequencies, and the last bits of the others, which are most of the file and
slow to decode. What is left is made a whole file again, with coarser quantisation tables and empty
scans, or the library would guess the rest with a slow filter.
"""

import re
import struct
from collections.abc import Sequence
from typing import NamedTuple

from .tables import HUFFMAN, QUANTIZATION, RESTARTS, SCAN, Segments
from .transform import ZIGZAG

PROGRESSIVE, END = 0xC2, 0xD9
MARKER = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")
# The mean squared error that the dropped bits may cause where every block is busy: in the first
# component, and in each other. The resize that follows takes off about two thirds of it.
MOST_ERRORS = 10.0, 3.0
LAST_GUESSED = 9  # the library's filter runs unless the coefficients up to this one are complete
EMPTY_RUN = 2**14  # blocks, for 15 zero bits


class Scan(NamedTuple):
    component: int  # its name; -1 for DC values, which are all kept
    first: int  # its coefficients, in the order that they are stored
    last: int
    refines: bool
    bit: int  # the lowest that it holds


def first_scans(data: bytes, segments: Segments, reduce: int) -> bytes | None:
    """The shorter file; None if this one is odd, cut off or has nothing to spare."""
    try:
        return _shortened(data, segments, reduce)
    except (LookupError, ValueError, ArithmeticError, struct.error):
        return None


def _shortened(data: bytes, segments: Segments, reduce: int) -> bytes | None:
    (frame,) = (bytearray(data[at:end]) for marker, at, end in segments if marker == PROGRESSIVE)
    _, height, width, count = struct.unpack_from(">BHHB", frame)
    tables, rest = _quantizers(data, segments), _scans(data, segments[-1][1] - 4)
    across, down = max(both >> 4 for both in frame[7::3]), max(both & 15 for both in frame[7::3])
    coarser, kept, empty = b"", dict[Scan, int](), []
    for number in range(count):
        name, sampling, table = frame[6 + 3 * number : 9 + 3 * number]
        wide, high = sampling >> 4, sampling & 15
        side = -(-8 * max(across // wide, down // high) // reduce)  # of a block, once it is reduced
        shown = [k for k, at in enumerate(ZIGZAG) if 0 < max(divmod(at, 8)) < side]
        own = [scan for scan, _ in rest if scan and scan.component == name]
        wanted, lost = _wanted(own, shown, tables[table], MOST_ERRORS[number > 0])
        kept |= dict.fromkeys(wanted, lost)
        dc, *others = tables[table]
        coarser += struct.pack(">B64H", 16 + number, dc, *(step << lost for step in others))
        frame[8 + 3 * number] = number
        if (last := max((scan.last for scan in wanted), default=0)) < LAST_GUESSED:
            blocks = -(-width * wide // (8 * across)) * -(-height * high // (8 * down))
            empty += _empty_scan(name, last + 1, blocks)
    if all(scan in kept for scan, _ in rest if scan and scan.component >= 0):
        return None
    parts: list[bytes | memoryview] = [b"\xff\xd8", _segment(QUANTIZATION, coarser)]
    for marker, at, end in segments[:-1]:
        if marker != QUANTIZATION:
            parts.append(_segment(marker, frame if marker == PROGRESSIVE else data[at:end]))
    for scan, part in rest:
        if scan is None or scan.component < 0:
            parts.append(part)
        elif scan in kept:
            bit = scan.bit - kept[scan]
            parts += part[:9], bytes([(bit + 1 << 4 if scan.refines else 0) | bit]), part[10:]
    return b"".join([*parts, *empty, b"\xff\xd9"])


def _wanted(
    scans: list[Scan], shown: list[int], steps: Sequence[int], most_error: float
) -> tuple[list[Scan], int]:
    """Those of a component's scans that are kept, and how many low bits they then lack."""
    needed = max(shown, default=0)
    firsts = [scan for scan in scans if not scan.refines and scan.first <= needed]
    energy = sum(steps[k] ** 2 for k in shown) / 64
    for lost in range(min((scan.bit for scan in firsts), default=0), -1, -1):
        if energy * (2**lost - 1) * (2 ** (lost + 1) - 1) / 6 > most_error:
            continue
        # A scan that refines can be read only after all those that it overlaps.
        wanted: list[Scan] = []
        last = needed
        for scan in reversed(scans):
            if scan.first <= last and (scan.bit >= lost or not scan.refines):
                wanted.append(scan)
                last = max(last, scan.last) if scan.refines else last
        if all(scan.bit >= lost for scan in wanted):
            break
    return (wanted, lost) if firsts else ([], 0)


def _quantizers(data: bytes, segments: Segments) -> dict[int, Sequence[int]]:
    tables: dict[int, Sequence[int]] = {}
    for marker, at, end in segments:
        while marker == QUANTIZATION and at < end:
            wide, number = divmod(data[at], 16)
            tables[number] = struct.unpack_from(">64H" if wide else "64B", data, at + 1)
            at += 129 if wide else 65
    return tables


def _scans(data: bytes, at: int) -> list[tuple[Scan | None, memoryview]]:
    """Each scan with its coded data, and each segment between them, up to the end of the image."""
    found, view = list[tuple[Scan | None, memoryview]](), memoryview(data)
    while (marker := data[at + 1]) != END:
        following = MARKER.search(data, at + 2 + int.from_bytes(data[at + 2 : at + 4]))
        if not following or marker not in (SCAN, HUFFMAN, RESTARTS):
            raise ValueError("the file is cut off, or unusual")
        scan = None
        if marker == SCAN:
            count = data[at + 4]
            first, last, bits = data[at + 5 + 2 * count : at + 8 + 2 * count]
            if first and data[at + 2 : at + 5] != b"\0\x08\x01":
                raise ValueError("only DC values are interleaved")
            scan = Scan(data[at + 5] if first else -1, first, last, bits > 15, bits & 15)
        found.append((scan, view[at : following.start()]))
        at = following.start()
    return found


def _empty_scan(component: int, first: int, blocks: int) -> list[bytes]:
    """One that says that a component's coefficients from `first` on are zero."""
    only_empty_runs = bytes([0x10, 1, *[0] * 15, 0xE0])
    return [
        _segment(RESTARTS, b"\0\0"),
        _segment(HUFFMAN, only_empty_runs),
        _segment(SCAN, bytes([1, component, 0, first, LAST_GUESSED, 0])),
        bytes(-(-15 * -(-blocks // EMPTY_RUN) // 8)),
    ]


def _segment(marker: int, content: bytes | bytearray) -> bytes:
    return struct.pack(">BBH", 0xFF, marker, 2 + len(content)) + content
