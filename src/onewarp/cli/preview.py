"""`onewarp preview`."""

from collections.abc import Iterator
from pathlib import Path
from random import Random
from typing import Annotated, Any

from PIL import Image
from typer import Option

from ..lidar.scene import Scene
from ..sample.group import samples_of
from ..visualize import contact_sheet
from . import reports, terminal
from .inputs import Epoch, Inputs, Json, Overwrite, Seed, name_of, shared_options, step_name

MOST = 400  # pictures on a sheet


@shared_options
def preview(
    inputs: Inputs,
    out: Annotated[Path, Option("--out", "-o", help="A .jpg or .png.")] = Path("preview.jpg"),
    count: Annotated[int, Option(min=1, max=MOST, help="How many samples, taken at random.")] = 12,
    index: Annotated[
        list[int] | None, Option(min=0, help="Show the sample at this place. Repeat it for more.")
    ] = None,
    steps: Annotated[bool, Option("--steps", help="Show one sample after each step.")] = False,
    cell: Annotated[int, Option(min=64, max=2048, help="Each picture's size, in pixels.")] = 448,
    seed: Seed = 0,
    epoch: Epoch = 0,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Save a contact sheet with the labels drawn, of a dataset as it is or after a pipeline."""
    reports.picture_format(out)
    reports.check_free(out, overwrite)
    if steps and not (inputs.recipe or inputs.config):
        raise ValueError("--steps needs a pipeline; give --recipe or --config")
    length = len(inputs.data)
    if index and max(index) >= length:
        raise ValueError(f"--index is from 0 to {length - 1} for this dataset; got {max(index)}")
    places = index or Random(seed).sample(range(length), 1 if steps else min(count, length))
    if steps:
        shown = [stage for place in places for stage in _stages(inputs, place, seed, epoch)]
    else:
        shown = results(inputs, index or sorted(places), seed, epoch)
    reports.save_picture(sheet(inputs, shown, cell), out)
    if json:
        terminal.say_json({"out": str(out), "pictures": [caption for caption, _ in shown]})
    else:
        terminal.say(f"Saved {terminal.count(len(shown), 'picture')} to {out}")


def results(inputs: Inputs, places: list[int], seed: int, epoch: int) -> list[tuple[str, Any]]:
    """Each sample after the pipeline, and its caption."""
    data, pipe = inputs.data, inputs.settings.pipeline
    return [
        (
            f"{place}: {name_of(data, place)}",
            pipe(data[place], seed, epoch, data, position=place, batch=place),
        )
        for place in places
    ]


def sheet(inputs: Inputs, shown: list[tuple[str, Any]], cell: int) -> Image.Image:
    if sum(max(len(getattr(item, "members", ())), 1) for _, item in shown) * cell**2 > 2**27:
        raise ValueError("the sheet would be too large to open; lower --count or --cell")
    captions, samples = zip(*shown, strict=True)
    bar = terminal.progress(samples, len(samples), "Drawing")
    return contact_sheet(bar, inputs.classes, captions=captions, cell=cell)


def _stages(inputs: Inputs, place: int, seed: int, epoch: int) -> Iterator[tuple[str, Any]]:
    data, before = inputs.data, inputs.data[place]
    yield f"{place}: {name_of(data, place)}{_contents(before)}", before
    stages = inputs.settings.pipeline.stages(before, seed, epoch, data, position=place, batch=place)
    for number, (op, sample) in enumerate(stages, 1):
        yield f"{number}. {step_name(op)}{_contents(sample)}", sample


def _contents(item: Any) -> str:
    if isinstance(item, Scene):
        return f", {terminal.count(len(item.boxes), 'object')}"
    samples = samples_of(item)
    sizes = ", ".join(dict.fromkeys(f"{s.size[1]} x {s.size[0]}" for s in samples))
    return f", {sizes}, {terminal.count(sum(len(s.objects.boxes) for s in samples), 'object')}"
