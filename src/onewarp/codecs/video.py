"""The frames of a video file, through PyAV.

Frames are numbered in the order in which they are shown, and are found by their own timestamps,
never by a frame rate. A few decoders stay open where they stopped, so that a clip takes one pass.
"""

import bisect
import contextlib
import functools
import operator
import os
from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ..errors import DataError, ReadError, needs_extra
from ..geometry.size import Size, check_pixels
from ..io.places import as_source
from ..io.sources import ByteSource, Path, length_of, open_stream, version_of
from ..kernels.forks import fork_safe_lock
from .base import Decoded, Header, ImageFile, Request
from .writing import lossless

SUFFIXES = (
    ".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mpg", ".mpeg", ".ts", ".mts", ".flv", ".wmv",
)  # fmt: skip
# No playlists, which would open other files and URLs.
CONTAINERS = "mov,matroska,avi,mpeg,mpegts,mpegvideo,flv,asf,h264,hevc,m4v"
MOST_OPEN = 12  # enough for two mosaics of clips
TURNS = 1, 8, 3, 6  # EXIF's orientations, by the anticlockwise quarter turns that show it upright


class VideoFrame(ByteSource):
    """One frame of a video, counted from 0, as the image of a sample or of a row.

    Its bytes, for whoever needs a file, are those of a PNG.
    """

    def __init__(self, video: Path | ByteSource, number: int) -> None:
        video, number = as_source(video), operator.index(number)
        self.video, self.number, self.path = video, number, video.path
        self.name, self.key = f"{video.name} (frame {number})", f"{video.key!s}\0frame {number}"

    def read(self, start: int = 0, stop: int | None = None) -> bytes:
        image = FrameFile(self)
        turn = TURNS.index(image.header.orientation)
        content, _ = lossless(np.rot90(image.values(), turn))
        return content[start:stop]

    def version(self) -> object:
        return self.video.version()


class Index(NamedTuple):
    size: Size
    orientation: int
    count: int  # type: ignore[assignment]
    times: np.ndarray | None  # each frame's timestamp; None if frames can only be counted
    keys: list[int]  # the timestamps from which decoding can start


def index_of(video: ByteSource) -> Index:
    return _index(video, version_of(video))


class FrameFile(ImageFile):
    file: VideoFrame

    def __init__(self, file: VideoFrame) -> None:
        super().__init__(file, b"")
        version = version_of(file.video)
        self.identity, self.index = (file.video.key, version), _index(file.video, version)
        if not 0 <= file.number < self.index.count:
            raise DataError(
                f"{file.name} does not exist: the video has {self.index.count:,} frames, counted "
                "from 0. Check that the labels are for this video"
            )
        self.header = Header(self.index.size, self.index.orientation)

    def decode(self, request: Request) -> Decoded:
        return Decoded(self._words(request.allocate(self.index.size, np.uint32)))

    def values(self) -> np.ndarray:
        words = self._words(np.empty(self.index.size, np.uint32))
        return np.ascontiguousarray(words[..., None].view(np.uint8)[..., :3])

    def _words(self, out: np.ndarray) -> np.ndarray:
        number, times = self.file.number, self.index.times
        time = number if times is None else times.item(number)
        with _judged(self.file.name):
            cursor = _take_cursor(self.file.video, self.identity, self.index, time)
            frame = cursor.frame_at(time)
            height, width = out.shape
            plane = cursor.converter.reformat(frame, width, height, "rgb0", threads=1).planes[0]
            rows = np.frombuffer(plane, np.uint32, height * plane.line_size // 4)
            np.copyto(out, rows.reshape(height, -1)[:, :width])
        with _LOCK:
            _CURSORS.append(cursor)
            del _CURSORS[:-MOST_OPEN]
        return out


class Cursor:
    """An open decoder. It starts no threads and holds no descriptor, so a fork may inherit it."""

    def __init__(self, video: ByteSource, identity: Hashable, index: Index) -> None:
        self.video, self.identity, self.index = video, identity, index
        self.converter = _library().video.reformatter.VideoReformatter()
        self._rewind()

    def reaches(self, time: int) -> bool:
        """Whether going on is no longer than seeking."""
        key = bisect.bisect(self.index.keys, time) - 1
        return self.time <= time and (key <= 0 or self.time >= self.index.keys[key])

    def frame_at(self, time: int) -> Any:
        self._wanted = time
        if self.reaches(time) and self._advance():
            return self._frame
        # A container may land past the key that it is asked for, and a key may not show at once.
        last = bisect.bisect(self.index.keys, time)
        for key in reversed(self.index.keys[max(last - 3, 0) : last]):
            with contextlib.suppress(_library().error.FFmpegError):
                self._container.seek(key, stream=self._stream)
                self._begin()
                if self._advance():
                    return self._frame
        self._rewind()
        if self._advance():
            return self._frame
        raise ValueError("the frame cannot be decoded")

    def _rewind(self) -> None:
        self._container, self._stream = _open(self.video)
        self._begin()

    def _begin(self) -> None:
        self.time: float = -np.inf
        self._frame: Any = None
        self._frames = self._decoded()

    def _advance(self) -> bool:
        while self.time < self._wanted:
            self.time, self._frame = next(self._frames, (np.inf, None))
        return self.time == self._wanted and not self._frame.is_corrupt

    def _decoded(self) -> Iterator[tuple[int, Any]]:
        if self.index.times is None:
            yield from enumerate(self._container.decode(self._stream))
            return
        codec, started = self._stream.codec_context, False
        for packet in self._container.demux(self._stream):
            if not started and packet.is_keyframe and packet.pts > self._wanted:
                return
            if started := started or packet.is_keyframe:
                # On the way, frames that no other depends on need no decoding.
                early = codec.name == "h264" and packet.size and packet.pts < self._wanted
                codec.skip_frame = "NONREF" if early else "DEFAULT"
                yield from ((frame.pts, frame) for frame in packet.decode())


_CURSORS: list[Cursor] = []  # the one used longest ago first
_LOCK = fork_safe_lock()


def _take_cursor(video: ByteSource, identity: Hashable, index: Index, time: int) -> Cursor:
    """The nearest before a frame. Others may belong to clips that are not finished."""
    with _LOCK:
        own = [cursor for cursor in _CURSORS if cursor.identity == identity]
        cursor = max((c for c in own if c.reaches(time)), key=lambda c: c.time, default=None)
        if cursor is None and len(_CURSORS) == MOST_OPEN and _CURSORS[0] in own:
            cursor = _CURSORS[0]
        if cursor is not None:
            _CURSORS.remove(cursor)
    return cursor or Cursor(video, identity, index)


@functools.lru_cache(4096)
def _index(video: ByteSource, version: Hashable) -> Index:
    """From one pass over the file, which decodes only its first frame."""
    length_of(video)
    with _judged(video.name):
        container, stream = _open(video)
        times, keys, first = list[Any](), list[Any](), None
        for packet in container.demux(stream):
            if packet.size and packet.is_keyframe:
                keys.append(packet.pts)
            if packet.size and keys and not packet.is_discard:
                times.append(packet.pts)
            if first is None and keys:
                first = next(iter(packet.decode()), None)
        if first is None:
            raise ValueError("it has no frame")
        size, orientation = (first.height, first.width), TURNS[round(first.rotation / 90) % 4]
        # AVI stores no timestamps, and those that are guessed for reordered frames are wrong.
        guessed = container.format.name == "avi" and stream.codec_context.has_b_frames
        if (
            guessed
            or None in (*times, *keys)
            or len(set(times)) < len(times)
            or keys != sorted(keys)
        ):
            container, stream = _open(video)
            return Index(size, orientation, sum(1 for _ in container.decode(stream)), None, [])
    shown = np.sort([time for time in times if time >= keys[0]])
    return Index(size, orientation, len(shown), shown, keys)


def _open(video: ByteSource) -> tuple[Any, Any]:
    options = {"format_whitelist": CONTAINERS}
    container = _library().open(open_stream(video, 2**16), "r", container_options=options)
    stream = container.streams.best("video")
    if stream is None or stream.codec_context is None:
        raise ValueError("it has no pictures in a known codec")
    codec = stream.codec_context
    check_pixels((max(codec.height, 1), max(codec.width, 1)), video.name, DataError)
    codec.thread_count = 1
    return container, stream


@contextlib.contextmanager
def _judged(name: str) -> Iterator[None]:
    try:
        yield
    except (DataError, ReadError, MemoryError, ImportError):
        raise
    except Exception as error:
        cause = getattr(error, "strerror", None) or error
        raise DataError(f"{name} cannot be read as a video ({cause}); encode it again") from error


def is_video(path: str) -> bool:
    return os.path.splitext(path)[1].lower() in SUFFIXES


def _library() -> Any:
    try:
        import av
    except ModuleNotFoundError as error:
        raise ImportError(needs_extra("Reading a video", "PyAV", "video")) from error
    return av
