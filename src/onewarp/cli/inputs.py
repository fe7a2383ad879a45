"""The options that say which dataset and which pipeline, shared by the commands."""

import contextlib
import dataclasses
import functools
import importlib
import inspect
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any

import yaml
from typer import Argument, Option

from .. import recipes
from ..datasets import dataset_splits, read_dataset
from ..dialects import Config, load_config
from ..errors import nearest
from ..lidar.datasets import SceneDataset
from ..loading import Clips, Loader
from ..ops import Operator, Pipeline

RECIPES = {name: getattr(recipes, name) for name in recipes.__all__}

Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace what is there already.")]
Seed = Annotated[int, Option(min=0, help="The seed of the random draws.")]
Epoch = Annotated[int, Option(min=0, help="The epoch, for steps that run only in some.")]
Workers = Annotated[
    int | None, Option(min=0, help="Worker processes. By default as many as the machine suits.")
]
RECIPE_HELP = f"One of: {', '.join(RECIPES)}."
RELEASE_HELP = "PaddleDetection's release, such as 2.6."
IMPORT_HELP = "A module that defines operators of your own."


def _data(*names: str, **settings: Any) -> Any:
    return Option(*names, rich_help_panel="Dataset", **settings)


def _pipe(*names: str, **settings: Any) -> Any:
    return Option(*names, rich_help_panel="Pipeline", **settings)


@dataclasses.dataclass
class Source:
    """A dataset, as the command line names it."""

    dataset: Annotated[
        str | None, Argument(metavar="DATASET", help="A label file or a dataset's folder.")
    ] = None
    images: Annotated[str | None, _data(help="The folder of images, if it is not found.")] = None
    format: Annotated[str | None, _data(help="The dataset's format, if there are several.")] = None
    split: Annotated[str | None, _data(help="Such as train or val; all joins them.")] = None
    option: Annotated[
        list[str] | None,
        _data(metavar="KEY=VALUE", help="Another keyword of read_dataset, such as rescale=true."),
    ] = None

    def splits(self) -> list[str]:
        """Those that should share no image: not `trainval` beside its halves, nor a second
        division of the same images, such as VOC's `segmentation/train`."""
        names = dataset_splits(self.path(), format=self.format)
        names = [name for name in names if "/" not in name] or names
        return [name for name in names if name != "trainval" or not {"train", "val"} <= {*names}]

    def path(self) -> str:
        if self.dataset is None:
            raise ValueError("name a dataset: its label file or its folder")
        return self.dataset

    def read(self, split: str | None) -> Any:
        options: dict[str, Any] = {"images": self.images, "format": self.format, "split": split}
        try:
            return read_dataset(self.path(), **options | dict(map(_keyword, self.option or ())))
        except TypeError as error:  # a keyword that it does not have, or a value that does not fit
            if not self.option:
                raise
            raise ValueError(f"--option: {error}") from error


@dataclasses.dataclass
class Inputs(Source):
    """A dataset and a pipeline. Each is opened when it is first asked for."""

    recipe: Annotated[str | None, _pipe(metavar="NAME", help=RECIPE_HELP)] = None
    size: Annotated[int | None, _pipe(min=1, help="The recipe's size, in pixels.")] = None
    config: Annotated[
        Path | None,
        _pipe(help="Our YAML or a framework's config. Its dataset is used unless one is given."),
    ] = None
    root: Annotated[Path | None, _pipe(help="Where the config's dataset paths start.")] = None
    release: Annotated[str | None, _pipe(help=RELEASE_HELP)] = None
    module: Annotated[list[str] | None, _pipe("--import", metavar="MODULE", help=IMPORT_HELP)] = (
        None
    )
    clip: Annotated[int | None, _data(min=1, help="Take videos as clips of this length.")] = None
    stride: Annotated[int, _data(min=1, help="How far apart a clip's frames are.")] = 1

    def __post_init__(self) -> None:
        if self.stride > 1 and not self.clip:
            raise ValueError("--stride is for the frames of a --clip; give its length")
        if self.recipe and self.config:
            raise ValueError("give --recipe or --config, not both")
        if self.root and not self.config:
            raise ValueError("--root is for the paths in a --config; for images, use --images")
        if self.release and not self.config:
            raise ValueError("--release is that of a --config of PaddleDetection; name one")
        if self.config and not self.dataset and (self.images or self.format or self.option):
            raise ValueError("--images, --format and --option need a DATASET; a config has --root")
        import_modules(self.module)

    @functools.cached_property
    def settings(self) -> Config:
        if self.size and not self.recipe:
            raise ValueError("--size is the size of a --recipe; name one")
        if self.config:
            split = "train" if self.split in (None, "all") else str(self.split)
            return load_config(self.config, split=split, root=self.root, release=self.release)
        pipe = make_recipe(self.recipe, self.size) if self.recipe else Pipeline([])
        return Config(Path(), "onewarp", pipe)

    @functools.cached_property
    def data(self) -> Sequence[Any]:
        settings = self.settings  # a wrong name should not wait for a large dataset to open
        if self.config and not self.dataset:
            data = settings.dataset()
        else:  # with a config, --split may be meant for it alone
            data = self.read(None if self.config and not self.splits() else self.split)
        if not len(data):
            raise ValueError(f"{self.dataset or self.config} has no images")
        return settings.served(Clips(data, self.clip, self.stride) if self.clip else data)

    def need_images(self, command: str) -> None:
        if self.clip:
            raise ValueError(f"{command} is for images; with --clip use preview or bench")
        if isinstance(self.data, SceneDataset):
            raise ValueError(f"{command} is for images; on 3D scenes use preview, check or bench")

    @property
    def classes(self) -> list[str] | None:
        return getattr(self.data, "classes", None)

    @property
    def title(self) -> str:
        return f"the {self.recipe} recipe" if self.recipe else str(self.config or "no pipeline")

    def loader(self, batch_size: int | None, workers: int | None, **options: Any) -> Loader:
        """With the config's settings for what is None, as one process would have it."""
        if workers is not None:
            options["workers"] = workers
        batch_size = batch_size or self.settings.options.get("batch_size", 16)
        return self.settings.loader(
            self.data, batch_size=batch_size, rank=0, world_size=1, **options
        )


def shared_options(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the fields of a command's first parameter as options, and gather them again."""
    first, *own = inspect.signature(command).parameters.values()
    shared = list(inspect.signature(first.annotation).parameters.values())

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        command(first.annotation(*(arguments.pop(field.name) for field in shared)), **arguments)

    parameters = [each.replace(kind=each.KEYWORD_ONLY) for each in (*shared, *own)]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    return run


def make_recipe(name: str, size: int | None = None) -> Pipeline:
    recipe = RECIPES.get(name.lower().replace("-", "_"))
    if recipe is None:
        raise ValueError(f"there is no recipe {name!r}; {nearest(name, RECIPES)}")
    if size and "size" not in inspect.signature(recipe).parameters:
        raise ValueError(f"the {name} recipe has no one size; leave out --size")
    return recipe(size=size) if size else recipe()


def import_modules(names: list[str] | None) -> None:
    if names:
        sys.path.append(os.getcwd())
        for name in names:
            importlib.import_module(name.removesuffix(".py"))


def name_of(data: Any, index: int) -> str:
    if hasattr(data, "name_of"):
        return data.name_of(index)
    return os.path.basename(getattr(data[index], "path", None) or f"sample {index}")


def step_name(op: Operator) -> str:
    """With the steps that it holds, since "Pipeline" or "OneOf" alone says nothing."""
    inner = [type(each).__name__ for each in getattr(op, "ops", ())]
    listed = " + ".join(inner) if len(inner) <= 3 else f"{len(inner)} steps"
    return f"{type(op).__name__} ({listed})" if inner else type(op).__name__


def _keyword(text: str) -> tuple[str, Any]:
    key, equals, value = text.partition("=")
    with contextlib.suppress(yaml.YAMLError):
        if equals:
            return key.strip().replace("-", "_"), yaml.safe_load(value)
    raise ValueError(f"--option takes KEY=VALUE, such as rescale=true; got {text!r}")
