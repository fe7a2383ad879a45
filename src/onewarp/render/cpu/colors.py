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
from .rows import load_rgb, store_all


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


def _numbers(step: Memory, count: int) -> list[Lanes]:
    """The ends that results are clipped to, and so many arguments."""
    places = LOW, HIGH, *range(ARGUMENTS, ARGUMENTS + count)
    return [step.load(place, 0).spread() for place in places]


def _linear(row: Memory, count: Lanes, step: Memory) -> None:
    low, high, *matrix = _numbers(step, 12)
    lines = matrix[:4], matrix[4:8], matrix[8:]
    apart = Lanes.joined([step.load(place, 0).equals(0.0) for place in MIXING]).all()
    with when(apart):
        for at in steps(0, count, LANES):
            parts = zip(load_rgb(row, at), matrix[::5], matrix[3::4], strict=True)
            store_all(row, at, [(v * gain + shift).clip(low, high) for v, gain, shift in parts])
    with when(apart.equals(0)):
        for at in steps(0, count, LANES):
            r, g, b = load_rgb(row, at)
            mixed = [w + r * x + g * y + b * z for x, y, z, w in lines]
            store_all(row, at, [plane.clip(low, high) for plane in mixed])


def _hsv(row: Memory, count: Lanes, step: Memory) -> None:
    """Hue is in sixths of a turn, and a channel is darkest from two sixths off its own hue."""
    low, high, turn, s_gain, v_gain, s_shift, v_shift, peak, gray = _numbers(step, 7)
    tiny = peak * 1e-7
    for at in steps(0, count, LANES):
        r, g, b = load_rgb(row, at)
        value = r.at_least(g).at_least(b)
        chroma, red, green = value - r.at_most(g).at_most(b), value.equals(r), value.equals(g)
        lead = red.where(g - b, green.where(b - r, r - g))
        hue = red.where(turn, green.where(turn + 2.0, turn + 4.0)) + lead / chroma.at_least(tiny)
        hue = hue - (hue * (1 / 6)).floor() * 6.0
        shift = (chroma < gray).where(s_shift.like(0.0), s_shift)
        saturation = (chroma / value.at_least(tiny) * s_gain + shift).clip(0.0, 1.0)
        value = (value * v_gain + v_shift).clip(low, high)
        darkness = 2.0 - abs(hue - 3.0), abs(hue - 2.0) - 1.0, abs(hue - 4.0) - 1.0
        store_all(row, at, [value - value * saturation * d.clip(0.0, 1.0) for d in darkness])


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
