"""What `check` reports."""

from typing import NamedTuple

# The first nine are the kinds of `Problem`, which reading finds.
KINDS = {
    "image": "Missing, unreadable or cut-off images",
    "file": "Label files and entries that cannot be used",
    "stray": "Labels with no image",
    "row": "Rows that cannot be read",
    "class": "Unknown classes",
    "box": "Broken boxes",
    "outline": "Broken polygons and masks",
    "keypoints": "Broken keypoints",
    "attribute": "Attributes that cannot be kept",
    "spelling": "Classes that may be one",
    "size": "Images whose size is not the declared one",
    "map": "Label maps that cannot be used",
    "duplicate": "Objects labeled twice",
    "mismatch": "Boxes that disagree with their outlines",
    "leak": "Images in two splits",
    "copy": "Images that are there twice",
    "points": "Missing, cut-off or unsound point files",
    "sensor": "Scenes that lack a camera",
    "calibration": "Implausible calibration",
}


class Finding(NamedTuple):
    kind: str
    file: str
    annotation: str | None  # such as "annotation 17" or "line 3"
    cause: str
    image: str | None = None

    def __str__(self) -> str:
        where = f"{self.file}, {self.annotation}" if self.annotation else self.file
        return f"{where}: {self.cause}"
