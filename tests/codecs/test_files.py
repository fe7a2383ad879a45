"""Files keep their depth and bands, whatever their format and however they are reached."""

import contextlib
import io
import struct
import zlib

import imagecodecs
import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import onewarp as ow
from onewarp.codecs import lossless

KINDS = [("u1", 3), ("u1", 2), ("u1", 4), ("u1", 8), ("u2", 1), ("u2", 3), ("u2", 4), ("i2", 3)]
KINDS += [("i4", 1), ("f4", 1), ("f4", 5)]


def values(dtype, bands, size=(40, 56), seed=0):
    shares = np.random.default_rng(seed).random((*size, bands))
    low, high = {"u1": (0, 256), "u2": (0, 65536), "f4": (0, 1)}.get(dtype, (-9999, 30000))
    return (low + shares * (high - low)).astype(dtype)


def saved(image, format="PNG", **options):
    image.save(file := io.BytesIO(), format, **options)
    return file.getvalue()


def tiff(array, **options):
    tifffile.imwrite(file := io.BytesIO(), array, **options)
    return file.getvalue()


@pytest.mark.parametrize("pages", [False, True])
@pytest.mark.parametrize("dtype, bands", KINDS)
def test_values_survive_every_way_in(dtype, bands, pages, tmp_path):
    array = values(dtype, bands)
    content, suffix = lossless(array, pages)
    (path := tmp_path / f"a{suffix}").write_bytes(content)
    data = ow.from_rows([{"image": path, "size": (40, 56)}])
    images = [ow.Sample(path).image, ow.Sample(content).image, data[0].image]
    for cache in None, tmp_path / "cache", tmp_path / "cache":
        loader = ow.Loader(data, batch_size=1, workers=0, cache=cache)
        images += [batch[0].image for batch in loader]
    assert loader.decoded == 0
    for image in images:
        assert image.dtype == array.dtype and np.array_equal(image, array)


@pytest.mark.parametrize("format", ["tfrecord", "recordio"])
def test_records_keep_their_depth(format, tmp_path):
    pytest.importorskip("google.protobuf")
    array = values("u2", 3)
    rows = [{"image": array, "boxes": [[1, 1, 9, 9]], "labels": ["a"]}]
    ow.write_dataset(ow.from_rows(rows), tmp_path / "out", format)
    assert np.array_equal(ow.read_dataset(tmp_path / "out")[0].image, array)


def test_a_float_file_has_the_range_that_its_array_would():
    for array in values("f4", 1), values("f4", 1) * 40 - 20:
        assert ow.Sample(tiff(array[..., 0])).picture.peak == ow.Sample(array).picture.peak
    assert ow.Sample(lossless(values("u2", 1))[0], peak=4095).picture.peak == 4095


def test_real_geotiffs_give_their_stored_values(shared):
    for path in (shared / "data/geotiff").glob("*.tif"):
        with tifffile.TiffFile(path) as file:
            stored = np.moveaxis(file.pages[0].asarray(squeeze=False), 0, -1)
        image = ow.Sample(path).image
        assert image.dtype == stored.dtype
        np.testing.assert_array_equal(image, stored.reshape(image.shape))


def test_a_deep_file_under_a_jpegs_name_is_refused(tmp_path):
    (tmp_path / "a.jpg").write_bytes(lossless(values("u2", 1))[0])
    with pytest.raises(ow.DataError, match=r"a\.jpg has 1 band of uint16.*extension"):
        ow.from_rows([{"image": tmp_path / "a.jpg"}])[0].image  # noqa: B018


@pytest.mark.parametrize("mode", ["1", "L", "P", "RGB"])
@pytest.mark.parametrize("format", ["PNG", "TIFF", "BMP", "GIF", "WEBP"])
def test_shallow_files_are_rgb(mode, format):
    file = saved(Image.fromarray(values("u1", 3, (13, 21))).convert(mode), format)
    assert np.array_equal(ow.Sample(file).image, Image.open(io.BytesIO(file)).convert("RGB"))


@pytest.mark.parametrize(
    "format, mode, options",
    [("PNG", "RGBA", {}), ("PNG", "LA", {}), ("PNG", "P", {}), ("TIFF", "RGBA", {}),
     ("PNG", "L", {"transparency": 100}), ("WEBP", "RGBA", {"lossless": True}), ("GIF", "P", {})],
)  # fmt: skip
def test_white_lies_behind_what_is_transparent(format, mode, options):
    file = saved(Image.fromarray(values("u1", 4)).convert(mode), format, **options)
    image = Image.open(io.BytesIO(file))
    wanted = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    assert np.abs(ow.Sample(file).image - np.array(wanted, int)[..., :3]).max() <= 1


def test_a_deep_png_is_shown_over_its_own_white():
    array = values("u2", 4)
    array[0, :, 3], array[1:, :, 3] = 0, 65535
    image = ow.Sample(imagecodecs.png_encode(array)).image
    assert (image[0] == 65535).all() and np.array_equal(image[1:], array[1:, :, :3])


@given(
    st.data(), st.integers(1, 9), st.integers(1, 30), st.sampled_from([0, 2, 4, 6]), st.booleans()
)
def test_png_filters_are_undone_as_libpng_does(data, height, width, kind, deep):
    def chunk(name, content):
        return len(content).to_bytes(4) + name + content + zlib.crc32(name + content).to_bytes(4)

    row = width * {0: 1, 2: 3, 4: 2, 6: 4}[kind] * (1 + deep)
    rows = values("u1", 1, (height, row + 1), data.draw(st.integers(0, 99)))[..., 0]
    rows[:, 0] %= 5
    packed = zlib.compress(rows.tobytes())
    head = struct.pack(">IIBBxxx", width, height, 16 if deep else 8, kind)
    file = b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", head) + chunk(b"IDAT", packed[:5])
    file += chunk(b"IDAT", packed[5:]) + chunk(b"IEND", b"")
    source = ow.Sample(file).picture.layers[0].source
    wanted = np.atleast_3d(imagecodecs.png_decode(file))
    assert np.array_equal(ow.codecs.stored_values(source), wanted)


LAYOUTS = [
    {},
    {"byteorder": ">", "rowsperstrip": 7, "compression": "lzw", "predictor": True},
    {"tile": (128, 256), "compression": "zstd", "predictor": True, "bigtiff": True},
    {"tile": (256, 256), "planarconfig": "separate"},
]


@pytest.fixture(scope="module", params=range(len(LAYOUTS)))
def raster(request):
    array, options = values("u2", 2, (1030, 1100)) // 4096, LAYOUTS[request.param]
    stored = np.moveaxis(array, 2, 0) if "planarconfig" in options else array
    return array, tiff(stored, photometric="minisblack", **{"planarconfig": "contig"} | options)


@settings(max_examples=10)
@given(st.integers(0, 1099), st.integers(0, 1029), st.integers(1, 400), st.integers(1, 400))
def test_a_window_of_a_tiff_is_that_part_of_it(raster, left, top, width, height):
    array, file = raster
    right, bottom = min(left + width, 1100), min(top + height, 1030)
    window = ow.Sample(file).crop((left, top, right, bottom))
    assert np.array_equal(window.image, array[top:bottom, left:right])


def test_tiles_of_a_tiff_are_its_slices(raster):
    array, file = raster
    for tile in ow.Tiles(ow.Sample(file), 500):
        assert np.array_equal(tile.image, ow.Sample(array).crop(origin_of(tile)).image)


def origin_of(tile):
    _, _, left, _, _, top, *_ = tile.picture.layers[0].matrix
    return -left, -top, tile.size[1] - left, tile.size[0] - top


SOUND = [lossless(values(dtype, bands, (9, 12)))[0] for dtype, bands in KINDS[::3]]
SOUND += [
    saved(Image.fromarray(values("u1", 3, (9, 12))), name) for name in ("WEBP", "BMP", "TIFF")
]


@settings(max_examples=300)
@given(st.sampled_from(SOUND), st.integers(0, 260), st.sampled_from([None, 0, 1, 7, 255]))
def test_a_damaged_file_gives_an_image_or_a_data_error(file, place, value):
    file = file[:place] + (b"" if value is None else bytes([value]) + file[place + 1 :])
    try:
        sample = ow.Sample(file)
        assert sample.crop((0, 0, 1, 1)).image.shape[:2] == (1, 1)
    except ow.DataError as error:
        assert "given as bytes" in str(error)


def test_a_bmp_whose_pixels_start_past_its_end_is_refused():
    file = saved(Image.fromarray(values("u1", 3)), "BMP")
    assert np.array_equal(ow.Sample(file).image, values("u1", 3))
    with pytest.raises(ow.DataError, match="cut off"):
        ow.Sample(file[:13] + b"\x7f" + file[14:]).image  # noqa: B018


def test_another_app14_does_not_hide_adobes():
    file = saved(Image.fromarray(values("u1", 3)), "JPEG", keep_rgb=True, subsampling=0)
    for letter, number in zip(b"RGB", b"\1\2\3", strict=True):  # names that do not give it away
        for rest in b"\x11\0", b"\0":
            at = file.index(bytes([letter]) + rest, file.index(b"\xff\xc0"))
            file = file[:at] + bytes([number]) + file[at + 1 :]
    at = file.index(b"\xff\xdb")
    both = file[:at] + b"\xff\xee\0\x0eOther\0\0\0\0\0\0\1" + file[at:]
    assert np.array_equal(ow.Sample(both).image, Image.open(io.BytesIO(file)))


def test_stray_bytes_do_not_hide_that_a_jpeg_is_cut_off():
    file = saved(Image.fromarray(values("u1", 3)), "JPEG", progressive=True)
    at = file.index(b"\xff\xdb")
    stray = file[:at] + b"\1\2\3" + file[at:]
    assert np.array_equal(ow.Sample(stray).image, ow.Sample(file).image)
    with pytest.raises(ow.DataError, match="cut off"):
        ow.Sample(stray[:-200] + b"\xff\xd9").image  # noqa: B018


@settings(max_examples=150)
@given(
    st.sampled_from(["u1", "u2", "i2"]),
    st.tuples(st.integers(1, 90), st.integers(1, 90), st.sampled_from([2, 3, 5, 8, 9, 20])),
    st.sampled_from([1, 2, 9, 256]),
    st.fixed_dictionaries(
        {"compression": st.sampled_from(["lzw", "zlib"]), "predictor": st.booleans()},
        optional={"byteorder": st.just(">"), "tile": st.just((32, 48)), "rowsperstrip": st.just(7)},
    ),
)
def test_a_compressed_tiff_gives_its_values(dtype, shape, levels, options):
    array = (np.random.default_rng(levels).integers(0, levels, shape) * 257).astype(dtype)
    file = tiff(array, photometric="minisblack", planarconfig="contig", **options)
    assert np.array_equal(ow.Sample(file).image, array)


@given(st.sampled_from(["lzw", "zlib"]), st.integers(1, 3000), st.binary(min_size=1, max_size=60))
def test_a_damaged_block_gives_an_image_or_a_data_error(compression, back, junk):
    file = tiff(values("u1", 3) // 32, compression=compression, predictor=True)
    at = max(len(file) - back, 300)
    with contextlib.suppress(ow.DataError):
        assert ow.Sample(file[:at] + junk + file[at + len(junk) :]).image.shape == (40, 56, 3)


@given(st.integers(1, 5), st.integers(1, 70))
def test_a_bmp_of_any_width_gives_its_pixels(height, width):
    array = values("u1", 3, (height, width))
    assert np.array_equal(ow.Sample(saved(Image.fromarray(array), "BMP")).image, array)


@pytest.mark.parametrize("format", ["GIF", "PPM", "JPEG2000", "AVIF"])
def test_a_replaced_image_open_changes_nothing(format, monkeypatch):
    file = saved(Image.new("RGB", (16, 8), "white"), format)
    monkeypatch.setattr(Image, "open", None)
    assert ow.Sample(file).image.min() > 250
    with pytest.raises(ow.DataError, match="no known format"):
        ow.Sample(b"<html>")
