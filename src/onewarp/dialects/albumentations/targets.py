"""The arguments of one call, as arrays or as planned samples, whichever a transform needs."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ...geometry.boxes import area
from ...geometry.size import Size
from ...picture import Picture
from ...sample import Map, Objects, Sample
from ...sample.symmetry import as_pairs
from .frame import Frame
from .labels import POINT_COLUMNS, BboxParams, KeypointParams, Table, in_frame
from .masks import MaskUse, can_pack, pack_bits, unpack_bits

KINDS = {name: name for name in ("image", "images", "mask", "masks", "bboxes", "keypoints")}
KINDS |= {"volume": "images", "mask3d": "masks"}
IMAGES, MASKS = ("image", "images"), ("mask", "masks")
EXTRAS = "box_extras"  # the column for what follows a box's four numbers
NO_IMAGE = "pass an image by its name, as in transform(image=image)"


class Targets:
    """`data` has the arguments, with boxes and keypoints in the inner format.

    Our transforms plan on `frames()`, and a user's own works on `arrays()`. Each is made from the
    other only when it is asked for, so a run of ours renders once. Those that change only pixels
    plan on `images()`, so labels and masks that nothing moves stay as they came.
    """

    def __init__(
        self,
        data: dict[str, Any],
        additional: Mapping[str, str],
        boxes: BboxParams | None = None,
        keypoints: KeypointParams | None = None,
        mask_use: MaskUse = "values",
    ) -> None:
        self.data, self.additional = data, additional
        known = KINDS | {name: KINDS[kind] for name, kind in additional.items()}
        self.kinds = {name: kind for name, kind in known.items() if data.get(name) is not None}
        self.boxes, self.keypoints, self.mask_use = boxes, keypoints, mask_use
        self.tables: list[Table] = []
        self.log: list[tuple[Any, dict[str, Any]]] = []  # each transform that ran, and its params
        self.mirrored = False
        self._frames: list[Frame] = []
        self._has_labels = False  # whether masks, boxes and keypoints are in the frames too
        self._homes: dict[str, list[Frame]] = {}  # where each argument's parts are planned
        self._unchecked = bool(boxes and boxes.filters_by_size)

    def named(self, *kinds: str) -> list[str]:
        """The arguments of these kinds, those with the plain names first."""
        return [name for name, kind in self.kinds.items() if kind in kinds]

    def parts(self, name: str) -> Any:
        """An argument as a sequence of single images or masks."""
        return [self.data[name]] if self.kinds[name] in ("image", "mask") else self.data[name]

    @property
    def size(self) -> Size:
        if self._frames:
            return self._frames[0].size
        for name in self.named(*IMAGES):
            for image in self.parts(name):
                return size_of(image)
        raise ValueError(NO_IMAGE)

    @property
    def picture(self) -> Picture:
        return self.images()[0].sample.picture

    @property
    def sample(self) -> Sample:
        """The image with its masks and boxes."""
        return self.frames()[0].sample

    def mask(self) -> np.ndarray | None:
        """As it is now; for `masks`, where any of them is set."""
        sample = self.sample
        if "mask" in self._homes and "mask 0" in sample.maps:
            return sample["mask 0"]
        masks = [sample[name] for name in sample.maps if name.startswith("masks ")]
        return np.max(masks, 0) if masks else None

    def box_labels(self) -> Any:
        """The first label field, or else each box's fifth value."""
        extras = self.sample.objects.columns.get(EXTRAS)
        if extras is None or not extras.size:
            return []
        for table in self.tables:
            if table.name == "bboxes" and table.fields:
                return table.decoded(table.fields[0], extras[:, -len(table.fields)])
        return extras[:, 0]

    # The user's formats

    def pack(self) -> None:
        size, self.tables = self.size, []
        for kind, params in ("bboxes", self.boxes), ("keypoints", self.keypoints):
            if params:
                self.tables += [Table(name, params, name == kind) for name in self.named(kind)]
        for table in self.tables:
            table.pack(self.data, size)

    def unpack(self) -> dict[str, Any]:
        self.check(last=True)
        size, data = self.size, self.arrays()
        for table in self.tables:
            if table.name == "keypoints" and self.mirrored and table.pairs is None:
                table.warn_of_sides()
            table.unpack(data, size)
        return data

    def check(self, last: bool = False) -> None:
        """Drop the boxes and keypoints that the parameters no longer allow."""
        boxes, keypoints = self.boxes, self.keypoints
        if not self._has_labels:
            put_off = last and any(p and not p.check_each_transform for p in (boxes, keypoints))
            if self._unchecked or put_off:
                self._check_arrays(last)
            return
        for frame in self._frames:
            if not (frame.unchecked or last):
                continue
            frame.unchecked = False
            if boxes and boxes.filters and (last or boxes.check_each_transform):
                frame.sample = boxes.marked(frame.sample.select(boxes.keeps))
            if (
                keypoints
                and keypoints.remove_invisible
                and (last or keypoints.check_each_transform)
            ):
                frame.points = {n: p[in_frame(p, frame.size)] for n, p in frame.points.items()}

    def _check_arrays(self, last: bool) -> None:
        """The labels are planned by themselves, so that the images stay as they are."""
        if self.tables:
            labels = {table.name: self.data[table.name] for table in self.tables}
            blank = Sample(Picture(self.size, ()))
            only = Targets(labels, self.additional, self.boxes, self.keypoints)
            only._plan_labels(Frame(blank, has_image=False))
            only.check(last)
            self.data.update(only.arrays())
        self._unchecked = False

    # Planned

    def images(self) -> list[Frame]:
        """The frames that have an image."""
        if not self._frames:
            for name in self.named(*IMAGES):
                self._homes[name] = [Frame(as_sample(image)) for image in self.parts(name)]
                self._frames += self._homes[name]
            if not self._frames:
                raise ValueError(NO_IMAGE)
        return [frame for frame in self._frames if frame.has_image]

    def frames(self) -> list[Frame]:
        """The first has the image. Others have further images and boxes, and odd-sized masks."""
        if not self._has_labels:
            first = self.images()[0]
            for name in self.named(*MASKS):
                self._plan_masks(name, first.size)
            self._plan_labels(first)
        return self._frames

    def _plan_masks(self, name: str, size: Size) -> None:
        masks, home = self.parts(name), self._frames[0]
        if len(masks) and masks[0].shape[:2] != size:
            home = self._blank(masks[0].shape[:2])
        if self.mask_use == "moved" and can_pack(masks):
            masks = pack_bits(masks)
        maps: dict[str, Any] = {
            f"{name} {place}": Map(_read_only(mask), smooth=self.mask_use == "smooth")
            for place, mask in enumerate(masks)
        }
        home.sample, self._homes[name] = home.sample.replace(**maps), [home]

    def _plan_labels(self, first: Frame) -> None:
        self._frames, self._has_labels = self._frames or [first], True
        for place, name in enumerate(self.named("bboxes")):
            home = self._blank(first.size) if place else first
            objects = _as_objects(np.asarray(self.data[name], np.float64), first.size)
            home.sample, self._homes[name] = home.sample.with_parts(objects=objects), [home]
        for name in self.named("keypoints"):
            rows = np.asarray(self.data[name], np.float64)
            rows = rows if rows.size else rows.reshape(0, 2)
            if (missing := len(POINT_COLUMNS) - rows.shape[1]) > 0:
                rows = np.column_stack([rows, np.zeros((len(rows), missing))])
            first.points[name], self._homes[name] = rows, [first]
        first.drops_points = bool(self.keypoints and self.keypoints.remove_invisible)
        for table in self.tables:
            if table.pairs and (count := len(table.own_labels)):
                first.places = np.arange(count)
                for left, right in as_pairs(table.pairs, count):
                    first.places[[left, right]] = right, left

    def _blank(self, size: Size) -> Frame:
        channels = self._frames[0].sample.picture.channels
        self._frames.append(Frame(Sample(Picture(size, (), channels)), has_image=False))
        return self._frames[-1]

    # Rendered

    def arrays(self, planar: bool = False) -> dict[str, Any]:
        """Images are indexed as HWC, even if they are `planar` in memory."""
        for name, homes in self._homes.items():
            kind, sample = self.kinds[name], homes[0].sample if homes else None
            if kind in IMAGES:
                parts = [_image(frame.sample, planar) for frame in homes]
            elif sample is None:
                continue
            elif kind in MASKS:
                parts = self._masks(name, sample)
            elif kind == "bboxes":
                shares = sample.objects.boxes / np.array(sample.size[::-1] * 2, np.float64)
                parts = [np.concatenate([shares, sample.objects.columns[EXTRAS]], 1)]
            else:
                parts = [homes[0].points[name]]
            self.data[name] = self._joined(name, parts)
        if self._has_labels:
            self.mirrored |= self._frames[0].mirrored
            self._unchecked = any(frame.unchecked for frame in self._frames)
        self._frames, self._homes, self._has_labels = [], {}, False
        return self.data

    def _masks(self, name: str, sample: Sample) -> Any:
        given = self.parts(name)
        maps = [sample[key] for key in sample.maps if key.rpartition(" ")[0] == name]
        if len(maps) == len(given):
            return [new.astype(old.dtype, copy=False) for new, old in zip(maps, given, strict=True)]
        masks = unpack_bits(maps, len(given))
        if isinstance(given, np.ndarray):
            return masks.view(given.dtype)
        return [new.view(old.dtype) for new, old in zip(masks, given, strict=True)]

    def _joined(self, name: str, parts: Any) -> Any:
        if self.kinds[name] not in ("images", "masks"):
            return parts[0]
        if not isinstance(given := self.data[name], np.ndarray):
            return parts
        if not len(parts):
            return np.zeros((0, *self.size, *given.shape[3:]), given.dtype)
        return parts if isinstance(parts, np.ndarray) else np.stack(parts)

    def update(self, data: dict[str, Any], moved: bool) -> None:
        """Take what a user's transform made of `arrays()`."""
        self.data = data
        self._unchecked |= moved


class SampleTargets(Targets):
    """One of our samples, in a translated pipeline."""

    def __init__(self, sample: Sample, boxes: BboxParams | None) -> None:
        super().__init__(dict(sample.meta), {}, boxes)
        self._frames, self._has_labels = [Frame(sample)], True

    def mask(self) -> np.ndarray | None:
        sample = self.sample
        if sample.semantic is not None or sample.masks is None:
            return sample.semantic
        return sample.formatted(mask_stride=1, mask_ids=True).masks

    def box_labels(self) -> Any:
        return self.sample.objects.columns["labels"]


def as_sample(image: np.ndarray) -> Sample:
    """albumentations takes white from the type alone."""
    if not isinstance(image, np.ndarray):
        raise TypeError(f"an image must be a NumPy array; got {type(image).__name__}")
    white = np.iinfo(image.dtype).max if image.dtype.kind in "iu" else 1
    return Sample(image, peak=white, copy=False)


def _as_objects(rows: np.ndarray, size: Size) -> Objects:
    """A user's transform may have left boxes outside the image."""
    rows = rows if rows.size else rows.reshape(0, 4)
    boxes, columns = rows[:, :4], {EXTRAS: rows[:, 4:].copy()}
    if outside := len(rows) and (boxes.min() < 0 or boxes.max() > 1):
        whole, boxes = np.maximum(area(boxes), 1e-12), boxes.clip(0, 1)
        columns["visible"] = (area(boxes) / whole).astype(np.float32)
    objects = Objects.of({"boxes": (boxes * (size[::-1] * 2)).astype(np.float32), **columns})
    return objects.take(np.flatnonzero(columns["visible"] > 0)) if outside else objects


def size_of(image: Any) -> Size:
    """Of an HWC array, or of a CHW tensor."""
    height, width = image.shape[:2] if isinstance(image, np.ndarray) else image.shape[-2:]
    return height, width


def _read_only(array: np.ndarray) -> np.ndarray:
    """So that a sample need not copy it."""
    view = array.view()
    view.flags.writeable = False
    return view


def _image(sample: Sample, planar: bool) -> np.ndarray:
    if not planar or sample.picture.channels == 1:
        return sample.image
    return sample.formatted(layout="CHW").image.transpose(1, 2, 0)
