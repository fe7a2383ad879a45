"""Compiling or loading the common kernels once, so that workers do not each do it.

These are not the user's pipeline, which may crash or hang, and must then do so in a worker.

Numba compiles one thing at a time. So on a first run a helper process compiles the resizing,
while this one compiles the rest. The helper then goes on to the JPEG decoder, which nobody waits
for: libjpeg-turbo gives the same pixels meanwhile.
"""

import atexit
import functools
import os
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import simplejpeg

from ..codecs import Request
from ..codecs.jpeg import JpegFile
from ..codecs.jpeg.scan import decode_units
from ..geometry.matrix import IDENTITY, Matrix, rotation, scaling
from ..io.sources import Memory
from ..kernels import jit
from ..ops import Affine, FilterBoxes
from ..picture import Flat, Picture
from ..picture.color import contrast
from ..render import Decoder, render_into
from ..sample import Sample
from .machine import usable_cores

SIZE = 16, 16


@functools.cache
def load_kernels() -> None:
    file = simplejpeg.encode_jpeg(np.zeros((*SIZE, 3), np.uint8))
    sample = FilterBoxes()(Sample(file, boxes=[[1, 1, 7, 7]]))
    helper = _start_helper() if jit.COMPILED else None
    Affine(rotate=10)(sample).select([0])
    _load_sampler(IDENTITY, np.uint8)
    _load_sampler(rotation(9), np.float32)
    if helper and helper.stdout:
        with helper.stdout:
            helper.stdout.readline()
    _load_resizing()
    if not jit.is_awaited(decode_units):
        load_decoder()


def _load_resizing() -> None:
    _load_sampler(scaling(2, 2), np.float32)


def _load_sampler(matrix: Matrix, dtype: type) -> None:
    """That for a decoded JPEG, with no need of the decoder: a rendered picture is stored alike."""
    picture = Picture(SIZE, ()).showing(Flat((0.0,) * 3)).filter(None).recolor(contrast(2))
    render_into(picture.warp(matrix, SIZE), np.empty((3, *SIZE), dtype), "CHW", Decoder())


def load_decoder() -> None:
    file = simplejpeg.encode_jpeg(np.zeros((*SIZE, 3), np.uint8))
    JpegFile(Memory(file), file).by_our_decoder(Request((0, 0, *SIZE)), 1)


def _start_helper() -> "subprocess.Popen[bytes] | None":
    """None where one would not help, or another process has one."""
    if usable_cores() < 2 or hasattr(sys, "frozen") or jit.is_loaded(decode_units):
        return None
    if not (notice := jit.notice_of(decode_units)) or jit.is_awaited(decode_units):
        return None
    command = sys.executable, "-P", "-c", f"import {__name__} as warmup; warmup.serve()"
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    pipe = subprocess.PIPE
    try:
        notice.touch()
        helper = subprocess.Popen(
            command, env=environment, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL
        )
    except OSError:
        return None
    atexit.register(_end_helper, helper, notice, os.getpid())
    return helper


def _end_helper(helper: "subprocess.Popen[bytes]", notice: Path, parent: int) -> None:
    if os.getpid() == parent:
        with helper:
            helper.kill()
        notice.unlink(missing_ok=True)


def serve() -> None:
    """The helper. It ends as soon as its parent does, however that ends."""
    notice = jit.notice_of(decode_units)

    def end() -> None:
        if notice:
            notice.unlink(missing_ok=True)
        os._exit(0)

    def end_with_parent() -> None:
        os.read(0, 1)
        end()

    threading.Thread(target=end_with_parent, daemon=True).start()
    try:
        _load_resizing()
        print(flush=True)
        load_decoder()
    finally:
        end()
