"""`onewarp compile`. A kernel is compiled for the types that it first meets, so this runs them."""

import contextlib
import functools
import inspect
import io
import itertools
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from json import dumps, loads
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from .. import ops, recipes
from ..datasets import read_dataset, write_dataset
from ..demo import drive, streets
from ..errors import TargetError
from ..geometry.overlap import coverage
from ..kernels import jit
from ..lidar.database import build_object_database
from ..lidar.ops.grids import DepthMaps
from ..lidar.ops.pasting import PasteObjects
from ..lidar.ops.scenes import MergeSweeps
from ..loading import Loader
from ..loading.warmup import load_decoder
from ..pipeline import Operator
from ..sample import Sample
from ..sample.merging import merge
from . import terminal
from .inputs import Json

SIDE = 64
PREDICTOR = 317  # a tag of TIFF
KINDS_OF_PIXEL = [*itertools.product((3, 1), ("uint8", "uint16", "float32")), (4, "uint8")]
SCENE_RECIPES = "bevdet", "bevformer", "bevfusion", "centerpoint", "pointpillars"


def compile(json: Json = False) -> None:
    """Compile the kernels now, so that later runs on this processor do not wait for them."""
    start = time.perf_counter()
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        jobs = list(_jobs(Path(folder)))
        for job in terminal.progress(jobs, len(jobs), "Compiling"):
            job()
    if jit.UNSAVED.is_set():
        raise OSError("the kernels were not kept; set NUMBA_CACHE_DIR to a folder with room")
    seconds = time.perf_counter() - start
    if json:
        terminal.say_json({"compiled": bool(jit.COMPILED), "seconds": round(seconds, 1)})
    elif jit.COMPILED:
        terminal.say(f"Compiled the kernels in {seconds:.0f} s")
    else:
        terminal.say("The kernels were compiled already")


def _jobs(folder: Path) -> Iterator[Callable[[], object]]:
    yield _formats
    yield functools.partial(_image_recipes, folder / "streets")
    yield functools.partial(_scene_recipes, folder / "drive")
    yield _labels
    yield functools.partial(_export, folder / "written")
    for channels, dtype in KINDS_OF_PIXEL:
        pixels = np.random.default_rng(0).integers(0, 256, (SIDE, SIDE, channels), np.uint8)
        sample = _labelled(pixels / np.float32(255) if dtype == "float32" else pixels.astype(dtype))
        yield functools.partial(_batches, sample)
        yield functools.partial(_operators, sample)


def _labelled(image: Any) -> Sample:
    with_hole = [[(4, 4), (50, 4), (50, 40), (4, 40)], [(9, 9), (20, 9), (20, 20)]]
    return Sample(image, polygons=[with_hole], labels=[0], keypoints=[[(9, 30, 2)]])


def _formats() -> None:
    load_decoder()  # here, and not in a loader's helper that may be ended before it has finished
    predicted = {"compression": "tiff_lzw", "tiffinfo": {PREDICTOR: 2}}
    for format, options in ("JPEG", {}), ("BMP", {}), ("PNG", {}), ("TIFF", predicted):
        for mode in ("RGB",) if format in ("JPEG", "BMP") else ("RGB", "RGBA", "L", "I;16"):
            Image.new(mode, (SIDE, SIDE)).save(file := io.BytesIO(), format, **options)
            _batches(_labelled(file.getvalue()))
            if format == "JPEG":
                _operators(_labelled(file.getvalue()))


def _image_recipes(folder: Path) -> None:
    labels = loads((path := streets.generate(folder, 4)).read_text())
    first = labels["images"][0]
    runs = {
        "size": [first["height"], first["width"]],
        "counts": [9, 9, first["height"] * first["width"] - 18],
    }
    labels["annotations"][0]["segmentation"] = runs  # as COCO stores its crowds
    path.write_text(dumps(labels))
    data = read_dataset(path)
    for name in set(recipes.__all__) - set(SCENE_RECIPES):
        _load(data, getattr(recipes, name)(), masks=True)
    coverage(data[0].objects.boxes, (0, 0, 9, 9))  # for the crops of other frameworks


def _scene_recipes(folder: Path) -> None:
    data: Any = read_dataset(drive.generate(folder, 2))
    _load(data, [MergeSweeps(pad=True, thin_keyframe=True), DepthMaps()])
    build_object_database(data, objects := str(folder.with_name("objects")))
    _load(data, PasteObjects(objects, dict.fromkeys(data.classes, 99)))
    for name in set(SCENE_RECIPES) - {"pointpillars"}:  # it asks for KITTI's classes
        _load(data, getattr(recipes, name)())


def _labels() -> None:
    """Bitmaps, rotated boxes and maps, and the way back."""
    mask = np.tri(SIDE, dtype=bool)
    image = np.zeros((SIDE, SIDE, 3), np.uint8)
    shapes: list[dict[str, Any]] = [
        {"boxes": [(4, 4, 30, 30)], "semantic": mask.astype(np.uint8)},
        {"boxes": [(4, 4, 30, 30)], "semantic": mask.astype(np.int32)},
        {"masks": [mask]},
        {"rotated_boxes": [(30, 30, 20, 10, 1)]},
    ]
    for given, op in itertools.product(shapes, (ops.Affine(10), ops.Resize(40), ops.Elastic())):
        sample = Sample(image, labels=[0], **given)
        _load([sample], op, masks=True)
        found = ops.HorizontalFlip()(sample).to_source(labels=[0], scores=[1.0], **given)
        merge([found, found])
        merge([found, found], how="join")


def _export(folder: Path) -> None:
    """COCO holds a mask with a hole as run lengths."""
    sample = _labelled(np.zeros((SIDE, SIDE, 3), np.uint8))
    write_dataset([sample], folder, "coco", classes=["thing"])


def _batches(sample: Sample) -> None:
    """Each sampler, into each type and layout."""
    steps = ops.Pad(3), ops.QuarterTurn(1), ops.Resize(40), ops.Affine(10), ops.Affine(10, 0.3)
    for step, layout in itertools.product(steps, ("CHW", "HWC")):
        _load([sample], step, layout=layout)
        for dtype in "float16", "float32":
            _load([sample], [step, ops.Normalize(0.5, 0.25)], layout=layout, dtype=dtype)


def _operators(sample: Sample) -> None:
    """Each that needs no argument; the others use the same kernels."""
    for kind in (getattr(ops, name) for name in ops.__all__):
        if kind is Operator or not (isinstance(kind, type) and issubclass(kind, Operator)):
            continue
        parameters = inspect.signature(kind).parameters.values()
        if all(given.default is not given.empty for given in parameters):
            with contextlib.suppress(TargetError):  # it is not for this kind of image
                _load([sample] * 4, kind(p=1))


def _load(data: Any, pipe: Any, **options: Any) -> None:
    with Loader(
        data, pipe, batch_size=len(data), workers=0, rank=0, world_size=1, **options
    ) as one:
        list(one)
