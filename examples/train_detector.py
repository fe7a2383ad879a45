"""Train a small detector on generated scenes, on the CPU, and score it on held-out ones.

pip install torch
python examples/train_detector.py --stop-after 500   # or press Ctrl-C
python examples/train_detector.py                    # goes on from the checkpoint
python examples/train_detector.py --no-augment
"""

import argparse
from pathlib import Path

import torch
from detector import Detector

import onewarp as ow
from onewarp.demo.streets import generate

SIZE = 160
PLAIN = ow.recipes.letterbox(SIZE)
AUGMENTED = ow.Pipeline(
    [
        ow.Letterbox(SIZE),
        ow.Affine(scale=(0.75, 1.35), translate=(-0.15, 0.15), fill=114),
        ow.FilterBoxes(min_size=2, min_visible=0.25),
        ow.HorizontalFlip(),
        ow.ColorJitter(brightness=(0.8, 1.2), saturation=(0.7, 1.3)),
        ow.Normalize(),
    ]
)


def scenes(folder: Path, count: int, seed: int) -> ow.Dataset:
    if not (folder / "instances.json").exists():
        generate(folder, count, seed)
    return ow.read_dataset(folder / "instances.json", images=folder / "images")


def train(model: Detector, loader: ow.Loader, epochs: int, path: Path, stop: int | None) -> bool:
    """Whether training came to its end."""
    optimizer = torch.optim.AdamW(model.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 1e-2, epochs * len(loader))
    parts = {"model": model, "optimizer": optimizer, "schedule": schedule, "loader": loader}
    if path.exists():
        for name, state in torch.load(path).items():
            parts[name].load_state_dict(state)
        print(f"resumed after step {schedule.last_epoch}")
    for _ in range(loader.epoch, epochs):
        for batch in loader:
            batch = batch.to("cpu")
            loss = model.loss(batch.images, batch.padded())
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            schedule.step()
            step = schedule.last_epoch
            if step % 100 == 0 or step in (stop, schedule.total_steps):
                partial = path.with_suffix(".partial")
                torch.save({name: part.state_dict() for name, part in parts.items()}, partial)
                partial.replace(path)
                print(f"step {step}, loss {loss.item():.3f}", flush=True)
            if step == stop:
                return False
    return True


@torch.inference_mode()
def predict(model: Detector, data: ow.Dataset) -> list[ow.Sample]:
    model.eval()
    return [
        sample.to_source(**found)
        for batch in ow.Loader(data, PLAIN, batch_size=16, train=False)
        for sample, found in zip(batch, model.predict(batch.to("cpu").images), strict=True)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--out", type=Path, default=Path("runs/detector"))
    parser.add_argument("--augment", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument("--scenes", type=int, default=128, help="to train on, and as many held out")
    parser.add_argument("--epochs", type=int, default=150)
    parser.add_argument("--stop-after", type=int, metavar="STEP")
    options = parser.parse_args()
    out, name = options.out, "augmented" if options.augment else "plain"
    data, held_out = (
        scenes(out / part, options.scenes, n) for n, part in enumerate(["train", "val"])
    )

    torch.manual_seed(0)
    model = Detector(len(data.classes))
    pipe = AUGMENTED if options.augment else PLAIN
    loader = ow.Loader(data, pipe, batch_size=16, cache=out / "cache")
    if train(model, loader, options.epochs, out / f"{name}.pt", options.stop_after):
        score = ow.evaluate(predict(model, held_out), held_out)["AP"]
        print(f"held-out AP, {name}: {score:.3f}")


if __name__ == "__main__":
    main()
