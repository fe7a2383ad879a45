"""Zip and tar files, read in place. A member's path lies below the archive's, as in a folder."""

import bz2
import contextlib
import functools
import gzip
import lzma
import posixpath
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from typing import IO, Any, NamedTuple

import numpy as np

from ..errors import DataError, ReadError
from .copies import Copy
from .folders import IMAGE_SUFFIXES, Folder
from .sources import ByteSource, fetch, length_of, open_stream

MAX_MEMBERS = 2**23
MAX_NAME = 1024
# Anything may unpack to ANY_SIZE. Past that, real images and labels stay far below MAX_RATIO.
ANY_SIZE, MAX_RATIO = 2**26, 200
IN_MEMORY = 2**24  # a larger compressed member is unpacked to disk, if it is read in parts
MOST_HELD = 2**16  # of each label file in a remote tar, which passes by while that is listed
CHUNK = 2**20
STORED, DEFLATED, IN_TAR, ENCRYPTED = 0, 8, -1, -2  # how a member is kept; the first are zip's
TAR_HEAD, ZIP_HEAD = 512, struct.Struct("<4s22xHH")
COMPRESSED: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
DAMAGE = (
    zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, struct.error, OSError,
    EOFError, ValueError, NotImplementedError, OverflowError, RecursionError,
)  # fmt: skip


class Entry(NamedTuple):
    start: int  # of its header
    packed: int
    length: int
    method: int
    checksum: int  # of a zip member's content, or of a tar member's header


class Archive:
    """The list of an archive's files."""

    def __init__(self, file: ByteSource) -> None:
        self.file, self.held = file, dict[str, bytes]()
        try:
            head = fetch(file, 0, TAR_HEAD)
            if head[257:262] != b"ustar" and head.startswith(tuple(COMPRESSED)):
                self.file = Copy(file, _decompressed)
            zipped = head[257:262] != b"ustar" and head[:2] == b"PK"
            entries = _zip_entries(file) if zipped else self._tar_entries()
            table = np.array(list(entries.values()), np.int64)
        except (DataError, ReadError):
            raise
        except DAMAGE as error:
            raise _damaged(file.name, error) from None
        self.rows, self.table = {name: row for row, name in enumerate(entries)}, table

    def member(self, name: str, path: str) -> ByteSource:
        row = self.rows.get(name)
        entry = None if row is None else Entry(*self.table[row].tolist())
        return Member(self.file, entry, name, path, self.held.get(name))

    @functools.cached_property
    def folders(self) -> dict[str, tuple[list[str], list[str]]]:
        """The names of the files and of the folders in each folder. The top one is ""."""
        folders: dict[str, tuple[list[str], list[str]]] = {"": ([], [])}

        def folder(path: str) -> tuple[list[str], list[str]]:
            if path not in folders:
                parent, _, name = path.rpartition("/")
                folder(parent)[1].append(name)
                folders[path] = [], []
            return folders[path]

        for path in self.rows:
            parent, _, name = path.rpartition("/")
            folder(parent)[0].append(name)
        return folders

    def __getstate__(self) -> dict[str, Any]:
        return {"file": self.file, "held": {}, "rows": self.rows, "table": self.table}

    def _tar_entries(self) -> dict[str, Entry]:
        entries: dict[str, Entry] = {}
        links = {}
        buffer = 4 * CHUNK if self.file.remote else 2 * TAR_HEAD  # a request costs more than bytes
        with open_stream(self.file, buffer) as stream, tarfile.open(None, "r:", stream) as tar:
            for info in _one_by_one(tar, self.file.name):
                if not (name := _inner_name(info.name, self.file)):
                    continue
                if info.issym():
                    links[name] = _inner_name(posixpath.join(name, "..", info.linkname), self.file)
                elif info.islnk():
                    links[name] = _inner_name(info.linkname, self.file)
                elif info.issparse():
                    raise ValueError(f"it holds {name!r} as a sparse file")
                elif info.isreg():
                    start = info.offset_data - TAR_HEAD
                    entries[name] = Entry(start, info.size, info.size, IN_TAR, info.chksum)
                    small = info.size <= MOST_HELD and not name.lower().endswith(IMAGE_SUFFIXES)
                    if self.file.remote and small:
                        stream.seek(info.offset_data)
                        self.held[name] = stream.read(info.size)
            stream.seek(tar.offset)
            if stream.read(TAR_HEAD).strip(b"\0"):  # tarfile takes a bad header for the end
                raise ValueError(f"there is no sound header at byte {tar.offset}")
        for name, target in links.items():
            if entry := entries.get(links.get(target, target)):
                entries[name] = entry
        return entries


class Member(ByteSource):
    """A file in an archive. Without an entry it does not exist."""

    def __init__(
        self, archive: ByteSource, entry: Entry | None, inner: str, path: str, held: bytes | None
    ) -> None:
        self.archive, self.entry, self.held = archive, entry, held
        self.name = self.path = path
        self.key, self.remote = f"{archive.key!s}\0{inner}", archive.remote and held is None

    def read(self, start: int = 0, stop: int | None = None) -> bytes:
        entry = self._entry()
        stop = entry.length if stop is None else min(stop, entry.length)
        if self.held is not None:
            return self.held[start:stop]
        if start >= stop:
            return b""
        if stop - start == entry.length:
            return self._whole(entry)
        if entry.method != DEFLATED:
            return self._packed(entry, start, stop)
        if stop <= 2**17:
            with self._judged():
                head = zlib.decompressobj(-15).decompress(
                    self._packed(entry, 0, 2 * stop + 512), stop
                )
            if len(head) == stop:
                return head[start:]
        if entry.length > IN_MEMORY:
            return Copy(self, Member._inflated).read(start, stop)
        return _recently_unpacked(self, entry)[start:stop]

    def version(self) -> object:
        entry = self._entry()
        return entry, self.archive.version()

    def length(self) -> int:
        return self._entry().length

    def known_length(self) -> int | None:
        return self.entry.length if self.entry else 0

    def _entry(self) -> Entry:
        if (entry := self.entry) is None:
            raise FileNotFoundError
        if entry.method not in (STORED, DEFLATED, IN_TAR):
            how = "encrypted" if entry.method == ENCRYPTED else "compressed in an unusual way"
            raise DataError(f"{self.name} is {how}; unpack the archive, or make a plain zip of it")
        _check_size(entry.length, entry.packed, self.name)
        return entry

    def _whole(self, entry: Entry) -> bytes:
        import imagecodecs  # whose libdeflate is several times as quick as zlib

        content = self._packed(entry, 0, entry.packed)
        with self._judged():
            if entry.method == DEFLATED:
                content = bytes(imagecodecs.deflate_decode(content, raw=True, out=entry.length))
            if len(content) != entry.length:
                raise ValueError("it is cut off")
            if entry.method != IN_TAR and imagecodecs.deflate_crc32(content) != entry.checksum:
                raise ValueError("it fails its checksum")
        return content

    def _packed(self, entry: Entry, start: int, stop: int) -> bytes:
        """Its bytes as the archive has them. From their start, one read gets the header too."""
        stop = min(stop, entry.packed)
        head = TAR_HEAD if entry.method == IN_TAR else ZIP_HEAD.size + len(self.name.encode()) + 64
        if start and entry.method == IN_TAR:
            return self.archive.read(entry.start + head + start, entry.start + head + stop)
        data = self.archive.read(entry.start, entry.start + head + (0 if start else stop))
        if entry.method == IN_TAR:
            same = data[148:156].strip(b" \0").lstrip(b"0") == b"%o" % entry.checksum
        elif same := data[:4] == b"PK\3\4" and len(data) >= ZIP_HEAD.size:
            head = ZIP_HEAD.size + sum(ZIP_HEAD.unpack_from(data)[1:])
        if not same:
            raise ReadError(f"{self.name} has moved in its archive; open the dataset again")
        if len(data) >= head + stop:
            return data[head + start : head + stop]
        return self.archive.read(entry.start + head + start, entry.start + head + stop)

    def _inflated(self) -> Iterator[bytes]:
        entry, inflater, length, checksum = self._entry(), zlib.decompressobj(-15), 0, 0
        for start in range(0, entry.packed, 4 * CHUNK):
            packed = self._packed(entry, start, start + 4 * CHUNK)
            with self._judged():
                while length <= entry.length and (part := inflater.decompress(packed, CHUNK)):
                    packed, length = inflater.unconsumed_tail, length + len(part)
                    checksum = zlib.crc32(part, checksum)
                    yield part
        if (length, checksum) != (entry.length, entry.checksum):
            raise _damaged(self.name, "it fails its checksum")

    @contextlib.contextmanager
    def _judged(self) -> Iterator[None]:
        try:
            yield
        except (zlib.error, RuntimeError, ValueError) as error:
            raise _damaged(self.name, error) from None


class ArchiveFolder(Folder):
    def __init__(self, path: str, archive: Archive, inner: str, parent: Folder | None) -> None:
        super().__init__(path, parent)
        self.archive, self.inner = archive, inner

    def scan(self) -> tuple[list[str], list[Folder]]:
        files, folders = self.archive.folders.get(self.inner, ([], []))
        return files, [
            ArchiveFolder(self.prefix + name, self.archive, posixpath.join(self.inner, name), self)
            for name in folders
        ]


@functools.lru_cache(4)
def _recently_unpacked(member: Member, entry: Entry) -> bytes:
    return member.read()


def _zip_entries(file: ByteSource) -> dict[str, Entry]:
    entries = {}
    with open_stream(file, 2**16) as stream, zipfile.ZipFile(stream) as listed:
        for info in listed.infolist():
            name = info.filename
            if not info.flag_bits & 0x800:  # macOS writes UTF-8 without saying so
                with contextlib.suppress(UnicodeError):
                    name = name.encode("cp437").decode()
            if not name.endswith(("/", "\\")) and (name := _inner_name(name.lstrip("/"), file)):
                method = ENCRYPTED if info.flag_bits & 1 else info.compress_type
                place = info.header_offset, info.compress_size, info.file_size
                entries[name] = Entry(*place, method, info.CRC)
    # Members may overlap, so that each stays within the limit and all of them do not.
    packed = sum(entry.packed for entry in entries.values())
    if packed > length_of(file):
        raise ValueError("its members overlap")
    total = sum(entry.length for entry in entries.values())
    _check_size(total // 16, packed // 16, file.name, total)
    return entries


def _one_by_one(tar: tarfile.TarFile, name: str) -> Iterator[tarfile.TarInfo]:
    for _ in range(MAX_MEMBERS):
        if (info := tar.next()) is None:
            return
        tar.members.clear()  # type: ignore[attr-defined]
        yield info
    raise DataError(f"{name} is past the limit of {MAX_MEMBERS:,} members; split it")


def _decompressed(file: ByteSource) -> Iterator[bytes]:
    head, length = fetch(file, 0, 8), 0
    opener = next(opener for start, opener in COMPRESSED.items() if head.startswith(start))
    packed: IO[bytes]
    try:
        with open_stream(file, 4 * CHUNK) as packed, opener(packed) as plain:
            while part := plain.read(CHUNK):
                _check_size(length := length + len(part), packed.tell(), file.name)
                yield part
    except (DataError, ReadError):
        raise
    except DAMAGE as error:
        raise _damaged(file.name, error) from None


def _inner_name(name: str, archive: ByteSource) -> str:
    """A member's path, made plain; nothing for the archive's own folder."""
    plain = posixpath.normpath(name.replace("\\", "/"))
    if plain.partition("/")[0] in ("", ".."):
        raise DataError(
            f"{archive.name} is refused: its member {name[:80]!r} leads outside the archive's "
            "folder. Pack it again from within the dataset's folder"
        )
    if len(plain) > MAX_NAME:
        raise DataError(f"{archive.name} has a path past the limit of {MAX_NAME:,} characters")
    return "" if plain == "." else plain


def _check_size(length: int, packed: int, name: str, shown: int = 0) -> None:
    if length > max(ANY_SIZE, MAX_RATIO * packed):
        raise DataError(
            f"{name} unpacks to {shown or length:,} bytes or more, past the limit of {MAX_RATIO} "
            "times its own size; if that is right, unpack it yourself"
        )


def _damaged(name: str, cause: object) -> DataError:
    return DataError(f"{name} cannot be read from its archive ({cause}); copy the archive again")
