"""Where a dataset's sensor files lie: below a folder, or inside a tar, which is read in place."""

import os
import posixpath
import tarfile

from ...datasets.problems import shown
from ...errors import DataError
from ...geometry.size import Size
from ...io.sources import ByteSource, Span, source_at
from ...picture import Encoded
from ..scans import PointFile

MAX_PATH = 1024


class Files:
    """Paths are from `root`. Of one written for another place, as much of the end as exists."""

    def __init__(self, root: str) -> None:
        self.root = root
        self._folders: dict[str, str] = {}

    def is_folder(self, path: str) -> bool:
        return os.path.isdir(path)

    def listing(self, folder: str) -> set[str]:
        path = os.path.join(self.root, folder)
        return set(os.listdir(path)) if os.path.isdir(path) else set()

    def find(self, name: str, usual: str = "") -> str:
        """A bare name lies in the folder `usual`."""
        if not isinstance(name, str) or len(name) > MAX_PATH or "\0" in name:
            raise ValueError(f"{shown(name)} is no file's path")
        head, base = posixpath.split(name.replace("\\", "/"))
        if (head := head or usual) not in self._folders:
            parts = head.split("/")
            tails = [head, *("/".join(parts[start:]) for start in range(1, len(parts)))]
            paths = [os.path.normpath(os.path.join(self.root, tail)) for tail in tails]
            self._folders[head] = next(filter(self.is_folder, paths), paths[0])
        return os.path.join(self._folders[head], base)

    def source(self, path: str) -> ByteSource:
        return source_at(path)

    def points(self, name: str, width: int, usual: str = "") -> PointFile:
        if not 3 <= width <= 64:
            raise ValueError(f"points have 3 to 64 columns, not {width}")
        return PointFile(self.source(self.find(name, usual)), width)

    def image(self, name: str, size: Size = (0, 0), usual: str = "") -> Encoded:
        # A calibration is for the pixels as the sensor stored them.
        return Encoded(self.source(self.find(name, usual)), size, exif=False)


class Archived(Files):
    """Each member has a path below the tar's own, as if that were a folder."""

    def __init__(self, tar: str, members: dict[str, ByteSource], root: str) -> None:
        super().__init__(root)
        self.tar, self.members = tar, members
        self.known = set(map(os.path.dirname, members))

    def is_folder(self, path: str) -> bool:
        return path in self.known

    def listing(self, folder: str) -> set[str]:
        home = os.path.join(self.root, folder)
        return {name for head, name in map(os.path.split, self.members) if head == home}

    def find(self, name: str, usual: str = "") -> str:
        path = super().find(name, usual)
        inside = path.startswith(self.tar + os.sep)
        return path if inside else os.path.join(self.root, os.path.basename(path))

    def source(self, path: str) -> ByteSource:
        return self.members.get(path) or super().source(path)


def list_tar(path: str) -> dict[str, ByteSource]:
    """Each file of a tar, by its path below the tar's own."""
    whole = source_at(path)
    try:
        with tarfile.open(path, "r:") as tar:
            entries = tar.getmembers()
    except (tarfile.TarError, OSError, ValueError, RecursionError) as error:
        raise DataError(
            f"{path} cannot be read as a plain tar ({error}). Its files are read in place, so "
            "if it is compressed, decompress or unpack it first"
        ) from None
    members, links = dict[str, ByteSource](), {}
    for entry in entries:
        name = _within(path, entry.name, entry.name)
        if entry.issym() or entry.islnk():
            start = posixpath.dirname(entry.name) if entry.issym() else ""
            links[name] = _within(path, posixpath.join(start, entry.linkname), entry.name)
        elif entry.issparse():
            raise DataError(f"{path} holds {shown(entry.name)} as a sparse file; unpack it first")
        elif entry.isfile():
            members[name] = Span(whole, entry.offset_data, entry.size, name, name)
    return members | {name: members[to] for name, to in links.items() if to in members}


def _within(tar: str, name: str, member: str) -> str:
    name = posixpath.normpath(name.replace("\\", "/"))
    if posixpath.isabs(name) or name.split("/")[0] == "..":
        raise DataError(
            f"{tar} is refused: its member {shown(member)} leads outside the archive's folder. "
            "Pack it again from within the dataset's folder"
        )
    return os.path.normpath(os.path.join(tar, name))
