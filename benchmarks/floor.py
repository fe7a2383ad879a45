"""The floor: read each file, decode it whole with libjpeg-turbo, and write the output once."""

import itertools

import numpy as np
import simplejpeg
from method import BATCH

WORDS = np.zeros(4 * 640 * 640, np.uint8)  # room for any COCO image


def decode(path, space="RGB", **options):
    with open(path, "rb", buffering=0) as file:
        return simplejpeg.decode_jpeg(file.read(), space, **options)


def least_work(paths, outputs):
    for out, path in zip(outputs, paths, strict=False):
        decode(path, "RGBX", buffer=WORDS)
        out.fill(1)


def floor(data, shape, dtype=np.float32):
    """Endless batches of images of this shape."""
    paths, out = itertools.cycle([s.path for s in data]), np.zeros((BATCH, *shape), dtype)
    while True:
        least_work(paths, out)
        yield out
