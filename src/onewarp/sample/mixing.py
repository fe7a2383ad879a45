"""Putting several samples together: every kind of label follows its own pixels."""

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING, TypedDict

import numpy as np

from ..errors import TargetError
from ..picture.picture import alike
from ..render import render
from .objects import Objects
from .occlusion import coverage, occlude
from .unmoved import Unmoved, join_later

if TYPE_CHECKING:
    from .sample import Sample, State


# In each of these, `sources` has the numbers that each sample's source images get.


def stacked(samples: Sequence["Sample"], sources: Sequence[range], occluding: bool) -> "State":
    """Samples laid one over another."""
    first, *others = samples = _comparable(samples)
    objects: Objects | Unmoved
    if occluding:
        objects = first.objects
        for other, numbers in zip(others, sources[1:], strict=True):
            below = occlude(objects, coverage(other.picture), refit=True)
            objects = Objects.join([below, other.objects], [range(numbers.start), numbers])
    else:
        objects = join_later([vars(sample)["objects"] for sample in samples], sources)
    maps = {
        name: map._replace(
            picture=map.picture.overlay([other.maps[name].picture for other in others])
        )
        for name, map in first.maps.items()
    }
    picture = first.picture.overlay([other.picture for other in others])
    return {
        "picture": picture,
        "objects": objects,
        "maps": maps,
        **_image_labels(samples),
    }


def blended(samples: Sequence["Sample"], sources: Sequence[range], weight: float) -> "State":
    """Labels cannot be blended, so maps of them come from the sample that shows more."""
    first, second = samples = _comparable(samples)
    maps = dict(second.maps if weight > 0.5 else first.maps)
    for name, map in first.maps.items():
        if map.interpolation != "nearest":
            maps[name] = map._replace(picture=map.picture.blend(second.maps[name].picture, weight))
    return {
        "picture": first.picture.blend(second.picture, weight),
        "objects": join_later([vars(sample)["objects"] for sample in samples], sources),
        "maps": maps,
        **_image_labels(samples, [1 - weight, weight]),
    }


def pasted(samples: Sequence["Sample"], sources: Sequence[range], mask: np.ndarray) -> "State":
    first, second = samples = _comparable(samples)
    choose, share = functools.partial(_choose, mask), np.count_nonzero(mask) / mask.size
    below, above = alike([first.picture, second.picture])
    maps = {
        name: map._replace(picture=map.picture.filter(choose, second.maps[name].picture))
        for name, map in first.maps.items()
    }
    parts = [occlude(first.objects, mask, refit=True), occlude(second.objects, ~mask, refit=True)]
    return {
        "picture": below.filter(choose, above),
        "objects": Objects.join(parts, sources),
        "maps": maps,
        **_image_labels(samples, [1 - share, share]),
    }


def _choose(mask: np.ndarray, below: np.ndarray, above: np.ndarray) -> np.ndarray:
    pixel = np.dtype((np.void, below.strides[1]))  # one copy a pixel, not one a channel
    np.copyto(below.view(pixel)[..., 0], above.view(pixel)[..., 0], where=mask)
    return below


def _of_one_type(samples: Sequence["Sample"], name: str) -> Sequence["Sample"]:
    """With a map in a type that holds the values of all of them."""
    maps = [sample.maps[name] for sample in samples]
    dtype = np.result_type(*(map.picture.dtype for map in maps))
    wide = [map._replace(picture=map.picture._replace(dtype=dtype)) for map in maps]
    return [s._with(maps={**s.maps, name: map}) for s, map in zip(samples, wide, strict=True)]


def _comparable(samples: Sequence["Sample"]) -> Sequence["Sample"]:
    names = samples[0].maps.keys()
    for sample in samples:
        if sample.maps.keys() != names:
            unshared = min(sample.maps.keys() ^ names)
            raise TargetError(
                f"it cannot mix a sample that has `{unshared}` with one that does not"
            )
    for name in names:
        samples = _of_one_type(samples, name)
    return _distinct_segments(samples) if "panoptic" in names else samples


def _distinct_segments(samples: Sequence["Sample"]) -> list["Sample"]:
    """Renumber panoptic ids that an earlier sample uses, so that two segments do not merge."""
    owned = [_segments(sample) for sample in samples]
    taken, seen, distinct = set().union(*owned), set[int](), []
    fresh = (id for id in range(1, 2**24) if id not in taken)
    for sample, ids in zip(samples, owned, strict=True):
        renumber = functools.partial(_renumber, {id: next(fresh) for id in sorted(ids & seen)})
        map, objects = sample.maps["panoptic"], sample.objects
        picture = map.picture._replace(dtype=np.promote_types(map.picture.dtype, np.int32))
        if ids & seen:
            picture = picture.filter(renumber)
            if "segment_ids" in objects.columns:
                objects = objects.with_columns(segment_ids=renumber(objects.columns["segment_ids"]))
        seen |= ids
        maps = {**sample.maps, "panoptic": map._replace(picture=picture)}
        distinct.append(sample._with(maps=maps, objects=objects))
    return distinct


def _segments(sample: "Sample") -> set[int]:
    ids = sample.objects.columns.get("segment_ids")
    if ids is None:
        ids = np.unique(render(sample.maps["panoptic"].picture))
    return set(ids.tolist()) - {0}


def _renumber(changes: dict[int, int], ids: np.ndarray) -> np.ndarray:
    renumbered = ids.copy()
    for old, new in changes.items():
        renumbered[ids == old] = new
    return renumbered


class ImageLabels(TypedDict, total=False):
    image_labels: np.ndarray | None
    image_scores: np.ndarray | None


def _image_labels(
    samples: Sequence["Sample"], shares: Sequence[float] | None = None
) -> "ImageLabels":
    """Image-level labels unite; image-level scores are weighed by how much of each shows."""
    fields: ImageLabels = {}
    if labels := [sample.image_labels for sample in samples if sample.image_labels is not None]:
        fields["image_labels"] = np.unique(np.concatenate(labels))
    if scores := [sample.image_scores for sample in samples if sample.image_scores is not None]:
        if len(scores) < len(samples):
            raise TargetError(
                "it cannot mix a sample that has `image_scores` with one that does not"
            )
        weights = _shares(samples) if shares is None else shares
        fields["image_scores"] = np.average(scores, 0, weights).astype(np.float32)
    return fields


def _shares(samples: Sequence["Sample"]) -> np.ndarray:
    owners = np.full(samples[0].size, len(samples))
    for place, sample in enumerate(samples):
        owners[coverage(sample.picture.without_fills())] = place
    return np.bincount(owners.ravel(), minlength=len(samples))[: len(samples)] + 1e-9
