"""What a config does around its steps: the choice of inputs before, a normalisation after."""

from dataclasses import dataclass

import numpy as np

from ...errors import TargetError
from ...ops import ChannelOrder, Normalize, Operator, Rng
from ...ops.color import as_float
from ...sample import Sample
from .message import Message

TO_UNIT_RANGE = ("mobilenet", "mobiledet", "inception", "nas", "spaghettinet")


@dataclass(frozen=True)
class AppendExtraChannels(Operator):
    """Make the sample's `extra_channels` part of its image."""

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        return sample.through(_appended)


@dataclass(frozen=True)
class LeaveOutKeypoints(Operator):
    """For a config that reads no keypoints: drop those that its flips could not mirror, which
    takes as many `slots` as its permutations have, or else declared pairs."""

    slots: int | None = None

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        return sample.through(self.narrowed)

    def narrowed(self, sample: Sample) -> Sample:
        columns = sample.objects.columns
        if "keypoints" not in columns:
            return sample
        if self.slots:
            mirrors = columns["keypoints"].shape[1] == self.slots
        else:
            mirrors = sample.keypoint_pairs is not None
        if mirrors:
            return sample
        return sample.replace(**{name: None for name in columns if name.startswith("keypoint")})


def normalization(architecture: str, extractor: Message, rgb: bool) -> list[Operator]:
    """ResNets and EfficientNets leave alone an image that has not exactly three channels."""
    values = extractor.read(
        {"type": "", "bgr_ordering": False, "channel_means": (), "channel_stds": ()},
        ignore=extractor,
    )
    kind = values["type"].lower()
    if architecture == "center_net":
        scale = Normalize(values["channel_means"] or 0, values["channel_stds"] or 1, scale=1)
        return [ChannelOrder((2, 1, 0)), scale] if values["bgr_ordering"] else [scale]
    if any(family in kind for family in TO_UNIT_RANGE):
        return [Normalize(127.5, 127.5, scale=1)]
    if "resnet" in kind:
        return [Normalize((123.68, 116.779, 103.939), 1, scale=1)] if rgb else []
    if "efficientnet" in kind:
        return [Normalize(scale=1 / 255)] if rgb else []
    raise ValueError(
        f"the normalisation of feature_extractor type {values['type']!r} is not known; name a "
        "MobileNet, MobileDet, Inception, NAS, SpaghettiNet, ResNet or EfficientNet that shares it"
    )


def _appended(sample: Sample) -> Sample:
    maps = dict(sample.maps)
    if (extra := maps.pop("extra_channels", None)) is None:
        raise TargetError("the config has num_additional_channels, and the sample has none")
    picture = as_float(sample).picture
    channels = picture.channels + extra.picture.channels
    return sample.with_parts(
        picture=picture.filter(_stacked, extra.picture, channels=channels), maps=maps
    )


def _stacked(image: np.ndarray, extra: np.ndarray) -> np.ndarray:
    return np.concatenate([image, extra], 2)
