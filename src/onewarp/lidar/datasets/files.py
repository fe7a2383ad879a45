"""Where a dataset's sensor files lie: below a folder, which may be in an archive."""

import fnmatch
import os
import posixpath

from ...datasets.problems import shown
from ...geometry.size import Size
from ...io.folders import Folder
from ...io.places import folder_at, is_folder, source_at
from ...picture import Encoded
from ..scans import PointFile

MAX_PATH = 1024
INFOS = "*_infos_*.pkl"


def has_infos(folder: Folder) -> bool:
    return bool(fnmatch.filter(folder.files(".pkl"), INFOS))


class Files:
    """Paths are from `root`. Of one written for another place, as much of the end as exists."""

    def __init__(self, root: str) -> None:
        self.root = root
        self._folders: dict[str, str] = {}

    def has_folder(self, name: str) -> bool:
        return is_folder(self._below(name))

    def listing(self, folder: str) -> set[str]:
        found = folder_at(os.path.join(self.root, folder))
        return {*found.files(), *(below.name for below in found.folders)}

    def find(self, name: str, usual: str = "") -> str:
        """A bare name lies in the folder `usual`."""
        if not isinstance(name, str) or len(name) > MAX_PATH or "\0" in name:
            raise ValueError(f"{shown(name)} is no file's path")
        head, base = posixpath.split(name.replace("\\", "/"))
        if (head := head or usual) not in self._folders:
            parts = head.split("/")
            tails = [head, *("/".join(parts[start:]) for start in range(1, len(parts)))]
            paths = [self._below(tail) for tail in tails]
            self._folders[head] = next(filter(is_folder, paths), paths[0])
        return os.path.join(self._folders[head], base)

    def _below(self, folder: str) -> str:
        """A URL is no path to normalise."""
        folder = os.path.normpath(folder)
        return self.root if folder == "." else os.path.join(self.root, folder)

    def points(self, name: str, width: int, usual: str = "") -> PointFile:
        if not 3 <= width <= 64:
            raise ValueError(f"points have 3 to 64 columns, not {width}")
        return PointFile(source_at(self.find(name, usual)), width)

    def image(self, name: str, size: Size = (0, 0), usual: str = "") -> Encoded:
        # A calibration is for the pixels as the sensor stored them.
        return Encoded(source_at(self.find(name, usual)), size, exif=False)
