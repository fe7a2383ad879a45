"""Whose config a file is, judged by what it says rather than by its name."""

import re
from pathlib import Path

from ..errors import DataError
from ..io.yamlfile import MAX_BYTES

MARKS = {
    "native": r"^\{? ?['\"]?onewarp['\"]?\s*:",
    "mindspore": r"\"(op_type|tensor_op_name)\"",
    "mxnet": r"\A[\[\"].*aug\\*\"",
    "tensorflow": r"^(model|train_config|eval_config|\w+_input_reader)\s*:?\s*[{<]",
    "paddlex": r"^(transform_ops|train_dataset|val_dataset)\s*:",
    "paddle": r"^(_BASE_|\w+Reader|\w+Dataset)\s*:",
}


def system_of(path: Path) -> str:
    try:
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            text = file.read(MAX_BYTES + 1).replace("\0", "").lstrip("\ufffd")
    except OSError as error:
        raise DataError(f"{path} cannot be opened: {error.strerror}") from None
    if len(text) > MAX_BYTES:
        raise DataError(f"{path} is past the limit of {MAX_BYTES:,} bytes for a config")
    text = "\n".join(filter(None, map(str.strip, text.splitlines())))
    for system, mark in MARKS.items():
        if re.search(mark, text, re.MULTILINE | re.DOTALL):
            return system
    raise DataError(
        f"{path} is not a config of onewarp (which starts `onewarp: 1`), PaddleDetection, "
        "TensorFlow Object Detection, MXNet, MindSpore or PaddleX"
    )
