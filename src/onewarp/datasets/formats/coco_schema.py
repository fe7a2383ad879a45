"""What we read of a COCO file, and its decoding. Numbers may be strings, and most keys absent."""

import contextlib
import json
import math
import mmap
from collections.abc import Iterator
from typing import Annotated, Any

import msgspec

from ...errors import DataError

Id = int | float | str
Whole = Annotated[int, msgspec.Meta(ge=0, le=2**62)]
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


class Attributes(Entry):
    rotation: float | None = None  # CVAT's, in degrees clockwise about the box's centre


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
    attributes: Attributes | list[Any] | None = None
    dp_x: list[float] | None = None
    dp_y: list[float] | None = None
    dp_I: list[float] | None = None
    dp_U: list[float] | None = None
    dp_V: list[float] | None = None
    file_name: str | None = None  # of a panoptic map
    segments_info: list[dict[str, Any]] | None = None


class Document(Entry):
    images: list[Image]
    annotations: list[msgspec.Raw] | None = None
    categories: list[Category] | None = None


_ONE = msgspec.json.Decoder(Annotation, strict=False)
_MANY: Any = msgspec.json.Decoder(list[Annotation], strict=False)


class File:
    """A COCO file, mapped rather than read, so that it is never in memory beside its arrays."""

    def __init__(self, path: str) -> None:
        self.path = path
        with self._reading(), open(path, "rb") as file:
            self.mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            try:
                self.document = msgspec.json.decode(self.mapped, type=Document, strict=False)
            except msgspec.ValidationError:
                raise
            except msgspec.DecodeError:  # Python's own parser also takes NaN and a byte order mark
                plain = msgspec.json.encode(json.loads(self.mapped[:], strict=False))
                self.document = msgspec.json.decode(plain, type=Document, strict=False)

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
            with self._reading():
                try:
                    chunk = _MANY.decode(b"[%b]" % b",".join(some))
                except msgspec.ValidationError:
                    chunk = list(map(_alone, some))
            yield chunk

    def _forget(self) -> None:
        """Lets go of the pages that were read; the system still has them."""
        if hasattr(mmap, "MADV_DONTNEED"):
            self.mapped.madvise(mmap.MADV_DONTNEED)

    @contextlib.contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except RecursionError:
            raise DataError(f"{self.path} is nested past the limit of the JSON parser") from None
        except (OSError, ValueError, msgspec.DecodeError) as error:
            raise DataError(
                f"{self.path} cannot be read as COCO labels, a JSON object with `images`, "
                f"`annotations` and `categories`: {error}"
            ) from None


def _alone(raw: msgspec.Raw) -> Annotation | dict[str, Any]:
    try:
        return _ONE.decode(raw)
    except msgspec.ValidationError:
        fields = json.loads(bytes(raw))
        return fields if isinstance(fields, dict) else {}


def mended(fields: dict[str, Any]) -> tuple[Annotation, dict[str, Any]]:
    """The fields that can be understood, and those that cannot."""
    shape = msgspec.Raw(msgspec.json.encode(fields.pop("segmentation", None)))
    annotation, faults = Annotation(segmentation=shape), {}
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
