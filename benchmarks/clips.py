"""Clips of four frames, from JPEG files and from H.264, as batches of normalised 512 x 512 floats.

The footage is a slow pan over a large photograph, at 720p. Each contender takes the same runs of
frames, cuts one random window for all, resizes, flips, jitters the colours and moves 12 boxes.
"""

import itertools
import random
import sys
import tempfile
from pathlib import Path

from method import DATA, endless, prepare_process, race, table

prepare_process()

import numpy as np  # noqa: E402
import simplejpeg  # noqa: E402

import onewarp as ow  # noqa: E402

try:
    import albumentations as A
    import av
    import cv2
    import torch
    from torchvision import tv_tensors
    from torchvision.transforms import v2
except ImportError as error:
    sys.exit(f"{error.name} is absent, and is needed: pip install av albumentations torchvision")

cv2.setNumThreads(1)
torch.set_num_threads(1)
FRAMES, SIZE, OUT, KEYS = 96, (720, 1280), 512, 16
LENGTH, STRIDE, BATCH, CLIPS = 4, 2, 4, 48
SCALE, MEAN, STD = (0.3, 1.0), (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
CORNERS = np.random.default_rng(0).uniform(0, (1100, 560), (12, 2))
BOXES, IDS = np.hstack([CORNERS, CORNERS + 150]).astype(np.float32), list(range(12))


def film(folder):
    photograph = ow.Sample(sorted((DATA / "large").rglob("*.jpg"))[0])
    image = photograph.resize((SIZE[0] + FRAMES, SIZE[1] + 3 * FRAMES)).image
    with av.open(str(folder / "pan.mp4"), "w") as container:
        stream = container.add_stream("libx264", 25, {"g": str(KEYS), "preset": "veryfast"})
        stream.height, stream.width = SIZE
        for n in range(FRAMES):
            frame = image[n : n + SIZE[0], 3 * n : 3 * n + SIZE[1]].copy()
            jpeg = simplejpeg.encode_jpeg(frame, 90, colorsubsampling="420")
            (folder / f"{n}.jpg").write_bytes(jpeg)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
        container.mux(stream.encode())


def ours(frames):
    pipe = [
        ow.ResizedCrop(OUT, SCALE),
        ow.HorizontalFlip(),
        ow.ColorJitter(brightness=(0.8, 1.2), saturation=(0.8, 1.2)),
        ow.Normalize(),
    ]
    labeled = [
        ow.Sample(frame, boxes=BOXES, track_ids=IDS, meta={"video": "pan", "frame": n})
        for n, frame in enumerate(frames)
    ]
    clips = ow.Clips(labeled, LENGTH, STRIDE)
    for batch in endless(ow.Loader(clips, pipe, batch_size=BATCH, workers=0, last="drop")):
        yield batch.images, batch.boxes


def batches(make):
    """`make(numbers, out)` writes one clip."""
    out, rng = np.empty((BATCH, LENGTH, 3, OUT, OUT), np.float32), random.Random(0)
    while True:
        starts = [rng.randrange(FRAMES - STRIDE * (LENGTH - 1)) for _ in out]
        runs = [range(start, start + STRIDE * LENGTH, STRIDE) for start in starts]
        yield out, list(map(make, runs, out))


def replayed(folder):
    steps = [
        A.RandomResizedCrop((OUT, OUT), SCALE),
        A.HorizontalFlip(),
        A.ColorJitter(brightness=0.2, contrast=0, saturation=0.2, hue=0, p=1),
        A.Normalize(MEAN, STD),
    ]
    pipe = A.ReplayCompose(steps, A.BboxParams("pascal_voc", ["ids"]))

    def make(numbers, out):
        results = []
        for n, place in zip(numbers, out, strict=True):
            image = simplejpeg.decode_jpeg((folder / f"{n}.jpg").read_bytes())
            given = {"image": image, "bboxes": BOXES, "ids": IDS}
            results.append(pipe.replay(results[0]["replay"], **given) if results else pipe(**given))
            place[:] = results[-1]["image"].transpose(2, 0, 1)
        return [result["bboxes"] for result in results]

    return batches(make)


def with_torchvision(decode):
    pipe = v2.Compose(
        [
            v2.RandomResizedCrop(OUT, SCALE),
            v2.RandomHorizontalFlip(),
            v2.ColorJitter(brightness=0.2, saturation=0.2),
            v2.ToDtype({tv_tensors.Video: torch.float32, "others": None}, scale=True),
            v2.Normalize(MEAN, STD, inplace=True),
        ]
    )

    def make(numbers, out):
        video = tv_tensors.Video(torch.from_numpy(decode(numbers)).permute(0, 3, 1, 2))
        boxes = tv_tensors.BoundingBoxes(
            np.tile(BOXES, (LENGTH, 1)), format="XYXY", canvas_size=SIZE
        )
        video, boxes = pipe(video, boxes)
        torch.from_numpy(out).copy_(video)
        return boxes

    return batches(make)


def by_pyav(path):
    """The file stays open, and only the wanted frames become RGB."""
    container = av.open(str(path))
    stream, converter = container.streams.video[0], av.video.reformatter.VideoReformatter()
    stream.codec_context.thread_count = 1
    tick = round(1 / (stream.average_rate * stream.time_base))

    def decode(numbers):
        container.seek(numbers[0] * tick, stream=stream)
        wanted = (frame for frame in container.decode(stream) if frame.pts // tick in numbers)
        frames = itertools.islice(wanted, LENGTH)
        return np.stack(
            [converter.reformat(f, format="rgb24", threads=1).to_ndarray() for f in frames]
        )

    return decode


def main():
    with tempfile.TemporaryDirectory() as name:
        film(folder := Path(name))
        races = {
            "JPEG frames": {
                "onewarp": ours([folder / f"{n}.jpg" for n in range(FRAMES)]),
                "albumentations' replay": replayed(folder),
            },
            "H.264": {
                "onewarp": ours([ow.VideoFrame(folder / "pan.mp4", n) for n in range(FRAMES)]),
                "PyAV and torchvision": with_torchvision(by_pyav(folder / "pan.mp4")),
            },
        }
        rows = []
        for source, contenders in races.items():
            own, theirs = race(contenders, CLIPS, 2 * BATCH, BATCH).values()
            rows.append([source, own, list(contenders)[1], theirs, f"{theirs / own:.1f}x"])
    table(["Source", "onewarp, ms a clip", "Peer", "ms a clip", "Ratio"], rows)


if __name__ == "__main__":
    main()
