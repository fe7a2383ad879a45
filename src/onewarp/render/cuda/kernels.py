"""The two Triton kernels. They read the records of `packet.py`, and are compiled once for all."""

# To Triton an annotation is an instruction, so its functions have none for the reader.
# mypy: allow-untyped-defs

import triton
import triton.language as tl

from . import packet
from .colors import recolor
from .pixels import clamp, find, level, real, store, weighed


@triton.jit(do_not_specialize=["canvases", "tiles"])
def render(table, surfaces, canvases, tiles, HEIGHT: tl.constexpr, WIDTH: tl.constexpr):
    """One tile of one canvas: each layer, top first, into the pixels that are still free.

    Every canvas has `tiles` programs; a smaller one leaves some idle.
    """
    canvas = table + tl.load(table + canvases + tl.program_id(0) // tiles)
    height, width = tl.load(canvas + packet.CANVAS_HEIGHT), tl.load(canvas + packet.CANVAS_WIDTH)
    tile, across = tl.program_id(0) % tiles, tl.cdiv(width, WIDTH)
    tile_top, tile_left = tile // across * HEIGHT, tile % across * WIDTH
    if tile_top < height:
        # As one axis, so that neighbouring threads have neighbouring pixels of a row.
        pixel = tl.arange(0, HEIGHT * WIDTH)
        y, x = tile_top + pixel // WIDTH, tile_left + pixel % WIDTH
        free = (y < height) & (x < width)
        r, g, b = _black(x)
        for i in range(tl.load(canvas + packet.CANVAS_COUNT)):
            layer = table + tl.load(canvas + packet.CANVAS_LAYERS + i)
            left, top = tl.load(layer + packet.LEFT), tl.load(layer + packet.TOP)
            right, bottom = tl.load(layer + packet.RIGHT), tl.load(layer + packet.BOTTOM)
            near = (left < tile_left + WIDTH) & (right > tile_left)
            if near & (top < tile_top + HEIGHT) & (bottom > tile_top):
                mine = free & (y >= top) & (y < bottom)
                span = table + tl.load(layer + packet.SPANS) + 2 * (y - top)
                mine &= (x >= tl.load(span, mine, 0)) & (x < tl.load(span + 1, mine, 0))
                if tl.max(mine.to(tl.int32)) > 0:
                    red, green, blue = _show(table, surfaces, layer, y, x, mine)
                    r, g, b = (
                        tl.where(mine, red, r),
                        tl.where(mine, green, g),
                        tl.where(mine, blue, b),
                    )
                    free &= ~mine
        store(
            find(surfaces, tl.load(canvas + packet.CANVAS_SURFACE)),
            y,
            x,
            r,
            g,
            b,
            (y < height) & (x < width),
        )


@triton.jit(do_not_specialize=["means"])
def average(table, surfaces, means, BLOCK: tl.constexpr):
    """One channel of one mean. It uses no atomics, so the sum is the same in every run."""
    mean, channel = table + tl.load(table + means + tl.program_id(0)), tl.program_id(1)
    count = tl.load(mean + 1)
    plane = find(surfaces, tl.load(mean))[0].to(tl.pointer_type(tl.float32)) + channel * count
    total = tl.zeros([BLOCK], tl.float32)
    for start in range(0, count, BLOCK):
        at = start + tl.arange(0, BLOCK)
        total += tl.load(plane + at, at < count, 0)
    out = find(surfaces, tl.load(mean + 2))[0].to(tl.pointer_type(tl.float32))
    tl.store(out + channel, tl.sum(total) / count)


@triton.jit
def _show(table, surfaces, layer, y, x, mask):
    sampler = table + tl.load(layer + packet.SAMPLER)
    kind, left, top = tl.load(sampler), tl.load(layer + packet.LEFT), tl.load(layer + packet.TOP)
    if kind == packet.FLAT:
        r, g, b = _black(x)
        r, g, b = r + real(sampler + 1), g + real(sampler + 2), b + real(sampler + 3)
    elif kind == packet.RESIZE:
        height, width = tl.load(layer + packet.BOTTOM) - top, tl.load(layer + packet.RIGHT) - left
        r, g, b = _resize(table, surfaces, sampler, y - top, x - left, height, width, mask)
    elif kind == packet.WARP:
        r, g, b = _warp(surfaces, sampler, y - top, x - left, mask)
    else:
        r, g, b = _sum(surfaces, sampler, y, x, mask)
    return recolor(
        table + tl.load(layer + packet.PROGRAM),
        tl.load(layer + packet.PROGRAM_ROWS),
        surfaces,
        r,
        g,
        b,
    )


@triton.jit
def _resize(table, surfaces, sampler, y, x, height, width, mask):
    """Down the columns, then along the row, with the CPU's rounding between."""
    surface = find(surfaces, tl.load(sampler + packet.RESIZE_SURFACE))
    rounding = tl.load(sampler + packet.ROUNDING)
    column = tl.load(table + tl.load(sampler + packet.COLUMNS) + x, mask, 0)
    row = tl.load(table + tl.load(sampler + packet.ROWS) + y, mask, 0)
    across, down = (
        table + tl.load(sampler + packet.ACROSS) + x,
        table + tl.load(sampler + packet.DOWN) + y,
    )
    r, g, b = _black(x)
    for i in range(tl.load(sampler + packet.TAPS_ACROSS)):
        share = tl.load(across + i * width, mask, 0).to(tl.float32, bitcast=True)
        red, green, blue = _black(x)
        for j in range(tl.load(sampler + packet.TAPS_DOWN)):
            weight = tl.load(down + j * height, mask, 0).to(tl.float32, bitcast=True)
            p, q, s = weighed(surface, row + j, column + i, weight, mask & (share != 0))
            if rounding == packet.ROUNDED_16_BIT:
                p, q, s = tl.floor(p), tl.floor(q), tl.floor(s)
            red, green, blue = red + p, green + q, blue + s
        if rounding == packet.ROUNDED_16_BIT:
            start = tl.load(sampler + packet.TAPS_DOWN) + 127
            red, green = tl.floor((red + start) / 256), tl.floor((green + start) / 256)
            blue = tl.floor((blue + start) / 256)
        elif rounding == packet.ROUNDED:
            red, green, blue = level(red), level(green), level(blue)
        r, g, b = r + red * share, g + green * share, b + blue * share
    return r, g, b


@triton.jit
def _warp(surfaces, sampler, y, x, mask):
    """Bilinear or nearest, between the centres of the region's outer pixels."""
    surface, back, limits = find(surfaces, tl.load(sampler + 1)), sampler + 3, sampler + 12
    near = 1 / _affine(back + 6, y, x)
    u = clamp(_affine(back, y, x) * near - 0.5, real(limits), real(limits + 2))
    v = clamp(_affine(back + 3, y, x) * near - 0.5, real(limits + 1), real(limits + 3))
    if tl.load(sampler + 2) != 0:
        u, v = tl.floor(u + 0.5), tl.floor(v + 0.5)
    column, row, right, down = u.to(tl.int32), v.to(tl.int32), u - tl.floor(u), v - tl.floor(v)
    r, g, b = _black(x)
    for corner in tl.static_range(4):
        weight = (right if corner % 2 else 1 - right) * (down if corner // 2 else 1 - down)
        red, green, blue = weighed(surface, row + corner // 2, column + corner % 2, weight, mask)
        r, g, b = r + red, g + green, b + blue
    return r, g, b


@triton.jit
def _sum(surfaces, sampler, y, x, mask):
    rounded, count = tl.load(sampler + 1), tl.load(sampler + 2)
    r, g, b = _black(x)
    for i in range(count):
        surface, weight = find(surfaces, tl.load(sampler + 3 + i)), real(sampler + 3 + count + i)
        red, green, blue = weighed(surface, y, x, tl.broadcast_to(weight, x.shape), mask)
        r, g, b = r + red, g + green, b + blue
        if (rounded != 0) & (i > 0):
            r, g, b = level(r), level(g), level(b)
    return r, g, b


@triton.jit
def _affine(row, y, x):
    return real(row) * x + real(row + 1) * y + real(row + 2)


@triton.jit
def _black(like):
    zero = tl.zeros(like.shape, tl.float32)
    return zero, zero, zero
