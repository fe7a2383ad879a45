"""Running a colour program on a row."""

import math
from collections.abc import Callable

from ...kernels.simd import (
    LANES,
    Cell,
    FloatRows,
    Lanes,
    Memory,
    can_pick,
    exp2,
    log2,
    picker,
    register_lanes,
    routine,
    steps,
    when,
)
from ..program import (
    ARGUMENTS,
    CHANNEL,
    CODE,
    GAIN,
    GAMMA,
    HIGH,
    HUE,
    LINEAR,
    LOW,
    MIXING,
    ROW,
    TABLE,
    TABLE_ROWS,
)
from .pixels import levels
from .rows import store_all

ABOVE_ONE = 1 + 2.0**-23  # so that rounding takes no channel of a pure colour below zero


@routine
def recolor(row: FloatRows, count: Lanes, program: FloatRows) -> None:
    following = Cell(count.like(0))  # the next row that is a step, not a table's values
    for place in steps(0, program.shape[0]):
        with when(place.equals(following.get())):
            step = program[place]
            code = step.load(CODE, 0).to("i64")
            for known, run in STEPS.items():
                with when(code.equals(known)):
                    run(row, count, step)
            following.set(code.equals(TABLE).where(place + TABLE_ROWS, place) + 1)


def _numbers(step: Memory, count: int, lanes: int = LANES) -> list[Lanes]:
    """The ends that results are clipped to, and so many arguments."""
    places = LOW, HIGH, *range(ARGUMENTS, ARGUMENTS + count)
    return [step.load(place, 0).spread(lanes) for place in places]


def _linear(row: Memory, count: Lanes, step: Memory) -> None:
    lanes, planes = register_lanes(), [row[channel] for channel in range(3)]
    low, high, *matrix = _numbers(step, 12, lanes)
    lines = matrix[:4], matrix[4:8], matrix[8:]
    apart = step.load(0, ROW).shuffled([*MIXING, *MIXING[:2]]).equals(0.0).all()
    with when(apart):
        for at in steps(0, count, lanes):
            values = [plane.load(at, lanes) for plane in planes]
            parts = zip(values, matrix[::5], matrix[3::4], strict=True)
            store_all(row, at, [(v * gain + shift).clip(low, high) for v, gain, shift in parts])
    with when(apart.equals(0)):
        for at in steps(0, count, lanes):
            r, g, b = (plane.load(at, lanes) for plane in planes)
            mixed = [w + r * x + g * y + b * z for x, y, z, w in lines]
            store_all(row, at, [plane.clip(low, high) for plane in mixed])


def _hsv(row: Memory, count: Lanes, step: Memory) -> None:
    """The hue itself is never found.

    A third of a turn only swaps the channels, and so does turning the other way. What is left is a
    turn forward by a sixth at most. That slides each channel along a ramp between the darkest and
    the brightest: up if the channel before it is above the one after it, and down otherwise.
    """
    lanes = register_lanes()
    low, high, turn, s_gain, v_gain, s_shift, v_shift, peak, gray = _numbers(step, 7, lanes)
    thirds = (turn * 0.5).rint()
    rest, tiny = turn - thirds * 2.0, peak * 1e-20
    second = (rest[0] < 0.0).where(count.like(2), 1)
    order = count.like(0), second, 3 - second
    sources = [row[channel] for channel in order]
    targets = [row[(channel + thirds[0].to("i64")) % 3] for channel in order]
    dilution = peak.like(1.0) / s_gain.at_least(0.0)

    def run(shifts_saturation: bool) -> None:
        for at in steps(0, count, lanes):
            r, g, b = (plane.load(at, lanes) for plane in sources)
            value, gaps = r.at_least(g).at_least(b), [r - g, g - b, b - r]
            chroma = value - r.at_most(g).at_most(b)
            brightest = (value * v_gain + v_shift).clip(low, high)
            if shifts_saturation:
                shift, is_gray = (chroma < gray).where(tiny.like(0.0), s_shift), chroma < tiny
                saturation = (chroma / value.at_least(tiny) * s_gain + shift).clip(0.0, 1.0)
                chroma = is_gray.where(peak, chroma)  # gray has the hue of red
                reds = peak, peak.like(0.0), 0.0 - peak
                gaps = [is_gray.where(red, gap) for red, gap in zip(reds, gaps, strict=True)]
                stretch = brightest * saturation / (chroma * ABOVE_ONE)
            else:
                stretch = brightest / (value * dilution).at_least(chroma * ABOVE_ONE + tiny)
            falling = chroma * abs(rest)
            for plane, gap, beyond in zip(targets, gaps, gaps[1:] + gaps[:1], strict=True):
                darkness = (beyond.reread("i32") < 0).where(chroma - falling, falling) - gap
                plane.store(at, brightest - stretch * darkness.clip(0.0, chroma))

    with when(s_shift[0].equals(0.0)):
        run(False)
    with when(s_shift[0].equals(0.0).equals(0)):
        run(True)


def _gain(row: Memory, count: Lanes, step: Memory) -> None:
    low, high, scale, shift = _numbers(step, 2)

    def curve(values: Lanes) -> Lanes:
        """NaN stays, as it may mean that a value is unknown."""
        values = values * scale + shift
        return (values < low).where(low, (values > high).where(high, values))

    _each_value(row, count, step, curve)


def _gamma(row: Memory, count: Lanes, step: Memory) -> None:
    low, high, exponent, after, before = _numbers(step, 3)
    of_zero = (exponent > 0.0).where(low.like(0.0), (exponent < 0.0).where(low.like(math.inf), 1.0))

    def curve(values: Lanes) -> Lanes:
        base = values * before
        power = (base > 0.0).where(exp2(exponent * log2(base)), of_zero)
        return (power * after).clip(low, high)

    _each_value(row, count, step, curve)


def _table(row: Memory, count: Lanes, step: Memory) -> None:
    low, high, gain = _numbers(step, 1)
    table = step.after(ROW)
    pick = picker(table.load(0, 256, "i32")) if can_pick() else table.gather
    _each_value(row, count, step, lambda v: pick(levels(v * gain)).reread("f32").clip(low, high))


def _each_value(row: Memory, count: Lanes, step: Memory, curve: Callable[[Lanes], Lanes]) -> None:
    plane = row[step.load(CHANNEL, 0).to("i64")]
    for at in steps(0, count, LANES):
        plane.store(at, curve(plane.load(at)))


STEPS = {GAIN: _gain, LINEAR: _linear, HUE: _hsv, GAMMA: _gamma, TABLE: _table}
