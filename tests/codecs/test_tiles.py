"""Tiles cost what they show, in whatever order they come."""

import io

import numpy as np
import pytest
import tifffile
from PIL import Image
from scenery import noise, smooth

import onewarp as ow
from onewarp.codecs import lossless
from onewarp.render import shelves


class Counted(ow.ByteSource):
    def __init__(self, path):
        self.name = self.key = str(path)
        self.bytes = 0

    def read(self, start=0, stop=None):
        with open(self.name, "rb") as file:
            file.seek(start)
            content = file.read(-1 if stop is None else stop - start)
        self.bytes += len(content)
        return content

    def version(self):
        return 1

    def length(self):
        with open(self.name, "rb") as file:
            return file.seek(0, 2)


def saved(image, format, **options):
    image.save(file := io.BytesIO(), format, **options)
    return file.getvalue()


PHOTO = smooth(900, 200) // 2 + noise(900, 200) // 4
FILES = {
    "jpeg": saved(Image.fromarray(PHOTO), "JPEG"),
    "restarts": saved(Image.fromarray(PHOTO), "JPEG", restart_marker_blocks=100, subsampling=0),
    "png": saved(Image.fromarray(PHOTO), "PNG"),
    "flat": saved(Image.new("L", (200, 900), 7), "PNG"),
    "palette": saved(Image.fromarray(PHOTO).convert("P"), "PNG"),
    "deep": lossless(PHOTO * np.uint16(251))[0],
}


@pytest.mark.parametrize("kind", FILES)
def test_shuffled_tiles_are_the_same_when_no_image_can_be_kept(kind, monkeypatch):
    sample = ow.Sample(FILES[kind])
    tiles, wanted = ow.Tiles(sample, 150), ow.Tiles(ow.Sample(sample.image), 150)
    monkeypatch.setattr(shelves, "IMAGES", shelves.Recent(0))
    monkeypatch.setattr(shelves, "IN_ORDER", 10**6)
    for index in np.random.default_rng(0).permutation(len(tiles)):
        assert np.array_equal(tiles[index].image, wanted[index].image)


def test_a_cut_png_is_refused_also_by_its_first_tile(monkeypatch):
    monkeypatch.setattr(shelves, "IMAGES", shelves.Recent(0))
    monkeypatch.setattr(shelves, "IN_ORDER", 10**6)
    with pytest.raises(ow.DataError, match="given as bytes"):
        ow.Tiles(ow.Sample(FILES["png"][:-5000]), 150)[0].image  # noqa: B018


def test_empty_tiles_are_thinned_and_no_other():
    sample = ow.Sample(PHOTO, boxes=[[10, 10, 20, 20], [95, 495, 105, 505]])
    counts = {}
    for share in 0, 0.5, 1:
        tiles = ow.Tiles(sample, 100, 0, keep_empty=share)
        counts[share] = sum(len(tile.boxes) > 0 for tile in tiles), len(tiles)
    assert counts == {0: (5, 5), 0.5: (5, 11), 1: (5, 18)}


def test_a_huge_raster_costs_the_blocks_of_its_window_and_scale(tmp_path):
    side, block, path = 50_000, smooth(512, 512), tmp_path / "huge.tif"
    with tifffile.TiffWriter(path, bigtiff=True) as file:
        blocks = (block if n in (0, 98 * 40 + 60) else None for n in range(98 * 98))
        options = {"tile": (512, 512), "compression": "zlib", "metadata": None}
        file.write(blocks, shape=(side, side, 3), dtype="u1", **options)
        file.write(np.full((782, 782, 3), 9, "u1"), subfiletype=1, **options)
    source, box = Counted(path), (60 * 512, 40 * 512, 61 * 512, 41 * 512)
    (sample,) = ow.from_rows([{"image": source, "size": (side, side), "boxes": [box]}])
    (tile,) = ow.Tiles(sample, 512, 0, keep_empty=0)
    source.bytes = 0
    assert np.array_equal(tile.image, block) and source.bytes < block.nbytes
    assert (ow.Resize(256)(sample).image == 9).all()
    with pytest.raises(ValueError, match="past the limit"):
        sample.image  # noqa: B018
