"""`onewarp bench`."""

import itertools
import time
from collections.abc import Callable, Iterator
from typing import Annotated, Any

from typer import Option

from ..loading import Loader
from . import terminal
from .inputs import Inputs, Json, Workers, shared_options

STAGES = "planning", "decoding", "rendering"
LARGEST = 32  # a config written for a TPU pod has batches of gigabytes


@shared_options
def bench(
    inputs: Inputs,
    seconds: Annotated[float, Option(min=0, help="How long each of the two parts runs.")] = 3.0,
    batch_size: Annotated[
        int | None, Option(min=1, help=f"By default the config's, up to {LARGEST}; or else 16.")
    ] = None,
    workers: Workers = None,
    json: Json = False,
) -> None:
    """Time planning, decoding and rendering on one core, then the whole loader.

    Without `--recipe` or `--config` it runs the affine recipe.
    """
    if not inputs.config:
        inputs.recipe = inputs.recipe or "affine"
    batch_size = batch_size or min(inputs.settings.options.get("batch_size", 16), LARGEST)
    if not json:
        terminal.say(f"Timing {inputs.title} on {terminal.count(len(inputs.data), 'image')}")
    with terminal.err.status("Timing one core"):
        costs, files = stage_costs(inputs.loader(batch_size, workers=0), seconds)
    with terminal.err.status("Timing the loader"), inputs.loader(batch_size, workers) as loader:
        rate = images_per_second(loader, seconds)
    total = sum(costs.values())
    if json:
        one_core = {f"{stage}_ms": round(cost, 4) for stage, cost in costs.items()}
        one_core |= {"total_ms": round(total, 4), "files_decoded_per_image": round(files, 3)}
        whole = {"workers": loader.workers, "batch_size": loader.batch_size}
        terminal.say_json(
            {"one_core": one_core, "loader": {**whole, "images_per_second": round(rate, 1)}}
        )
        return
    rows = [
        [name, f"{ms:.2f}", f"{ms / total:.0%}"] for name, ms in {**costs, "all": total}.items()
    ]
    terminal.say()
    terminal.say_table(["CPU time", "ms an image", "share"], rows)
    terminal.say()
    terminal.say(
        f"One core: {1000 / total:,.0f} images a second, {files:.2f} files decoded for each"
    )
    terminal.say(
        f"Loader:   {rate:,.0f} images a second, with {terminal.count(loader.workers, 'worker')} "
        f"and batches of {loader.batch_size}",
        "bold",
    )


def stage_costs(loader: Loader, seconds: float) -> tuple[dict[str, float], float]:
    """For a loader with no workers: each stage's CPU ms an image, and files decoded an image."""
    spent = dict.fromkeys(STAGES, 0.0)

    def timed(stage: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def run(*arguments: Any) -> Any:
            start, result = time.thread_time(), function(*arguments)
            spent[stage] += time.thread_time() - start
            return result

        return run

    batches = _warmed(loader, seconds)
    builder: Any = loader.builder
    builder.plan_all = timed("planning", builder.plan_all)
    builder.decoder.load = timed("decoding", builder.decoder.load)
    start, decoded = time.thread_time(), loader.decoded
    images = _run(batches, seconds)
    spent["rendering"] = time.thread_time() - start - sum(spent.values())
    costs = {stage: 1000 * total / images for stage, total in spent.items()}
    return costs, (loader.decoded - decoded) / images


def images_per_second(loader: Loader, seconds: float) -> float:
    """By the clock, once the kernels are loaded and the workers have started."""
    batches = _warmed(loader, seconds)
    start = time.perf_counter()
    return _run(batches, seconds) / (time.perf_counter() - start)


def _warmed(loader: Loader, seconds: float) -> Iterator[Any]:
    """Epoch after epoch, from the point where every buffer has been written to once."""
    if not len(loader):
        raise ValueError("an epoch has no whole batch; lower --batch-size")
    batches = itertools.chain.from_iterable(itertools.repeat(loader))
    for _ in range(3 + (loader.prefetch + 2) * loader.workers):
        next(batches)
    _run(batches, min(seconds / 3, 1))
    return batches


def _run(batches: Iterator[Any], seconds: float) -> int:
    """Take batches until the time is up, and count their images."""
    end, images = time.perf_counter() + seconds, len(next(batches))
    while time.perf_counter() < end:
        images += len(next(batches))
    return images
