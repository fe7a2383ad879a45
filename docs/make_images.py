"""Write docs/gallery.md and the pictures in docs/images: `python docs/make_images.py`.

Each picture of the gallery is drawn from the result of the example that is printed beside it.
"""

import contextlib
import inspect
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

import onewarp as ow
from onewarp.demo import streets
from onewarp.visualize import contact_sheet, draw
from onewarp.visualize.sheet import arrange

DOCS = Path(__file__).resolve().parent
FRAME = 240, 320  # the most that a picture of the gallery takes

SETUP = """\
import onewarp as ow

data = ow.read_dataset("demo/instances.json")
pool = [ow.ResizeLongSide(320)(each) for each in data]
sample = pool[0]"""
LIDAR_SETUP = """\
from onewarp.demo import drive

scenes = ow.read_dataset(drive.generate("drive", count=2))
near = ow.Pipeline([ow.KeepSensors(["CAM_FRONT"]), ow.FilterRange((-24, -24, -5, 24, 24, 3))])
ow.build_object_database([near(ow.Affine3D(rotate=90)(scenes[1]))], "objects")
scene = near(scenes[0])"""

# Each operator's arguments; and in SEEDS, its seed if 0 does not show it well.
FAMILIES = {
    "Flips and warps": {
        "HorizontalFlip": "p=1",
        "VerticalFlip": "p=1",
        "Transpose": "p=1",
        "QuarterTurn": "turns=1",
        "Affine": "rotate=(-25, 25), scale=(0.8, 1.2), shear=(-5, 5), fill=114",
        "Perspective": "distortion=0.5, fill=114",
        "Elastic": "strength=0.15, fill=114",
        "Lens": "k=0.2, fill=114",
        "GridDistortion": "cells=4, amount=(-0.5, 0.5)",
        "GridShuffle": "(3, 4)",
    },
    "Resizes": {
        "Resize": "(200, 200)",
        "Letterbox": "240",
        "ResizeShortSide": "160, max_size=320",
        "ResizeLongSide": "200",
        "ScaleJitter": "320, scale=(0.5, 1.0)",
        "Rescale": "0.6",
        "BatchResize": "[160, 192, 224]",
    },
    "Crops": {
        "Crop": "(60, 60, 280, 213)",
        "CenterCrop": "(160, 200)",
        "RandomCrop": "(160, 200)",
        "RandomSizeCrop": "(140, 220)",
        "ResizedCrop": "224, area=(0.2, 0.6)",
        "IoUCrop": "thresholds=[0.1], scale=(0.6, 0.9)",
        "CoverageCrop": "coverage=0.9, scale=(0.5, 0.8)",
        "KeepObjectsCrop": "",
        "SquareCrop": "224, margin=64",
        "CameraCrop": "(128, 288), scale=(0.9, 1.1)",
    },
    "Borders": {
        "Pad": "60, mirror=True",
        "PadToSize": '(260, 380), fill=114, position="center"',
        "PadToMultiple": "128, fill=114",
        "PadToAspect": '1, fill="mean", position="center"',
        "ZoomOut": "ratio=(1.4, 2), fill=114",
    },
    "Mixing": {
        "Mosaic": "200",
        "GridMosaic": "120, fill=114",
        "MixUp": "",
        "CutMix": "alpha=8",
        "CopyPaste": "share=0.7",
    },
    "Occlusion": {
        "Cutout": "holes=4, size=(0.2, 0.3), fill=114",
        "GridMask": "period=0.25, ratio=0.5, rotate=(-20, 20), fill=114",
    },
    "Color": {
        "ColorJitter": "brightness=(0.6, 1.4), saturation=(0.4, 1.6), hue=(-0.1, 0.1)",
        "HSVJitter": "",
        "HSVShift": "each=1",
        "PhotometricDistort": "each=1",
        "CameraJitter": "each=1",
        "Gamma": "2",
        "ToneCurve": "std=0.3",
        "Grayscale": "",
        "ChannelOrder": "(1, 2, 0)",
        "Lighting": "std=1",
        "Invert": "",
        "Posterize": "bits=2",
        "Solarize": "threshold=0.7",
        "Equalize": "",
        "AutoContrast": "cutoff=0.05",
        "CLAHE": "limit=4, tiles=4",
        "ValueWindow": "percentiles=(10, 90), per_channel=False",
    },
    "Filters": {
        "GaussianBlur": "sigma=2",
        "BoxBlur": "radius=3",
        "ZoomBlur": "zoom=1.15",
        "MotionBlur": "length=11, angle=0",
        "MedianBlur": "radius=3",
        "Sharpen": "factor=6",
        "UnsharpMask": "sigma=2, amount=3",
        "JPEG": "quality=5",
        "Downscale": "scale=0.2",
        "PixelTransform": "lambda image: image // 2 + 100",
    },
    "Noise": {
        "Noise": "std=0.08",
        "MultiplicativeNoise": "(0.7, 1.3)",
        "SaltAndPepper": "amount=0.04",
        "ShotNoise": "scale=0.02",
        "ISONoise": "intensity=0.5",
    },
    "Weather": {"Rain": "", "Fog": "0.7", "Snow": "0.3", "Shadow": "count=2", "SunFlare": "200"},
    "Control": {
        "Pipeline": "[ow.HorizontalFlip(p=1), ow.Affine(rotate=10), ow.Grayscale()]",
        "OneOf": "[ow.Grayscale(), ow.Invert(), ow.VerticalFlip(p=1)]",
        "SomeOf": "[ow.Grayscale(), ow.Affine(rotate=10), ow.Gamma(2)], count=2",
        "RandomOrder": "[ow.Pad(20), ow.Invert()]",
        "InsideBoxes": "[ow.Grayscale()], each=0.7",
        "RandAugment": "count=2, magnitude=7",
        "AutoAugment": '"v2"',
    },
    "Clips and views": {
        "Animate": "3, translate=(0.1, 0.2), rotate=(5, 10)",
        "Branch": "weak=ow.HorizontalFlip(p=1), strong=ow.RandAugment()",
        "Best": "ow.RandomCrop(160), of=8",
    },
    "Output": {
        "FilterBoxes": "min_size=60",
        "Normalize": "",
        "Format": 'boxes="cxcywh", normalized=True, layout="CHW"',
    },
    "Lidar scenes": {
        "Affine3D": "rotate=30, scale=0.9",
        "Flip3D": '"x", p=1',
        "MergeSweeps": "count=9",
        "PasteObjects": '"objects", {"car": 14, "pedestrian": 14}',
        "FilterRange": "(-8, -12, -5, 8, 12, 3)",
        "FilterClasses": '["car"]',
        "FilterUnseen": "min_points=50",
        "FilterView": "",
        "FillVelocities": "",
        "KeepSensors": "lidar=False",
        "PointColumns": "(0, 1, 2)",
        "ShufflePoints": "",
        "Voxelize": "(1, 1, 8), bounds=(-24, -24, -5, 24, 24, 3)",
        "DepthMaps": "stride=16",
    },
}
# Further examples of an operator, shown after its first.
VARIANTS = {
    "Affine": [
        'rotate=20, scale=0.6, border="mirror"',
        'rotate=20, scale=0.7, border="edge"',
        "scale=0.6, scale_y=1, fill=114",
        'rotate=20, fit="grow", fill=114',
        'rotate=20, fit="cover"',
    ],
    "KeepObjectsCrop": ["erosion=0.6"],
    "FilterBoxes": ["min_area=3500"],
}
SEEDS = {"Affine": 2, "ColorJitter": 2, "HSVJitter": 4, "HSVShift": 5, "RandAugment": 4}
HERO_SEEDS = 17, 21, 4, 7
UNLABELED = "Color", "Filters", "Noise", "Weather"  # labels would hide what they change
SEQUENCES = {
    "Tiles": "tiles = ow.Tiles(sample, size=140, overlap=0.2)\nresult = list(tiles)",
    "views": "scales = 0.6, 0.8\nresult = ow.views(sample, scales, flip=True)",
}


def example(name: str, arguments: str) -> str:
    pool = ", pool=pool" if name in FAMILIES["Mixing"] else ""
    given = "scene" if name in FAMILIES["Lidar scenes"] else "sample"
    return f"op = ow.{name}({arguments})\nresult = op({given}, seed={SEEDS.get(name, 0)}{pool})"


def save(image: Image.Image, name: str, quality: int = 64) -> None:
    image.save(DOCS / "images" / f"{name}.jpg", quality=quality, optimize=True, subsampling=0)


def picture(name: str, result: Any, labeled: bool) -> Image.Image:
    if name == "DepthMaps":
        result = ow.Sample(np.where(result.depth[0], 1 - result.depth[0] / 40, 0).clip(0, 1))
        return draw(result, size=FRAME)
    if name == "Voxelize":  # from above, brighter with more points
        grid, (_, y, x) = np.zeros((48, 48)), result.voxels.cells.T
        grid[47 - y, x] = result.voxels.counts / 10
        return draw(ow.Sample(grid.repeat(4, 0).repeat(4, 1)), size=192)
    if isinstance(result, ow.Group):
        return result.draw(size=112 if isinstance(result, ow.Scene) else 200)
    if isinstance(result, list):
        return arrange(
            [draw(each, size=each.size, names=False) for each in result], columns=len(result) // 2
        )
    if name == "Normalize":  # drawing would undo it
        result = ow.Sample(((result.image + 2) / 4).clip(0, 1))
    frame = min(FRAME[0], result.size[0]), min(FRAME[1], result.size[1])
    return draw(result if labeled else result.select([]), size=frame, names=False)


def shown(name: str, file: str, code: str, space: dict, labeled: bool) -> str:
    exec(code, space)
    save(picture(name, space["result"], labeled), f"gallery/{file}")
    return f"![{name}](images/gallery/{file}.jpg)\n\n```python\n{code}\n```\n"


def entry(name: str, code: str, space: dict, labeled: bool = True) -> str:
    summary = " ".join(inspect.getdoc(getattr(ow, name)).split("\n\n")[0].split())
    parts = [f"### {name}\n", f"{summary}\n", shown(name, name, code, space, labeled)]
    for number, arguments in enumerate(VARIANTS.get(name, ()), 2):
        parts.append(shown(name, f"{name}-{number}", example(name, arguments), space, labeled))
    return "\n".join(parts)


def gallery() -> None:
    space: dict = {}
    exec(SETUP, space)
    save(draw(space["sample"], space["data"].classes, FRAME), "gallery/source", 85)
    families = {**FAMILIES, "Views of one image": SEQUENCES}
    parts = [
        "# Gallery\n",
        "<!-- Written by docs/make_images.py. Edit that, and run it. -->\n",
        "Every operator, on one generated scene. Each also takes `p=` and `epochs=`. Color,\n"
        "filter, noise and weather steps are shown without labels, which they do not change.\n",
        "| Family | Operators |\n| --- | --- |",
    ]
    for family, names in families.items():
        parts.append(f"| {family} | {', '.join(f'[{n}](#{n.lower()})' for n in names)} |")
    parts += [
        "\nRun `onewarp demo demo` to make the dataset. `result.draw()` gives a picture.\n",
        f"![The scene with its labels](images/gallery/source.jpg)\n\n```python\n{SETUP}\n```\n",
    ]
    for family, examples in families.items():
        parts.append(f"## {family}\n")
        if family == "Lidar scenes":
            exec(LIDAR_SETUP, space)
            save(space["scene"].draw(size=112), "gallery/scene")
            parts += ["![A scene from above, and its camera](images/gallery/scene.jpg)\n"]
            parts += [f"```python\n{LIDAR_SETUP}\n```\n"]
        for name, text in examples.items():
            code = text if name in SEQUENCES else example(name, text)
            parts.append(entry(name, code, space, family not in UNLABELED))
    (DOCS / "gallery.md").write_text("\n".join(parts), encoding="utf-8")


def hero() -> None:
    data, pipe = ow.read_dataset("demo/instances.json"), ow.recipes.yolo()
    results = [pipe(data[0], seed, pool=data) for seed in HERO_SEEDS]
    save(arrange([draw(each, data.classes, 440) for each in results], columns=4), "hero", 82)


def steps() -> None:
    data = ow.read_dataset("demo/instances.json")
    stages = ow.recipes.yolo().stages(data[0], 14, pool=data)
    captions = ["source", *(f"{n}. {type(op).__name__}" for n, (op, _) in enumerate(stages, 1))]
    samples = [data[0], *(sample for _, sample in stages)]
    save(contact_sheet(samples, data.classes, captions=captions, cell=300), "steps")


def stats_page() -> None:
    """A screenshot, if Chromium is installed."""
    if not (chromium := shutil.which("chromium")):
        print("Chromium was not found, so stats.jpg stays as it is")
        return
    command = [sys.executable, "-m", "onewarp", "stats", "demo", "--recipe", "yolo"]
    subprocess.run(command, check=True, capture_output=True)
    flags = ["headless", "disable-gpu", "disable-quic", "no-first-run", "disable-sync"]
    flags += ["disable-background-networking", "disable-component-update", "hide-scrollbars"]
    flags += ["user-data-dir=profile", "window-size=1120,900", "screenshot=stats.png"]
    flags += ["no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [chromium, *(f"--{flag}" for flag in flags), Path("stats.html").resolve().as_uri()]
    subprocess.run(command, check=True, capture_output=True)
    save(Image.open("stats.png").convert("RGB"), "stats")


if __name__ == "__main__":
    (DOCS / "images" / "gallery").mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        streets.generate("demo", 16, seed=0)
        gallery()
        hero()
        steps()
        stats_page()
