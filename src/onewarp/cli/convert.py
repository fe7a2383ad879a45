"""`onewarp convert`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..dialects import load_config
from ..errors import DataError
from ..pipeline.files import to_yaml
from . import reports, terminal
from .inputs import IMPORT_HELP, RELEASE_HELP, Overwrite, import_modules

HEADING = "# To name a dataset here, add `dataset: {path: ...}` beside a split's `pipeline`.\n"


def convert(
    config: Annotated[Path, Argument(help="A config of any framework that onewarp reads.")],
    out: Annotated[
        Path | None, Option("--out", "-o", help="By default it goes to standard output.")
    ] = None,
    split: Annotated[
        list[str] | None,
        Option(help="Repeat it for more. By default train, and val if it has one."),
    ] = None,
    module: Annotated[
        list[str] | None, Option("--import", metavar="MODULE", help=IMPORT_HELP)
    ] = None,
    release: Annotated[str | None, Option(help=RELEASE_HELP)] = None,
    overwrite: Overwrite = False,
) -> None:
    """Write a framework's config as onewarp's YAML: the same pipeline and loader settings."""
    if out:
        reports.check_free(out, overwrite)
    import_modules(module)
    sections = {}
    for name in split or ["train", "val"]:
        try:
            loaded = load_config(config, split=name, release=release)
        except DataError as error:
            if split or name == "train":
                raise
            terminal.warn(f"the split {name} is left out: {error}")
        else:
            sections[name] = {"pipeline": loaded.pipeline, "loader": dict(loaded.options)}
            if steps := ", ".join(loaded.native_steps):
                terminal.warn(f"{name} is written without {steps}, which only native batches run")
    train, val = (sections.get(name, {}).get("pipeline") for name in ("train", "val"))
    if not split and train == val:  # a file with one pipeline gives it for any split
        del sections["val"]
    text = HEADING + to_yaml(sections)
    if out:
        reports.save(text.encode(), out)
        terminal.say(f"Saved {' and '.join(sections)} to {out}")
    else:
        print(text, end="")
