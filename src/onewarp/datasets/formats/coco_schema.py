"""What we read of a COCO file, and its decoding. Numbers may be strings, and most keys absent."""

import contextlib
import json
import math
import mmap
import re
from collections.abc import Collection, Iterator
from typing import Annotated, Any

import msgspec

from ...errors import DataError
from ...io.places import source_at
from ...io.sources import File as LocalFile
from ...io.sources import fetch, length_of
from ..documents import decode_json, json_faults
from .coco_keys import Decoder

Id = int | float | str
Whole = Annotated[int, msgspec.Meta(ge=0, le=2**62)]
WANTED = "COCO labels, a JSON object with `images`, `annotations` and `categories`"
NO_SHAPE = msgspec.Raw(b"[]")
CHUNK = 512  # annotations that are Python objects at a time; few enough to stay in the CPU's cache


class Entry(msgspec.Struct, gc=False):
    pass


class Image(Entry):
    id: Id | None = None
    file_name: str | None = None
    coco_url: str | None = None  # LVIS has only this
    width: float | str | None = None
    height: float | str | None = None
    neg_category_ids: list[Whole] | None = None
    not_exhaustive_category_ids: list[Whole] | None = None


class Category(Entry):
    id: Id
    name: Id | None = None
    keypoints: list[Id] | None = None
    skeleton: Any = None


class Annotation(Entry):
    id: Id | None = None
    image_id: Id | None = None
    category_id: Id | None = None
    bbox: list[float] | None = None
    area: Any = None  # never trusted, so never a fault
    segmentation: msgspec.Raw = NO_SHAPE  # most of a file, and left to `coco_polygons`
    keypoints: list[float] | None = None
    iscrowd: bool | float | None = None
    ignore: bool | float | None = None
    attributes: dict[str, Any] | list[Any] | None = None  # CVAT's
    bbox_mode: int | str | None = None  # Detectron2's
    dp_x: list[float] | None = None
    dp_y: list[float] | None = None
    dp_I: list[float] | None = None
    dp_U: list[float] | None = None
    dp_V: list[float] | None = None
    file_name: str | None = None  # of a panoptic map
    segments_info: list[dict[str, Any]] | None = None


class Document(Entry):
    images: msgspec.Raw
    videos: Any = None
    annotations: list[msgspec.Raw] | None = None
    categories: list[Category] | None = None


class _Categories(Entry):
    categories: list[Category] | None = None


class _Images(Entry):
    images: list[Image]


class File:
    """A COCO file, mapped rather than read, so that it is never in memory beside its arrays.

    `keys` are the further keys to read; by default, all that are no positions.
    """

    def __init__(self, path: str, keys: Collection[str] | None = ()) -> None:
        self.path = path
        self.mapped = _mapped(path)
        self.document: Document = decode_json(self.mapped, path, Document, WANTED)
        self.image_keys, self.annotation_keys = Decoder(Image, keys), Decoder(Annotation, keys)

    def images(self) -> list[Image]:
        with json_faults(self.path, WANTED):
            return self.image_keys(self.document.images)

    def chunks(self) -> Iterator[list[Annotation | dict[str, Any]]]:
        """The annotations. One that does not fit the schema comes as a dict, for `mended`."""
        raws, self.document.annotations = self.document.annotations or [], None
        raws.reverse()
        self._forget()
        while raws:
            if len(raws) // CHUNK % 16 == 0:
                self._forget()
            some = raws[: -CHUNK - 1 : -1]
            del raws[-CHUNK:]
            with json_faults(self.path, WANTED):
                try:
                    chunk = self.annotation_keys(b"[%b]" % b",".join(some))
                except msgspec.ValidationError:
                    chunk = [_alone(raw, self.annotation_keys) for raw in some]
            yield chunk

    def _forget(self) -> None:
        """Lets go of the pages that were read; the system still has them."""
        if isinstance(self.mapped, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
            self.mapped.madvise(mmap.MADV_DONTNEED)


def read_categories(path: str) -> list[Category]:
    """Without the annotations, if it has its categories near its start or its end."""
    text = ends_of(path)
    with contextlib.suppress(ValueError, RecursionError, msgspec.ValidationError):
        if len(keys := list(re.finditer(r'"categories"\s*:\s*(?=\[\s*\{)', text))) == 1:
            listed = json.JSONDecoder().raw_decode(text, keys[0].end())[0]
            return msgspec.convert(listed, list[Category])
    return decode_json(_mapped(path), path, _Categories, WANTED).categories or []


def lists_images(path: str) -> bool:
    """For a file whose ends do not tell whether it is COCO's."""
    with contextlib.suppress(DataError):
        first = decode_json(_mapped(path), path, _Images).images[:1]
        return all(image.id is not None and (image.file_name or image.coco_url) for image in first)
    return False


def ends_of(path: str, length: int = 2**16) -> str:
    """The start and the end of a file, with a break between them that no JSON value spans."""
    source = source_at(path)
    with contextlib.suppress(DataError):
        ends, size = fetch(source, 0, 2 * length), length_of(source)
        if size > len(ends):
            ends = ends[:length] + b"\n\x01\n" + fetch(source, size - length)
        return ends.replace(b"\0", b"").decode(errors="replace")
    return ""


def _mapped(path: str) -> mmap.mmap | bytes:
    source = source_at(path)
    if not isinstance(source, LocalFile) or length_of(source) < 2**20:
        return fetch(source)
    with open(source.path, "rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def _alone(raw: msgspec.Raw, decoder: Decoder) -> Annotation | dict[str, Any]:
    try:
        return decoder(b"[%b]" % bytes(raw))[0]
    except msgspec.ValidationError:
        fields = json.loads(bytes(raw))
        return fields if isinstance(fields, dict) else {}


def mended(fields: dict[str, Any], decoder: Decoder) -> tuple[Annotation, dict[str, Any]]:
    """The fields that can be understood, and those that cannot."""
    shape = msgspec.Raw(msgspec.json.encode(fields.pop("segmentation", None)))
    decoder.learn(fields)
    further = {field: fields.get(key) for key, field in decoder.kept.items()}
    annotation, faults = decoder.type(segmentation=shape, **further), {}
    for name in fields.keys() & Annotation.__struct_fields__:
        value = fields[name]
        if isinstance(value, list) and name in ("bbox", "keypoints"):
            value = flat(value)
        with contextlib.suppress(msgspec.ValidationError):
            parsed = msgspec.convert({name: value}, Annotation, strict=False)
            setattr(annotation, name, getattr(parsed, name))
            continue
        faults[name] = fields[name]
    return annotation, faults


def flat(values: list[Any]) -> list[Any]:
    """Some tools write each point as a list of its own, and NaN as null."""
    parts = (each for value in values for each in (value if isinstance(value, list) else [value]))
    return [math.nan if each is None else each for each in parts]
