"""Transforms to hold against albumentations, each as a function of either package."""

import numpy as np
from scenery import smooth


def photo(height=96, width=128):
    """Smooth, with a few sharp patches."""
    image = smooth(height, width).copy()
    image[10:30, 20:50], image[60:80, 70:110] = (220, 40, 30), (20, 60, 90)
    return image


def mask(height=96, width=128):
    values = np.zeros((height, width), np.uint8)
    values[20:50, 30:60], values[55:75, 64:100] = 1, 2
    return values


BOXES = [[40, 30, 62, 52], [64, 50, 84, 66]]
KEYPOINTS = [[50, 40, 30, 2], [70, 55, 170, 1]]

# No draw matters in these. Each is a name and its arguments.
FIXED_GEOMETRY = [
    ("NoOp", {}), ("HorizontalFlip", {}), ("VerticalFlip", {}), ("Transpose", {}),
    ("TimeReverse", {}),
    ("Resize", {"height": 120, "width": 100}),
    ("Resize", {"height": 48, "width": 40, "area_for_downscale": "image"}),
    ("Resize", {"height": 150, "width": 150, "interpolation": 2}),
    ("LongestMaxSize", {"max_size": 101}), ("LongestMaxSize", {"max_size_hw": (50, None)}),
    ("SmallestMaxSize", {"max_size": [77]}), ("SmallestMaxSize", {"max_size_hw": (50, 90)}),
    ("RandomScale", {"scale_limit": (0.33, 0.33)}),
    ("Affine", {"rotate": 20, "scale": {"x": 1.2, "y": 0.9}, "translate_px": {"x": 7}}),
    ("Affine", {"shear": {"x": 10, "y": -5}, "translate_percent": 0.07, "fill": (9, 99, 199)}),
    ("Affine", {"rotate": -33, "fit_output": True, "fill_mask": 7}),
    ("Affine", {"rotate": 40, "rotate_method": "ellipse"}),
    ("Affine", {"rotate": 12, "scale": 0.9, "border_mode": 1}),
    ("Affine", {"rotate": 12, "border_mode": 2}), ("Affine", {"rotate": 12, "border_mode": 3}),
    ("ShiftScaleRotate", {"shift_limit": (0.1, 0.1), "scale_limit": (0.2, 0.2),
                          "rotate_limit": (9, 9), "border_mode": 4}),
    ("Rotate", {"limit": (25, 25)}), ("Rotate", {"limit": (15, 15), "crop_border": True}),
    ("Rotate", {"limit": (-50, -50), "crop_border": True}), ("SafeRotate", {"limit": (30, 30)}),
    ("Perspective", {"scale": 0}),
    ("OpticalDistortion", {"distort_limit": (0.2, 0.2)}),
    ("OpticalDistortion", {"distort_limit": (0.15, 0.15), "mode": "fisheye", "border_mode": 4}),
    ("Pad", {"padding": (3, 5), "fill": 77, "fill_mask": 9}),
    *[("Pad", {"padding": (1, 12, 13, 4), "border_mode": mode}) for mode in range(5)],
    ("Pad", {"padding": (70, 0, 0, 0), "border_mode": 2}),
    *[("PadIfNeeded", {"min_height": 111, "min_width": 141, "position": position})
      for position in ("center", "top_left", "top_right", "bottom_left", "bottom_right")],
    ("PadIfNeeded", {"min_height": None, "min_width": 9, "pad_height_divisor": 25}),
    ("CenterCrop", {"height": 41, "width": 51}),
    ("CenterCrop", {"height": 111, "width": 51, "pad_if_needed": True, "fill": 50}),
    ("Crop", {"x_min": 45, "y_min": 7, "x_max": 90, "y_max": 60}),
    ("Crop", {"x_min": 5, "x_max": 150, "y_max": 60, "pad_if_needed": True}),
    ("CropAndPad", {"px": (-5, 9, -12, 3), "keep_size": False}),
    ("CropAndPad", {"percent": 0.1, "fill": 30}), ("CropAndPad", {"px": -10}),
    ("RandomResizedCrop", {"size": (60, 60), "scale": (1, 1), "ratio": (0.5, 0.5)}),
    ("RandomCropNearBBox", {"max_part_shift": 0}),
    ("GridDropout", {"holes_number_xy": (2, 4), "random_offset": False, "shift_xy": (3, 2),
                     "fill": 9, "fill_mask": 5}),
    ("MaskDropout", {"max_objects": (2, 2), "fill": 200}),
]  # fmt: skip
FIXED_PIXELS = [
    ("Normalize", {}), ("Normalize", {"mean": 0.5, "std": 0.5, "max_pixel_value": 1}),
    *[("Normalize", {"normalization": name})
      for name in ("image", "image_per_channel", "min_max", "min_max_per_channel")],
    ("ToFloat", {}), ("ToFloat", {"max_value": 500}), ("InvertImg", {}), ("ToSepia", {}),
    ("RandomBrightnessContrast", {"brightness_limit": (0.1, 0.1), "contrast_limit": (0.3, 0.3)}),
    ("RandomBrightnessContrast", {"brightness_limit": (-0.3, -0.3), "contrast_limit": 0,
                                  "brightness_by_max": False}),
    ("RandomBrightnessContrast", {"brightness_limit": (0.2, 0.2), "contrast_limit": (0.3, 0.3),
                                  "ensure_safe_range": True}),
    *[("ColorJitter", {"brightness": 0, "contrast": 0, "saturation": 0, "hue": 0, name: (x, x)})
      for name, x in [("brightness", 1.3), ("contrast", 0.6), ("saturation", 1.5), ("hue", 0.2)]],
    ("HueSaturationValue", {"hue_shift_limit": (-15, -15), "sat_shift_limit": (25, 25),
                            "val_shift_limit": (-20, -20)}),
    ("RGBShift", {"r_shift_limit": (9, 9), "g_shift_limit": (-0.1, -0.1), "b_shift_limit": 0}),
    ("RandomGamma", {"gamma_limit": (140, 140)}), ("RandomToneCurve", {"scale": 0}),
    ("Solarize", {}), ("Posterize", {"num_bits": 3}),
    ("Equalize", {}), ("Equalize", {"mode": "pil"}), ("Equalize", {"by_channels": False}),
    ("AutoContrast", {}), ("AutoContrast", {"method": "pil", "cutoff": 2}),
    ("CLAHE", {"clip_limit": (3, 3), "tile_grid_size": (4, 2)}),
    *[("ToGray", {"method": name}) for name in ("weighted_average", "desaturation", "max")],
    ("ToGray", {"method": "average", "num_output_channels": 1}), ("ToRGB", {}),
    ("Blur", {"blur_limit": (5, 5)}), ("MedianBlur", {"blur_limit": (4, 4)}),
    ("GaussianBlur", {"sigma_limit": (1.5, 1.5)}),
    ("GaussianBlur", {"blur_limit": (4, 4), "sigma_limit": (3, 3)}),
    ("MotionBlur", {"blur_limit": (9, 9), "allow_shifted": False, "angle_range": (35, 35),
                    "direction_range": (0.4, 0.4)}),
    ("Defocus", {"radius": (4, 4), "alias_blur": (0.5, 0.5)}),
    ("ZoomBlur", {"max_factor": (1.1, 1.1), "step_factor": (0.03, 0.03)}),
    ("Sharpen", {"alpha": (0.4, 0.4), "lightness": (0.7, 0.7)}),
    ("Sharpen", {"alpha": (0.4, 0.4), "method": "gaussian"}),
    ("Emboss", {"alpha": (0.4, 0.4), "strength": (0.5, 0.5)}),
    ("UnsharpMask", {"blur_limit": (5, 5), "alpha": (0.5, 0.5)}),
    ("Downscale", {"scale_range": (0.5, 0.5),
                   "interpolation_pair": {"upscale": 1, "downscale": 3}}),
    ("ImageCompression", {"quality_range": (40, 40)}),
    ("MultiplicativeNoise", {"multiplier": (1.2, 1.2)}),
    ("RandomSnow", {"snow_point_range": (0.2, 0.2)}),
    ("Morphological", {}), ("Morphological", {"scale": (5, 7), "operation": "erosion"}),
]  # fmt: skip
RANDOM_GEOMETRY = [
    ("RandomRotate90", {}), ("D4", {}), ("SquareSymmetry", {}),
    ("RandomScale", {"scale_limit": 0.4}),
    ("Affine", {"scale": (0.5, 1.2), "balanced_scale": True, "translate_px": (-9, 9)}),
    ("Affine", {"scale": (0.7, 1.2), "keep_ratio": True, "shear": (-15, 15), "rotate": (0, 30)}),
    ("ShiftScaleRotate", {}), ("Rotate", {}), ("SafeRotate", {}), ("Perspective", {}),
    ("Perspective", {"keep_size": False}), ("Perspective", {"fit_output": True}),
    ("ElasticTransform", {"alpha": 300, "sigma": 8}),
    ("ElasticTransform", {"alpha": 12, "approximate": True, "noise_distribution": "uniform"}),
    ("GridDistortion", {"num_steps": 4}), ("GridDistortion", {"num_steps": 4, "normalized": False}),
    ("OpticalDistortion", {"distort_limit": 0.25}), ("PiecewiseAffine", {}),
    ("ThinPlateSpline", {"scale_range": (0.03, 0.08)}),
    ("GridElasticDeform", {"num_grid_xy": (4, 4), "magnitude": 4}), ("RandomGridShuffle", {}),
    ("PadIfNeeded", {"min_height": 150, "min_width": 150, "position": "random"}),
    ("RandomCrop", {"height": 70, "width": 90}),
    ("RandomCrop", {"height": 120, "width": 90, "pad_if_needed": True, "pad_position": "random"}),
    ("RandomCropFromBorders", {"crop_left": 0.3}), ("RandomResizedCrop", {"size": (64, 80)}),
    ("RandomSizedCrop", {"min_max_height": (50, 110), "size": (64, 80), "w2h_ratio": 1.2}),
    ("BBoxSafeRandomCrop", {}), ("BBoxSafeRandomCrop", {"erosion_rate": 0.6}),
    ("RandomSizedBBoxSafeCrop", {"height": 64, "width": 80}),
    ("AtLeastOneBBoxRandomCrop", {"height": 40, "width": 40, "erosion_factor": 0.3}),
    ("RandomCropNearBBox", {}), ("CropNonEmptyMaskIfExists", {"height": 30, "width": 40}),
    ("CropAndPad", {"percent": (-0.2, 0.2)}),
    ("CropAndPad", {"px": (-9, 9), "keep_size": False, "sample_independently": False}),
]  # fmt: skip
RANDOM_PIXELS = [
    ("CoarseDropout", {}), ("CoarseDropout", {"fill": "random", "fill_mask": 3}),
    ("CoarseDropout", {"num_holes_range": (9, 30), "hole_height_range": (2, 9),
                       "hole_width_range": (5, 20), "fill": "random_uniform"}),
    ("Erasing", {}), ("GridDropout", {}), ("GridDropout", {"unit_size_range": (10, 40)}),
    ("XYMasking", {"num_masks_x": (1, 3), "num_masks_y": 2,
                   "mask_x_length": 20, "mask_y_length": 9}),
    ("TimeMasking", {}), ("FrequencyMasking", {}), ("MaskDropout", {}),
    ("ConstrainedCoarseDropout", {"bbox_labels": ["dog"], "hole_height_range": (0.3, 0.6)}),
    ("ConstrainedCoarseDropout", {"mask_indices": [1, 2], "hole_width_range": (0.3, 0.6)}),
    ("PixelDropout", {}), ("PixelDropout", {"per_channel": True, "drop_value": None}),
    *[(name, {}) for name in [
        "ChannelDropout", "ChannelShuffle", "RandomBrightnessContrast", "ColorJitter",
        "HueSaturationValue", "RGBShift", "RandomGamma", "RandomToneCurve", "CLAHE", "Blur",
        "MedianBlur", "GaussianBlur", "MotionBlur", "Defocus", "AdvancedBlur", "ZoomBlur",
        "Sharpen", "Emboss", "UnsharpMask", "GaussNoise", "AdditiveNoise", "SaltAndPepper",
        "MultiplicativeNoise", "ShotNoise", "ISONoise", "RandomRain", "RandomFog", "RandomSnow",
        "RandomShadow",
    ]],
    ("FancyPCA", {"alpha": 2}), ("RandomSunFlare", {"src_radius": 80}),
    ("GaussNoise", {"std_range": (0.05, 0.1), "noise_scale_factor": 0.3, "per_channel": False}),
    ("AdditiveNoise", {"noise_type": "laplace", "spatial_mode": "per_pixel"}),
    ("AdditiveNoise", {"spatial_mode": "shared"}), ("MultiplicativeNoise", {"elementwise": True}),
]  # fmt: skip


def targets():
    return {
        "image": photo(),
        "mask": mask(),
        "bboxes": BOXES,
        "names": ["cat", "dog"],
        "keypoints": KEYPOINTS,
        "cropping_bbox": [30, 20, 90, 70],
    }


def composed(package, name, arguments, **options):
    return package.Compose(
        [getattr(package, name)(**arguments, p=1)],
        package.BboxParams("pascal_voc", ["names"]),
        package.KeypointParams("xyas"),
        **options,
    )
