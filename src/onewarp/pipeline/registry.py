"""The names by which pipeline files know operators. A file never imports or runs anything.

| Whose | Name |
| --- | --- |
| Ours | `Resize` |
| A dialect's, or shared by the dialects | `paddle.RandomCrop`, `common.CastImage` |
| A user's | `module:Slide`, or by hand `Slide` |
"""

import itertools
import weakref
from collections.abc import Callable
from typing import Any, TypeVar

from ..errors import nearest

Factory = TypeVar("Factory", bound=Callable[..., Any])
SCRIPT = "__main__"

# Version 1 wrote a user's operator by its bare name, which could be any name but these.
OURS_IN_VERSION_1 = {
    "Affine", "Affine3D", "AutoAugment", "AutoContrast", "BatchResize", "CLAHE", "CameraCrop",
    "CameraJitter", "CenterCrop", "ChannelOrder", "ColorJitter", "CopyPaste", "CoverageCrop",
    "Crop", "CutMix", "Cutout", "DepthMaps", "Downscale", "Elastic", "Equalize", "FillVelocities",
    "FilterBoxes", "FilterClasses", "FilterRange", "FilterUnseen", "FilterView", "Flip3D", "Format",
    "Gamma", "GaussianBlur", "Grayscale", "GridMask", "GridMosaic", "HSVJitter", "HSVShift",
    "HorizontalFlip", "InsideBoxes", "Invert", "IoUCrop", "JPEG", "KeepObjectsCrop", "KeepSensors",
    "Lens", "Letterbox", "Lighting", "MedianBlur", "MergeSweeps", "MixUp", "Mosaic", "MotionBlur",
    "Noise", "Normalize", "OneOf", "Operator", "Pad", "PadToAspect", "PadToMultiple", "PadToSize",
    "PasteObjects", "Perspective", "PhotometricDistort", "Pipeline", "PixelTransform",
    "PointColumns", "Posterize", "QuarterTurn", "RandAugment", "RandomCrop", "RandomOrder",
    "RandomSizeCrop", "Rescale", "Resize", "ResizeLongSide", "ResizeShortSide", "ResizedCrop",
    "ScaleJitter", "SceneOperator", "Sharpen", "ShufflePoints", "Solarize", "SomeOf", "SquareCrop",
    "Transpose", "VerticalFlip", "Voxelize", "ZoomOut",
}  # fmt: skip

_ours: dict[str, type] = {}
_former: dict[str, Callable[..., Any]] = {}
# Oldest first. They are not kept by name, since `dataclass` and pickle may yet rename them.
_users: weakref.WeakValueDictionary[int, type] = weakref.WeakValueDictionary()
_places = itertools.count()


def add(kind: type) -> None:
    """Every subclass of `Operator` is added as it is defined."""
    if not _is_ours(kind):
        _users[next(_places)] = kind
    elif not kind.__name__.startswith("_"):
        known = _ours.get(name_of(kind), kind)
        if known.__module__ != kind.__module__:
            raise TypeError(f"{known.__module__} and {kind.__module__} both define {name_of(kind)}")
        _ours[name_of(kind)] = kind


def former(name: str) -> Callable[[Factory], Factory]:
    """Mark the function that makes, from its saved arguments, an operator that no longer exists."""

    def keep(factory: Factory) -> Factory:
        _former[name] = factory
        return factory

    return keep


def name_of(kind: type) -> str:
    if not _is_ours(kind):
        return f"{_module(kind)}:{kind.__qualname__}"
    _, part, *inner = kind.__module__.split(".")
    return f"{inner[0]}.{kind.__name__}" if part == "dialects" else kind.__name__


def names_ours(name: str) -> bool:
    return name in _ours or name in _former


def find(name: str, users_first: bool = False) -> Callable[..., Any]:
    """What makes the operator of a name. `users_first` is how version 1 read a bare name."""
    ours = _ours | _former
    own = ours.get(name) or ours.get(f"common.{name}")
    if own and (not users_first or name in OURS_IN_VERSION_1 or "." in name):
        return own
    if found := _find_users(name) or own:
        return found
    known = [*ours, *(kind.__name__ for kind in _users.values())]
    raise ValueError(
        f"no operator is named {name!r}; {nearest(name, known)} Import your own before loading"
    )


def _find_users(name: str) -> type | None:
    """The latest definition counts, as after running a notebook's cell again."""
    module, _, path = name.rpartition(":")
    wanted = path.rpartition(".")[2] if module else name
    alike = [kind for kind in _users.values() if kind.__name__ == wanted]
    if exact := [kind for kind in alike if name_of(kind) == name]:
        return exact[-1]
    # What one program runs as its script, another imports by its name.
    fitting = [kind for kind in alike if module in ("", SCRIPT) or _module(kind) == SCRIPT]
    if len({_module(kind) for kind in fitting}) == 1:
        return fitting[-1]
    names = " or ".join(sorted({repr(name_of(kind)) for kind in alike}))
    if fitting:
        raise ValueError(f"{name!r} could be {names}; write one of those in the file")
    if alike:
        raise ValueError(f"{name!r} is not defined; import {module}, or write {names} in the file")
    if module:
        raise ValueError(f"no operator is named {name!r}; import its module before loading")
    return None


def _is_ours(kind: type) -> bool:
    return kind.__module__.startswith("onewarp.")


def _module(kind: type) -> str:
    return SCRIPT if kind.__module__ == "__mp_main__" else kind.__module__
