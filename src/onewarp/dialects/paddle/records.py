"""A sample's labels under Paddle's names, and a sample as one of Paddle's records and back."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...errors import TargetError
from ...geometry.boxes import area
from ...sample import Sample
from .formats import Masked, ordered_corners
from .rotated import Angles, Quads
from .state import im_shape, recorded, scale_factor

Record = dict[str, Any]

# Paddle's name for a column of one value an object, and its type there.
COLUMNS = {
    "gt_class": ("labels", np.int32),
    "gt_score": ("weights", np.float32),
    "is_crowd": ("crowd", np.int32),
    "difficult": ("difficult", np.int32),
    "gt_ide": ("gt_ide", np.int32),
    "gt_track_id": ("track_ids", np.int32),
    "keypoint_ignore": ("keypoint_ignore", np.int32),
}
# Paddle's name for a shape, and the column that tells that a sample has it.
SHAPES = {
    "gt_bbox": "boxes",
    "gt_keypoint": "keypoints",
    "gt_rbox": "rotated_boxes",
    "gt_poly": "outlined",
}
LABELS = {*COLUMNS, *SHAPES, "gt_segm", "semantic"}
FIELDS = {*LABELS, "image", "gt_rbox2poly", "ori_gt_bbox"}
NAMED = {*(own for own, _ in COLUMNS.values()), *SHAPES.values(), "quads", "visible"}
# What only onewarp reads in `meta`.
HIDDEN = ("image_id", "view", "video", "frame", "neg_category_ids", "not_exhaustive_category_ids")


class Edits(NamedTuple):
    """The fields that steps took out of the record, as encoders do, and the labels they added."""

    removed: frozenset[str] = frozenset()
    added: frozenset[str] = frozenset()


def edits_of(sample: Sample) -> Edits:
    return sample.dialect_state(Edits) or Edits()


def read(
    name: str, samples: Sequence[Sample], field: Callable[[str], Any], size: tuple[int, int]
) -> list[Any] | None:
    """One of Paddle's fields, with an entry an image; None if the samples lack it. `field` gives
    one of ours in that way, and masks are padded to `size`."""
    if name in COLUMNS:
        own, dtype = COLUMNS[name]
        shape = (-1,) if samples[0].output_format.rows else (-1, 1)
        return [_column(sample, own).astype(dtype).reshape(shape) for sample in samples]
    if name == "gt_bbox":
        return field("boxes")
    if name == "gt_keypoint":
        points = field("keypoints") or ()
        return [each[..., :2].reshape(len(each), 2 * each.shape[1]) for each in points]
    if name == "gt_segm":
        if any(len(s.objects.boxes) and "outlined" not in s.objects.columns for s in samples):
            raise TargetError("gt_segm needs polygons or masks; add gt_poly to data_fields")
        return [_masks(masks, size) for masks in field("masks") or ()]
    if name == "gt_rbox":
        angles = samples[0].dialect_state(Angles) or Angles()
        return [angles.written(boxes) for boxes in field("rotated_boxes") or ()]
    if name == "gt_rbox2poly":
        return [ordered_corners(boxes).reshape(-1, 8) for boxes in field("rotated_boxes") or ()]
    if name == "gt_poly":
        if quads := field("quads"):
            return [np.zeros((0, 8), np.float32) if q is None else q.reshape(-1, 8) for q in quads]
        return [
            [[ring.ravel().tolist() for ring in rings] for rings in polygons or ()]
            for polygons in field("polygons") or ()
        ]
    return field(name) if any(name in sample.objects.columns for sample in samples) else None


def entries_of(sample: Sample) -> Record:
    """What a record holds besides its image, its id and its labels."""
    entries = {key: value for key, value in sample.meta.items() if key not in HIDDEN}
    if {"center", "scale"} <= entries.keys():
        # CenterNet's encoder moves the boxes by these, and ours have moved already.
        height, width = sample.size
        entries |= {"center": np.array([width / 2, height / 2], np.float32), "scale": float(width)}
    return entries | {
        "h": sample.source_size[0],
        "w": sample.source_size[1],
        "im_shape": np.array(im_shape(sample), np.float32),
        "scale_factor": np.array(scale_factor(sample), np.float32),
    }


def as_record(sample: Sample, place: int) -> Record:
    """`place` is the `im_id` of a sample that has none."""
    record = {"im_file": sample.path, **entries_of(sample), **_labels(sample)}
    record |= {"im_id": np.array([sample.meta.get("image_id", place)]), "image": _image(sample)}
    removed = edits_of(sample).removed
    return {name: value for name, value in record.items() if name not in removed}


def from_record(record: Mapping[str, Any], sample: Sample, given: Mapping[str, Any]) -> Sample:
    """The sample after a step that was `given` its record, and returned `record`."""
    if not isinstance(record, Mapping) or not isinstance(record.get("image"), np.ndarray):
        raise TargetError(f"it must return a record with an `image`; got {record!r:.80}")
    labels, edits = _labels(sample), edits_of(sample)
    added = (record.keys() & LABELS) - labels.keys()
    labels_now = {name: record.get(name, labels.get(name)) for name in (*labels, *added)}
    result = _showing(sample, record["image"])
    same = all(_same(labels_now[name], values) for name, values in labels.items())
    if added or not same or result.size != sample.size:
        result = _relabeled(result, labels_now)
    entries = {
        name: value
        for name, value in record.items()
        if name not in {*labels_now, "image", "im_id", "im_file", "h", "w"}
        and value is not given.get(name)
    }
    for name in "im_shape", "scale_factor":  # which a step may have changed in place
        if name in record:
            entries[name] = tuple(np.ravel(record[name]).tolist())
    if result.size != sample.size and np.allclose(entries.get("im_shape", 0), im_shape(sample)):
        entries["im_shape"] = result.size
    removed = (edits.removed | given.keys()) - record.keys()
    return recorded(result, **entries).with_dialect_state(Edits(removed, edits.added | added))


def _image(sample: Sample) -> np.ndarray:
    return sample.formatted(flat=False).image  # rendered anew, so that the step may write to it


def _labels(sample: Sample) -> Record:
    """All that the sample has, and the user's own columns under their own names."""
    columns = sample.objects.columns
    names = [name for name, (own, _) in COLUMNS.items() if own in columns]
    names += [name for name, own in SHAPES.items() if own in columns]
    names += sorted(columns.keys() - NAMED)
    if "gt_ide" not in names and "track_ids" in columns:
        names.append("gt_ide")
    if np.all(columns["weights"] == 1):
        names.remove("gt_score")
    if masked := sample.dialect_state(Masked):
        names = [name for name in names if name != "gt_poly" or not masked.del_poly] + ["gt_segm"]
    names += sorted(edits_of(sample).added - {"semantic"})

    def field(name: str) -> list[Any] | None:
        if name == "polygons":
            return [sample.polygons]
        return [sample[name].copy()] if name in sample else None

    labels = {name: got[0] for name in names if (got := read(name, [sample], field, sample.size))}
    return labels | ({"semantic": sample["semantic"].copy()} if "semantic" in sample else {})


def _showing(sample: Sample, image: np.ndarray) -> Sample:
    image, channels = np.atleast_3d(image), sample.picture.channels
    layout = sample.output_format.layout
    if (image.shape[0] == channels) != (image.shape[2] == channels):  # the step may have permuted
        layout = "CHW" if image.shape[0] == channels else "HWC"
    image = np.ascontiguousarray(np.moveaxis(image, 0, -1) if layout == "CHW" else image)
    peak = sample.picture.peak if image.dtype.kind == "f" else None
    picture = Sample(image, peak=peak, copy=False).picture
    return sample.with_parts(picture=picture).formatted(layout=layout)


def _relabeled(sample: Sample, record: Record) -> Sample:
    """With the labels of a record in which things have moved."""
    lost = [name for name in sample.objects.moving() if name not in NAMED]
    if lost := [*lost, *(sample.maps.keys() - {"semantic"})]:
        raise TargetError(f"it moves things, and a record has no place for `{lost[0]}`")
    count, fields = len(record["gt_bbox"]), dict[str, Any]()
    for name in sorted(record.keys() - {"gt_bbox", "semantic"}):
        values = record[name]
        if len(values) != count:
            if name == "is_crowd" and not np.any(values):
                continue
            raise TargetError(f"it left {count} rows in `gt_bbox`, and {len(values)} in `{name}`")
        if name in COLUMNS:
            fields[COLUMNS[name][0]] = np.ravel(values)
        elif name == "gt_keypoint":
            fields["keypoints"] = _keypoints(np.reshape(values, (count, -1, 2)) if count else None)
        elif name == "gt_poly" and "quads" in sample:
            fields["quads"] = Quads(values)
        else:
            ours = {"gt_rbox": "rotated_boxes", "gt_poly": "polygons", "gt_segm": "masks"}
            fields[ours.get(name, name)] = values
    if "masks" in fields:  # steps after Poly2Mask look after these
        fields.pop("polygons", None)
    form = sample.output_format
    made = Sample(
        np.broadcast_to(np.uint8(0), sample.size),
        boxes=np.reshape(record["gt_bbox"], (-1, 4)),
        box_format=form.box_format,
        normalized=form.normalized,
        polygons=fields.pop("polygons", None),
        masks=fields.pop("masks", None),
        semantic=record.get("semantic"),
        semantic_fill=0 if "semantic" in record else None,
        columns=fields,
    )
    objects = made.objects._replace(symmetry=sample.objects.symmetry)
    if form.normalized and "keypoints" in objects.columns:
        points = objects.columns["keypoints"] * np.array([*sample.size[::-1], 1], np.float32)
        objects = objects.with_columns(keypoints=points)
    # Nothing says how the step moved things, so like a mix it has no way back to the source.
    moved = sample.with_parts(objects=objects, maps=made.maps).overlay(occlude=False)
    return moved.select(area(objects.boxes) > 0) if form.rows else moved


def _keypoints(points: np.ndarray | None) -> np.ndarray | None:
    """Paddle has no visibility; a point at the origin is an absent one."""
    return None if points is None else np.dstack([points, 2 * points.any(2)])


def _same(one: Any, other: Any) -> bool:
    if isinstance(other, list):
        return isinstance(one, list) and len(one) == len(other) and all(map(_same, one, other))
    return np.array_equal(one, other)


def _column(sample: Sample, name: str) -> np.ndarray:
    """Flags that the data lacks are 0, and tracks -1."""
    absent = -1 if name == "track_ids" else 0
    if name == "gt_ide" and name not in sample.objects.columns:
        name = "track_ids"
    if name in sample.objects.columns:
        return getattr(sample, name)
    return sample.output_format.padded(np.full(len(sample.objects.boxes), absent))


def _masks(masks: np.ndarray | None, size: tuple[int, int]) -> np.ndarray:
    if masks is None:
        return np.zeros((0, *size), np.uint8)
    if masks.shape[1:] != size:
        masks = np.pad(
            masks, [(0, 0), (0, size[0] - masks.shape[1]), (0, size[1] - masks.shape[2])]
        )
    return masks.view(np.uint8)
