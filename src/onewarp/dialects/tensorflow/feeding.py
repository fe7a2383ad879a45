"""A loader as a `tf.data.Dataset`."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ...loading import Loader
from .batches import Collate
from .fields import DENSEPOSE, MASKS

if TYPE_CHECKING:
    import tensorflow as tf  # type: ignore[import-untyped, import-not-found, unused-ignore]

# The axes whose length follows the images' size, and those that follow the labels.
SPATIAL = {"image": (1, 2), "original_image": (1, 2), MASKS: (2, 3)}
RAGGED = dict.fromkeys(DENSEPOSE[1:], (2,))


def as_tf_dataset(loader: Loader[Any]) -> "tf.data.Dataset":
    """A config's native batches as tensors. Each pass over it is the loader's next epoch."""
    if not isinstance(loader.collate, Collate):
        raise ValueError("it takes the loader of a pipeline.config, made with native=True")
    import tensorflow as tf

    place = loader.state_dict()
    first = next(iter(loader))
    loader.load_state_dict(place)
    varying = RAGGED if loader.collate.one_size else RAGGED | SPATIAL
    whole = loader.order.last != "keep"

    def spec(name: str, array: np.ndarray) -> Any:
        shape = [None if axis in varying.get(name, ()) else n for axis, n in enumerate(array.shape)]
        dtype = tf.string if array.dtype.kind == "U" else array.dtype
        return tf.TensorSpec([loader.batch_size if whole else None, *shape[1:]], dtype)

    signature = tuple({name: spec(name, array) for name, array in part.items()} for part in first)
    return tf.data.Dataset.from_generator(loader.__iter__, output_signature=signature)
