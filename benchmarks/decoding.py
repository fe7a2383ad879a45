"""Files other than plain JPEG, and tiles of large ones, against the fastest other way."""

import itertools
import tempfile
import warnings
from pathlib import Path

import method

method.prepare_process()

import cv2  # noqa: E402
import numpy as np  # noqa: E402
import peers  # noqa: E402
import rasterio  # noqa: E402
import simplejpeg  # noqa: E402
import tifffile  # noqa: E402
from PIL import Image  # noqa: E402

import onewarp as ow  # noqa: E402
from onewarp.render import shelves  # noqa: E402

PHOTOS = sorted((method.DATA / "coco/images").iterdir())[:16]
SAVED = {
    "PNG": (".png", {}),
    "WebP": (".webp", {"quality": 85}),
    "BMP": (".bmp", {}),
    "JPEG, 4:2:0": (".jpg", {"quality": 75}),
}
SIDE, TILE = 3200, 640


def by_peer(path):
    if str(path).endswith(".jpg"):
        return simplejpeg.decode_jpeg(Path(path).read_bytes())
    return cv2.imread(str(path), cv2.IMREAD_COLOR_RGB)


def compared(name, peer_name, ours, peer, count, turn, batch=1):
    times = method.race({"ours": ours, "peer": peer}, count, turn, batch)
    return [name, times["ours"], peer_name, times["peer"], times["peer"] / times["ours"]]


def formats(folder):
    peers.decode = by_peer
    for name, (suffix, options) in SAVED.items():
        paths = [folder / photo.with_suffix(suffix).name for photo in PHOTOS]
        for photo, path in zip(PHOTOS, paths, strict=True):
            Image.open(photo).convert("RGB").save(path, **options)
        data = ow.from_rows({"image": path, "boxes": [[10, 10, 99, 99]]} for path in paths)
        loader = ow.Loader(data, ow.recipes.letterbox(640), batch_size=method.BATCH, workers=0)
        peer = peers.batches(data, peers.albumentations("letterbox", 640), 640)
        ours = method.endless(loader)
        yield compared(f"{name}: loader", "albumentations", ours, peer, 96, 16, method.BATCH)
        ours = (data[n].image for n in itertools.cycle(range(len(data))))
        decoder = "simplejpeg" if suffix == ".jpg" else "OpenCV"
        yield compared(
            f"{name}: `.image`", decoder, ours, map(by_peer, itertools.cycle(paths)), 96, 16
        )


def large_image():
    """Photographs side by side, at their own scale."""
    image, photos = Image.new("RGB", (SIDE, SIDE)), itertools.cycle(PHOTOS)
    for corner in itertools.product(range(0, SIDE, 400), repeat=2):
        image.paste(Image.open(next(photos)), corner)
    return np.asarray(image)


def in_order(path):
    tiles = ow.Tiles(ow.Sample(path), TILE, 0)
    while True:
        shelves.IMAGES, shelves.PARTS = (
            shelves.Recent(s.limit) for s in (shelves.IMAGES, shelves.PARTS)
        )
        yield from (tile.image for tile in tiles)


def sliced(path, decode):
    while True:
        image = decode(path)
        for y, x in itertools.product(range(0, SIDE, TILE), repeat=2):
            yield image[y : y + TILE, x : x + TILE].copy()


def shuffled(path):
    """As if there were too many images to keep, so that every tile is a miss."""
    tiles, shelves.IMAGES = ow.Tiles(ow.Sample(path), TILE, 0), shelves.Recent(0)
    shelves.IN_ORDER, shelves.PARTS = np.inf, shelves.Recent(0 if path.suffix == ".tif" else 2**27)
    return (tiles[n].image for n in itertools.cycle(range(0, len(tiles), 2)))


def by_rasterio(path):
    with rasterio.Env(GDAL_CACHEMAX=2**22), warnings.catch_warnings(action="ignore"):
        for n in itertools.cycle(range(0, (SIDE // TILE) ** 2, 2)):
            y, x = (TILE * place for place in divmod(n, SIDE // TILE))
            with rasterio.open(path) as file:
                yield file.read(window=((y, y + TILE), (x, x + TILE)))


def tiles(folder):
    image, count = large_image(), (SIDE // TILE) ** 2
    paths = {"JPEG": folder / "a.jpg", "PNG": folder / "a.png", "Deflate TIFF": folder / "a.tif"}
    Image.fromarray(image).save(paths["JPEG"], quality=90)
    Image.fromarray(image).save(paths["PNG"], compress_level=3)
    tifffile.imwrite(
        paths["Deflate TIFF"], image, tile=(256, 256), compression="zlib", predictor=True
    )
    Image.fromarray(image).save(lzw := folder / "lzw.tif", compression="tiff_lzw")
    paths["LZW TIFF"] = lzw
    for name, path in paths.items():
        decode = (
            (lambda file: tifffile.imread(file, maxworkers=1))
            if name == "Deflate TIFF"
            else by_peer
        )
        peer = sliced(path, decode)
        yield compared(
            f"{name}: tiles in order", "one decode, sliced", in_order(path), peer, 3 * count, count
        )
    for name, path in paths.items():
        yield compared(
            f"{name}: shuffled tiles", "rasterio", shuffled(path), by_rasterio(path), 13, 13
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        rows = [*formats(Path(scratch)), *tiles(Path(scratch))]
    method.table(["Case", "onewarp, ms", "Peer", "Peer, ms", "Ratio"], rows)
