"""The keys of a COCO file that COCO itself does not have."""

import contextlib
import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import msgspec

from ...errors import DataError
from ..attributes import MAX_ATTRIBUTES, Attributes, column_name, scores_of, track_ids_of
from ..columns import Column, column_of, meta_of
from ..numerals import number

SCORES = ("score", "confidence")
TRACKS = ("track_id", "instance_id", "track_ids")
FRAMES = ("frame_id", "frame_index", "frame")
# Positions would not follow the picture, so they are left in the file unless they are asked for.
POSITIONS = re.compile(r"box|kpts|keypoint|point|poly|segm|mask|cent(er|re)|rle|corner|^dp_")
DIGIT = re.compile(rb"\d")
USUAL = ("license", "flickr_url", "date_captured", "num_keypoints")
TURNS = ("rotation", "angle")


class Decoder:
    """Decodes lists of one kind of entry, and learns their further keys as it meets them."""

    def __init__(self, base: type[msgspec.Struct], wanted: Collection[str] | None) -> None:
        self.base, self.wanted = base, wanted
        self.kept: dict[str, str] = {}  # from each further key to its field
        self.skipped: dict[str, str] = {}
        self.unread: set[str] = set()  # the skipped keys that held positions
        for key in sorted({*(wanted or ())} - {*base.__struct_fields__}):
            self.kept[key] = f"key_{len(self.kept)}"
        self._make()

    def __call__(self, text: bytes | msgspec.Raw) -> list[Any]:
        try:
            return self.decoder.decode(text)
        except msgspec.ValidationError as error:
            if "unknown field" not in str(error):
                raise
        entries = msgspec.json.decode(text, type=list[msgspec.Raw])
        for some in (entries[:1], entries):  # as a rule the first has them all
            for raw in some:
                self.learn(msgspec.json.decode(raw, type=dict[str, Any]))
            with contextlib.suppress(msgspec.ValidationError):
                return self.decoder.decode(text)
        return self.decoder.decode(text)

    def learn(self, entry: Mapping[str, Any]) -> None:
        if self.wanted is not None or entry.keys() <= self.known:
            return
        new = [key for key in entry if key not in self.known]
        if (count := len(self.kept) + len(self.skipped)) + len(new) > MAX_ATTRIBUTES:
            raise ValueError(
                f"it is past the limit of {MAX_ATTRIBUTES} further keys; pass keys=[] to skip them"
            )
        for place, key in enumerate(new, count):
            position = POSITIONS.search(key) and isinstance(entry[key], list | dict | None)
            (self.skipped if position or key in USUAL else self.kept)[key] = f"key_{place}"
        self._make()

    def _make(self) -> None:
        fields: list[Any] = [(field, Any, None) for field in self.kept.values()]
        fields += [(field, msgspec.Raw, None) for field in self.skipped.values()]
        self.known = {*self.base.__struct_fields__, *self.kept, *self.skipped}
        self.type: Any = msgspec.defstruct(
            self.base.__name__,
            fields,
            bases=(self.base,),
            rename={field: key for key, field in (self.kept | self.skipped).items()},
            forbid_unknown_fields=self.wanted is None,
        )
        self.decoder = msgspec.json.Decoder(list[self.type], strict=False)  # type: ignore[name-defined]

    def collect(self, entries: Sequence[Any], first: int, into: Attributes) -> None:
        for key, field in self.kept.items():
            into.extend(key, first, [getattr(entry, field, None) for entry in entries])
        for key in self.skipped.keys() - {*USUAL, *self.unread}:
            texts = (getattr(entry, self.skipped[key], None) for entry in entries)
            if any(text and DIGIT.search(text) for text in texts):
                self.unread.add(key)


def object_columns(given: Attributes, count: int, path: str, asked: bool) -> dict[str, Column]:
    values = given.columns(count, list)
    for turn in TURNS:
        if not asked and any(values.get(turn, ())):
            raise DataError(
                f"{path} gives its boxes `{turn}`, and does not say in which unit or about which "
                "point; pass its rows to ow.from_rows, or keys=[] for upright boxes"
            )
    columns = {}
    if key := next(filter(values.__contains__, SCORES), None):
        columns["scores"] = scores_of([number(str(value)) for value in values.pop(key)])
    if key := next(filter(values.__contains__, TRACKS), None):
        columns["track_ids"] = track_ids_of(values.pop(key))
    values.pop("video_id", None)
    return {column_name(key): column_of(each) for key, each in values.items()} | columns


def image_meta(given: Attributes, count: int, videos: Any) -> dict[str, Column]:
    values = given.columns(count, list)
    values.pop("image_id", None)
    if "video_id" in values:
        listed = (
            [each for each in videos if isinstance(each, dict)] if isinstance(videos, list) else []
        )
        names = {str(each.get("id")): each.get("name") or each.get("file_name") for each in listed}
        if len(set(map(str, names.values()))) < len(names):
            names = {}
        ids = values.pop("video_id")
        values["video"] = [None if id is None else str(names.get(str(id)) or id) for id in ids]
    if "video" in values and (key := next(filter(values.__contains__, FRAMES), None)):
        values["frame"] = values.pop(key)
    return {key: meta_of(each) for key, each in values.items()}
