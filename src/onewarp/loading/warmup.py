"""Compiling or loading the common kernels once, so that workers do not each do it.

These are not the user's pipeline, which may crash or hang, and must then do so in a worker.
"""

import contextlib
import functools
import os
import subprocess
import sys
from collections.abc import Iterator

import numpy as np
import simplejpeg

from ..geometry.matrix import IDENTITY, rotation, scaling
from ..kernels import jit
from ..ops import Affine, FilterBoxes
from ..picture import Flat, Picture
from ..picture.color import contrast
from ..render import Decoder, render_into
from ..render.needs import find_needs
from ..sample import Sample
from .machine import usable_cores

BLANK = np.zeros((16, 16, 3), np.uint8)


@functools.cache
def load_kernels() -> None:
    sample = FilterBoxes()(Sample(simplejpeg.encode_jpeg(BLANK), boxes=[[1, 1, 7, 7]]))
    first_run = jit.COMPILED and usable_cores() > 1 and not hasattr(sys, "frozen")
    with _samplers_meanwhile() if first_run else contextlib.nullcontext():
        Affine(rotate=10)(sample).select([0])
        for need in find_needs(sample.picture).values():
            Decoder().load(need)
    load_samplers()


def load_samplers() -> None:
    """Those for a decoded JPEG, with no need of the decoder: a rendered picture is stored alike."""
    size = BLANK.shape[:2]
    picture = Picture(size, ()).showing(Flat((0.0,) * 3)).filter(None).recolor(contrast(2))
    for matrix, dtype in (IDENTITY, np.uint8), (scaling(2, 2), np.float32), (rotation(9), np.uint8):
        render_into(picture.warp(matrix, size), np.empty((3, *size), dtype), "CHW", Decoder())


@contextlib.contextmanager
def _samplers_meanwhile() -> Iterator[None]:
    """Numba compiles one thing at a time, so a second process fills its cache with the rest."""
    program = f"from {__name__} import load_samplers; load_samplers()"
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    with subprocess.Popen(
        [sys.executable, "-P", "-c", program], env=environment, stderr=subprocess.DEVNULL
    ) as other:
        try:
            yield
            other.wait()
        finally:
            other.kill()
