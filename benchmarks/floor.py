"""The floor: read each file, decode it whole with libjpeg-turbo, and write the output once."""

import itertools

import numpy as np
import simplejpeg
from method import BATCH


def decode(path, space="RGB", **options):
    with open(path, "rb", buffering=0) as file:
        return simplejpeg.decode_jpeg(file.read(), space, **options)


def room_for(data):
    """A buffer that holds any of its images."""
    return np.zeros(4 * data.sizes.prod(1).max(), np.uint8)


def least_work(paths, outputs, words):
    for out, path in zip(outputs, paths, strict=False):
        decode(path, "RGBX", buffer=words)
        out.fill(1)


def floor(data, shape, dtype=np.float32):
    """Endless batches of images of this shape."""
    paths, out = itertools.cycle([s.path for s in data]), np.zeros((BATCH, *shape), dtype)
    words = room_for(data)
    while True:
        least_work(paths, out, words)
        yield out
