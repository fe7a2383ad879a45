"""What MindSpore does about a file's EXIF orientation."""

from dataclasses import dataclass
from typing import Annotated

from ...codecs.headers import Header, peek
from ...geometry.matrix import inverse
from ...ops import Operator, Rng
from ...picture import Encoded
from ...pipeline.arguments import number
from ...sample import Sample


@dataclass(frozen=True)
class Decode(Operator):
    """Show a file's pixels as they are stored, whatever its EXIF says. The labels follow."""

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        picture = sample.picture
        source = picture.layers[0].source if picture.layers and picture is sample._origin else None
        if not isinstance(source, Encoded) or not source.exif:
            return sample
        header = peek(source)
        if header.orientation == 1 or header.upright_size != sample.size:
            return sample  # the renderer reports a wrong size
        stored = sample.warp(inverse(header.to_upright), header.size, boxes="enclose")
        return stored._with(meta={**sample.meta, "orientation": header.orientation})


@dataclass(frozen=True)
class Upright(Operator):
    """C++'s Rotate: undo an EXIF `orientation`, by default the one that Decode ignored."""

    orientation: Annotated[int | None, number(1, 8, whole=True)] = None

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        header = Header(sample.size, self.orientation or sample.meta.get("orientation", 1))
        upright = sample.warp(header.to_upright, header.upright_size, boxes="enclose")
        return upright._with(meta={**sample.meta, "orientation": 1})
