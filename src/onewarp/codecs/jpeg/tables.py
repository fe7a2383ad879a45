"""Finding a JPEG's Huffman and quantisation tables, and telling whether it is a usual one."""

from collections.abc import Sequence

FRAME, HUFFMAN, SCAN, QUANTIZATION, RESTARTS, ADOBE = 0xC0, 0xC4, 0xDA, 0xDB, 0xDD, 0xEE
SAMPLINGS = {b"\x11\x11\x11": (1, 1), b"\x21\x11\x11": (2, 1), b"\x22\x11\x11": (2, 2)}
NAMES = b"\0", b"\1", b"\0\1\2", b"\1\2\3"

# Those up to the first scan: each marker, and the start and end of its content.
Segments = Sequence[tuple[int, int, int]]


def find_tables(data: bytes, segments: Segments) -> list[int] | None:
    """None for an odd file.

    The result is the luma's blocks across and down for each chroma block, the restart interval,
    and for each component the places of its quantisation, DC and AC tables.
    """
    huffman, quantization, last = {}, {}, {RESTARTS: b"\0\0"}
    try:
        for marker, at, end in segments:
            if marker == HUFFMAN:
                while at < end:
                    huffman[data[at]] = at + 1
                    at += 17 + sum(data[at + 1 : at + 17])
            elif marker == QUANTIZATION:
                while at < end and data[at] < 4:
                    quantization[data[at]] = at + 1
                    at += 65
            elif marker == ADOBE and not data.startswith(b"Adobe", at):
                at = end
            else:
                last[marker], at = data[at : min(end, at + 16)], end
            if at != end:
                return None
        frame, scan, restarts = last[FRAME], last[SCAN], last[RESTARTS]
        names, choices = frame[6::3], scan[2:-3:2]
        if (
            not (names in NAMES and frame[5] == scan[0] == len(names) and scan[1:-3:2] == names)
            or scan[-3:] != b"\0\x3f\0"
            or choices[1:2] != choices[2:]
            or len(restarts) != 2
            or (ADOBE in last and last[ADOBE][11] != 1 and len(names) == 3)  # not stored as YCbCr
        ):
            return None
        found = [*(SAMPLINGS[frame[7::3]] if len(names) == 3 else (1, 1)), int.from_bytes(restarts)]
        for steps, choice in zip(frame[8::3], choices, strict=True):
            found += quantization[steps], huffman[choice >> 4], huffman[16 + choice % 16]
    except (LookupError, ValueError):
        return None
    return found
