"""Train a small Gluon model from a `.rec` file, through our `ImageDetIter`.

pip install . mxnet==1.9.1 numpy==1.23.5
onewarp demo
python examples/train_mxnet.py onewarp-demo

For each cell of a grid, the model says which classes have a box over it.
"""

import sys
import tempfile

import mxnet as mx
import numpy as np
from mxnet import autograd, gluon

import onewarp as ow
from onewarp.dialects.mxnet import ImageDetIter

CELLS, STEPS = 12, 300


def targets(label, classes):
    centers = (np.arange(CELLS) + 0.5) / CELLS
    kind, left, top, right, bottom = np.moveaxis(label[..., :5, None], 2, 0)
    rows, columns = (top < centers) & (centers < bottom), (left < centers) & (centers < right)
    return np.einsum("nby,nbx,nbc->ncyx", rows, columns, kind == np.arange(classes))


def endless(iterator):
    while True:
        yield from iterator
        iterator.reset()


def train(iterator, classes):
    mx.random.seed(0)
    model = gluon.nn.Sequential()
    model.add(*(gluon.nn.Conv2D(32, 3, step, 1, activation="relu") for step in (2, 2, 2, 1)))
    model.add(gluon.nn.Conv2D(classes, 1))
    model.initialize(mx.init.Xavier())
    trainer = gluon.Trainer(model.collect_params(), "adam", {"learning_rate": 3e-3})
    criterion, losses = gluon.loss.SigmoidBCELoss(), []
    for step, batch in zip(range(1, STEPS + 1), endless(iterator), strict=False):
        images, wanted = mx.nd.array(batch.data[0]), mx.nd.array(targets(batch.label[0], classes))
        with autograd.record():
            loss = criterion(model(images), wanted)
        loss.backward()
        trainer.step(len(images))
        losses.append(loss.mean().asscalar())
        if step % 50 == 0:
            print(f"step {step}: loss {np.mean(losses[-50:]):.4f}")


def main():
    data = ow.read_dataset(sys.argv[1], masks=False)
    with tempfile.TemporaryDirectory() as folder:
        ow.write_dataset(data, f"{folder}/records", "recordio")
        iterator = ImageDetIter(
            batch_size=8,
            data_shape=(3, 96, 96),
            path_imgrec=f"{folder}/records/data.rec",
            shuffle=True,
            rand_crop=0.5,
            rand_pad=0.5,
            rand_mirror=True,
            mean=True,
            std=True,
            seed=0,
        )
        train(iterator, len(data.classes))


if __name__ == "__main__":
    main()
