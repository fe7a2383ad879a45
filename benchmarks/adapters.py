"""What each adapter adds to the loader, in CPU milliseconds an image, on COCO's photographs.

"Alone" is a loader that renders the same images and masks, and hands over a plain batch.

python benchmarks/adapters.py [--images N]
"""

import argparse
import functools

import method
from method import BATCH, DATA, endless, race, table

method.prepare_process()

import onewarp as ow  # noqa: E402
from onewarp.adapters.pytorch import to_detr, to_torchvision, to_ultralytics  # noqa: E402

LETTERBOX, RESIZE = [ow.Letterbox(640)], [ow.ResizeShortSide(640, 1066), ow.HorizontalFlip()]
BOXES_ONLY = functools.partial(to_torchvision, masks=False)
RT_DETR = functools.partial(to_detr, model="rt_detr")
# The adapter, the pipeline, the steps with which the loader alone gives that range, and masks.
CASES = {
    "to_torchvision, letterbox": (BOXES_ONLY, LETTERBOX, [ow.Normalize(0, 1)], False),
    "to_torchvision, with masks": (to_torchvision, RESIZE, [ow.Normalize(0, 1)], True),
    "to_detr, letterbox": (to_detr, [*LETTERBOX, ow.Normalize()], [], False),
    "to_detr, mixed sizes": (to_detr, [*RESIZE, ow.Normalize()], [], False),
    "to_detr, RT-DETR": (RT_DETR, [ow.Resize(640), ow.Normalize(0, 1)], [], False),
    "to_ultralytics, letterbox": (to_ultralytics, LETTERBOX, [], False),
    "to_ultralytics, yolo_segment": (to_ultralytics, [*ow.recipes.yolo_segment()], [], True),
}


def row(data, adapter, steps, ending, masks, images):
    def batches(steps, **options):
        return endless(ow.Loader(data, steps, batch_size=BATCH, workers=0, masks=masks, **options))

    contenders = {
        "alone": batches([*steps, *ending]),
        "collate": batches(steps, collate=adapter),
        "after": map(adapter, batches(steps)),
    }
    race(contenders, 128)  # buffers grow to the largest batch, and are then reused
    alone, collate, after = race(contenders, images, turn=64).values()
    return [alone, collate, collate / alone, after, after / alone]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--images", type=int, default=512)
    images = parser.parse_args().images
    data = ow.read_dataset(DATA / "coco/instances.json")
    rows = [[name, *row(data, *case, images)] for name, case in CASES.items()]
    table(["Adapter", "Alone", "As collate", "Ratio", "Called on the batch", "Ratio"], rows)


if __name__ == "__main__":
    main()
