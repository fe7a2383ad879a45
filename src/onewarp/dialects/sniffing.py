"""Whose config a file is, judged by what it says rather than by its name."""

import re
from pathlib import Path

from ..errors import DataError
from ..io.text import read_text
from ..io.yamlfile import MAX_BYTES

MARKS = {
    "native": r"^\{? ?['\"]?onewarp['\"]?\s*:",
    # Ultralytics' arguments hold such transforms too, as `augmentations`.
    "albumentations": r"\A(?!.*^augmentations\s*:).*__class_fullname__",
    "mindspore": r"\"(op_type|tensor_op_name)\"",
    "mxnet": r"\A[\[\"].*aug\\*\"",
    "tensorflow": r"^(model|train_config|eval_config|\w+_input_reader)\s*:?\s*[{<]",
    "paddlex": r"^(transform_ops|train_dataset|val_dataset)\s*:",
    "paddle": r"^(_BASE_|\w+Reader|\w+Dataset)\s*:",
    "ultralytics": (
        r"^(hsv_[hsv]|(close_)?mosaic|mixup|flip(lr|ud)|degrees|copy_paste|imgsz|augmentations)\s*:"
    ),
}


def system_of(path: Path) -> str:
    text = read_text(path, MAX_BYTES)
    text = "\n".join(filter(None, map(str.strip, text.splitlines())))
    for system, mark in MARKS.items():
        if re.search(mark, text, re.MULTILINE | re.DOTALL):
            return system
    raise DataError(
        f"{path} is not a config of onewarp (which starts `onewarp: 2`), PaddleDetection, "
        "TensorFlow Object Detection, MXNet, MindSpore, PaddleX, Ultralytics or albumentations"
    )
