"""How much of a picture is fill rather than image, from its plan alone."""

import numpy as np

from ...geometry.matrix import inverse, transform
from ...geometry.rings import ring_area
from ...geometry.window import Window
from ...picture import Blend, Filtered, Flat, Picture

# Points spread evenly over the unit square, by steps that never line up with an edge.
PROBES = (0.5 + np.arange(2048)[:, None] * [0.7548776662466927, 0.5698402909980532]) % 1


def padding_share(picture: Picture) -> float:
    """Exact for one image on a fill; otherwise good to about half a percent."""
    height, width = picture.size
    shown = picture.without_fills().layers
    plain = len(shown) == 1 and not isinstance(shown[0].source, Blend | Filtered)
    if plain and shown[0] is picture.layers[-1]:
        return max(1 - abs(ring_area(np.array(shown[0].window))) / (height * width), 0.0)
    return 1 - float(_shows_image(picture, PROBES * (width, height)).mean())


def _shows_image(picture: Picture, points: np.ndarray) -> np.ndarray:
    shows = np.zeros(len(points), bool)
    for layer in picture.layers:
        source = layer.source
        if isinstance(source, Flat) and not shows.any():
            continue
        inside = _inside(layer.window, points)
        if isinstance(source, Blend | Filtered) and source.pictures:
            inner = transform(inverse(layer.matrix), points[inside])
            parts = source.pictures if isinstance(source, Blend) else source.pictures[:1]
            shows[inside] = np.any([_shows_image(part, inner) for part in parts], 0)
        else:
            shows[inside] = not isinstance(source, Flat)
    return shows


def _inside(window: Window, points: np.ndarray) -> np.ndarray:
    corners = np.array(window)
    normals = (np.array(window[1:] + window[:1]) - corners)[:, ::-1] * (-1, 1)
    normals *= 1 if ring_area(corners) > 0 else -1
    return (normals @ points.T >= (normals * corners).sum(1)[:, None] - 1e-6).all(0)
