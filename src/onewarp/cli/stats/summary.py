"""A tally as plain data: what `--json` prints, and what the page shows."""

import itertools
from collections.abc import Sequence
from typing import Any

from ..inputs import Inputs, name_of, step_name
from .counting import COCO_SIZES, COUNT_BINS, SIZE_BINS, Tally

VERSION = 1


def summarize(tally: Tally, inputs: Inputs) -> dict[str, Any]:
    ops, classes = inputs.settings.pipeline.ops, inputs.classes or []
    last = len(ops)

    def named(label: int) -> str:
        return str(classes[label] if 0 <= label < len(classes) else label)

    def compared(what: str, bins: Sequence[str]) -> list[dict[str, Any]]:
        before, after = tally.of(0, what), tally.of(last, what)
        return [
            {"bin": name, "before": before.get(n, 0), "after": after.get(n, 0)}
            for n, name in enumerate(bins)
        ]

    objects = [tally.counts[stage, "objects", None] for stage in range(last + 1)]
    steps = []
    for stage, op in enumerate(ops, 1):
        by_class, by_size = tally.of(stage, "lost class"), tally.of(stage, "lost size")
        lost, worst = sum(by_class.values()), sorted(by_class, key=lambda n: (-by_class[n], n))
        steps.append(
            {
                "name": step_name(op),
                "operator": repr(op),
                "objects_in": objects[stage - 1],
                "lost": lost,
                "added": objects[stage] - objects[stage - 1] + lost,
                "lost_by_size": {name: by_size.get(n, 0) for n, name in enumerate(COCO_SIZES)},
                "lost_by_class": [{"name": named(n), "lost": by_class[n]} for n in worst],
                "examples": [name_of(inputs.data, index) for index in tally.examples[stage]],
            }
        )
    before, after = tally.of(0, "class"), tally.of(last, "class")
    labels = sorted({*range(len(classes)), *before, *after}, key=lambda n: (-before.get(n, 0), n))
    samples, pixels = sum(tally.of(0, "count").values()), tally.of(last, "pixels")
    shares = tally.of(last, "padding")
    return {
        "version": VERSION,
        "dataset": str(inputs.dataset or inputs.config),
        "pipeline": inputs.title,
        "samples": samples,
        "objects": {"before": objects[0], "after": objects[-1]},
        "classes": [
            {"name": named(n), "before": before.get(n, 0), "after": after.get(n, 0)} for n in labels
        ],
        "box_sizes": compared("size", _bins(SIZE_BINS, 0)),
        "objects_per_image": compared("count", _bins(COUNT_BINS, 1)),
        "padding": {
            "in_images": round(tally.padding / samples, 4),
            "in_batches": round(1 - pixels["images"] / pixels["batch"], 4),
            "images": [
                {"bin": f"{10 * n}–{10 * n + 10}%", "after": shares.get(n, 0)} for n in range(10)
            ],
        },
        "steps": steps,
    }


def _bins(lows: Sequence[int], gap: int) -> list[str]:
    spans = [(low, high - gap) for low, high in itertools.pairwise(lows)]
    return [*(f"{a}–{b}" if a < b else str(a) for a, b in spans), f"{lows[-1]}+"]
