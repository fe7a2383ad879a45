"""The label files of Paddle's trackers: JDE, FairMOT and its multi-class kind."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from ...datasets import Builder, Dataset
from ...datasets.opening import announced
from ...datasets.request import Request
from ...datasets.stores import Files
from ...datasets.text import MAX_LIST_BYTES, read_lines

VISDRONE = (
    "pedestrian", "people", "bicycle", "car", "van", "truck", "tricycle", "awning-tricycle", "bus",
    "motor",
)  # fmt: skip


def read_lists(root: Path, lists: Sequence[Path], classes: Sequence[str] | None) -> Dataset:
    """Each list names images below `root`. Without `classes` there is one, person.

    `gt_ide` goes on from one list to the next; with `classes`, for each class by itself.
    """
    names = list(classes or ["person"])
    out, request, paths = _builder(), Request(str(lists[0])), list[str]()
    starts = Counter[int]()
    for listing in lists:
        ends = starts.copy()
        for _, line in read_lines(str(listing), MAX_LIST_BYTES):
            name = line.replace("\\", "/")
            labels = (root / name.replace("images", "labels_with_ids")).with_suffix(".txt")
            if not labels.is_file():
                request.report("file", str(labels), None, "it is missing, so its image is left out")
                continue
            paths.append(_add_image(out, str(labels), root / name, root, {}))
            for place, row in read_lines(str(labels)):
                with out.at(place):
                    label, id, *box = map(float, row.split())
                    if label not in range(len(names)) or id % 1:
                        raise ValueError(f"it starts with a class under {len(names)}, and an id")
                    label, id = int(label), int(id) + starts[int(label)] if id >= 0 else -1
                    # Upstream takes a class's ids to start at 1, and a single class's at 0.
                    ends[label] = max(ends[label], id if classes else id + 1)
                    track = id * len(names) + label if id >= 0 else -1
                    out.object(names[label], box, "cxcywh", track=track, attributes={"gt_ide": id})
        starts = ends
    return _finished(out, paths, names, request)


def read_frames(images: Dataset, root: Path, keep_ori_im: bool) -> Dataset:
    """Unlabeled images, as frames of the sequences that their folders hold."""
    out, paths = _builder(), [str(images.path_of(index)) for index in range(len(images))]
    for path in paths:
        _add_image(out, path, Path(path), root, {"keep_ori_im": True} if keep_ori_im else {})
    return _finished(out, paths, [], Request(str(root)))


def _builder() -> Builder:
    out = Builder("line")
    out.fractions = True
    return out


def _add_image(out: Builder, file: str, image: Path, root: Path, meta: dict[str, object]) -> str:
    if image.stem.isdecimal():
        folder = image.parent.parent if image.parent.name == "img1" else image.parent
        meta = {**meta, "video": os.path.relpath(folder, root), "frame": int(image.stem)}
    out.begin_file(file)
    out.image(str(image), meta=meta)
    return str(image)


def _finished(out: Builder, paths: list[str], classes: list[str], request: Request) -> Dataset:
    for problem, _ in out.problems:
        request.report(problem.kind, problem.file, problem.annotation, problem.cause)
    data = out.draft(Files(paths), classes, ()).finish(request, classes)
    return announced(data, request.problems)
