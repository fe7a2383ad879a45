"""`SceneDataset`: a sequence of scenes, each kept as a few packed bytes until it is asked for."""

import contextlib
import functools
import hashlib
import json
import pickle
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, overload

import numpy as np

from ...codecs.headers import read_size
from ...datasets.problems import Problem, shown
from ...datasets.request import Request
from ...errors import DataError, nearest
from ...picture import Encoded
from ...sample import Sample
from ..cloud import Cloud
from ..scans import PointFile, Sweep
from ..scene import Scene
from ..scene_fields import sound_boxes

# For an image with no readable header and no declared size. Drawing it raises, naming the file.
UNREAD_SIZE = (900, 1600)


class Record(NamedTuple):
    lidar: PointFile | None
    sweeps: tuple[Sweep, ...]
    cameras: dict[str, tuple[Encoded, np.ndarray]]  # a size of (0, 0) is not known yet
    names: list[str]
    columns: dict[str, np.ndarray]
    meta: dict[str, Any]  # always "token"


class SceneDataset(Sequence[Scene]):
    """What `read_dataset` returns for a driving dataset. An object whose class is not among
    `classes` has the label -1."""

    def __init__(
        self, packed: Sequence[bytes], classes: Sequence[str], problems: Iterable[Problem] = ()
    ) -> None:
        # One block, so that workers share its pages; many small objects would be copied.
        self._bytes = np.frombuffer(b"".join(packed), np.uint8)
        self._starts = np.cumsum([0, *map(len, packed)])
        self.classes, self.problems = list(classes), list(problems)

    def __len__(self) -> int:
        return len(self._starts) - 1

    @overload
    def __getitem__(self, index: int) -> Scene: ...
    @overload
    def __getitem__(self, index: slice | Sequence[int] | np.ndarray) -> "SceneDataset": ...
    def __getitem__(self, index: Any) -> "Scene | SceneDataset":
        """One scene; or a dataset, for a slice, a list of places or an array of booleans."""
        if isinstance(index, slice) or np.ndim(index):
            rows = np.arange(len(self))[index if np.size(index) else slice(0)]
            return SceneDataset([self._packed(row) for row in rows], self.classes, self.problems)
        lidar, sweeps, cameras, names, columns, meta = self._record(index)
        paths = [lidar.name] if lidar else [source.path for source, _ in cameras.values()]
        return Scene._of(
            cloud=lidar and Cloud.of(lidar),
            sweeps=sweeps,
            members=Cameras(cameras),
            calibration={name: projection for name, (_, projection) in cameras.items()},
            columns={**columns, "labels": self._labels(names)},
            classes=tuple(self.classes),
            meta=meta,
            path=next(iter(paths), None),
        )

    def __repr__(self) -> str:
        problems = f", {len(self.problems):,} problems" * bool(self.problems)
        return f"<SceneDataset of {len(self):,} scenes, {len(self.classes)} classes{problems}>"

    @functools.cached_property
    def fingerprint(self) -> str:
        """A digest of the scenes' tokens and order and their objects' classes, on any machine."""
        digest = hashlib.sha256(json.dumps(self.classes).encode())
        for record in map(self._record, range(len(self))):
            digest.update(json.dumps([record.meta["token"], record.names]).encode())
        return digest.hexdigest()[:32]

    def labels_of(self, index: int) -> np.ndarray:
        """A scene's labels, without those that are -1."""
        labels = self._labels(self._record(index).names)
        return labels[labels >= 0]

    def join(self, *others: "SceneDataset") -> "SceneDataset":
        """These scenes, then the others'. Classes are matched by name, and new ones come last."""
        parts = [self, *others]
        return SceneDataset(
            [part._packed(row) for part in parts for row in range(len(part))],
            list(dict.fromkeys(name for part in parts for name in part.classes)),
            dict.fromkeys(problem for part in parts for problem in part.problems),
        )

    def _packed(self, index: int) -> bytes:
        row = range(len(self))[index]
        return self._bytes[self._starts[row] : self._starts[row + 1]].tobytes()

    def _record(self, index: int) -> Record:
        return pickle.loads(self._packed(index))  # what `Collector.add` packed, never a file

    def _labels(self, names: Sequence[str]) -> np.ndarray:
        labels = {name: label for label, name in enumerate(self.classes)}
        return np.array([labels.get(name, -1) for name in names], np.int64)


class Cameras(Mapping[str, Sample]):
    """Makes each camera when it is first used, so that a lidar pipeline opens no image."""

    def __init__(self, rig: dict[str, tuple[Encoded, np.ndarray]]) -> None:
        self._rig, self._made = rig, dict[str, Sample]()

    def __getitem__(self, name: str) -> Sample:
        if name not in self._made:
            source, projection = self._rig[name]
            if source.size == (0, 0):
                source = source._replace(size=UNREAD_SIZE)
                with contextlib.suppress(DataError):
                    source = source._replace(size=read_size(source))
            self._made[name] = Sample(source)._with(projection=projection)
        return self._made[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._rig)

    def __len__(self) -> int:
        return len(self._rig)

    def __repr__(self) -> str:
        return repr(dict(self))


class Collector:
    """Checks and packs the records that a reader finds."""

    def __init__(self, request: Request) -> None:
        self.request, self.known = request, len(request.problems)
        self.packed: list[bytes] = []
        self.names: set[str] = set()

    def add(self, record: Record, file: str, places: Sequence[str] | None = None) -> None:
        """`places` say where each object is in the file, if not simply in the record's order."""
        names, columns, token = record.names, record.columns, record.meta["token"]
        if any(len(column) != len(names) for column in columns.values()):
            raise ValueError("its objects' fields differ in length")
        for name, (_, projection) in record.cameras.items():
            if not np.isfinite(projection).all() or not np.linalg.det(projection):
                raise ValueError(f"the calibration of {shown(name)} has NaN or cannot be inverted")
        if not all(np.isfinite(pose).all() and np.isfinite(lag) for _, pose, lag in record.sweeps):
            raise ValueError("the pose or the time of a sweep has NaN")
        sound = sound_boxes(columns["boxes"])
        for row in np.flatnonzero(~sound).tolist():
            place = places[row] if places else f"object {row} of sample {token}"
            cause = f"its box is not finite or has no size: {columns['boxes'][row].round(3)}"
            self.request.report("box", file, place, cause)
        names = [name for name, kept in zip(names, sound, strict=True) if kept]
        columns = {name: np.array(column[sound]) for name, column in columns.items()}
        self.names.update(names)
        self.packed.append(pickle.dumps(record._replace(names=names, columns=columns), 5))

    def dataset(self, classes: Sequence[str], file: str) -> SceneDataset:
        """With the caller's classes if there are some, and else the format's."""
        wanted = self.request.classes
        if wanted is not None and (isinstance(wanted, str) or len(set(wanted)) < len(wanted)):
            raise ValueError(f"the classes are a list that names each once; got {wanted!r}")
        for name in sorted(set(wanted or ()) - {*classes, *self.names}):
            cause = f"it has no class {name!r}; {nearest(name, classes)}"
            self.request.report("class", file, None, cause)
        problems = self.request.problems[self.known :]
        return SceneDataset(self.packed, classes if wanted is None else wanted, problems)


@contextlib.contextmanager
def reading(file: str, place: str) -> Iterator[None]:
    """Name the file and the record when one is not as its format says."""
    try:
        with np.errstate(all="ignore"):  # NaN is looked for afterwards
            yield
    except DataError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
        cause = f"{shown(error.args[0])} is missing" if isinstance(error, KeyError) else error
        raise DataError(f"{file}, {place}: {cause}. Correct it, or write the file again") from None
