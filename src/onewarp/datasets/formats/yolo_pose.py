"""YOLO's keypoints: as data.yaml declares them, or as the rows betray them."""

from typing import Any

import numpy as np

from ...errors import DataError
from ..draft import Draft
from ..problems import shown
from ..request import Request
from ..table import Skeleton
from ..text import MAX_KEYPOINTS
from .yolo_layout import Description
from .yolo_rows import Rows

ENOUGH = 8  # rows that all fit keypoints are no chance, as a few polygons may be


def checked_shape(shape: Any, file: str) -> tuple[int, int]:
    try:
        slots, width = map(int, shape)
    except (TypeError, ValueError):
        slots = width = 0
    if not 0 < slots <= MAX_KEYPOINTS or width not in (2, 3):
        cause = f"kpt_shape is [K, 2] or [K, 3], with K up to {MAX_KEYPOINTS:,}"
        raise DataError(f"{file}: {cause}; got {shown(shape)}")
    return slots, width


def implied_shape(rows: Rows, file: str, wanted: bool) -> tuple[int, int] | None:
    """Keypoints that nothing declares show as rows of one length whose points lie in their box."""
    length = int(np.median(rows.lengths)) if len(rows.lengths) else 0
    chosen, shape = rows.lengths == length, None
    if length > 5 and chosen.mean() > 0.9:
        boxes, rest = np.split(rows.block(chosen, length), [4], 1)
        shape, sure = _likeliest(boxes, rest, wanted)
        if shape and not sure and not wanted:
            raise DataError(
                f"the rows of {file} could be polygons, or boxes with {shape[0]} keypoints; pass "
                "task='segment' or task='pose'"
            )
    if wanted and not shape:
        raise DataError(f"{file} does not say how many keypoints a row has; pass kpt_shape=(K, 3)")
    return shape


def _likeliest(
    boxes: np.ndarray, rest: np.ndarray, wanted: bool
) -> tuple[tuple[int, int] | None, bool]:
    count, length = rest.shape
    # A prediction may end with its score.
    triples = rest[:, : length // 3 * 3].reshape(count, -1, 3)
    if length >= 3 and length % 3 < 2:
        flags, shape = triples[..., 2], (length // 3, 3)
        fits = _inside(boxes, triples[..., :2], flags >= 0.5) and (flags >= 0.5).any()
        if np.isin(flags, (0, 1, 2)).all() and not length % 3:
            if wanted or length % 2 or flags.max() == 2 or fits:
                return shape, True
        elif fits:  # confidences, unlike the points of a small polygon, have no part in the box
            edges = boxes[:, :2] + boxes[:, 2:] * 0.55
            if count >= ENOUGH or wanted or (flags > edges.max(1, keepdims=True)).any():
                return shape, False
    if length % 2:
        return ((length // 3, 3) if wanted and not length % 3 else None), False
    pairs = rest.reshape(count, -1, 2)
    if wanted or (
        length > 4 and count >= ENOUGH and _inside(boxes, pairs, np.asarray(pairs.any(2)))
    ):
        return (length // 2, 2), False
    return None, False


def _inside(boxes: np.ndarray, points: np.ndarray, seen: np.ndarray) -> bool:
    """Whether nearly every box lies in its image, and holds those of its points that are seen."""
    inside = (np.abs(points - boxes[:, None, :2]) <= boxes[:, None, 2:] * 0.55).all(2)
    framed = (np.abs(boxes[:, :2] - 0.5) + boxes[:, 2:] / 2 <= 0.51).all(1)
    return bool(((inside | ~seen).all(1) & framed).mean() > 0.9)


def add_keypoints(
    draft: Draft, rows: Rows, shape: tuple[int, int], described: Description, request: Request
) -> None:
    (slots, width), settings = shape, described.settings
    full = rows.lengths == 4 + slots * width
    given = rows.block(full, 4 + slots * width)[:, 4:].reshape(-1, slots, width)
    if width == 2:
        given = np.dstack([given, 2 * (given.any(2) & (given >= 0).all(2))])
    draft.columns["keypoints"] = points = np.zeros((len(full), slots, 3), np.float32)
    points[full] = given
    _add_names(draft, settings.get("kpt_names"), settings.get("skeleton"), slots)
    if (flips := settings.get("flip_idx")) and request.keypoint_pairs is None:
        order = [int(n) for n in flips if str(n).isdecimal()] if isinstance(flips, list) else []
        if sorted(order) != list(range(slots)) or any(order[b] != a for a, b in enumerate(order)):
            raise DataError(
                f"{described.file}: flip_idx must swap pairs among the {slots} keypoints; got "
                f"{shown(flips)}. Correct it, or pass keypoint_pairs="
            )
        draft.keypoint_pairs = [(a, b) for a, b in enumerate(order) if a < b]


def _add_names(draft: Draft, names: Any, edges: Any, slots: int) -> None:
    """One list, or one for each class number."""
    lists = names if isinstance(names, dict) else {"": names}
    lists = {str(key): tuple(map(str, it)) for key, it in lists.items() if isinstance(it, list)}
    if len(distinct := set(lists.values())) == 1 and len(only := distinct.pop()) == slots:
        draft.keypoint_names = only
    if edges and not any(map(str.isdecimal, lists)):
        shared = draft.keypoint_names or [f"point_{n}" for n in range(slots)]
        lists = {f"{label:g}": tuple(shared) for label in np.unique(draft.columns["labels"])}  # type: ignore[arg-type]
    for key, own in lists.items():
        if key.isdecimal() and len(own) <= slots:
            draft.skeletons[int(key)] = Skeleton.of(own, edges)
