"""Each public operator beside what does its job in albumentations and in torchvision.

They are matched by purpose and by the size of the work, not bit for bit. To add an operator, add
a row; or, if no peer has its like, add it to NO_PEER. A test checks that none is missing.
"""

import onewarp as ow

NO_PEER = {
    "They only run other steps": [
        "Operator", "Pipeline", "OneOf", "SomeOf", "RandomOrder", "PixelTransform", "InsideBoxes",
        "Best", "Branch",
    ],
    "They touch no pixel": ["FilterBoxes", "Format"],
    "They mix images or need a batch; recipes.py times them against Ultralytics": [
        "Mosaic", "GridMosaic", "MixUp", "CutMix", "CopyPaste", "BatchResize",
    ],
    "Neither peer has such a step": ["Animate", "PadToAspect", "SquareCrop", "CameraCrop"],
}  # fmt: skip
MIRRORED = 2  # OpenCV's name for the border


def rows(height, width, channels):
    """For each name: our operator, albumentations' transform, and torchvision's.

    A peer's is its name and arguments, or a list of those, or None. The names of arguments are
    those of albumentations 2.0. A row's name starts with its operator's.
    """

    def size(share):
        return round(height * share), round(width * share)

    def step(name, *arguments, **options):
        return name, arguments, options

    def resize(share):
        return ow.Resize(size(share)), step("Resize", *size(share)), step("Resize", size(share))

    def median(radius):
        side = 2 * radius + 1
        return ow.MedianBlur(radius), step("MedianBlur", blur_limit=(side, side)), None

    long, short, part = max(height, width), min(height, width), size(0.7)
    box, border, square = round(0.8 * long), long // 20, (round(0.6 * short),) * 2
    window = width // 8, height // 8, width * 7 // 8, height * 7 // 8
    factors, hue, mean, std = (0.6, 1.4), (-0.1, 0.1), (0.45,) * channels, (0.22,) * channels
    turn, scale, shift = (-15, 15), (0.8, 1.2), (-0.1, 0.1)
    holes = {"hole_height_range": (0.1, 0.3), "hole_width_range": (0.1, 0.3)}
    hsv = step("HueSaturationValue", 5, 30, 30)
    return {
        "HorizontalFlip": (
            ow.HorizontalFlip(p=1), step("HorizontalFlip"), step("RandomHorizontalFlip", p=1),
        ),
        "VerticalFlip": (
            ow.VerticalFlip(p=1), step("VerticalFlip"), step("RandomVerticalFlip", p=1),
        ),
        "Transpose": (ow.Transpose(p=1), step("Transpose"), None),
        "QuarterTurn": (ow.QuarterTurn(), step("RandomRotate90"), None),
        "Crop": (ow.Crop(window), step("Crop", *window), None),
        "RandomCrop": (ow.RandomCrop(part), step("RandomCrop", *part), step("RandomCrop", part)),
        "CenterCrop": (ow.CenterCrop(part), step("CenterCrop", *part), step("CenterCrop", part)),
        "RandomSizeCrop": (
            ow.RandomSizeCrop((round(0.8 * short), long)), step("RandomCropFromBorders"), None,
        ),
        "KeepObjectsCrop": (ow.KeepObjectsCrop(), step("BBoxSafeRandomCrop"), None),
        "KeepObjectsCrop erosion": (
            ow.KeepObjectsCrop(erosion=0.2), step("BBoxSafeRandomCrop", 0.2), None,
        ),
        "CoverageCrop": (ow.CoverageCrop(), step("AtLeastOneBBoxRandomCrop", *part), None),
        "IoUCrop": (ow.IoUCrop(), None, step("RandomIoUCrop")),
        "Pad": (ow.Pad(border), step("Pad", border), step("Pad", border)),
        "Pad mirror": (
            ow.Pad(border, mirror=True), step("Pad", border, border_mode=MIRRORED), None,
        ),
        "PadToSize": (ow.PadToSize(size(1.2)), step("PadIfNeeded", *size(1.2)), None),
        "PadToMultiple": (ow.PadToMultiple(100), step("PadIfNeeded", None, None, 100, 100), None),
        "ZoomOut": (
            ow.ZoomOut((1, 2)),
            step("CropAndPad", percent=(0.0, 0.5), keep_size=False),
            step("RandomZoomOut", side_range=(1.0, 2.0), p=1),
        ),
        "Resize x0.3": resize(0.3),  # albumentations does not antialias, so reads few pixels
        "Resize x0.6": resize(0.6),
        "Resize x1.4": resize(1.4),
        "Rescale": (ow.Rescale((0.8, 1.2)), step("RandomScale", (-0.2, 0.2)), None),
        "ResizeLongSide": (
            ow.ResizeLongSide(box), step("LongestMaxSize", box), step("Resize", None, max_size=box),
        ),
        "ResizeShortSide": (
            ow.ResizeShortSide(min(part)), step("SmallestMaxSize", min(part)),
            step("Resize", min(part)),
        ),
        "ScaleJitter": (
            ow.ScaleJitter(size(1), (0.5, 1.5)), step("RandomScale", (-0.5, 0.5)),
            step("ScaleJitter", (width, height), (0.5, 1.5)),
        ),
        "Letterbox": (
            ow.Letterbox(box), [step("LongestMaxSize", box), step("PadIfNeeded", box, box)], None,
        ),
        "ResizedCrop": (
            ow.ResizedCrop(square), step("RandomResizedCrop", square),
            step("RandomResizedCrop", square),
        ),
        "Affine": (
            ow.Affine(turn, scale, shift),
            step("Affine", scale, shift, rotate=turn, keep_ratio=True),
            step("RandomAffine", turn, (0.1, 0.1), scale, interpolation=2),
        ),
        "Affine mirror": (
            ow.Affine(turn, scale, shift, border="mirror"),
            step("Affine", scale, shift, rotate=turn, keep_ratio=True, border_mode=MIRRORED),
            None,
        ),
        "Affine each axis": (
            ow.Affine(turn, scale, scale_y=scale), step("Affine", scale, rotate=turn), None,
        ),
        "Affine fit": (ow.Affine(turn, fit="inside"), step("SafeRotate", turn), None),
        "GridDistortion": (ow.GridDistortion(), step("GridDistortion"), None),
        "GridShuffle": (ow.GridShuffle(), step("RandomGridShuffle"), None),
        "Perspective": (
            ow.Perspective(0.2), step("Perspective"), step("RandomPerspective", 0.2, p=1),
        ),
        "Elastic": (ow.Elastic(), step("GridDistortion"), None),  # the quicker of its two
        "Lens": (ow.Lens(), step("OpticalDistortion"), None),
        "Normalize": (ow.Normalize(mean, std), step("Normalize", mean, std), None),
        "ColorJitter brightness, contrast": (
            ow.ColorJitter(factors, factors), step("RandomBrightnessContrast"),
            step("ColorJitter", factors, factors),
        ),
        "ColorJitter": (
            ow.ColorJitter(factors, factors, factors, hue),
            step("ColorJitter", factors, factors, factors, hue),
            step("ColorJitter", factors, factors, factors, hue),
        ),
        "PhotometricDistort": (
            ow.PhotometricDistort(each=1), [step("ColorJitter"), step("ChannelShuffle")],
            step("RandomPhotometricDistort", p=1),
        ),
        "CameraJitter": (ow.CameraJitter(each=1), step("ColorJitter"), None),
        "HSVJitter": (ow.HSVJitter(), hsv, None),
        "HSVShift": (ow.HSVShift(each=1), hsv, None),
        "Lighting": (ow.Lighting(), step("RGBShift"), None),
        "Gamma": (ow.Gamma(), step("RandomGamma"), None),
        "ToneCurve": (ow.ToneCurve(), step("RandomToneCurve"), None),
        "Grayscale": (ow.Grayscale(), step("ToGray"), step("Grayscale", 3)),
        "ChannelOrder": (
            ow.ChannelOrder(), step("ChannelShuffle"), step("RandomChannelPermutation"),
        ),
        "Invert": (ow.Invert(), step("InvertImg"), step("RandomInvert", p=1)),
        "Posterize": (ow.Posterize(4), step("Posterize"), step("RandomPosterize", 4, p=1)),
        "Solarize": (ow.Solarize(), step("Solarize"), step("RandomSolarize", 0.5, p=1)),
        "Equalize": (ow.Equalize(), step("Equalize"), step("RandomEqualize", p=1)),
        "AutoContrast": (ow.AutoContrast(), step("AutoContrast"), step("RandomAutocontrast", p=1)),
        "ValueWindow": (ow.ValueWindow(), step("AutoContrast", 2), None),
        "CLAHE": (ow.CLAHE(), step("CLAHE"), None),
        "GaussianBlur": (
            ow.GaussianBlur((0.5, 2)), step("GaussianBlur", sigma_limit=(0.5, 2)),
            step("GaussianBlur", 9, (0.5, 2)),
        ),
        "BoxBlur": (ow.BoxBlur(), step("Blur"), None),
        "ZoomBlur": (ow.ZoomBlur((1, 1.31), (0.01, 0.03)), step("ZoomBlur"), None),
        "UnsharpMask": (ow.UnsharpMask(radius=(1, 3)), step("UnsharpMask"), None),
        "MotionBlur": (ow.MotionBlur((3, 9)), step("MotionBlur", blur_limit=(3, 9)), None),
        "MedianBlur 3": median(1),
        "MedianBlur 5": median(2),
        "MedianBlur 7": median(3),
        "Sharpen": (ow.Sharpen(), step("Sharpen"), step("RandomAdjustSharpness", 2, p=1)),
        "Noise": (
            ow.Noise(), step("GaussNoise", (0.01, 0.05), per_channel=True), step("GaussianNoise"),
        ),
        "MultiplicativeNoise": (
            ow.MultiplicativeNoise(), step("MultiplicativeNoise", elementwise=True), None,
        ),
        "SaltAndPepper": (ow.SaltAndPepper(), step("SaltAndPepper"), None),
        "ShotNoise": (ow.ShotNoise((0.1, 0.3)), step("ShotNoise"), None),
        "ISONoise": (ow.ISONoise(), step("ISONoise"), None),
        "Rain": (ow.Rain(), step("RandomRain"), None),
        "Fog": (ow.Fog(), step("RandomFog"), None),
        "Snow": (ow.Snow(), step("RandomSnow"), None),
        "Shadow": (ow.Shadow(), step("RandomShadow"), None),
        "SunFlare": (ow.SunFlare(400), step("RandomSunFlare"), None),
        "JPEG": (
            ow.JPEG(), step("ImageCompression", quality_range=(50, 95)), step("JPEG", (50, 95)),
        ),
        "Downscale": (
            ow.Downscale(),
            step("Downscale", (0.25, 0.75), {"downscale": 1, "upscale": 1}),
            None,
        ),
        "Cutout": (ow.Cutout(), step("CoarseDropout", (1, 4), **holes), None),
        "GridMask": (
            ow.GridMask(), step("GridDropout", 0.4, unit_size_range=(short // 10, short * 2 // 5)),
            None,
        ),
        "AutoAugment": (ow.AutoAugment(), None, step("AutoAugment")),
        "RandAugment": (ow.RandAugment(), None, step("RandAugment")),
    }  # fmt: skip
