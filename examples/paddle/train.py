"""Train one of PaddleDetection's models for a few steps, fed by onewarp from the same config.

    onewarp demo demo
    python examples/paddle/train.py examples/paddle/yolov3.yml --root demo

docs/paddle.md says what to install.
"""

import argparse
import statistics

import pyclipper  # noqa: F401  # isort: skip  (imported after Paddle 2.6, it crashes in zlib)
import paddle
from ppdet.core.workspace import create, load_config

import onewarp as ow


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("config")
    parser.add_argument("--root", help="the folder that the config's dataset_dir starts from")
    parser.add_argument("--release", help="PaddleDetection's, if the config is in no checkout")
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()

    paddle.seed(0)
    model = create(load_config(options.config).architecture)
    optimizer = paddle.optimizer.Adam(1e-3, parameters=model.parameters())
    model.train()

    config = ow.load_config(options.config, root=options.root, release=options.release)
    with config.loader(native=True, workers=options.workers) as loader:
        for epoch in range(options.epochs):
            losses = []
            for batch in loader:
                inputs = {name: as_tensors(values) for name, values in batch.items()}
                loss = model({**inputs, "epoch_id": epoch})["loss"]
                loss.backward()
                optimizer.step()
                optimizer.clear_grad()
                losses.append(float(loss))
            mean = statistics.mean(losses)
            print(f"epoch {epoch}: mean loss {mean:.2f} over {len(losses)} steps", flush=True)


def as_tensors(values):
    """A field is one array, or a list with an entry an image."""
    if isinstance(values, list):
        return [as_tensors(each) for each in values]
    return paddle.to_tensor(values) if hasattr(values, "dtype") else values


if __name__ == "__main__":
    main()
