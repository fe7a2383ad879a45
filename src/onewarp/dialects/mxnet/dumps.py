"""Reading what `dumps()` wrote, where any entry may be JSON inside a string."""

import dataclasses
import json
import warnings
from typing import Any

from ...errors import nearest
from ...ops import Operator, Pipeline
from . import image
from .detection import DetBorrowAug
from .table import STEPS, translate

MAX_DEPTH = 32
MEMBERS = {"DetBorrowAug": "augmenter", "DetRandomSelectAug": "aug_list", "RandomOrderAug": "ts"}
JITTERS = ("brightness", "contrast", "saturation")


def loads(dump: Any, warn: bool = True) -> Pipeline:
    """The augmenters of one dump or of a list of dumps, as JSON text or already parsed."""
    dump = _parsed(dump)
    if not isinstance(dump, list):
        raise ValueError(f"expected a list of dumps; got {dump!r:.80}")
    steps = []
    for place, entry in enumerate([dump] if _is_one(dump) else dump, 1):
        try:
            steps.append(_step(entry, 0))
        except ValueError as error:
            raise ValueError(f"step {place}: {error}") from None
    pipeline = translate(steps)
    if warn and "DetRandomSelectAug" in str(steps):
        warnings.warn(
            "MXNet's dumps omit skip_prob, so each DetRandomSelectAug will always run. If "
            "rand_crop or rand_pad was under 1, build the list with CreateDetAugmenter instead",
            stacklevel=2,
        )
    return pipeline


def for_evaluation(pipeline: Pipeline) -> Pipeline:
    """Only the resizes, the cast and the normalisation, and no filter left to chance."""
    fixed = image.ResizeAug, image.ForceResizeAug, image.CastAug, image.ColorNormalizeAug
    ops: list[Operator] = []
    for op in pipeline:
        inner: Any = op.augmenter if isinstance(op, DetBorrowAug) else op
        if isinstance(inner, fixed):
            drawn = getattr(inner, "interp", None) == image.ANY
            changes: dict[str, Any] = {"interp": image.BICUBIC} if drawn else {}
            ops.append(DetBorrowAug(dataclasses.replace(inner, **changes)))
    return Pipeline(ops)


def _parsed(dump: Any) -> Any:
    try:
        while isinstance(dump, str):
            dump = json.loads(dump)
    except RecursionError:
        raise ValueError(f"it is nested past the limit of {MAX_DEPTH} levels") from None
    except json.JSONDecodeError as error:
        raise ValueError(f"it is not JSON: {error}") from None
    return dump


def _is_one(dump: Any) -> bool:
    return (
        isinstance(dump, list)
        and len(dump) == 2
        and isinstance(dump[0], str)
        and dump[0].isidentifier()
    )


def _step(dump: Any, depth: int) -> dict[str, Any]:
    if depth > MAX_DEPTH:
        raise ValueError(f"it is nested past the limit of {MAX_DEPTH} levels")
    if not _is_one(dump := _parsed(dump)):
        raise ValueError(f"a dump is [name, arguments or members]; got {dump!r:.80}")
    names = {name.lower(): name for name in STEPS}
    if (name := names.get(dump[0].lower())) is None:
        raise ValueError(f"there is no augmenter {dump[0]!r}; {nearest(dump[0], names)}")
    if isinstance(content := dump[1], dict):
        renamed = {"type": "typ"} if name == "CastAug" else {}
        return {name: {renamed.get(key, key): value for key, value in content.items()}}
    listed = content if isinstance(content, list) and name != "DetBorrowAug" else [content]
    members = [_step(member, depth + 1) for member in listed]
    if name == "ColorJitterAug":
        given = [arguments for member in members for arguments in member.values()]
        return {name: dict.fromkeys(JITTERS, 0) | {k: v for a in given for k, v in a.items()}}
    if name not in MEMBERS:
        raise ValueError(f"{dump[0]} takes a mapping of arguments; got {content!r:.80}")
    return {name: {MEMBERS[name]: members}}
