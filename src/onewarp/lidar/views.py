"""A scene: the view from above, and each camera with the points and boxes projected into it."""

import math
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from ..geometry.size import fitted
from ..visualize.labels import FINE, draw
from ..visualize.style import INK, WHITE, color_of, in_ascii, name_of, tag
from . import boxes3d
from .scene import Scene
from .space import project, transform

# Corners 0 to 3 are the front face, which gets a cross to show the heading.
EDGES = [(n, n + 4) for n in range(4)] + [(n, n // 4 * 4 + (n + 1) % 4) for n in range(8)]
EDGES += [(0, 2), (1, 3)]
RAMP = np.array([(255, 70, 60), (255, 220, 60), (70, 235, 130), (60, 190, 255), (150, 110, 255)])
NEAREST, FARTHEST, RING = 0.3, 60.0, 20  # meters
GAP, TEXT = 4, 12


def draw_scene(scene: Scene, classes: Sequence[str] | None = None, size: int = 448) -> Image.Image:
    """Each of several views is `size` pixels wide. From above, x is right and y up, and the
    rings are 20 m apart. In a camera, points run from red when near to violet at 60 m."""
    views = [
        _from_camera(scene, name, size * (3 if len(scene.cameras) == 1 else 1))
        for name in _clockwise(scene)
    ]
    columns = min(len(views), 3 if len(views) > 4 else 2)
    width = max((view.width for view in views), default=0) + GAP
    height = max((view.height for view in views), default=0) + GAP
    rows = math.ceil(len(views) / max(columns, 1))
    side = max(rows * height - GAP, size)
    sheet = Image.new("RGB", (side + columns * width, side), INK)
    sheet.paste(_from_above(scene, side, scene.classes or classes))
    for place, view in enumerate(views):
        row, column = divmod(place, columns)
        sheet.paste(
            view, (side + GAP + column * width, (side + GAP - rows * height) // 2 + row * height)
        )
    return sheet


def _clockwise(scene: Scene) -> list[str]:
    """As one sees them when turning right, from the camera left of the first."""
    names, ahead = list(scene.cameras), scene.lidar2img[:, 2]
    if "CAM_FRONT" not in names:
        return names
    angles = np.arctan2(ahead[:, 1], ahead[:, 0])
    turns = (angles[names.index("CAM_FRONT")] - angles + 1.3) % (2 * np.pi)
    return [names[place] for place in np.argsort(turns)]


def _from_above(scene: Scene, side: int, classes: Sequence[str] | None) -> Image.Image:
    boxes, points = scene.boxes, np.zeros((0, 3)) if scene.points is None else scene.points
    spread = np.percentile(np.abs(points[:, :2]).max(1), 97) if len(points) else 0
    reach = np.clip(max(spread, *(np.abs(boxes[:, :2]).max(1, initial=0) + 4), 0), 10, 80)
    scale, middle = side * FINE / (2 * reach), side * FINE / 2

    def pixels(xy: np.ndarray) -> np.ndarray:
        return xy[..., :2] * [scale, -scale] + middle

    canvas = np.full((side * FINE, side * FINE, 3), (8, 9, 12), np.uint8)
    low = np.percentile(points[:, 2], 10) if len(points) else 0
    shades = np.interp(points[:, 2], [low, low + 2.5], [90, 255])[:, None] * [0.9, 0.95, 1]
    _dots(canvas, pixels(points), shades, 2)
    image = Image.fromarray(canvas)
    pen = ImageDraw.Draw(image)
    for radius in range(RING, int(reach * 1.5), RING):
        pen.circle((middle, middle), radius * scale, None, (56, 60, 72), FINE)
    for corners, label in zip(pixels(boxes3d.corners(boxes)), scene.labels, strict=True):
        ring = [*corners[[0, 1, 5, 4, 0]], corners[:2].mean(0), corners.mean(0)]
        pen.line(np.ravel(ring).clip(-1e5, 1e5).tolist(), color_of(label), FINE + 1)
    image = image.reduce(FINE)
    pen, y = ImageDraw.Draw(image), 0
    for label in np.unique(scene.labels).tolist():
        name = name_of(label, classes) if label >= 0 else "ignored"
        tag(pen, 0, y, name, color_of(label), TEXT)
        y += TEXT + 4
    return image


def _from_camera(scene: Scene, name: str, size: int) -> Image.Image:
    camera = scene.cameras[name]
    shown = fitted(camera.size, (size, size))
    zoom = np.diag([FINE * shown[1] / camera.size[1], FINE * shown[0] / camera.size[0], 1, 1])
    projection = zoom @ camera.projection
    canvas = np.zeros((shown[0] * FINE, shown[1] * FINE, 4), np.uint8)
    if scene.points is not None:
        seen = project(projection, scene.points)
        seen = seen[seen[:, 2] > NEAREST]
        seen = seen[np.argsort(-seen[:, 2])]
        stops = np.linspace(0, 1, len(RAMP)) ** 2 * FARTHEST
        colors = [np.interp(seen[:, 2], stops, channel) for channel in RAMP.T]
        side = 3 if len(seen) < 30_000 else 2
        _dots(canvas, seen[:, :2], np.column_stack([*colors, np.full(len(seen), 220)]), side)
    layer = Image.fromarray(canvas)
    pen = ImageDraw.Draw(layer)
    for corners, label in zip(
        transform(projection, boxes3d.corners(scene.boxes)), scene.labels, strict=True
    ):
        for start, end in EDGES:
            near, far = sorted(corners[[start, end]], key=lambda corner: corner[2])
            if far[2] > NEAREST:  # cut where it passes behind the camera
                near = near + (far - near) * max(NEAREST - near[2], 0) / max(far[2] - near[2], 1e-9)
                line = np.ravel([near[:2] / near[2], far[:2] / far[2]])
                if np.abs(line).max() < 1e6:
                    pen.line(line.tolist(), color_of(label), FINE)
    image = draw(camera, None, (size, size)).resize(shown[::-1]).convert("RGBA")
    image = Image.alpha_composite(image, layer.reduce(FINE)).convert("RGB")
    tag(ImageDraw.Draw(image), 0, 0, in_ascii(str(name))[:40], WHITE, TEXT)
    return image


def _dots(canvas: np.ndarray, places: np.ndarray, colors: np.ndarray, side: int) -> None:
    corners = places - (side - 1) / 2
    inside = ((corners >= 0) & (corners < np.subtract(canvas.shape[1::-1], side - 1))).all(1)
    x, y = corners[inside].astype(np.intp).T
    for down, across in np.ndindex(side, side):
        canvas[y + down, x + across] = colors[inside]
