"""Smooth distortions. Each draws a `grid` for `Sample.distort`, far coarser than the image."""

import math
import statistics
from typing import Annotated, Literal

import numpy as np

from ...geometry.field import STEEPEST, steepness
from ...geometry.size import Size
from ...ops.geometry import stretching_grid
from ...pipeline.arguments import Amount, number, pair
from ...pipeline.generator import Generator
from .arguments import (
    REPEATED,
    WHOLE,
    BorderMode,
    Color,
    Filter,
    FromZero,
    Remapping,
    Shares,
    Side,
    Sides,
    Span,
    Symmetric,
    SymmetricShare,
)
from .base import Params
from .frame import Frame, grid_nodes
from .planned import Spatial
from .targets import Targets

NODES = 33  # along each side, for a distortion with a formula
UNSEEN = 0.02  # pixels: a smaller shift would change no 8-bit value by more than its rounding


class _Distortion(Spatial):
    def grid(self, size: Size, rng: Generator) -> np.ndarray:
        raise NotImplementedError

    def draw(self, on: Targets, rng: Generator) -> Params:
        return {"grid": self.grid(on.size, rng)}

    def plan(self, frame: Frame, params: Params) -> None:
        if abs(params["grid"]).max() > UNSEEN:
            frame.bend(params["grid"], self.style)


class ElasticTransform(_Distortion):
    """Shift pixels by noise that is blurred by `sigma` and multiplied by `alpha`."""

    alpha: Amount = 1
    sigma: Annotated[float, number(1)] = 50
    interpolation: Filter = 1
    approximate: bool = False
    same_dxdy: bool = False
    mask_interpolation: Filter = 0
    noise_distribution: Literal["gaussian", "uniform"] = "gaussian"
    keypoint_remapping_method: Remapping = "mask"
    border_mode: BorderMode = 0
    fill: Color = 0
    fill_mask: Color = 0
    p: float = 0.5

    def grid(self, size: Size, rng: Generator) -> np.ndarray:
        """Blurred noise is all but normal, so coarse noise of the right variance stands in."""
        count = 1 if self.same_dxdy else 2
        spread = 1 / math.sqrt(3)
        if self.noise_distribution == "gaussian":  # albumentations divides it by its largest value
            spread = 1 / _largest_normal(count * size[0] * size[1])
        down, across = (self._blur(side) for side in size)
        noise = rng.numpy().standard_normal((count, down.shape[1], across.shape[1]), np.float32)
        # The repeated noise at the edges is the steepest. It goes before the rest is weakened.
        for cells in slice(None), slice(1, -1):
            shifts = down[:, cells] @ noise[:, cells, cells] @ across[:, cells].T
            grid = np.stack([shifts[0], shifts[-1]], -1).astype(float) * (self.alpha * spread)
            if steepness(grid, size) <= STEEPEST:
                break
        return grid

    def _blur(self, side: int) -> np.ndarray:
        """Nodes x cells of noise. Past the edges, the outermost pixels' noise repeats."""
        reach = 8 if self.approximate else math.ceil(4 * self.sigma)
        offsets = np.arange(-reach, reach + 1)
        kernel = np.exp(-0.5 * (offsets / self.sigma) ** 2)
        kernel /= kernel.sum()
        cells = math.ceil(side / max(min(self.sigma, reach / 2) / 1.5, 1))
        nodes = np.linspace(0, side - 1, cells + 1)
        centers = (np.arange(cells) + 0.5) * side / cells - 0.5
        inner = np.interp(nodes[:, None] - centers, offsets, kernel, 0, 0) * math.sqrt(side / cells)
        beyond = np.interp(-nodes, offsets, kernel.cumsum(), 0, 1)
        return np.column_stack([beyond, inner, beyond[::-1]]).astype(np.float32)


def _largest_normal(count: int) -> float:
    """The usual greatest size among so many normal draws."""
    return -statistics.NormalDist().inv_cdf(0.28 / max(count, 2))


class GridDistortion(_Distortion):
    """Widen or narrow each of `num_steps` columns and rows."""

    num_steps: Side = 5
    distort_limit: SymmetricShare = (-0.3, 0.3)
    interpolation: Filter = 1
    normalized: bool = True
    mask_interpolation: Filter = 0
    keypoint_remapping_method: Remapping = "mask"
    p: float = 0.5
    border_mode: BorderMode = 0
    fill: Color = 0
    fill_mask: Color = 0

    def grid(self, size: Size, rng: Generator) -> np.ndarray:
        low, high = self.distort_limit
        widths, heights = 1 + rng.uniform(low, high, (2, self.num_steps))
        grid = stretching_grid(size, widths.tolist(), heights.tolist())
        if self.normalized:
            return grid
        nodes = grid_nodes(size, *grid.shape[:2])
        return (nodes + grid) * (widths.mean(), heights.mean()) - nodes


class OpticalDistortion(_Distortion):
    """A barrel or a pincushion."""

    distort_limit: Symmetric = (-0.05, 0.05)
    interpolation: Filter = 1
    mask_interpolation: Filter = 0
    mode: Literal["camera", "fisheye"] = "camera"
    keypoint_remapping_method: Remapping = "mask"
    p: float = 0.5
    border_mode: BorderMode = 0
    fill: Color = 0
    fill_mask: Color = 0

    def grid(self, size: Size, rng: Generator) -> np.ndarray:
        sides, k = np.array(size[::-1]), rng.uniform(*self.distort_limit)
        offsets = grid_nodes(size, NODES, NODES) - sides / 2
        # In both, albumentations puts the lens half a pixel past the centre.
        if self.mode == "camera":
            squares = ((offsets / sides) ** 2).sum(-1, keepdims=True)
            return offsets * k * (squares + squares**2) + 0.5
        offsets -= 0.5
        return offsets * k * (offsets**2).sum(-1, keepdims=True) * 4 / (sides**2).sum()


class PiecewiseAffine(_Distortion):
    """Move the points of a regular grid by normal draws."""

    scale: FromZero = (0.03, 0.05)
    nb_rows: Annotated[Span, REPEATED, pair(2), WHOLE] = (4, 4)
    nb_cols: Annotated[Span, REPEATED, pair(2), WHOLE] = (4, 4)
    interpolation: Filter = 1
    mask_interpolation: Filter = 0
    absolute_scale: bool = False
    keypoint_remapping_method: Remapping = "mask"
    p: float = 0.5
    border_mode: BorderMode = 0
    fill: Color = 0
    fill_mask: Color = 0

    def grid(self, size: Size, rng: Generator) -> np.ndarray:
        nodes = grid_nodes(size, rng.draw_whole(self.nb_rows), rng.draw_whole(self.nb_cols))
        spread = rng.uniform(*self.scale) * (1 if self.absolute_scale else min(size)) / 3
        return (nodes + rng.normal(0, spread, nodes.shape)).clip(0, size[::-1]) - nodes


class ThinPlateSpline(_Distortion):
    """A spline through a square of control points that are moved by normal draws."""

    scale_range: Shares = (0.2, 0.4)
    num_control_points: Annotated[int, number(2, 32, whole=True)] = 4
    interpolation: Filter = 1
    mask_interpolation: Filter = 0
    keypoint_remapping_method: Remapping = "mask"
    p: float = 0.5
    border_mode: BorderMode = 0
    fill: Color = 0
    fill_mask: Color = 0

    def grid(self, size: Size, rng: Generator) -> np.ndarray:
        controls = grid_nodes((1, 1), self.num_control_points, self.num_control_points)
        controls = controls.reshape(-1, 2)
        if self.num_control_points == 2:
            controls = np.vstack([controls, (0.5, 0.5)])
        shifts = rng.normal(0, rng.uniform(*self.scale_range) / 10, controls.shape)
        # albumentations fits with one basis and evaluates with another, which sets the strength.
        fitting = _basis(controls, controls, power=2)
        system = np.vstack([fitting, np.pad(fitting[:, -3:].T, ((0, 0), (0, 3)))])
        weights = np.linalg.solve(system, np.pad(shifts, ((0, 3), (0, 0))))
        nodes = grid_nodes((1, 1), NODES, NODES).reshape(-1, 2)
        return (_basis(nodes, controls, power=1) @ weights).reshape(NODES, NODES, 2) * size[::-1]


def _basis(points: np.ndarray, controls: np.ndarray, power: int) -> np.ndarray:
    squares = ((points[:, None] - controls) ** 2).sum(-1)
    return np.column_stack([squares**power * np.log(squares + 1e-6), np.ones(len(points)), points])


class GridElasticDeform(_Distortion):
    """Move the inner corners of a grid by up to `magnitude` pixels."""

    num_grid_xy: Sides
    magnitude: Side
    interpolation: Filter = 1
    mask_interpolation: Filter = 0
    p: float = 1.0

    def grid(self, size: Size, rng: Generator) -> np.ndarray:
        inner = self.num_grid_xy[0] - 1, self.num_grid_xy[1] - 1, 2
        shifts = rng.integers(-self.magnitude, self.magnitude + 1, inner)
        return np.pad(shifts.astype(float), ((1, 1), (1, 1), (0, 0)))
