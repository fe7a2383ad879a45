"""The things in a scene, as coloured polygons. Units are meters, y is up, the feet are at 0, 0."""

from collections.abc import Callable, Sequence
from random import Random
from typing import NamedTuple

import numpy as np

Color = tuple[int, ...]
Point = Sequence[float] | np.ndarray
Part = tuple[np.ndarray, Color]

JOINTS = ("eye", "ear", "shoulder", "elbow", "wrist", "hip", "knee", "ankle")
KEYPOINTS = ["nose", *(f"{side}_{joint}" for joint in JOINTS for side in ("left", "right"))]

PAINTS = [(222, 62, 56), (42, 112, 204), (250, 188, 44), (28, 158, 148), (142, 88, 190),
          (244, 128, 48), (236, 110, 150), (238, 240, 244)]  # fmt: skip
DARK, GLASS, WOOD = (40, 42, 52), (186, 224, 244), (112, 76, 50)


class Figure(NamedTuple):
    parts: list[Part]  # back to front
    keypoints: np.ndarray | None = None


def oval(x: float, y: float, width: float, height: float | None = None) -> np.ndarray:
    angles = np.linspace(0, 2 * np.pi, 40, endpoint=False)
    return np.stack([x + width * np.cos(angles), y + (height or width) * np.sin(angles)], 1)


def block(x1: float, y1: float, x2: float, y2: float) -> np.ndarray:
    return np.array([(x1, y1), (x2, y1), (x2, y2), (x1, y2)])


def shade(color: Color, gain: float) -> Color:
    return tuple(min(255, round(value * gain)) for value in color)


def _limb(start: Point, end: Point, radius: float) -> np.ndarray:
    turn = np.arctan2(end[1] - start[1], end[0] - start[0]) + np.linspace(-0.5, 0.5, 9) * np.pi
    cap = radius * np.stack([np.cos(turn), np.sin(turn)], 1)
    return np.concatenate([cap + end, -cap + start])


def _reach(start: Point, side: int, degrees: float, length: float) -> np.ndarray:
    """The end of a bone that hangs from `start`, lifted outwards by an angle."""
    angle = np.radians(degrees)
    return start + length * np.array([side * np.sin(angle), -np.cos(angle)])


def person(rng: Random) -> Figure:
    """Facing us, so their left is on our right."""
    skin = rng.choice([(250, 208, 176), (226, 170, 126), (176, 120, 82), (122, 80, 56)])
    hair = rng.choice([(44, 34, 30), (104, 64, 36), (218, 172, 84), (168, 72, 40)])
    shirt, trousers = rng.choice(PAINTS), rng.choice([(46, 62, 104), (62, 62, 70), (128, 98, 68)])
    parts: list[Part] = []
    face: list[Part] = []
    at = {"nose": np.array([0, 1.56])}
    for name, side in ("left", 1), ("right", -1):
        lift, stride = rng.choice([14, 24, 40, 75, 115]), rng.uniform(2, 20)
        shoulder, hip = np.array([side * 0.19, 1.3]), np.array([side * 0.1, 0.84])
        elbow, knee = _reach(shoulder, side, lift, 0.28), _reach(hip, side, stride, 0.39)
        wrist = _reach(elbow, side, lift + rng.uniform(-5, 50), 0.26)
        ankle = _reach(knee, side, stride * rng.random(), 0.38)
        eye, ear = np.array([side * 0.062, 1.62]), np.array([side * 0.15, 1.59])
        joints = eye, ear, shoulder, elbow, wrist, hip, knee, ankle
        at |= {f"{name}_{joint}": point for joint, point in zip(JOINTS, joints, strict=True)}
        parts += [
            (_limb(hip, knee, 0.095), trousers),
            (_limb(knee, ankle, 0.075), trousers),
            (oval(ankle[0] + side * 0.04, ankle[1] - 0.04, 0.115, 0.06), DARK),
            (_limb(elbow, wrist, 0.055), skin),
            (_limb(shoulder, elbow, 0.07), shade(shirt, 0.9)),
        ]
        face += [(oval(ear[0], ear[1], 0.036), skin), (oval(eye[0], eye[1], 0.019), DARK)]
    parts += [
        (block(-0.05, 1.3, 0.05, 1.5), shade(skin, 0.9)),
        (np.array([(-0.2, 0.84), (0.2, 0.84), (0.2, 1.37), (-0.2, 1.37)]), shirt),
        (oval(0, 1.64, 0.17), hair),
        (oval(0, 1.57, 0.145, 0.155), skin),
        (oval(0, 1.56, 0.018), shade(skin, 0.85)),
        (oval(0, 1.52, 0.055, 0.04)[20:], (150, 58, 58)),
    ]
    return Figure(parts + face, np.array([at[name] for name in KEYPOINTS]))


def car(rng: Random) -> Figure:
    paint, back = rng.choice(PAINTS), rng.choice([-0.85, -1.45])
    body = [(-1.8, 0.28), (1.8, 0.28), (1.84, 0.62), (1.7, 0.84), (0.95, 0.96), (0.45, 1.46),
            (back, 1.46), (back - 0.33, 0.98), (-1.8, 0.92), (-1.86, 0.6)]  # fmt: skip
    parts: list[Part] = [
        (np.array(body), paint),
        (block(-1.82, 0.28, 1.82, 0.44), shade(paint, 0.72)),
        (np.array([(-0.15, 0.97), (0.78, 0.97), (0.39, 1.37), (-0.15, 1.37)]), GLASS),
        (np.array([(back - 0.18, 0.97), (-0.26, 0.97), (-0.26, 1.37), (back + 0.07, 1.37)]), GLASS),
        (oval(1.66, 0.68, 0.13, 0.08), (255, 240, 170)),
        (block(-1.82, 0.66, -1.66, 0.82), (170, 30, 36)),
        (block(-0.08, 0.8, 0.12, 0.85), shade(paint, 0.6)),
    ]
    for x in -1.1, 1.1:
        parts += [(oval(x, 0.35, 0.35), DARK), (oval(x, 0.35, 0.18), (200, 204, 212))]
    facing = rng.choice([-1, 1]), 1
    return Figure([(points * facing, color) for points, color in parts])


def house(rng: Random) -> Figure:
    wall = rng.choice([(248, 236, 210), (242, 204, 130), (226, 150, 124), (188, 212, 226)])
    roof = rng.choice([(178, 68, 52), (84, 88, 108), (126, 78, 58)])
    bays, floors = rng.choice([2, 3, 3, 4]), rng.choice([1, 2])
    half, eaves = 0.65 * bays + 0.2, 1.6 * floors + 0.5
    ridge, top = rng.choice([0, half * 0.55]), eaves + rng.uniform(1.2, 1.7)
    parts: list[Part] = [
        (block(half * 0.4, eaves, half * 0.4 + 0.42, top + 0.15), (150, 92, 74)),
        (block(-half, 0, half, eaves), wall),
        (block(-half, eaves - 0.16, half, eaves), shade(wall, 0.82)),
        (np.array([(-half - 0.3, eaves), (half + 0.3, eaves), (ridge, top), (-ridge, top)]), roof),
    ]
    door = rng.randrange(bays), 0
    for bay, floor in np.ndindex(bays, floors):
        x, y = 1.3 * bay - 0.65 * (bays - 1), 1.6 * floor + 0.75
        if (bay, floor) == door:
            parts.append((block(x - 0.36, 0, x + 0.36, 1.55), shade(rng.choice(PAINTS), 0.7)))
            continue
        parts.append((block(x - 0.4, y, x + 0.4, y + 0.85), (252, 252, 250)))
        for u, v in np.ndindex(2, 2):
            left, low = x - 0.33 + 0.36 * u, y + 0.07 + 0.385 * v
            parts.append((block(left, low, left + 0.3, low + 0.325), (92, 140, 182)))
    return Figure(parts)


def tree(rng: Random) -> Figure:
    parts: list[Part] = [(np.array([(-0.2, 0), (0.2, 0), (0.12, 2), (-0.12, 2)]), WOOD)]
    if rng.random() < 0.4:
        green = shade((34, 108, 74), rng.uniform(0.85, 1.15))
        for tier in range(4):
            y, half = 0.6 + 0.72 * tier, 1.2 - 0.22 * tier
            bough = np.array([(-half, y), (half, y), (0, y + 1.4)])
            parts += [(bough, green), (bough * [[0, 1], [1, 1], [1, 1]], shade(green, 0.82))]
        return Figure(parts)
    green = rng.choice([(58, 138, 62), (44, 122, 70), (90, 150, 52), (214, 132, 48)])
    crown = [(-0.7, 1.9, 0.8), (0.7, 1.9, 0.8), (0, 2, 0.85), (0.5, 2.65, 0.92), (-0.55, 2.6, 1),
             (-0.05, 3.05, 1.12)]  # fmt: skip
    for x, y, light in crown:
        parts.append((oval(x, y, rng.uniform(0.68, 0.85)), shade(green, light)))
    return Figure(parts)


def sheep(rng: Random) -> Figure:
    wool, head = shade((246, 242, 232), rng.uniform(0.93, 1)), rng.choice([0.4, 0.85, 0.9])
    parts: list[Part] = [
        (_limb((x, 0.04), (x, 0.5), 0.045), DARK) for x in (-0.36, -0.2, 0.18, 0.33)
    ]
    parts += [
        (oval(x, y, 0.18), shade(wool, 0.8 + y / 4)) for x, y in oval(0, 0.62, 0.43, 0.2)[::4]
    ]
    parts += [
        (oval(0, 0.64, 0.45, 0.24), wool),
        (oval(0.66, head, 0.19, 0.13), DARK),
        (oval(0.53, head + 0.1, 0.1), wool),
        (oval(0.7, head + 0.035, 0.024), wool),
    ]
    facing = rng.choice([-1, 1]), 1
    return Figure([(points * facing, color) for points, color in parts])


def balloon(rng: Random) -> Figure:
    angles = np.linspace(-0.2, 1.2, 36) * np.pi
    dome = np.stack([np.cos(angles), 2.1 + np.sin(angles)], 1)
    skin = np.concatenate([[(0.22, 0.72)], dome, [(-0.22, 0.72)]])
    colors = rng.sample(PAINTS, 2)
    parts: list[Part] = [(_limb((x * 0.8, 0.3), (x, 0.75), 0.025), WOOD) for x in (-0.18, 0.18)]
    parts += [(skin * (width, 1), colors[n % 2]) for n, width in enumerate([1, 0.8, 0.52, 0.18])]
    return Figure([*parts, (block(-0.2, 0, 0.2, 0.32), WOOD)])


FIGURES: dict[str, Callable[[Random], Figure]] = {
    make.__name__: make for make in (person, car, house, tree, sheep, balloon)
}
