"""How cost grows with the number of objects, with their masks drawn."""

import numpy as np
import simplejpeg
from method import endless, race, table

import onewarp as ow

COUNTS = 10, 100, 1000


def crowded(count):
    rng = np.random.default_rng(0)
    angles = np.linspace(0, 2 * np.pi, 24, endpoint=False)
    ring = np.stack([np.cos(angles), np.sin(angles)], 1)
    polygons = [[ring * rng.uniform(5, 30) + rng.uniform(30, (610, 450))] for _ in range(count)]
    return ow.Sample(simplejpeg.encode_jpeg(np.zeros((480, 640, 3), np.uint8)), polygons=polygons)


def main():
    pipes = {
        "yolo_segment": ow.recipes.yolo_segment(640),
        "affine, masks at stride 4": ow.Pipeline(
            [*ow.recipes.affine(640), ow.Format(mask_stride=4)]
        ),
    }
    rows = []
    for name, pipe in pipes.items():
        loaders = {n: ow.Loader([crowded(n)] * 8, pipe, batch_size=4, workers=0) for n in COUNTS}
        times = race({n: endless(loader) for n, loader in loaders.items()}, 128, turn=16, batch=4)
        slopes = [(times[b] - times[a]) / (b - a) * 1e3 for a, b in (COUNTS[:2], COUNTS[1:])]
        rows.append([name, *times.values(), *slopes])
    slopes = ["µs an object, 10 to 100", "100 to 1,000"]
    table(["Objects an image, ms", *(f"{count:,}" for count in COUNTS), *slopes], rows)


if __name__ == "__main__":
    main()
