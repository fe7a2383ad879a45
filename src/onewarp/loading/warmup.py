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

from ..kernels import jit
from ..ops import Affine, FilterBoxes, Resize
from ..render import Decoder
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
    for op in Resize(12), Affine(rotate=10):
        op(Sample(BLANK)).image  # noqa: B018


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
