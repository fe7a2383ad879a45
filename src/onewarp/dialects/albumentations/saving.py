"""Pipelines in albumentations' JSON and YAML, and its live objects, as ours."""

import json
import os
from collections.abc import Mapping
from typing import IO, Any

import numpy as np
import yaml

from ...errors import DataError, nearest
from ...io.text import read_text
from ...io.writing import replacing
from ...io.yamlfile import MAX_BYTES, parse_yaml
from ...pipeline.values import from_text
from .base import CLASSES, NAME, Lambda, Node
from .foreign import RARE, Foreign, is_real, real_class

File = str | os.PathLike[str] | IO[str]
NOT_ARGUMENTS = NAME, "params", "applied", "order"


def to_dict(transform: Node, on_not_implemented_error: str = "raise") -> dict[str, Any]:
    return transform.to_dict()


def from_dict(
    transform_dict: Mapping[str, Any], nonserializable: Mapping[str, Any] | None = None
) -> Any:
    """`nonserializable` has each `Lambda` by its name. Nothing is imported that a file names."""
    if not isinstance(transform_dict, Mapping) or "transform" not in transform_dict:
        raise ValueError("a saved pipeline has the key `transform`")
    return restored(transform_dict["transform"], nonserializable or {})


def restored(saved: Any, lambdas: Mapping[str, Any]) -> Node:
    if not isinstance(saved, Mapping) or not isinstance(saved.get(NAME), str):
        raise ValueError(f"a saved transform has a `{NAME}`; got {str(saved)[:200]}")
    name = saved[NAME]
    name = name.rpartition(".")[2] if name.startswith("albumentations.") else name
    if name == "Lambda":
        if saved.get("__name__") not in lambdas:
            raise ValueError(
                f"pass the Lambda as nonserializable={{{saved.get('__name__')!r}: ...}}"
            )
        return adopted(lambdas[saved["__name__"]])
    kind = class_named(name)
    unwanted = *NOT_ARGUMENTS, *getattr(kind, "_saves_too", ())
    arguments = {key: value for key, value in saved.items() if key not in unwanted}
    if isinstance(arguments.get("transforms"), list | tuple):
        arguments["transforms"] = [restored(each, lambdas) for each in arguments["transforms"]]
    try:
        return adopted(kind(**arguments))
    except TypeError as error:
        raise ValueError(f"{name}: {error}") from None


def class_named(name: str) -> Any:
    if name in RARE:
        return real_class(name)
    if name not in CLASSES:
        raise ValueError(f"no transform is named {name!r}; {nearest(name, [*CLASSES, *RARE])}")
    return CLASSES[name]


def adopted(transform: Any) -> Node:
    """Ours in place of one of albumentations' own objects, where we have the like."""
    if isinstance(transform, Node):
        return transform
    if not is_real(transform) or isinstance(transform, type):
        raise TypeError(f"{transform!r} is not a transform; make an instance, or use Lambda")
    name = type(transform).__name__
    if name not in CLASSES or not type(transform).__module__.startswith("albumentations."):
        return Foreign(transform)
    if name == "Lambda":
        functions = transform.custom_apply_fns.items()
        given = {kind: function for kind, function in functions if function.__name__ != "noop"}
        return Lambda(**given, name=transform.name, p=transform.p)
    if not hasattr(transform, "transforms") or name == "ColorJitter":
        return restored(transform.to_dict_private(), {})
    # What a container saves is incomplete, and its members may not be savable.
    arguments = {"p": transform.p, "transforms": transform.transforms}
    for key in "n", "replace", "channels", "is_check_shapes", "save_key":
        if key in vars(transform):
            arguments[key] = getattr(transform, key)
    if name in ("Compose", "ReplayCompose"):
        arguments["additional_targets"] = transform.additional_targets
        for kind, key in ("bboxes", "bbox_params"), ("keypoints", "keypoint_params"):
            if kind in transform.processors:
                arguments[key] = transform.processors[kind].params
    return CLASSES[name](**arguments)


def save(
    transform: Node,
    filepath_or_buffer: File,
    data_format: str = "json",
    on_not_implemented_error: str = "raise",
) -> None:
    """Write a file that albumentations reads too."""
    _check_format(data_format)
    saved = plain(transform.to_dict())
    text = json.dumps(saved) if data_format == "json" else yaml.safe_dump(saved)
    if isinstance(filepath_or_buffer, str | os.PathLike):
        with replacing(filepath_or_buffer) as file:
            file.write(text.encode())
    else:
        filepath_or_buffer.write(text)


def load(
    filepath_or_buffer: File,
    data_format: str = "json",
    nonserializable: Mapping[str, Any] | None = None,
) -> Any:
    """Read a saved pipeline. JSON and YAML are told apart by what the file holds."""
    _check_format(data_format)
    if isinstance(filepath_or_buffer, str | os.PathLike):
        name, text = filepath_or_buffer, read_text(filepath_or_buffer, MAX_BYTES)
    else:
        name, text = "the saved pipeline", filepath_or_buffer.read(MAX_BYTES)
    # JSON is YAML, but for its tabs; and that reader has the limits on size and depth.
    document = parse_yaml(text.replace("\t", " ") if text.lstrip()[:1] == "{" else text, name)
    try:
        return from_dict(typed(document), nonserializable)
    except ValueError as error:
        raise DataError(f"{name}: {error}") from None


def plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    return [plain(item) for item in value] if isinstance(value, list | tuple) else value


def typed(value: Any) -> Any:
    """With numbers and switches as what they spell, but not in names."""
    if isinstance(value, dict):
        names = "label_fields", "bbox_labels", "__name__", "__version__"
        return {key: item if key in names else typed(item) for key, item in value.items()}
    if isinstance(value, list):
        return [typed(item) for item in value]
    return from_text(value) if isinstance(value, str) else value


def _check_format(data_format: str) -> None:
    if data_format not in ("json", "yaml"):
        raise ValueError(f"data_format is 'json' or 'yaml'; got {data_format!r}")
