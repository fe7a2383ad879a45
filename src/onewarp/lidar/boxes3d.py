"""3D boxes. The standard one is x, y, z, l, w, h, yaw: the geometric center, the length along the
heading, and radians anticlockwise from +x seen from above. Columns past the seventh ride along."""

from typing import Any, Literal, get_args

import numpy as np

from ..kernels.jit import kernel
from .space import project as project
from .space import transform

# "legacy" is w, l, h and -yaw - pi/2. With "bottom", z is that of the bottom face.
Convention = Literal["standard", "bottom", "legacy", "legacy-bottom"]

SIGNS = np.array(
    [[1, 1, 1], [1, -1, 1], [1, -1, -1], [1, 1, -1],
     [-1, 1, 1], [-1, -1, 1], [-1, -1, -1], [-1, 1, -1]]
)  # fmt: skip


def convert(boxes: Any, source: Convention, target: Convention = "standard") -> np.ndarray:
    """From one lidar-frame convention to another."""
    for name in source, target:
        if name not in get_args(Convention):
            raise ValueError(f"a box convention is one of {get_args(Convention)}; got {name!r}")
    boxes = _rows(boxes)
    if ("bottom" in source) != ("bottom" in target):
        boxes[:, 2] += boxes[:, 5] / 2 if "bottom" in source else -boxes[:, 5] / 2
    if ("legacy" in source) != ("legacy" in target):
        boxes[:, 3:5], boxes[:, 6] = boxes[:, [4, 3]], -boxes[:, 6] - np.pi / 2
    return boxes


def convention_of_cars(cars: np.ndarray) -> Convention | None:
    """Cars are longer than wide, which gives away the order of sizes. None if they disagree."""
    legacy, standard = (cars[:, 3] < cars[:, 4]).sum(), (cars[:, 3] > cars[:, 4]).sum()
    if legacy > 4 * standard:
        return "legacy"
    return "standard" if standard > 4 * legacy else None


def from_kitti(boxes: Any, lidar2camera: np.ndarray) -> np.ndarray:
    """From x, y, z, l, h, w, rotation_y, at the bottom center in the rectified camera's frame.

    As is the custom, the small tilt between the sensors is ignored.
    """
    boxes = _rows(boxes)
    boxes[:, :3] = transform(np.linalg.inv(lidar2camera), boxes[:, :3])
    boxes[:, 4:6], boxes[:, 6] = boxes[:, [5, 4]], wrapped(-boxes[:, 6] - np.pi / 2)
    return convert(boxes, "bottom")


def to_kitti(boxes: Any, lidar2camera: np.ndarray) -> np.ndarray:
    """The inverse of `from_kitti`."""
    boxes = convert(boxes, "standard", "bottom")
    boxes[:, :3] = transform(lidar2camera, boxes[:, :3])
    boxes[:, 4:6], boxes[:, 6] = boxes[:, [5, 4]], wrapped(-boxes[:, 6] - np.pi / 2)
    return boxes


def from_nuscenes(centers: Any, sizes: Any, quaternions: Any, global2lidar: Any) -> np.ndarray:
    """From the tables' translation, size (w, l, h) and rotation. Pitch and roll are dropped."""
    turns = global2lidar[:3, :3] @ rotations(np.reshape(quaternions, (-1, 4)))
    yaws = np.arctan2(-turns[:, 0, 1], turns[:, 0, 0])
    centers = transform(global2lidar, np.reshape(centers, (-1, 3)))
    return np.column_stack([centers, np.reshape(sizes, (-1, 3))[:, [1, 0, 2]], yaws])


def to_nuscenes(boxes: Any, lidar2global: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The translation, size and rotation that nuScenes' tables and result files hold."""
    boxes = _rows(boxes)
    (a, b, c), (d, e, f), (g, h, i) = lidar2global[:3, :3]
    # The quaternion is this matrix's leading eigenvector, also for a half turn.
    form = [
        [a + e + i, h - f, c - g, d - b],
        [h - f, a - e - i, b + d, c + g],
        [c - g, b + d, e - a - i, f + h],
        [d - b, c + g, f + h, i - a - e],
    ]
    w, x, y, z = np.linalg.eigh(form)[1][:, -1]
    half = boxes[:, 6:7] / 2
    quaternions = np.cos(half) * [w, x, y, z] + np.sin(half) * [-z, y, -x, w]
    return transform(lidar2global, boxes[:, :3]), boxes[:, [4, 3, 5]], quaternions


def rotations(quaternions: Any) -> np.ndarray:
    """3 x 3 matrices from quaternions w, x, y, z."""
    unit = np.asarray(quaternions, np.float64)
    w, x, y, z = np.moveaxis(unit / np.linalg.norm(unit, axis=-1, keepdims=True), -1, 0)
    halves = [
        [0.5 - y * y - z * z, x * y - w * z, x * z + w * y],
        [x * y + w * z, 0.5 - x * x - z * z, y * z - w * x],
        [x * z - w * y, y * z + w * x, 0.5 - x * x - y * y],
    ]
    return 2 * np.moveaxis(np.array(halves), (0, 1), (-2, -1))


def wrapped(angles: np.ndarray) -> np.ndarray:
    """The same angles, from -pi to under pi."""
    return (angles + np.pi) % (2 * np.pi) - np.pi


def move(boxes: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Through a 4 x 4 matrix that keeps shapes and keeps z up."""
    headings = np.column_stack([np.cos(boxes[:, 6]), np.sin(boxes[:, 6])]) @ matrix[:2, :2].T
    yaws = np.arctan2(headings[:, 1], headings[:, 0])
    return np.column_stack([transform(matrix, boxes[:, :3]), boxes[:, 3:6] * matrix[2, 2], yaws])


def frames(boxes: np.ndarray) -> np.ndarray:
    """M x 4 x 4: each takes the cube from -1 to 1 onto its box."""
    matrices = np.zeros((len(boxes), 4, 4))
    cos, sin = np.cos(boxes[:, 6]), np.sin(boxes[:, 6])
    matrices[:, 0, 0], matrices[:, 0, 1], matrices[:, 1, 0], matrices[:, 1, 1] = cos, -sin, sin, cos
    matrices[:, 2, 2] = matrices[:, 3, 3] = 1
    matrices[:, :3, :3] *= boxes[:, None, 3:6] / 2
    matrices[:, :3, 3] = boxes[:, :3]
    return matrices


def corners(boxes: Any) -> np.ndarray:
    """M x 8 x 3, in the order of `SIGNS` along l, w, h: the front face first."""
    matrices = frames(_rows(boxes))
    return SIGNS @ matrices[:, :3, :3].transpose(0, 2, 1) + matrices[:, None, :3, 3]


def contains(boxes: Any, points: Any) -> np.ndarray:
    """M x P booleans: whether each box holds each point, faces included."""
    return _contains(_rows(boxes), np.array(np.asarray(points)[:, :3], np.float64, order="C"))


@kernel
def _contains(boxes: np.ndarray, points: np.ndarray) -> np.ndarray:
    inside = np.empty((len(boxes), len(points)), np.bool_)
    for m in range(len(boxes)):
        cx, cy, cz, length, width, height, yaw = boxes[m, :7]
        cos, sin = np.cos(yaw), np.sin(yaw)
        for n in range(len(points)):
            x, y, z = points[n, 0] - cx, points[n, 1] - cy, points[n, 2] - cz
            along, across = abs(x * cos + y * sin), abs(y * cos - x * sin)
            inside[m, n] = (along <= length / 2) & (across <= width / 2) & (abs(z) <= height / 2)
    return inside


def overlapping(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """M x N booleans: whether footprints overlap, which is when no side separates them."""

    def apart(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        x, y, turn = (b[:, column] - a[:, column, None] for column in (0, 1, 6))
        cos, sin = np.cos(a[:, 6:7]), np.sin(a[:, 6:7])
        c, s = np.abs(np.cos(turn)), np.abs(np.sin(turn))
        along = 2 * np.abs(x * cos + y * sin) >= a[:, 3:4] + b[:, 3] * c + b[:, 4] * s
        return along | (2 * np.abs(y * cos - x * sin) >= a[:, 4:5] + b[:, 3] * s + b[:, 4] * c)

    return ~(apart(first, second) | apart(second, first).T)


def _rows(boxes: Any) -> np.ndarray:
    array = np.array(boxes, np.float64, order="C")
    array = array.reshape(0, 7) if array.shape == (0,) else array
    if array.ndim != 2 or array.shape[1] < 7:
        raise ValueError(f"3D boxes must be M x 7; got shape {array.shape}")
    return array
