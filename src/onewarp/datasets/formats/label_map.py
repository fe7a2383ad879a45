"""The label maps of TensorFlow's Object Detection API."""

from typing import Any, NamedTuple

from ...errors import DataError
from ..problems import shown
from ..prototext import Message, read_prototext


class LabelMap(NamedTuple):
    classes: list[str]  # in the order of their ids; display names where there are any
    ids: list[int]
    by_text: dict[str, int]  # from a name or a display name to its id
    keypoint_names: list[str] | None = None
    ancestors: dict[int, list[int]] = {}


def read_label_map(path: str) -> LabelMap:
    items = read_prototext(path).get("item", [])
    if not items or not all(isinstance(item, dict) for item in items):
        raise DataError(f'{path} is not a label map, a run of item {{ id: 1 name: "..." }}')
    names: dict[int, str] = {}
    by_text: dict[str, int] = {}
    points, ancestors = {}, {}
    for item in items:
        id = _last(item, "id")
        texts = [str(_last(item, key)) for key in ("display_name", "name") if item.get(key)]
        if type(id) is not int or id < 0 or (id == 0 and "background" not in texts):
            raise DataError(
                f"{path} gives {shown(texts[0]) if texts else 'an item'} the id {shown(id)}; ids "
                'are whole numbers from 1, and only "background" may have 0'
            )
        names.setdefault(id, next(filter(None, texts), str(id)))
        by_text |= {text: max(id, by_text.get(text, 0)) for text in texts}
        ancestors[id] = item.get("ancestor_ids", [])
        for point in item.get("keypoints", []):
            if isinstance(point, dict) and type(_last(point, "id")) is int:
                points[_last(point, "id")] = str(_last(point, "label"))
    ids = sorted(names.keys() - {0})
    whole = sorted(points) == list(range(len(points)))
    keypoints = [points[n] for n in range(len(points))] if points and whole else None
    return LabelMap([names[id] for id in ids], ids, by_text, keypoints, ancestors)


def _last(message: Message, key: str) -> Any:
    return (message.get(key) or [None])[-1]
