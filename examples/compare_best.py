"""Does `Best` help on rare classes? Train the small detector three ways, over several seeds.

    pip install torch
    python examples/compare_best.py

Two classes are made rare by leaving out most of the scenes that show them. Every way takes the same
number of steps, and is scored on held-out scenes in which all classes are common.
"""

import argparse
import itertools
import statistics
import time
from pathlib import Path

import numpy as np
import torch
from detector import Detector
from train_detector import SIZE, predict, scenes

import onewarp as ow

PIPE = ow.Pipeline(
    [
        ow.Mosaic(SIZE),
        ow.Affine(scale=(0.6, 1.4), translate=(-0.1, 0.1), size=SIZE, fill=114),
        ow.FilterBoxes(min_size=2, min_visible=0.25),
        ow.HorizontalFlip(),
        ow.ColorJitter(brightness=(0.8, 1.2), saturation=(0.7, 1.3)),
        ow.Normalize(),
    ]
)


def with_rare_classes(data: ow.Dataset, share: float) -> tuple[ow.Dataset, list[int]]:
    """The two classes that fewest scenes show are left in about `share` of the scenes each."""
    shows = np.array([np.isin(range(len(data.classes)), s.labels) for s in data])
    rare = np.argsort(shows.sum(0), kind="stable")[:2].tolist()
    kept = ~shows[:, rare].any(1)
    for label in rare:
        only = shows[:, label] & (shows[:, rare].sum(1) == 1)
        kept[np.flatnonzero(only)[: max(round(share * kept.sum()), 1)]] = True
    return data[kept], rare


def trained(loader: ow.Loader, classes: int, steps: int, seed: int) -> Detector:
    torch.manual_seed(seed)
    model = Detector(classes)
    optimizer = torch.optim.AdamW(model.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 1e-2, steps)
    for batch in itertools.islice(itertools.chain.from_iterable(itertools.repeat(loader)), steps):
        batch = batch.to("cpu")
        optimizer.zero_grad()
        model.loss(batch.images, batch.padded()).backward()
        optimizer.step()
        schedule.step()
    return model


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--out", type=Path, default=Path("runs/best"))
    parser.add_argument(
        "--scenes", type=int, default=640, help="generated, before some are left out"
    )
    parser.add_argument("--held-out", type=int, default=192)
    parser.add_argument("--steps", type=int, default=800)
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    data, rare = with_rare_classes(scenes(options.out / "train", options.scenes, 0), 0.04)
    held_out = scenes(options.out / "val", options.held_out, 1)
    counts = np.bincount(np.concatenate([sample.labels for sample in data])).tolist()
    print(f"{len(data)} scenes, with {dict(zip(data.classes, counts, strict=False))}\n")

    ways = {
        "plain": (PIPE, {}),
        "repeat_threshold": (PIPE, {"repeat_threshold": 0.5}),
        "Best": (ow.Best(PIPE, 8, ow.scores.rare_classes(data, min_size=4)), {}),
    }
    settings = {"batch_size": 16, "workers": 0, "last": "drop", "cache": options.out / "cache"}
    print("| Way | AP | AP, rare classes | Seconds a run |\n| --- | --- | --- | --- |")
    for name, (pipe, sampling) in ways.items():
        overall, of_rare, start = [], [], time.process_time()
        for seed in range(options.seeds):
            loader = ow.Loader(data, pipe, seed=seed, **settings, **sampling)
            model = trained(loader, len(data.classes), options.steps, seed)
            scores = ow.evaluate(predict(model, held_out), held_out)
            overall.append(scores["AP"])
            of_rare.append(statistics.mean(scores[f"AP/{data.classes[label]}"] for label in rare))
        cells = [
            f"{np.mean(aps):.3f} ({min(aps):.3f} to {max(aps):.3f})" for aps in (overall, of_rare)
        ]
        seconds = (time.process_time() - start) / options.seeds
        print(f"| {name} | {' | '.join(cells)} | {seconds:.0f} |", flush=True)


if __name__ == "__main__":
    main()
