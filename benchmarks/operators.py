"""One operator on an array with five boxes: a peer's CPU time over ours.

python benchmarks/operators.py [PATTERN ...] [--cases 640 1080p+float ...] [--peer NAME] [--ms]

A case is a size (224, 640, 1080p, 500x375), with any of +uint16, +float, +grey, +8ch, +masks,
+classmap and +noboxes. Our time includes making the Sample and reading every result.

AlbumentationsX (AGPL) is only ever timed. It takes the name `albumentations`, so keep it apart:
pip install --no-deps --target DIR albumentationsx albucore numkong, and pass --peer DIR.
"""

import argparse
import gc
import re
import statistics
import sys
import time
import warnings

import method

method.prepare_process()

import cv2  # noqa: E402
import numpy as np  # noqa: E402
from operator_rows import rows  # noqa: E402

import onewarp as ow  # noqa: E402

SIZES = {"224": "224x224", "640": "640x480", "1080p": "1920x1080"}
KINDS = "uint16", "float", "grey", "8ch", "masks", "classmap"
CASES = [*SIZES, *(f"640+{kind}" for kind in KINDS)]
TURNS = 5


def inputs(case, photograph):
    """The fields of a sample."""
    size, *kinds = case.split("+")
    if unknown := set(kinds) - {*KINDS, "noboxes"}:
        sys.exit(f"a case has no kind {unknown.pop()!r}; see --help")
    width, height = map(int, SIZES.get(size, size).split("x"))
    image = cv2.resize(photograph, (width, height), interpolation=cv2.INTER_AREA)
    if "grey" in kinds:
        image = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    if "8ch" in kinds:
        image = np.dstack([image, image[::-1], image[:, ::-1, :2]])
    if "uint16" in kinds:
        image = image.astype(np.uint16) * 257
    if "float" in kinds:
        image = image.astype(np.float32) / 255
    count, random = 20 if "masks" in kinds else 5, np.random.default_rng(0)
    corners = random.uniform(0.05, 0.6, (count, 2))
    boxes = np.hstack([corners, corners + random.uniform(0.1, 0.35, (count, 2))])
    boxes = (boxes * (width, height, width, height)).astype(np.float32)
    masks = np.zeros((count, height, width), np.uint8)
    for mask, (x1, y1, x2, y2) in zip(masks, boxes.tolist(), strict=True):
        cv2.ellipse(mask, (((x1 + x2) / 2, (y1 + y2) / 2), (x2 - x1, y2 - y1), 0), 1, -1)
    fields = {"image": image}
    if "noboxes" not in kinds:
        fields |= {"boxes": boxes, "labels": np.arange(count)}
    if "masks" in kinds:
        fields["masks"] = masks
    if "classmap" in kinds:
        fields["semantic"] = (masks * np.arange(1, count + 1, dtype=np.uint8)[:, None, None]).max(0)
    return fields


def ours(op, fields, copy):
    def call(seed):
        result = op(ow.Sample(**fields, copy=copy), seed=seed)
        return [getattr(result, name) for name in fields]

    return call


def albumentations(steps, fields):
    import albumentations as A

    if A.__version__.startswith("2.0."):
        made = [getattr(A, name)(*given, **named, p=1) for name, given, named in steps]
    else:  # AlbumentationsX renamed its ranges, and its plain numbers became ranges
        made = [
            getattr(A, name)(
                *[(-value, value) if name == "HueSaturationValue" else value for value in given],
                **{key.replace("_limit", "_range"): value for key, value in named.items()},
                p=1,
            )
            for name, given, named in steps
        ]
    boxes = A.BboxParams("pascal_voc", ["labels"]) if "boxes" in fields else None
    compose = A.Compose(made, boxes, seed=0)
    names = {"boxes": "bboxes", "semantic": "mask"}
    given = {names.get(name, name): value for name, value in fields.items()}
    return lambda _: [np.ascontiguousarray(value) for value in compose(**given).values()]


def torchvision(steps, fields):
    import torch
    from torchvision import tv_tensors
    from torchvision.transforms import v2

    torch.set_num_threads(1)
    compose = v2.Compose([getattr(v2, name)(*given, **named) for name, given, named in steps])
    planes = torch.from_numpy(np.atleast_3d(fields["image"]).transpose(2, 0, 1).copy())
    # Its two policies refuse boxes, which ours move.
    has_boxes = "boxes" in fields and "Augment" not in steps[0][0]

    def call(_):
        given = [tv_tensors.Image(planes)]
        given += [tv_tensors.Mask(fields[name]) for name in ("masks", "semantic") if name in fields]
        if has_boxes:
            size = planes.shape[1:]
            given.append(tv_tensors.BoundingBoxes(fields["boxes"], format="XYXY", canvas_size=size))
        return [tensor.contiguous() for tensor in compose(given)]

    return call


def race(calls, seconds):
    """Milliseconds a call: for each, the median of a few turns, in which it takes many draws."""
    turns, seed = [[] for _ in calls], 0
    for _ in range(TURNS):
        for call, times in zip(calls, turns, strict=True):
            start, count = time.process_time(), 0
            while (spent := time.process_time() - start) < seconds / TURNS / len(calls):
                call(seed := seed + 1)
                count += 1
            times.append(spent / count * 1e3)
    return [statistics.median(times) for times in turns]


def measure(op, steps, peer, fields, options):
    """Our time and the peer's, or None if either does not take such an image."""
    steps = steps if isinstance(steps, list) else [steps]
    calls = ours(op, fields, not options.no_copy), peer(steps, fields)
    try:
        for seed in range(4):  # different draws may need different kernels
            calls[0](seed)
    except ow.TargetError:
        return None
    try:
        calls[1](0)
    except Exception:
        return None
    return race(calls, options.seconds)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("patterns", nargs="*", default=[""], help="of the rows' names")
    parser.add_argument("--cases", nargs="+", default=CASES)
    parser.add_argument("--peer", default="albumentations", help="or torchvision, or a folder")
    parser.add_argument("--photo", default=method.DATA / "large/images/traffic_1080p.jpg")
    parser.add_argument("--seconds", type=float, default=0.15, help="for each cell")
    parser.add_argument("--no-copy", action="store_true", help="with Sample(copy=False)")
    parser.add_argument("--ms", action="store_true", help="also show the peer's time and ours")
    options = parser.parse_args()
    peer = torchvision if options.peer == "torchvision" else albumentations
    if peer is albumentations:
        sys.path.insert(0, options.peer)
        if options.peer == "albumentations":
            sys.modules["torch"] = None  # it would import that, which takes seconds
    cv2.setNumThreads(1)
    warnings.simplefilter("ignore")
    photograph = cv2.imread(str(options.photo), cv2.IMREAD_COLOR_RGB)

    cells, ratios = {}, {case: [] for case in options.cases}
    for case in options.cases:
        fields = inputs(case, photograph)
        for name, (op, *theirs) in rows(*np.atleast_3d(fields["image"]).shape).items():
            steps = theirs[peer is torchvision]
            if not steps or not re.search("|".join(options.patterns), name, re.IGNORECASE):
                continue
            if times := measure(op, steps, peer, fields, options):
                ratios[case].append(ratio := times[1] / times[0])
                cell = f"**{ratio:.2f}**" if ratio < 1 else f"{ratio:.2f}"
                detail = f" ({times[1]:.2f}/{times[0]:.2f})" if options.ms else ""
                cells.setdefault(name, {})[case] = cell + detail
            gc.freeze()  # or one side would pay for a pass over all that was imported
    lines = [[name, *(row.get(case, "") for case in ratios)] for name, row in cells.items()]
    means = [statistics.geometric_mean(found) if found else "" for found in ratios.values()]
    method.table(["Operator", *ratios], [*lines, ["Geometric mean", *means]])
    if every := [ratio for found in ratios.values() for ratio in found]:
        slower = sum(ratio < 1 for ratio in every)
        print(f"All {len(every)}: {statistics.geometric_mean(every):.2f}; slower in {slower}")


if __name__ == "__main__":
    main()
