"""Train a small MindSpore model from a serialized pipeline, through our loader.

pip install . mindspore
onewarp demo
python examples/train_mindspore.py onewarp-demo/instances.json onewarp-demo/images

For each cell of a grid, the model says which classes have a box over it.
"""

import itertools
import sys
import tempfile

import mindspore as ms
import numpy as np
from mindspore import dataset, nn
from mindspore.dataset import transforms, vision

import onewarp as ow

SIDE, CELLS, STEPS = 96, 12, 60


def serialize(annotations, images, path):
    """The pipeline as a MindSpore user has it already."""
    boxed = [
        vision.RandomResizedCropWithBBox(SIDE, scale=(0.4, 1)),
        vision.RandomHorizontalFlipWithBBox(),
    ]
    scaled = [vision.Normalize([127.5] * 3, [64] * 3), vision.HWC2CHW()]
    pipeline = (
        dataset.CocoDataset(images, annotations, decode=True, num_parallel_workers=1)
        .map(boxed, ["image", "bbox"])
        .map(scaled, "image")
        .map(transforms.PadEnd([50, 4], 0), "bbox")
        .map(transforms.PadEnd([50, 1], 0), "category_id")
        .batch(8, drop_remainder=True)
    )
    dataset.serialize(pipeline, path)


def targets(item, ids):
    centers = (np.arange(CELLS) + 0.5) * SIDE / CELLS
    x, y, width, height = np.moveaxis(item["bbox"][..., None], 2, 0)
    rows, columns = (y < centers) & (centers < y + height), (x < centers) & (centers < x + width)
    return np.einsum("nby,nbx,nbc->ncyx", rows, columns, item["category_id"] == ids)


def train(loader, ids):
    ms.set_seed(0)
    shapes = (3, 2), (32, 2), (32, 2), (32, 1)
    layers = [[nn.Conv2d(depth, 32, 3, step, has_bias=True), nn.ReLU()] for depth, step in shapes]
    model = nn.SequentialCell(*itertools.chain(*layers), nn.Conv2d(32, len(ids), 1, has_bias=True))
    optimizer = nn.Adam(model.trainable_params(), 3e-3)
    update = nn.TrainOneStepCell(nn.WithLossCell(model, nn.BCEWithLogitsLoss()), optimizer)
    epochs, losses = itertools.chain.from_iterable(itertools.repeat(loader)), []
    for step, item in zip(range(1, STEPS + 1), epochs, strict=False):
        loss = update(ms.Tensor(item["image"]), ms.Tensor(targets(item, ids), ms.float32))
        losses.append(loss.asnumpy())
        if step % 20 == 0:
            print(f"step {step}: loss {np.mean(losses[-20:]):.4f}")


def main():
    with tempfile.TemporaryDirectory() as folder:
        serialize(*sys.argv[1:], f"{folder}/train.json")
        config = ow.load_config(f"{folder}/train.json")
    with config.loader(native=True) as loader:
        train(loader, np.array(loader.data.category_ids))


if __name__ == "__main__":
    main()
