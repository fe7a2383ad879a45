"""`SceneDataset`: a sequence of scenes, each kept as a few packed bytes until it is asked for."""

import contextlib
import functools
import hashlib
import itertools
import json
import pickle
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from ...codecs import as_planned, measured
from ...datasets.base import BaseDataset
from ...datasets.problems import shown
from ...datasets.request import Request
from ...errors import DataError, nearest
from ...geometry.outlines import offsets
from ...picture import Encoded
from ...sample import Sample
from ..cloud import Cloud
from ..scans import PointFile, Sweep
from ..scene import Scene
from ..scene_fields import sound_boxes

# For an image with no readable header and no declared size. Rendering it raises, naming the file.
UNREAD_SIZE = (900, 1600)
IGNORED, DROPPED = -1, -2  # labels


class Record(NamedTuple):
    lidar: PointFile | None
    sweeps: tuple[Sweep, ...] | None  # None in a format that has none
    cameras: dict[str, tuple[Encoded, np.ndarray]]  # a size of (0, 0) is not known yet
    names: list[str]
    columns: dict[str, np.ndarray]
    meta: dict[str, Any]  # always "token"


class Records(NamedTuple):
    """Packed records in one block, so that workers share its pages."""

    packed: np.ndarray
    starts: np.ndarray
    labels: Mapping[str, int]  # by a class's name in the files
    unnamed: int = IGNORED  # the label of any other name
    classes: tuple[str, ...] = ()

    def record(self, row: int) -> Record:
        """With its objects' labels as a column, and without those that were dropped."""
        # What `Collector.add` packed, never a file.
        record = pickle.loads(self.packed[self.starts[row] : self.starts[row + 1]].data)
        labels = np.array([self.labels.get(name, self.unnamed) for name in record.names], np.int64)
        names, columns = record.names, {**record.columns, "labels": labels}
        if not (kept := labels != DROPPED).all():
            names = list(itertools.compress(names, kept))
            columns = {name: column[kept] for name, column in columns.items()}
        return record._replace(names=names, columns=columns)

    def sample(self, row: int, number: int) -> Scene:
        lidar, sweeps, cameras, _, columns, meta = self.record(row)
        paths = [lidar.name] if lidar else [source.path for source, _ in cameras.values()]
        return Scene._of(
            cloud=lidar and Cloud.of(lidar),
            sweeps=sweeps or (),
            has_sweeps=sweeps is not None,
            members=Cameras(cameras),
            calibration={name: projection for name, (_, projection) in cameras.items()},
            columns=columns,
            classes=self.classes,
            meta=meta,
            path=next(iter(paths), None),
        )

    def relabeled(self, labels: np.ndarray) -> "Records":
        """Objects of no class go when those of any class do."""
        new = {label: DROPPED if to < 0 else to for label, to in enumerate(labels.tolist())}
        return self._replace(
            labels={name: new.get(label, DROPPED) for name, label in self.labels.items()},
            unnamed=DROPPED if DROPPED in new.values() else self.unnamed,
        )

    def among(self, classes: Sequence[str]) -> "Records":
        """As part of a dataset with these classes, which may name what was ignored."""
        found = {name: label for label, name in enumerate(classes) if self.unnamed == IGNORED}
        return self._replace(labels={**found, **self.labels}, classes=tuple(classes))


class SceneDataset(BaseDataset[Scene, Records]):
    """What `read_dataset` returns for a driving dataset. An object whose class is not among
    `classes` has the label -1."""

    noun = "scenes"

    def __repr__(self) -> str:
        classes = f"{len(self.classes)} classes"
        return f"<SceneDataset of {len(self):,} scenes, {classes}{self._problem_count()}>"

    @functools.cached_property
    def fingerprint(self) -> str:
        """A digest of the scenes' tokens and order and their objects' classes, on any machine."""
        digest = hashlib.sha256(json.dumps(self.classes).encode())
        for record in map(self._record, range(len(self))):
            digest.update(json.dumps([record.meta["token"], record.names]).encode())
        return digest.hexdigest()[:32]

    def labels_of(self, index: int) -> np.ndarray:
        """A scene's labels, without those that are -1."""
        labels = self._record(index).columns["labels"]
        return labels[labels >= 0]

    def meta_of(self, index: int) -> dict[str, Any]:
        return self._record(index).meta

    def changed(self, **parts: Any) -> Self:
        classes, tables = parts.get("classes", self.classes), parts.pop("tables", self.tables)
        return super().changed(tables=[table.among(classes) for table in tables], **parts)

    def _record(self, index: int) -> Record:
        table, row, _ = self._locate(index)
        return table.record(row)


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
                    source = measured(source)
            else:
                source = as_planned(source)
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
        sweeps = record.sweeps or ()
        if not all(np.isfinite(pose).all() and np.isfinite(lag) for _, pose, lag in sweeps):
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
        classes = classes if wanted is None else wanted
        packed = np.frombuffer(b"".join(self.packed), np.uint8)
        records = Records(packed, offsets([len(record) for record in self.packed]), {})
        return SceneDataset([records.among(classes)], classes, problems)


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
