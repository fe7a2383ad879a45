"""`onewarp demo`."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..demo import drive, streets
from . import reports, terminal
from .bench import images_per_second
from .inputs import RECIPE_HELP, Inputs, Json, Seed, Workers, make_recipe
from .preview import results, sheet


def demo(
    folder: Annotated[Path, Argument(help="Where the dataset goes.")] = Path("onewarp-demo"),
    recipe: Annotated[str | None, Option(metavar="NAME", help=RECIPE_HELP)] = None,
    count: Annotated[
        int | None, Option(min=1, max=100_000, help="How many images (64) or 3D scenes (3).")
    ] = None,
    three_d: Annotated[bool, Option("--3d", help="A drive with a lidar and six cameras.")] = False,
    seed: Seed = 0,
    seconds: Annotated[float, Option(min=0, help="How long to time the loader.")] = 2.0,
    workers: Workers = None,
    json: Json = False,
) -> None:
    """Generate a small labeled dataset, run a recipe over it, and save a contact sheet."""
    maker, noun = (drive, "scene") if three_d else (streets, "image")
    recipe, count = recipe or ("bevfusion" if three_d else "yolo"), count or (3 if three_d else 64)
    make_recipe(recipe)  # a wrong name is refused before anything is written
    if folder.exists() and any(folder.iterdir()) and not maker.is_generated(folder):
        raise FileExistsError(f"{folder} holds other files; name a new folder for the demo")
    with terminal.err.status("Painting scenes"):
        inputs = Inputs(str(maker.generate(folder, count, seed)), recipe=recipe)
    with (
        terminal.err.status("Loading batches"),
        inputs.loader(1 if three_d else None, workers, seed=seed) as loader,
    ):
        rate = images_per_second(loader, seconds)
    out = folder / "preview.jpg"
    reports.save_picture(
        sheet(inputs, results(inputs, [*range(min(count, 12))], seed, 0), 448), out
    )
    if json:
        result = {"dataset": inputs.dataset, "images": count, "out": str(out)}
        terminal.say_json(
            {**result, "workers": loader.workers, "images_per_second": round(rate, 1)}
        )
        return
    terminal.say(f"Generated {terminal.count(count, f'labeled {noun}')} in {folder}")
    terminal.say(
        f"The {recipe} recipe delivers {rate:,.0f} {noun}s a second, "
        f"with {terminal.count(loader.workers, 'worker')}",
        "bold",
    )
    terminal.say(f"Open {out} to see them. Then try:")
    terminal.say()
    commands = "preview {} --recipe yolo --steps", "stats {} --recipe ssd", "bench {}"
    if three_d:
        commands = "preview {} --recipe bevfusion --steps", "check {}", "bench {} --recipe bevdet"
    for command in commands:
        terminal.say(f"  onewarp {command.format(shlex.quote(str(folder)))}")
