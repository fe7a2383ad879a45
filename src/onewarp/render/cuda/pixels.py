"""Reading and writing surfaces, in Triton. A colour is three float32 vectors, one value a pixel."""

# To Triton an annotation is an instruction, so its functions have none for the reader.
# mypy: allow-untyped-defs

import triton
import triton.language as tl

from .packet import Surface

SURFACE = tl.constexpr(len(Surface._fields))


@triton.jit
def real(word):
    return tl.load(word).to(tl.float32, bitcast=True)


@triton.jit
def clamp(value, low, high):
    """NaN becomes `low`."""
    value = tl.where(value > low, value, low)
    return tl.where(value < high, value, high)


@triton.jit
def level(value):
    return tl.floor(clamp(value + 0.5, 0.0, 255.0))


@triton.jit
def find(surfaces, index):
    """A surface's address, its type, and its steps between planes, rows and pixels."""
    at = surfaces + index * SURFACE
    return tl.load(at + 1), tl.load(at + 2), tl.load(at + 3), tl.load(at + 4), tl.load(at + 5)


@triton.jit
def weighed(surface, y, x, weight, mask):
    """Pixels times a weight. None is read where that is zero, so it need not exist."""
    address, kind, plane, row, step = surface
    at, mask = y * row + x * step, mask & (weight != 0)
    if kind == 0:
        r, g, b = _load(address.to(tl.pointer_type(tl.uint8)) + at, plane, mask)
    else:
        r, g, b = _load(address.to(tl.pointer_type(tl.float32)) + at, plane, mask)
    return r * weight, g * weight, b * weight


@triton.jit
def store(surface, y, x, r, g, b, mask):
    address, kind, plane, row, step = surface
    at = y * row + x * step
    if kind == 0:
        first = address.to(tl.pointer_type(tl.uint8))
        _store(first + at, plane, level(r), level(g), level(b), mask)
    elif kind == 1:
        _store(address.to(tl.pointer_type(tl.float32)) + at, plane, r, g, b, mask)
    else:
        _store(address.to(tl.pointer_type(tl.float16)) + at, plane, r, g, b, mask)


@triton.jit
def _load(red, plane, mask):
    return (
        tl.load(red, mask, 0).to(tl.float32),
        tl.load(red + plane, mask, 0).to(tl.float32),
        tl.load(red + 2 * plane, mask, 0).to(tl.float32),
    )


@triton.jit
def _store(red, plane, r, g, b, mask):
    tl.store(red, r.to(red.dtype.element_ty), mask)
    tl.store(red + plane, g.to(red.dtype.element_ty), mask)
    tl.store(red + 2 * plane, b.to(red.dtype.element_ty), mask)
