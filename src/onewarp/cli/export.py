"""`onewarp export`."""

import contextlib
import dataclasses
import os
import re
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from ..codecs import measured, picture_of
from ..datasets import Dataset
from ..datasets.writers import WRITERS, write_dataset
from ..datasets.writers.pictures import image_file
from ..dialects.config import Views
from ..errors import DataWarning
from ..io.sources import Memory
from ..ops import Pipeline, Tiles
from ..picture import Encoded, Picture, Pixels
from ..picture.coding import coding_of
from ..render import render
from ..render.cpu.renderer import as_type
from ..sample import Sample
from . import terminal
from .inputs import Epoch, Inputs, Json, Overwrite, Seed, Workers, name_of, shared_options
from .parallel import mapped, ray_cluster

FORMATS_WITH = {"task": ["yolo"], "shards": ["tfrecord", "webdataset"]}


@shared_options
def export(
    inputs: Inputs,
    out: Annotated[Path, Option("--out", "-o", help="The new dataset's folder.")],
    to: Annotated[str, Option(metavar="FORMAT", help=f"One of: {', '.join(WRITERS)}.")] = "coco",
    copies: Annotated[int, Option(min=1, help="How many augmented copies of each image.")] = 1,
    tile: Annotated[int | None, Option(min=1, help="Cut images into tiles of this size.")] = None,
    overlap: Annotated[float, Option(help="The share of a tile that the next one repeats.")] = 0.2,
    quality: Annotated[int, Option(min=1, max=100, help="For images that are changed.")] = 95,
    png: Annotated[bool, Option("--png", help="Write changed images as PNG, not JPEG.")] = False,
    task: Annotated[str | None, Option(help="For YOLO: detect, segment, pose or obb.")] = None,
    shards: Annotated[int | None, Option(min=1, help="For records: files a split.")] = None,
    seed: Seed = 0,
    epoch: Epoch = 0,
    workers: Workers = None,
    ray: Annotated[
        str | None, Option(metavar="ADDRESS", help="Work on Ray: auto, local, or an address.")
    ] = None,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Convert a dataset to another format, or write augmented or tiled copies of it."""
    augmented, options = bool(inputs.settings.pipeline.ops), dict[str, Any]()
    if copies > 1 and not augmented:
        raise ValueError("--copies would all be alike; give --recipe or --config")
    for name, value in ("task", task), ("shards", shards):
        if value and to.lower() not in FORMATS_WITH[name]:
            raise ValueError(f"--{name} is for --to {' or '.join(FORMATS_WITH[name])}")
        if value:
            options[name] = value
    whole, splits = _splits(inputs, augmented)
    whole = whole.data if isinstance(whole, Views) else whole
    if not isinstance(whole, Dataset):
        raise ValueError("export writes datasets of images, and this is another kind")
    options |= {"quality": None if png else quality, "classes": whole, "overwrite": overwrite}
    with contextlib.ExitStack() as stack:
        if ray and (augmented or tile):
            stack.enter_context(ray_cluster(ray))
        parts: dict[str, Iterable[Sample]] = {}
        total = 0
        for split, data in splits.items():
            source = Tiles(data, tile, overlap) if tile else data
            parts[split], total = data, total + len(source) * copies
            if augmented or tile:
                pipe = inputs.settings.pipeline
                copier = Copier(source, pipe, copies, seed, epoch, options["quality"])
                made = mapped(copier, range(len(source) * copies), workers, ray is not None)
                parts[split] = stack.enter_context(contextlib.closing(made))
        ticks = stack.enter_context(
            contextlib.closing(terminal.progress(range(total), total, "Writing"))
        )
        written = write_dataset(parts, out, to, progress=lambda: next(ticks), **options)
    if json:
        terminal.say_json(
            {**written._asdict(), "format": to.lower(), "splits": [*filter(None, parts)]}
        )
    else:
        amounts = terminal.count(written.images, "image"), terminal.count(written.objects, "object")
        terminal.say(f"Wrote {' and '.join(amounts)} to {out}")


def _splits(inputs: Inputs, augmented: bool) -> tuple[Any, dict[str, Any]]:
    """All the data, and its parts. Only a split that was named is augmented."""
    names = inputs.splits() if inputs.dataset else []
    if augmented or inputs.split or not names:
        named = names and inputs.split != "all"
        return inputs.data, {_plain(inputs.split or names[0]) if named else "": inputs.data}
    whole = inputs.read("all")
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        splits = {_plain(name): inputs.read(name).remap(whole.classes) for name in names}
    if (spare := len(whole) - sum(map(len, splits.values()))) > 0:
        left = terminal.count(spare, "image")
        terminal.warn(f"the splits leave out {left}; --split all exports every one")
    return whole, splits


def _plain(split: str) -> str:
    return re.sub(r"[^\w-]", "_", split)


@dataclasses.dataclass(frozen=True)
class Copier:
    """Makes the nth new sample: its labels, and its image as a file's bytes."""

    source: Sequence[Sample]
    pipe: Pipeline
    copies: int
    seed: int
    epoch: int
    quality: int | None

    def __call__(self, number: int) -> Sample:
        index, copy = divmod(number, self.copies)
        sample = self.source[index]
        result = self.pipe(sample, self.seed, self.epoch, self.source, position=number)
        content, suffix = image_file(_like_source(result, sample.picture), self.quality)
        stem = self._stem(index, sample)
        name = f"{stem}_{copy}{suffix}" if self.copies > 1 else stem + suffix
        maps = {
            key: map._replace(picture=map.picture.showing(Pixels(render(map.picture))))
            for key, map in result.maps.items()
        }
        return Sample._of(
            picture_of(measured(Encoded(Memory(content)))),
            result.objects,
            maps=maps,
            meta={**result.meta, "filename": name, "image_id": number + 1},
            image_labels=result.image_labels,
            image_scores=result.image_scores,
        )

    def _stem(self, index: int, sample: Sample) -> str:
        if isinstance(self.source, Views):
            name = name_of(self.source.data, index // self.source.per_image)
            return f"{os.path.splitext(name)[0]}_view{sample.meta['view']}"
        if not isinstance(self.source, Tiles):
            return os.path.splitext(name_of(self.source, index))[0]
        name = name_of(self.source.data, self.source.source_index(index))
        left, top = sample.to_source(boxes=[[0, 0, 1, 1]]).objects.boxes[0, :2]
        return f"{os.path.splitext(name)[0]}_x{left:.0f}_y{top:.0f}"


def _like_source(sample: Sample, source: Picture) -> Sample:
    """A file holds the levels of its source, so a pipeline's normalisation is undone."""
    picture, coding = sample.picture, coding_of(sample.picture)
    plain = (picture.dtype, picture.peak) == (source.dtype, source.peak) and not coding.steps
    if coding.peak is None or (plain and not coding.reversed):
        return sample
    levels = coding.decode(render(picture)) * (source.peak or 1)
    return Sample(as_type(levels, source.dtype))
