"""A user's program, which `make lint` gives to mypy in its strict mode. It is never run.

Each `type: ignore` marks a mistake that must be caught: one that is not needed is an error.
"""

from dataclasses import dataclass
from typing import Any, assert_type

import numpy as np
from numpy.typing import NDArray

import onewarp as ow

Floats = NDArray[np.float32]


@dataclass(frozen=True)
class Slide(ow.Operator):
    pixels: float = 20

    def apply(self, sample: ow.Sample, rng: ow.Rng) -> ow.Sample:
        return sample.warp([[1, 0, rng.uniform(-self.pixels, self.pixels)], [0, 1, 0]])


data = ow.read_dataset("demo")
assert_type(data, ow.Dataset)
assert_type(data[:4], ow.Dataset)
assert_type(data.split(0.8)[0], ow.Dataset)
assert_type(data.classes, list[str])

sample = data[0]
assert_type(sample, ow.Sample)
assert_type(sample.boxes, Floats)
assert_type(sample.keypoints, Floats | None)
assert_type(sample.size, tuple[int, int])
assert_type(sample["own"], NDArray[Any])
assert_type(sample.resize(64).crop((0, 0, 8, 8)).select([0]), ow.Sample)

pipe = ow.Pipeline([Slide(p=0.5), ow.HorizontalFlip(), ow.recipes.letterbox(640)])
assert_type(pipe(sample), ow.Sample)
assert_type(pipe(sample).to_source(boxes=[[1, 2, 3, 4]]), ow.Sample)

for batch in ow.Loader(data, pipe, batch_size=4):
    assert_type(batch.images, NDArray[Any])
    assert_type(batch.boxes[0], NDArray[Any])
    assert_type(batch[0], ow.Sample)
    print(batch.bxoes)  # type: ignore[attr-defined]

for count in ow.Loader(data, pipe, batch_size=4, collate=lambda batch: len(batch)):
    assert_type(count, int)

scene = ow.read_scenes("drive")[0]
assert_type(ow.Flip3D()(scene), ow.Scene)

print(sample.bxoes)  # type: ignore[attr-defined]
sample.warp([[1, 0, 0], [0, 1, 0]], nonsense=4)  # type: ignore[call-arg]
ow.Affine(rotation=10)  # type: ignore[call-arg]
ow.Affine(rotate="ten")  # type: ignore[arg-type]
