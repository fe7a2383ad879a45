"""How often each sample comes in an epoch."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .catalog import catalog_of


def find_repeats(data: Sequence[Any], weights: Any, threshold: float | None) -> np.ndarray | None:
    """Weights share out an epoch of the data's own length; repeat factors lengthen it."""
    repeats = None
    if weights is not None:
        repeats = np.array(weights, np.float64)
        sound = repeats.shape == (len(data),) and np.isfinite(repeats).all()
        if not sound or repeats.min() < 0 or not repeats.any():
            raise ValueError(
                f"weights needs one number for each of the {len(data)} samples, "
                "none negative and not all zero"
            )
        repeats *= len(data) / repeats.sum()
    if threshold is not None:
        if not 0 < threshold <= 1:
            raise ValueError(f"repeat_threshold is a share of the images; got {threshold!r}")
        repeats = repeat_factors(data, threshold) * (1 if repeats is None else repeats)
    return repeats


def repeat_factors(data: Sequence[Any], threshold: float) -> np.ndarray:
    """LVIS's rule (Gupta et al., 2019): an image repeats sqrt(threshold / f) times, at least once,
    where f is the share of images that hold its rarest class."""
    labels = list(map(np.unique, map(catalog_of(data).labels_of, range(len(data)))))
    _, classes, images = np.unique(np.concatenate(labels), return_inverse=True, return_counts=True)
    owners = np.repeat(np.arange(len(data)), [len(own) for own in labels])
    factors = np.ones(len(data))
    np.maximum.at(factors, owners, np.sqrt(threshold * len(data) / images)[classes])
    return factors
