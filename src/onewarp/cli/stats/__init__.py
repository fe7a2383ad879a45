"""`onewarp stats`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from .. import reports, terminal
from ..inputs import Epoch, Inputs, Json, Overwrite, Seed, Workers, shared_options
from ..parallel import mapped
from .bands import measure_bands
from .counting import Planner, Tally
from .page import page
from .summary import summarize

PART = 256  # samples that are counted together


@shared_options
def stats(
    inputs: Inputs,
    out: Annotated[Path, Option("--out", "-o", help="The page to write.")] = Path("stats.html"),
    batch_size: Annotated[int | None, Option(min=1, help="By default the config's, or 16.")] = None,
    bands: Annotated[
        int, Option(min=0, help="How many images to decode, for the mean and deviation of bands.")
    ] = 64,
    seed: Seed = 0,
    epoch: Epoch = 0,
    workers: Workers = None,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Plan a whole epoch, and write a page on what the model will see."""
    reports.check_free(out, overwrite)
    inputs.need_images("stats")
    summary = plan_epoch(inputs, batch_size, seed, epoch, workers)
    summary["bands"] = measure_bands(inputs.data, bands)
    reports.save(page(summary).encode(), out)
    if json:
        terminal.say_json({**summary, "out": str(out)})
        return
    objects, padding = summary["objects"], summary["padding"]
    terminal.say(f"Planned {terminal.count(summary['samples'], 'sample')} with {inputs.title}")
    terminal.say(f"Objects: {objects['before']:,} before, {objects['after']:,} after")
    terminal.say(
        f"Padding: {padding['in_images']:.1%} of an image, and {padding['in_batches']:.1%} of a "
        "batch to even it out"
    )
    for group in summary["bands"]:
        for name in "mean", "std":
            values = ", ".join(f"{value:.5g}" for value in group[name])
            terminal.say(
                f"{name} of {terminal.count(group['images'], group['dtype'] + ' image')}: {values}"
            )
    rows = [
        [step["name"], *(f"{step[name]:,}" for name in ("objects_in", "added", "lost"))]
        for step in summary["steps"]
    ]
    if rows:
        terminal.say()
        terminal.say_table(["Step", "objects in", "added", "lost"], rows)
        terminal.say()
    terminal.say(f"Saved {out}", "bold")


def plan_epoch(
    inputs: Inputs, batch_size: int | None, seed: int, epoch: int, workers: int | None
) -> dict[str, Any]:
    """The order and the draws are those of a loader with the same settings."""
    loader = inputs.loader(batch_size, seed=seed, workers=0)
    builder, length = loader.builder, max(PART // loader.batch_size, 1)
    jobs = list(loader.order.jobs(loader.order.beginning(epoch)))
    if not jobs:
        raise ValueError(f"epoch {epoch} has no whole batch; lower --batch-size")
    parts = [jobs[first : first + length] for first in range(0, len(jobs), length)]
    planner = Planner(
        builder.data,
        inputs.settings.pipeline,
        builder.batch_format.multiple,
        builder.partners == "group",
    )
    tally = Tally()
    for part in terminal.progress(mapped(planner, parts, workers), len(parts), "Planning"):
        tally.add(part)
    return summarize(tally, inputs) | {
        "seed": seed,
        "epoch": epoch,
        "batch_size": loader.batch_size,
    }
