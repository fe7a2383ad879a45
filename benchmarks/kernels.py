"""Each of the renderer's paths alone, in ms from a decoded 640 x 640 image. One that stops
vectorising shows here as three times its neighbours."""

import time

import numpy as np
import simplejpeg

import onewarp as ow
from onewarp.render import Decoder, render_into
from onewarp.render.buffers import Recycler

CASES = {
    "fill": (ow.Crop((700, 0, 1340, 640)), np.float32),
    "copy to float32": (ow.Pipeline([]), np.float32),
    "copy to float16": (ow.Pipeline([]), np.float16),
    "copy to uint8": (ow.Pipeline([]), np.uint8),
    "mirror": (ow.HorizontalFlip(p=1), np.float32),
    "copy and colour matrix": (ow.Grayscale(), np.float32),
    "copy and HSV": (ow.HSVJitter(), np.float32),
    "enlarge by 1.4": (ow.Affine(scale=1.4), np.float32),
    "shrink to 400 x 400": (ow.Resize(400), np.float32),
    "turn and enlarge": (ow.Affine(rotate=8, scale=1.3), np.float32),
    "turn and shrink by 0.6": (ow.Affine(rotate=8, scale=0.6), np.float32),
}


def main():
    image = np.random.default_rng(0).integers(0, 256, (640, 640, 3), np.uint8)
    sample, decoder = ow.Sample(simplejpeg.encode_jpeg(image)), Decoder()
    decoder.keep = True
    print("| Path | ms |\n| --- | --- |")
    for name, (op, dtype) in CASES.items():
        picture = op(sample).picture
        out, best = Recycler().take((16, 3, *picture.size), dtype), np.inf
        for _ in range(10):
            start = time.process_time()
            for slot in out:
                render_into(picture, slot, "CHW", decoder)
            best = min(best, (time.process_time() - start) / len(out))
        print(f"| {name} | {best * 1e3:.2f} |")


if __name__ == "__main__":
    main()
