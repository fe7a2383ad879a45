"""`write_dataset`, over one module a format."""

import os
import pkgutil
import re
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from ...errors import DataWarning, nearest
from ...sample import Sample
from ..dataset import Dataset
from .pictures import Namer, image_file
from .staging import Destination

# Imported when needed; each is a `base.Writer`.
WRITERS = {
    "coco": "coco:CocoWriter",
    "yolo": "yolo:YoloWriter",
    "voc": "voc:VocWriter",
    "tfrecord": "tfrecord:TFRecordWriter",
    "recordio": "recordio:RecordIOWriter",
    "cvat": "cvat:CvatWriter",
    "labelme": "labelme:LabelMeWriter",
    "webdataset": "webdataset:WebDatasetWriter",
}


class Written(NamedTuple):
    path: str
    images: int
    objects: int
    lost: dict[str, int]  # what the format could not hold, and in how many images


def write_dataset(
    data: Iterable[Sample] | Mapping[str, Iterable[Sample]],
    path: str | os.PathLike[str],
    format: str,
    *,
    classes: Sequence[str] | Dataset | None = None,
    overwrite: bool = False,
    quality: int | None = 95,
    progress: Callable[[], object] | None = None,
    **options: Any,
) -> Written:
    """Write a dataset, any other samples, or a mapping from split to those, into a new folder.

    Samples that are not a `Dataset` need `classes`: the names, or the dataset that they came from.
    Untouched images are copied; others become JPEG of this `quality`, or PNG if it is None.
    `progress` is called after each image. YOLO takes `task=`, and records `shards=`.
    What the format cannot hold is named in one warning, and in the result's `lost`.
    """
    if format.lower() not in WRITERS:
        raise ValueError(f"onewarp cannot write {format!r}; {nearest(format, WRITERS)}")
    splits = dict(data) if isinstance(data, Mapping) else {"": data}
    for split in splits:
        if not re.fullmatch(r"(\w[\w-]{0,63})?", split) or (not split and len(splits) > 1):
            raise ValueError(f"a split's name is letters, digits, _ and -; got {split!r}")
    datasets = [part for part in splits.values() if isinstance(part, Dataset)]
    if classes is None and len(datasets) < max(1, len(splits)):
        raise TypeError("write_dataset needs classes=, the names, for samples that are no Dataset")
    known = datasets[0] if classes is None else classes
    if classes is None and any(part.classes != datasets[0].classes for part in datasets):
        raise ValueError("the splits have different classes; give them the same with .remap([...])")
    kind = pkgutil.resolve_name(f"{__name__}.{WRITERS[format.lower()]}")
    path, namer, images = os.path.abspath(os.path.expanduser(path)), Namer(), 0
    destination = Destination(path, overwrite)
    if isinstance(known, Dataset) and destination.replaced:
        for index in range(len(known)):
            destination.spare(known.path_of(index))
            destination.spare(known.where(index)[0])
    with destination.staged() as folder, kind(folder, known, **options) as writer:
        for split, samples in splits.items():
            writer.begin(split)
            for index, sample in enumerate(samples):
                destination.spare(sample.path)
                name = samples.name_of(index) if isinstance(samples, Dataset) else _name(sample)
                content, suffix = image_file(sample, quality, writer.pages)
                writer.add(sample, namer(name), suffix, content)
                images += 1
                if progress:
                    progress()
            writer.end()
        writer.finish()
    if writer.lost:
        lost = "; ".join(f"{what} (in {count:,} images)" for what, count in writer.lost.items())
        warnings.warn(f"the {format} format cannot hold {lost}", DataWarning, stacklevel=2)
    return Written(path, images, writer.objects, dict(writer.lost))


def _name(sample: Sample) -> str:
    return str(sample.meta.get("filename") or sample.path or "")
