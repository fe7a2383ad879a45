"""What MindSpore does about a file's EXIF orientation."""

from dataclasses import dataclass
from typing import Annotated, NamedTuple

from ...codecs import Header, peek
from ...geometry.matrix import IDENTITY, inverse
from ...ops import Operator, Rng
from ...picture import Encoded, Source
from ...pipeline.arguments import number
from ...sample import Sample
from ..common.color import as_decoded


class Ignored(NamedTuple):
    """The EXIF orientation that Decode did not apply."""

    orientation: int = 1


@dataclass(frozen=True)
class Decode(Operator):
    """Show a file's pixels as they are stored, whatever its EXIF says. The labels follow."""

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        source, sample = _untouched_source(sample), as_decoded(sample)
        if not isinstance(source, Encoded) or not source.exif:
            return sample
        header = peek(source)
        if header.orientation == 1 or header.upright_size != sample.size:
            return sample  # the renderer reports a wrong size
        stored = sample.warp(inverse(header.to_upright), header.size, boxes="enclose")
        return stored.with_dialect_state(Ignored(header.orientation))


@dataclass(frozen=True)
class Upright(Operator):
    """C++'s Rotate: undo an EXIF `orientation`, by default the one that Decode ignored."""

    orientation: Annotated[int | None, number(1, 8, whole=True)] = None

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        ignored = sample.dialect_state(Ignored) or Ignored()
        header = Header(sample.size, self.orientation or ignored.orientation)
        upright = sample.warp(header.to_upright, header.upright_size, boxes="enclose")
        return upright.with_dialect_state(Ignored())


def _untouched_source(sample: Sample) -> Source | None:
    layers = sample.picture.layers
    untouched = len(layers) == 1 and layers[0].matrix is IDENTITY and not layers[0].colors
    return layers[0].source if untouched else None
