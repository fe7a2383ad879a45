"""`preprocess`, and its map from functions to fields."""

import inspect
import itertools
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...errors import nearest
from .arrays import PER_OBJECT
from .calls import CALLABLES, Call, Function, PreprocessorCache, Step
from .fields import (
    BOXES,
    CONFIDENCES,
    DENSEPOSE,
    IMAGE_CLASSES,
    KEYPOINTS,
    MASKS,
    SCORES,
    VISIBILITIES,
    WEIGHTS,
)
from .signatures import DEPTHS, FIELDS, MASK_WEIGHTS

RESIZERS_ONLY = ("resize_pad_to_multiple", "resize_to_max_dimension")
FLIPS = ("random_horizontal_flip", "random_vertical_flip")
Keys = Sequence[str | None]


class Routed(NamedTuple):
    """One of our steps, and for each field that it reads, that field's key in `tensor_dict`."""

    step: Step
    keys: dict[str, str]


class Users(NamedTuple):
    """A function of the user's own."""

    function: Callable[..., Any]
    keywords: Mapping[str, Any]
    listed: Keys

    def run(self, tensors: Mapping[str, Any], cache: PreprocessorCache | None) -> dict[str, Any]:
        keywords = dict(self.keywords)
        if cache and "preprocess_vars_cache" in inspect.signature(self.function).parameters:
            keywords["preprocess_vars_cache"] = cache
        results = self.function(*(key and tensors[key] for key in self.listed), **keywords)
        results = results if isinstance(results, list | tuple) else [results]
        return dict(zip(filter(None, self.listed), map(np.asarray, results), strict=False))


def get_default_func_arg_map(
    include_label_weights: bool = True,
    include_label_confidences: bool = False,
    include_multiclass_scores: bool = False,
    include_instance_masks: bool = False,
    include_instance_mask_weights: bool = False,
    include_keypoints: bool = False,
    include_keypoint_visibilities: bool = False,
    include_dense_pose: bool = False,
    include_keypoint_depths: bool = False,
) -> dict[Any, Keys]:
    """For each function, the fields that it is given, in the order of its parameters."""
    included = {
        WEIGHTS: include_label_weights,
        CONFIDENCES: include_label_confidences,
        SCORES: include_multiclass_scores,
        MASKS: include_instance_masks,
        MASK_WEIGHTS: include_instance_mask_weights,
        KEYPOINTS: include_keypoints,
        VISIBILITIES: include_keypoint_visibilities,
        **dict.fromkeys(DENSEPOSE, include_dense_pose),
        **dict.fromkeys(DEPTHS, include_keypoint_depths),
    }

    def keys(first: str, *others: str) -> Keys:
        return first, *(field if included.get(field, True) else None for field in others)

    return {f: keys(*f.fields) for name, f in CALLABLES.items() if name not in RESIZERS_ONLY}


def preprocess(
    tensor_dict: Mapping[str, Any],
    preprocess_options: Sequence[tuple[Any, Mapping[str, Any]]],
    func_arg_map: Mapping[Any, Keys] | None = None,
    preprocess_vars_cache: PreprocessorCache | None = None,
    *,
    seed: int | None = None,
    densepose_tables: str | os.PathLike[str] | None = None,
) -> dict[str, Any]:
    """Run (function, keywords) pairs on one sample of arrays under TensorFlow's names.

    A function is one of ours, upstream's, their name, or your own if the map lists it. Without a
    `seed`, the draws come from Python's `random`.
    """
    tensors = dict(tensor_dict)
    if "image" in tensors:
        image = np.asarray(tensors["image"])
        if image.ndim != 4 or len(image) != 1:
            raise ValueError(f"`image` must be 1 x H x W x C; got shape {image.shape}")
        tensors["image"] = image[0]
    listed = get_default_func_arg_map() if func_arg_map is None else func_arg_map
    steps = [_resolved(*option, listed, tensors) for option in preprocess_options]
    call = Call(seed, preprocess_vars_cache, densepose_tables)
    # Our steps in a row on the same fields are one plan, and touch the pixels once.
    runs = itertools.groupby(steps, lambda step: step.keys if isinstance(step, Routed) else None)
    for place, (keys, run) in enumerate(runs):
        members: list[Any] = list(run)
        if keys is None:
            for users in members:
                tensors |= users.run(tensors, preprocess_vars_cache)
        else:
            fields = {field: tensors[key] for field, key in keys.items()}
            made = call.run([routed.step for routed in members], fields, place)
            tensors |= {key: made[field] for field, key in keys.items() if field in made}
    if "image" in tensors:
        tensors["image"] = tensors["image"][None]
    return tensors


def _resolved(
    function: Any,
    keywords: Mapping[str, Any],
    func_arg_map: Mapping[Any, Keys],
    tensors: Mapping[str, Any],
) -> Routed | Users:
    name = _name(function)
    upstreams = getattr(function, "__module__", "").startswith("object_detection.")
    own = function in func_arg_map and not (upstreams or isinstance(function, str | Function))
    by_name = {_name(key): keys for key, keys in func_arg_map.items()}
    if name not in by_name:
        raise ValueError(f"{name} is not in func_arg_map; {nearest(name, by_name)}")
    listed = func_arg_map[function] if own else by_name[name]
    for key in filter(None, listed):
        if key not in tensors:
            raise ValueError(f"{name} needs `{key}`, which tensor_dict lacks")
    if own or (callable(function) and name not in FIELDS):
        return Users(function, keywords, listed)
    keys = _routes(name, listed, tensors)
    if name in FLIPS and KEYPOINTS in keys and keys[KEYPOINTS] not in listed:
        # Upstream would not have seen them, so it asks for no permutation.
        slots = np.shape(tensors[keys[KEYPOINTS]])[1:2]
        if slots and keywords.get("keypoint_flip_permutation") is None:
            keywords = {**keywords, "keypoint_flip_permutation": [*range(*slots)]}
    return Routed((name, keywords), keys)


def _routes(name: str, listed: Keys, tensors: Mapping[str, Any]) -> dict[str, str]:
    """Where a step acts on `image` and the ground truth, fields that the map leaves out follow."""
    fields = FIELDS.get(name, ())  # a registered step has none
    if fields and any(listed[len(fields) :]):
        raise ValueError(f"{name} takes {len(fields)} fields, and func_arg_map has {len(listed)}")
    keys = {field: key for field, key in zip(fields, listed, strict=False) if key}
    if any(keys.get(field) != field for field in fields if field in ("image", BOXES, fields[0])):
        return keys
    usual = {"image", IMAGE_CLASSES, *PER_OBJECT} & tensors.keys() - {*keys.values()}
    return {**{field: field for field in usual}, **keys}


def _name(function: Any) -> str:
    return getattr(function, "__name__", None) or str(function)
