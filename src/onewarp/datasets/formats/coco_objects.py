"""Turning COCO's annotations into arrays, a chunk at a time."""

import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import msgspec
import numpy as np

from ...geometry import rle
from ..attributes import Attributes
from ..columns import Growing
from ..numerals import number
from ..problems import Kind, shown
from ..shapes import Drawn, Polygons, Runs
from .coco_keys import Decoder
from .coco_polygons import plain_polygons, rings_of, shape_of
from .coco_schema import Annotation, mended

NO_BOX = [math.nan] * 4


class Collector:
    """`images` and `labels` map the file's ids to rows, the latter with -1 for any other.

    It reports as `report(kind, id, cause, row)`."""

    def __init__(
        self,
        images: Mapping[Any, int],
        labels: Mapping[Any, int],
        sizes: np.ndarray,
        masks: bool,
        decoder: Decoder,
        report: Callable[[Kind, Any, str, int], None],
    ) -> None:
        self.images, self.known, self.sizes = images, labels, sizes
        self.masks, self.decoder, self.report = masks, decoder, report
        self.further = Attributes()
        whole = sorted(id for id in images if type(id) is int and abs(id) < 2**62)
        self.sorted_ids = np.array([*whole, 2**62], np.int64)
        self.sorted_rows = np.array([*map(images.get, whole), -2], np.int64)
        self.owners, self.labels, self.keys = (Growing(np.int64) for _ in range(3))
        self.boxes, self.crowd = Growing(np.float64, 4), Growing(bool)
        self.areas = Growing(np.float64)
        self.ids: list[Any] = []
        self.polygons, self.runs = Polygons(), Runs()
        self.points, self.point_counts = Growing(np.float32, 3), Growing(np.int64)
        # What few objects have, by their place.
        self.turns: dict[int, float] = {}
        self.surfaces: dict[int, np.ndarray] = {}
        self.ignored: list[int] = []
        self.bare: list[int] = []
        self.maps: dict[int, str] = {}  # panoptic files, by image

    def add(
        self,
        entries: Sequence[Annotation | dict[str, Any]],
        amend: Callable[[Annotation], None] | None,
    ) -> None:
        chunk, first = self._sound(entries), len(self.ids)
        if amend:
            for a in chunk:
                amend(a)
        self.ids += [
            f"number {first + n + 1}" if a.id is None else a.id for n, a in enumerate(chunk)
        ]
        owners = self._owners([a.image_id for a in chunk])
        self.decoder.collect(chunk, first, self.further)
        for n in [n for n, a in enumerate(chunk) if a.bbox_mode is not None]:
            if not _to_corner_and_size(chunk[n]):
                cause = f"its bbox_mode {shown(chunk[n].bbox_mode)} is not 0, 1 or 4"
                self.report("box", self.ids[first + n], cause, owners[n])
                owners[n] = -1
        labels = [self.known[a.category_id] for a in chunk]
        boxes = [a.bbox or NO_BOX for a in chunk]
        keys = self._outlines(chunk, owners, first) if self.masks else [-1] * len(chunk)
        for n, a in enumerate(chunk):
            if a.keypoints or a.attributes or a.ignore or a.dp_x:
                self._extras(a, first + n, owners[n])
            if owners[n] < 0 or labels[n] < 0 or not a.bbox or len(a.bbox) != 4:
                boxes[n] = self._doubted(a, first + n, owners[n], labels[n])
                owners[n] = -1 if boxes[n] is NO_BOX else owners[n]
        for column, values in ((self.owners, owners), (self.labels, labels), (self.keys, keys)):
            column.values.fromlist(values)
        self.boxes.add(np.fromiter(itertools.chain.from_iterable(boxes), np.float64))
        self.areas.add(_areas([a.area for a in chunk]))
        self.crowd.extend([bool(a.iscrowd) and not _is_brushed(a) for a in chunk])

    def drawn(self) -> Drawn | None:
        if not (self.keys.done() != -1).any():
            return None
        return Drawn(self.polygons.done(), self.runs.done())

    def _owners(self, ids: list[Any]) -> list[int]:
        """Rows, or -2 for no image. A large dict would miss the cache at every look-up."""
        if (wanted := np.array(ids, None if set(map(type, ids)) == {int} else object)).dtype == int:
            places = self.sorted_ids[:-1].searchsorted(wanted)
            if (self.sorted_ids[places] == wanted).all():
                return self.sorted_rows[places].tolist()
        return [self.images.get(id, -2) for id in ids]

    def _sound(self, entries: Sequence[Annotation | dict[str, Any]]) -> list[Annotation]:
        """One annotation an object: mended where need be, and a panoptic one in its segments."""
        chunk = []
        for entry in entries:
            if isinstance(entry, dict):
                entry, faults = mended(entry, self.decoder)
                row = self.images.get(entry.image_id, -1)
                faults.pop("attributes", None)
                for name, value in sorted(faults.items()):
                    cause = f"its `{name}` cannot be understood: {shown(value)}"
                    self.report("keypoints" if name == "keypoints" else "row", entry.id, cause, row)
                if faults.keys() - {"keypoints"}:
                    continue
            if entry.segments_info is None:
                chunk.append(entry)
                continue
            self.maps[self.images.get(entry.image_id, -1)] = entry.file_name or ""
            owned = {"image_id": entry.image_id, "segments_info": None}
            chunk += self._sound([segment | owned for segment in entry.segments_info])
        return chunk

    def _doubted(self, a: Annotation, place: int, row: int, label: int) -> list[float]:
        """Reports an object that cannot be used, or finds the box of one that has none."""
        kind: Kind
        if row == -1:  # its image was left out, and reported
            return NO_BOX
        if row < 0:
            kind, cause = "stray", f"no image has its image_id {shown(a.image_id)}"
        elif label < 0:
            kind, cause = "class", f"no category has its category_id {shown(a.category_id)}"
        elif a.bbox:
            kind, cause = "box", f"its bbox {shown(a.bbox)} is not four numbers"
        elif len(points := _points(a)):
            return [*points.min(0), *np.ptp(points, axis=0)]
        else:
            kind, cause = "box", "it has no bbox, nor an outline or keypoints to take one from"
        self.report(kind, self.ids[place], cause, row)
        return NO_BOX

    def _outlines(self, chunk: list[Annotation], owners: list[int], first: int) -> list[int]:
        """Stores the polygons and run lengths, and returns each object's key to them."""
        points, lengths, counts = plain_polygons([a.segmentation for a in chunk])
        keys = (len(self.polygons) + np.arange(len(chunk))).tolist()
        self.polygons.add(points, lengths, counts)
        for n in np.flatnonzero(counts == 0).tolist():
            keys[n] = self._unusual(chunk[n].segmentation, first + n, owners[n])
        return keys

    def _unusual(self, text: msgspec.Raw, place: int, row: int) -> int:
        shape = shape_of(text)
        if not shape or shape == [[]]:
            self.bare.append(place)
            return -1
        if isinstance(shape, dict):
            return self._runs(shape, place, row)
        rings, fault = rings_of(shape)
        if fault:
            self.report("outline", self.ids[place], fault, row)
        if not rings:
            return -1
        self.polygons.add(np.concatenate(rings), [len(ring) for ring in rings], [len(rings)])
        return len(self.polygons) - 1

    def _runs(self, mask: dict[str, Any], place: int, row: int) -> int:
        try:
            runs, size = rle.read_runs(mask)
            if row >= 0 and not self.sizes[row].all():
                self.sizes[row] = size  # the mask declares it, and decoding checks it
            if row >= 0 and size != tuple(self.sizes[row]):
                height, width = self.sizes[row]
                raise ValueError(f"its mask is {size[1]} x {size[0]}, its image {width} x {height}")
        except ValueError as error:
            self.report("outline", self.ids[place], str(error)[:200], row)
            return -1
        return self.runs.add(runs, size[0])

    def _extras(self, a: Annotation, place: int, row: int) -> None:
        if a.ignore:
            self.ignored.append(place)
        if isinstance(a.attributes, dict):
            if turn := a.attributes.pop("rotation", None):  # degrees clockwise about the centre
                self.turns[place] = math.radians(number(str(turn)))
            self.further.add(place, a.attributes)
        if a.keypoints and len(a.keypoints) % 3:
            cause = f"its {len(a.keypoints)} keypoint numbers are not (x, y, v) triples"
            self.report("keypoints", self.ids[place], cause, row)
        elif a.keypoints:
            self.points.extend(a.keypoints)
            self.point_counts.extend([0] * (place - len(self.point_counts.values)))
            self.point_counts.append(len(a.keypoints) // 3)
        if a.dp_x and a.bbox and len(a.bbox) == 4:
            lists = [each or [] for each in (a.dp_x, a.dp_y, a.dp_I, a.dp_U, a.dp_V)]
            if len(set(map(len, lists))) > 1 or not set(lists[2]) <= set(range(25)):
                cause = "its DensePose lists differ in length, or have a part outside 0 to 24"
                self.report("keypoints", self.ids[place], cause, row)
                return
            points = np.array(lists).T  # x and y run from 0 to 255 across the box
            points[:, :2] = points[:, :2] / 255 * a.bbox[2:] + a.bbox[:2]
            self.surfaces[place] = points[np.isfinite(points).all(1)].astype(np.float32)


def _to_corner_and_size(a: Annotation) -> bool:
    """Rewrites a box of Detectron2 as COCO and CVAT have it, if its mode is known."""
    mode, box = str(a.bbox_mode).removeprefix("BoxMode."), a.bbox or []
    if mode in ("0", "XYXY_ABS") and len(box) == 4:
        a.bbox = [box[0], box[1], box[2] - box[0], box[3] - box[1]]
    elif mode in ("4", "XYWHA_ABS") and len(box) == 5:
        a.bbox = [box[0] - box[2] / 2, box[1] - box[3] / 2, box[2], box[3]]
        a.attributes = {"rotation": -box[4] or 360}  # its degrees run the other way
    return mode in ("0", "1", "4", "XYXY_ABS", "XYWH_ABS", "XYWHA_ABS")


def _areas(given: list[Any]) -> np.ndarray:
    if not set(map(type, given)) <= {float}:
        given = [each if type(each) is float else number(str(each)) for each in given]
    areas = np.array(given, np.float64)
    return np.where((areas >= 0) & (areas < np.inf), areas, np.nan)


def _is_brushed(a: Annotation) -> bool:
    """CVAT, which alone writes `occluded` there, sets `iscrowd` on every mask to say "runs"."""
    if not isinstance(a.attributes, dict) or "occluded" not in a.attributes:
        return False
    return bytes(a.segmentation).lstrip().startswith(b"{")


def _points(a: Annotation) -> np.ndarray:
    """What an object without a box covers."""
    try:
        if isinstance(shape := shape_of(a.segmentation), dict):
            runs, size = rle.read_runs(shape)
            return rle.trace_runs(runs, size[0]).points
        if rings := rings_of(shape)[0]:
            return np.concatenate(rings)
        points = np.reshape(a.keypoints or [], (-1, 3))
    except ValueError:
        return np.zeros((0, 2))
    return np.concatenate([points[points[:, 2] > 0, :2] + side for side in (-0.5, 0.5)])
