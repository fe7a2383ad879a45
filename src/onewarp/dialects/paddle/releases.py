"""Which release of PaddleDetection a config is for. Some steps changed under the same name."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ...io.text import read_text

MAX_SOURCE_BYTES = 2**22
# A step's arguments that 2.6 did not have yet; then what came with 2.5 or 2.6.
ARGUMENTS_OF_2_7 = {
    "RandomDistort": {"prob"},
    "RandomCrop": {"prob", "ioumode"},
    "Decode": {"rtn_im_file"},
    "PadGT": {"pad_img", "minimum_gtnum"},
}
ARGUMENTS_OF_2_5 = {
    "NormalizeImage": {"norm_type"},
    "Poly2Mask": {"del_poly"},
    "RandomResize": {"random_range"},
    "RandomSizeCrop": {"keep_empty"},
}
KEYS_OF_2_5 = {"use_mlu", "use_npu", "print_params", "SemiTrainReader"}
VERSION_FILES = {"ppdet/version.py": "full_version", "setup.py": "PADDLEDET_VERSION"}


class Release(NamedTuple):
    number: tuple[int, int] = (2, 4)
    guessed: bool = False  # it is only known to be later than 2.4

    @classmethod
    def named(cls, name: str | float) -> "Release":
        text = str(name).strip().lower()
        found = re.fullmatch(r"(?:v|release/)?(\d{1,3})\.(\d{1,3})(?:\.\w+)*", text)
        if text == "develop" or text == "0.0.0":  # the number that the develop branch carries
            return LATEST
        if not found or int(found[1]) < 2:
            raise ValueError(f'release is such as "2.6", from "2.0" on, or "develop"; got {name!r}')
        return cls((int(found[1]), int(found[2])))


LATEST = Release((2, 7))  # the last that changed a step


def release_of(files: Sequence[Path], document: Mapping[str, Any]) -> Release:
    """That of the checkout around the config or one of its bases, else what the config uses."""
    for folder in dict.fromkeys(folder for file in files for folder in file.parents):
        if release := _of_checkout(folder):
            return release
    readers = [
        block
        for key, block in document.items()
        if str(key).endswith("Reader") and isinstance(block, dict)
    ]
    steps = list(_steps_in(readers))

    def uses(arguments: Mapping[str, set[str]]) -> bool:
        return any(given.keys() & arguments.get(name, ()) for name, given in steps)

    if uses(ARGUMENTS_OF_2_7) or any("transform_schedulers" in reader for reader in readers):
        return LATEST
    if uses(ARGUMENTS_OF_2_5) or KEYS_OF_2_5 & document.keys():
        return LATEST._replace(guessed=True)
    return Release()


def _of_checkout(folder: Path) -> Release | None:
    """Its files are only read as text. The code counts first, since branches have no number."""
    source = _text(folder / "ppdet/data/transform/operators.py")
    if distort := re.search(r"^class RandomDistort\b.*?(?=^class |\Z)", source, re.M | re.S):
        if "ImageEnhance" in distort[0]:
            return LATEST
        return Release((2, 6) if "norm_type" in source else (2, 4))
    for file, name in VERSION_FILES.items():
        if found := re.search(rf"^{name}\s*=\s*['\"](.+?)['\"]", _text(folder / file), re.M):
            return Release.named(found[1])
    return None


def _text(path: Path) -> str:
    try:
        return read_text(path, MAX_SOURCE_BYTES) if path.is_file() else ""
    except (OSError, ValueError):  # such as another project's setup.py, higher up
        return ""


def _steps_in(readers: Sequence[Mapping[str, Any]]) -> Iterator[tuple[str, Mapping[str, Any]]]:
    for steps in (value for reader in readers for value in reader.values()):
        if not isinstance(steps, list):
            continue
        for step in steps:
            if isinstance(step, dict):
                yield from ((name, own) for name, own in step.items() if isinstance(own, dict))
