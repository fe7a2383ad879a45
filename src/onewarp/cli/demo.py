"""`onewarp demo`."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from . import reports, scenes, terminal
from .bench import images_per_second
from .inputs import RECIPE_HELP, Inputs, Json, Seed, Workers, make_recipe
from .preview import results, sheet


def demo(
    folder: Annotated[Path, Argument(help="Where the dataset goes.")] = Path("onewarp-demo"),
    recipe: Annotated[str, Option(metavar="NAME", help=RECIPE_HELP)] = "yolo",
    count: Annotated[int, Option(min=1, max=100_000, help="How many images.")] = 64,
    seed: Seed = 0,
    seconds: Annotated[float, Option(min=0, help="How long to time the loader.")] = 2.0,
    workers: Workers = None,
    json: Json = False,
) -> None:
    """Generate a small labeled dataset, run a recipe over it, and save a contact sheet."""
    make_recipe(recipe)  # a wrong name is refused before anything is written
    if folder.exists() and any(folder.iterdir()) and not scenes.is_generated(folder):
        raise FileExistsError(f"{folder} holds other files; name a new folder for the demo")
    with terminal.err.status("Painting scenes"):
        inputs = Inputs(str(scenes.generate(folder, count, seed)), recipe=recipe)
    options = {} if workers is None else {"workers": workers}
    with (
        terminal.err.status("Loading batches"),
        inputs.loader(None, seed=seed, **options) as loader,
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
    terminal.say(f"Generated {terminal.count(count, 'labeled image')} in {folder}")
    terminal.say(
        f"The {recipe} recipe delivers {rate:,.0f} images a second, "
        f"with {terminal.count(loader.workers, 'worker')}",
        "bold",
    )
    terminal.say(f"Open {out} to see them. Then try:")
    terminal.say()
    for command in "preview {} --recipe yolo --steps", "stats {} --recipe ssd", "bench {}":
        terminal.say(f"  onewarp {command.format(shlex.quote(str(folder)))}")
