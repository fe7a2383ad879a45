"""COCO's metrics. hotcoco matches and accumulates; this gives it the samples in its terms."""

import itertools
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Any, Literal, get_args

import numpy as np

from ..geometry import rle
from ..geometry.boxes import area, to_format
from ..geometry.outlines import Outlines, ring_areas
from ..geometry.size import Size
from ..sample import Sample
from .dataset import Dataset

Measured = Literal["boxes", "masks", "keypoints", "rotated_boxes"]
IOU_TYPES = {"boxes": "bbox", "masks": "segm", "keypoints": "keypoints", "rotated_boxes": "obb"}
COCO_KEYPOINTS = 17
IOU_50, IOU_75 = 0, 5  # among the thresholds 0.5, 0.55, ..., 0.95

Annotation = dict[str, Any]


def evaluate(
    predictions: Sample | Iterable[Sample],
    data: Sequence[Sample],
    *,
    on: Measured | None = None,
    max_detections: int | None = None,
    sigmas: Sequence[float] | None = None,
) -> dict[str, float]:
    """COCO's metrics for results of `to_source`, one an image, against the labels of `data`.

    The keys are "AP", "AP50", "AP75", "APs", "APm", "APl", "AR1", "AR10", "AR100", "ARs", "ARm",
    "ARl", and such as "AP/person" for each class that has objects. They are for boxes; masks,
    keypoints and rotated boxes that both sides have follow as "masks/AP" and so on. With `on`,
    only that label is measured, under the plain keys. -1 means that there was nothing to find.

    `max_detections` of each class count in an image: by default 100, and 20 for keypoints.
    `sigmas` are the keypoints' tolerances: by default COCO's for 17, and else 1 / K each.
    """
    if on is not None and on not in get_args(Measured):
        raise ValueError(f"`on` is one of {get_args(Measured)}; got {on!r}")
    truths, areas = _truths(data)
    found = _matched([predictions] if isinstance(predictions, Sample) else predictions, truths)
    classes = _classes(data, truths, found.values())
    labeled = [label for label in IOU_TYPES if any(label in truth for truth in truths)]
    if on is None:
        wanted = [label for label in labeled if any(label in s for s in found.values())] or [
            "boxes"
        ]
    elif on not in labeled:
        raise ValueError(f"the data has no `{on}` to measure against")
    else:
        wanted = [on]
    metrics: dict[str, float] = {}
    for label in wanted:
        evaluation = _evaluation(label, truths, areas, found, len(classes))
        if label == "keypoints":
            _set_sigmas(evaluation.params, sigmas, [*truths, *found.values()])
        if max_detections is not None:
            fewer = [count for count in evaluation.params.max_dets[:-1] if count < max_detections]
            evaluation.params.max_dets = [*fewer, max_detections]
        prefix = "" if on or label == "boxes" else f"{label}/"
        metrics |= {prefix + key: value for key, value in _summary(evaluation, classes)}
    return metrics


def _key(sample: Sample) -> Hashable:
    """What tells an image from the others, in a prediction as in the data."""
    key = sample.meta.get("image_id", sample.path)
    if key is None:
        raise ValueError(
            'evaluate matches images by meta["image_id"], or else by path, and one has neither; '
            "take the samples from a dataset, such as from_rows gives"
        )
    return key


def _truths(data: Sequence[Sample]) -> tuple[list[Sample], list[np.ndarray]]:
    """Each image once, and its objects' areas. They are in the order of their ids, by which COCO
    breaks ties of score."""
    if not len(data):
        raise ValueError("evaluate needs data with at least one image")
    truths: dict[Hashable, tuple[Sample, np.ndarray]] = {}
    for index, sample in enumerate(data):
        areas = _areas(sample)
        if isinstance(data, Dataset) and (given := data.areas_of(index)) is not None:
            areas = np.where(given > 0, given, areas)
        first, _ = truths.setdefault(_key(sample), (sample, areas))
        if first.path != sample.path:
            raise ValueError(f"{first.path} and {sample.path} have one image_id, {_key(sample)!r}")
    keys = sorted(truths, key=lambda key: (isinstance(key, str), key))
    return [truths[key][0] for key in keys], [truths[key][1] for key in keys]


def _areas(sample: Sample) -> np.ndarray:
    """Of each object's outline or rotated box, else of its box."""
    objects = sample.objects
    up_to = np.cumsum([0, *ring_areas(objects.outlines)])
    outlined = np.diff(up_to[objects.outlines.objects])
    return np.where(outlined > 0, outlined, area(objects.boxes))


def _matched(predictions: Iterable[Sample], truths: list[Sample]) -> dict[int, Sample]:
    """By the place of their image. Those for other images are left out."""
    places = {_key(truth): place for place, truth in enumerate(truths)}
    found: dict[int, Sample] = {}
    strangers = 0
    for sample in predictions:
        check_prediction(sample)
        place = places.get(_key(sample))
        if place is None:
            strangers += 1
            continue
        truth, name = truths[place], sample.path or f"image {_key(sample)!r}"
        if sample.size != truth.size or (sample.path and sample.path != truth.path):
            raise ValueError(
                f"the prediction for {name} has the id of another image, {truth!r}; "
                "evaluate against the dataset that the predictions were made on"
            )
        if found.setdefault(place, sample) is not sample:
            raise ValueError(f"{name} has several predictions; merge them, or keep one")
    if strangers and not found:
        raise ValueError("none of the predictions is for an image of this data")
    return found


def check_prediction(sample: Sample) -> None:
    unscored = isinstance(sample, Sample) and len(sample.objects.boxes) and "scores" not in sample
    if not isinstance(sample, Sample) or sample.steps or unscored:
        raise ValueError(
            "each prediction is the result of to_source(boxes=, labels=, scores=), on a "
            f"sample that came from the dataset; got {sample!r:.200}"
        )


def _classes(data: object, truths: list[Sample], found: Iterable[Sample]) -> Sequence[str]:
    labels = np.concatenate([s.objects.columns["labels"] for s in (*truths, *found)])
    classes = getattr(data, "classes", None) or [*map(str, range(labels.max(initial=0) + 1))]
    if len(wrong := labels[(labels < 0) | (labels >= len(classes))]):
        raise ValueError(f"labels run from 0 to {len(classes) - 1}; got {wrong[0]}")
    return classes


def _evaluation(
    label: str,
    truths: list[Sample],
    areas: list[np.ndarray],
    found: dict[int, Sample],
    classes: int,
) -> Any:
    import hotcoco

    images = [{"id": n, "height": s.size[0], "width": s.size[1]} for n, s in enumerate(truths)]
    known, results = [], []
    for place, truth in enumerate(truths):
        crowd = truth.objects.columns["crowd"].astype(int).tolist()
        fields = {"area": areas[place].tolist(), "iscrowd": crowd}
        known += _annotations(truth, place, label, fields, _as_annotated)
    for place, sample in found.items():
        if not len(sample.objects.boxes):
            continue
        if label not in sample:
            raise ValueError(f"the prediction for {sample.path or _key(sample)} has no `{label}`")
        scores = sample.objects.columns["scores"].tolist()
        results += _annotations(sample, place, label, {"score": scores}, _run_lengths)
    for number, annotation in enumerate(known, 1):
        annotation["id"] = number
    categories = [{"id": number, "name": str(number)} for number in range(classes)]
    coco = hotcoco.COCO({"images": images, "annotations": known, "categories": categories})
    return hotcoco.COCOeval(coco, coco.load_res(results), IOU_TYPES[label])


def _annotations(
    sample: Sample,
    image: int,
    label: str,
    fields: dict[str, Iterable[Any]],
    segmentation: Callable[[Outlines, int, Size], Any],
) -> list[Annotation]:
    columns, count = sample.objects.columns, len(sample.objects.boxes)
    if not count:
        return []
    if label not in sample:
        raise ValueError(f"{sample.path or _key(sample)} has objects without `{label}`")
    fields["image_id"] = itertools.repeat(image, count)
    fields["category_id"] = columns["labels"].tolist()
    fields["bbox"] = to_format(columns["boxes"].astype(np.float64), "xywh").tolist()
    if label == "masks":
        shapes = sample.objects.shapes()
        fields["segmentation"] = [segmentation(shapes, n, sample.size) for n in range(count)]
    elif label == "keypoints":
        fields["keypoints"] = columns["keypoints"].reshape(count, -1).tolist()
        fields["num_keypoints"] = np.count_nonzero(columns["keypoints"][..., 2], 1).tolist()
    elif label == "rotated_boxes":
        fields["obb"] = columns["rotated_boxes"].tolist()
    return [dict(zip(fields, row, strict=True)) for row in zip(*fields.values(), strict=True)]


def _as_annotated(shapes: Outlines, place: int, size: Size) -> Any:
    """Polygons stay polygons, since COCO fills them by a rule of its own. It has no holes."""
    shape = shapes.take(np.array([place]))
    if not len(shape.points) or ring_areas(shape).min() < 0:
        return _run_lengths(shapes, place, size)
    return [ring.astype(np.float64).round(3).ravel().tolist() for ring in shape.to_rings()[0]]


def _run_lengths(shapes: Outlines, place: int, size: Size) -> Any:
    return rle.encode(rle.runs_inside(shapes, place, size), size)


def _set_sigmas(params: Any, sigmas: Sequence[float] | None, samples: list[Sample]) -> None:
    posed = [s.objects.columns["keypoints"] for s in samples if "keypoints" in s]
    counts = {points.shape[1] for points in posed if len(points)} or {COCO_KEYPOINTS}
    if sigmas is not None:
        counts.add(len(sigmas))
    if len(counts) > 1:
        raise ValueError(f"the data, predictions and sigmas differ in keypoints: {sorted(counts)}")
    (count,) = counts
    if sigmas is not None:
        params.kpt_oks_sigmas = [float(sigma) for sigma in sigmas]
    elif count != COCO_KEYPOINTS:
        params.kpt_oks_sigmas = [1 / count] * count


def _summary(evaluation: Any, classes: Sequence[str]) -> Iterator[tuple[str, float]]:
    evaluation.evaluate()
    evaluation.accumulate()
    tables, params = evaluation.eval, evaluation.params
    precision = tables["precision"][..., -1]  # IoU x recall x class x size
    recall = tables["recall"]  # IoU x class x size x detections
    sizes = [(place, name[0]) for place, name in enumerate(params.area_rng_lbl) if name != "all"]
    yield "AP", _mean(precision[..., 0])
    yield "AP50", _mean(precision[IOU_50, ..., 0])
    yield "AP75", _mean(precision[IOU_75, ..., 0])
    for place, size in sizes:
        yield f"AP{size}", _mean(precision[..., place])
    for place, count in enumerate(params.max_dets):
        yield f"AR{count}", _mean(recall[..., 0, place])
    for place, size in sizes:
        yield f"AR{size}", _mean(recall[..., place, -1])
    for label, name in enumerate(classes):
        if (value := _mean(precision[..., label, 0])) >= 0:
            yield f"AP/{name}" if classes.count(name) == 1 else f"AP/{name} ({label})", value


def _mean(values: np.ndarray) -> float:
    measured = values[values > -1]
    return float(measured.mean()) if len(measured) else -1.0
