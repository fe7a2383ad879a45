"""How often each sample comes in an epoch, and what is known of a sequence without drawing it."""

import hashlib
import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..picture import Pixels

PROBES = 256  # samples that stand for a plain sequence in its fingerprint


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
    labels = [np.unique(labels_of(data, index)) for index in range(len(data))]
    _, classes, images = np.unique(np.concatenate(labels), return_inverse=True, return_counts=True)
    owners = np.repeat(np.arange(len(data)), [len(own) for own in labels])
    factors = np.ones(len(data))
    np.maximum.at(factors, owners, np.sqrt(threshold * len(data) / images)[classes])
    return factors


def labels_of(data: Any, index: int) -> np.ndarray:
    return data.labels_of(index) if hasattr(data, "labels_of") else data[index].labels


def sizes_of(data: Any) -> np.ndarray:
    sizes = data.sizes if hasattr(data, "sizes") else [sample.size for sample in data]
    return np.reshape(sizes, (-1, 2))


def fingerprint(data: Any) -> str:
    """The same on any machine. A sequence without its own is known by some of its samples."""
    if hasattr(data, "fingerprint"):
        return data.fingerprint
    digest = hashlib.sha256(str(len(data)).encode())
    for index in range(0, len(data), len(data) // PROBES + 1):
        sample = data[index]
        digest.update(os.fsencode(os.path.basename(getattr(sample, "path", None) or "")))
        for name in ("size", "boxes", "labels"):
            digest.update(np.asarray(getattr(sample, name, 0), np.float32).tobytes())
        for layer in sample.picture.layers if hasattr(sample, "picture") else ():
            if isinstance(layer.source, Pixels):
                digest.update(layer.source.array[::16, ::16].tobytes())
    return digest.hexdigest()[:32]
