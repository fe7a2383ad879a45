"""The preprocessor's functions on arrays, and the cache that gives a clip's frames one draw."""

import inspect
import os
import random
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...ops import Operator, Pipeline
from ...sample import Sample
from .arrays import Arrays, from_fields, has_plain_classes, labels_of, masks_of, present, resampled
from .fields import CLASSES, MASKS
from .geometry import TrueShape
from .labels import ScaleBoxesToPixelCoordinates
from .signatures import COPYING, FIELDS, LABELS_ONLY, PARAMETERS, PIXELS_ONLY, RESIZERS
from .table import STEPS, translate

Step = tuple[str, Mapping[str, Any]]
TRUE_SHAPE = "true_image_shape"


class PreprocessorCache:
    """Calls that share one, and equal steps, reuse the first call's draws."""

    def __init__(self) -> None:
        self._first: list[tuple[tuple[Operator, int], Sample]] = []

    def run(self, steps: Operator, sample: Sample, seed: int = 0, place: int = 0) -> Sample:
        """Equal steps at another `place` of one list have draws of their own."""
        for key, result in self._first:
            if key == (steps, place):
                return result.replay(sample)
        self._first.append(((steps, place), steps(sample, seed, position=place)))
        return self._first[-1][1]

    def clear(self) -> None:
        self._first.clear()


class Call(NamedTuple):
    """What all the steps of one call share."""

    seed: int | None
    cache: PreprocessorCache | None
    densepose_tables: str | os.PathLike[str] | None

    def run(
        self, steps: Sequence[Step], fields: Mapping[str, Any], place: int = 0
    ) -> dict[str, np.ndarray]:
        """The fields that the steps may have changed, and the true shape after a resizer."""
        names, given = {name for name, _ in steps}, present(fields)
        by_class = names & {"remap_labels", "drop_label_probabilistically"}
        if by_class and CLASSES in given and not has_plain_classes(given):
            raise ValueError(f"{min(by_class)} needs one number for each object's class")
        moves = not names <= {*PIXELS_ONLY, *LABELS_ONLY}
        pipeline = translate([{name: keywords} for name, keywords in steps])
        seed = random.getrandbits(63) if self.seed is None else self.seed
        sample = from_fields(given, moves, self.densepose_tables)
        result = (self.cache or PreprocessorCache()).run(pipeline, sample, seed, place)

        made = labels_of(result, given, in_pixels(pipeline))
        if "image" in given:
            copied = names <= {*COPYING, *LABELS_ONLY}
            made["image"] = result.image.astype(given["image"].dtype if copied else np.float32)
        if MASKS in given and moves:
            size = result.size if names & {*RESIZERS} else _mask_size(given, sample, result)
            made[MASKS] = resampled(masks_of(result), size).astype(given[MASKS].dtype)
        if shape := result.dialect_state(TrueShape):
            made[TRUE_SHAPE] = np.array(shape, np.int32)
        return made


class Function:
    """One of the preprocessor's functions. It is equal to its name, so either is its key."""

    def __init__(self, name: str) -> None:
        self.__name__, self.fields = name, FIELDS[name]
        first, *others = (PARAMETERS[field] for field in self.fields)
        kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
        own = [
            inspect.Parameter(key, kind, default=None if p.default is p.empty else p.default)
            for key, p in inspect.signature(STEPS[name]).parameters.items()
        ]
        seed = "random_seed" if name == "random_black_patches" else "seed"
        self._shared = seed, "preprocess_vars_cache", "densepose_tables"
        self.__signature__ = inspect.Signature(
            [
                inspect.Parameter(first, kind),
                *(inspect.Parameter(key, kind, default=None) for key in others),
                *own,
                *(inspect.Parameter(key, kind, default=None) for key in self._shared),
            ]
        )

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        """Each array that was given comes back, in the order of the parameters."""
        values = dict(self.__signature__.bind(*arguments, **keywords).arguments)
        arrays = {field: values.pop(PARAMETERS[field], None) for field in self.fields}
        given = {field: array for field, array in arrays.items() if array is not None}
        call = Call(*(values.pop(key, None) for key in self._shared))
        made = {**given, **call.run([(self.__name__, values)], given)}
        results = [made[field] for field in given]
        if self.__name__ in RESIZERS:
            return [*results, made[TRUE_SHAPE]]
        return results[0] if len(results) == 1 else tuple(results)

    def __eq__(self, other: object) -> bool:
        return self.__name__ == (other.__name__ if isinstance(other, Function) else other)

    def __hash__(self) -> int:
        return hash(self.__name__)

    def __repr__(self) -> str:
        return f"<function {self.__name__}>"


CALLABLES = {name: Function(name) for name in STEPS}


def in_pixels(pipeline: Pipeline) -> bool:
    return any(isinstance(op, ScaleBoxesToPixelCoordinates) for op in pipeline)


def _mask_size(given: Arrays, sample: Sample, result: Sample) -> tuple[int, int]:
    """Masks that are coarser or finer than their image stay so."""
    if given[MASKS].ndim != 3:
        return result.size
    scales = np.divide(given[MASKS].shape[1:], sample.size)
    if result.size == sample.size[::-1] != sample.size:  # after a quarter turn
        scales = scales[::-1]
    height, width = np.maximum(np.rint(scales * result.size), 1).astype(int).tolist()
    return height, width
