import contextlib
import io
import json

import numpy as np
import pytest
import simplejpeg
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageOps
from scenery import blank, noise, smooth

import onewarp as ow
from onewarp.codecs import Request
from onewarp.codecs.base import UnusualFile
from onewarp.codecs.jpeg import JpegFile
from onewarp.codecs.jpeg.progressive import first_scans
from onewarp.geometry.matrix import product, rotation, scaling, translation
from onewarp.io.sources import Memory
from onewarp.picture.picture import INTERPOLATIONS
from onewarp.render import Decoder, render


def encoded(image, format="JPEG", orientation=1, **options):
    exif, file = Image.Exif(), io.BytesIO()
    exif[0x0112] = orientation
    Image.fromarray(image).save(file, format, exif=exif, **options)
    return file.getvalue()


def test_every_awkward_file(shared):
    expected = json.loads((shared / "data/expected.json").read_text())["images"]["files"]
    for name, facts in expected.items():
        sample = ow.Sample(shared / "data/images" / name)
        height, width = facts["height"], facts["width"]
        assert sample.size == (height, width), name
        if "16" in name:
            assert sample.image.dtype == np.uint16, name
            if "mean_16bit" in facts:
                assert sample.image.mean() == pytest.approx(np.mean(facts["mean_16bit"]), abs=1)
            continue
        assert sample.image.shape == (height, width, 3), name
        if Image.open(sample.path).has_transparency_data:
            continue  # see test_files.py
        np.testing.assert_allclose(sample.image.mean((0, 1)), facts["mean"], atol=1, err_msg=name)
        corner = ow.Crop((0, 0, width // 2, height // 2))(sample).image
        np.testing.assert_allclose(
            corner.mean((0, 1)), facts["mean_top_left"], atol=1, err_msg=name
        )
        assert np.array_equal(corner, sample.image[: height // 2, : width // 2]), name


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_is_applied(format, orientation):
    file = encoded(smooth(203, 317), format, orientation)
    upright = np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(file))))
    assert np.array_equal(ow.Sample(file).image, upright)
    for op in (
        ow.Resize((19, 23)),
        ow.Crop((5, 9, 60, 40)),
        ow.Affine(10, 0.3, size=30),
        ow.Resize(400),
    ):
        assert (
            np.abs(op(ow.Sample(file)).image.astype(int) - op(ow.Sample(upright)).image).mean()
            < 1.5
        )


jpeg_options = st.fixed_dictionaries({
    "quality": st.integers(1, 100),
    "subsampling": st.integers(0, 2),
    "optimize": st.booleans(),
    "restart_marker_blocks": st.sampled_from([0, 0, 1, 7, 40]),
})  # fmt: skip


def textured(height, width, seed=0):
    """Flat, smooth and noisy parts, so that blocks have few values and many."""
    image = np.where(
        smooth(height, width, seed) > 170,
        noise(height, width, seed),
        smooth(height, width, seed + 1),
    )
    image[: height // 4] = 255
    return image


@settings(max_examples=300)
@given(st.integers(1, 70), st.integers(1, 300), st.booleans(), jpeg_options)
def test_jpeg_is_libjpegs_bit_for_bit(height, width, gray, options):
    image = textured(height, width)
    file = encoded(image[..., 0] if gray else image, **options)
    assert np.array_equal(ow.Sample(file).image, simplejpeg.decode_jpeg(file))
    if width >= 16:
        ours = JpegFile(Memory(file), file).by_our_decoder(Request((0, 0, width, height)), 1)
        assert ours is not None


@pytest.mark.parametrize("subsampling", [0, 1, 2])
@pytest.mark.parametrize(("quality", "rows"), [(30, 0), (100, 0), (90, 1), (90, 40)])
def test_a_long_scan_of_uneven_parts_is_libjpegs(subsampling, quality, rows):
    """Flat parts fill a reader's room early, and those that repeat keep two out of step."""
    image = np.full((1200, 1000, 3), 90, np.uint8)
    image[:100], image[700:800] = noise(100, 1000), textured(100, 1000)
    image[900:] = np.tile(noise(16, 16), (19, 63, 1))[:300, :1000]
    file = encoded(image, quality=quality, subsampling=subsampling, restart_marker_rows=rows)
    words = JpegFile(Memory(file), file).by_our_decoder(Request((0, 0, 1000, 1200)), 1)
    assert words.tobytes() == simplejpeg.decode_jpeg(file, "RGBX").tobytes()


def test_real_jpegs_are_libjpegs_bit_for_bit(shared):
    for path in sorted((shared / "data/coco/images").iterdir()):
        assert np.array_equal(ow.Sample(path).image, simplejpeg.decode_jpeg(path.read_bytes()))


@settings(max_examples=200)
@given(
    st.integers(1, 8),
    jpeg_options,
    st.sampled_from([(301, 303), (301, 303), (731, 733)]),
    st.tuples(*[st.integers(0, 250)] * 2, *[st.integers(1, 60)] * 2),
    st.sampled_from([1, 1, 0.1, 0.3, 0.7, 2.5]),
    st.sampled_from([0, 0, 25]),
    st.sampled_from(INTERPOLATIONS),
)
def test_decoding_only_a_part_changes_no_pixel(
    orientation, options, size, window, scale, turn, interpolation
):
    left, top, width, height = window
    sample = ow.Sample(encoded(textured(*size, seed=left), orientation=orientation, **options))
    matrix = product(scaling(scale, scale), rotation(turn), translation(-left, -top))
    picture = sample.warp(matrix, (height, width), interpolation=interpolation).picture
    whole = Decoder()
    whole.keep = True
    assert np.array_equal(render(picture), render(picture, decoder=whole))


@settings(max_examples=500)
@given(
    jpeg_options,
    st.sampled_from([(24, 40), (96, 160)]),
    st.lists(st.tuples(st.floats(0, 0.999), st.sampled_from([0, 1, 17, 200, 255])), max_size=4),
)
def test_a_damaged_jpeg_gives_an_image_or_a_data_error(options, size, changes):
    file = bytearray(encoded(textured(*size), orientation=6, **options))
    for place, value in changes:
        file[int(place * len(file))] = value
    try:
        assert ow.Resize(8)(ow.Sample(file)).image.shape == (8, 8, 3)
    except ow.DataError as error:
        assert "given as bytes" in str(error)


@settings(max_examples=500)
@given(jpeg_options, st.sampled_from([(24, 40), (96, 160)]), st.floats(0, 0.999), st.integers(0, 7))
def test_a_flipped_bit_that_libjpeg_accepts_gives_its_pixels(options, size, place, bit):
    file = bytearray(encoded(smooth(*size) // 2 + noise(*size) // 8 + 50, **options))
    start = file.index(b"\xff\xda") + 14
    file[start + int(place * (len(file) - 2 - start))] ^= 1 << bit
    try:
        expected = simplejpeg.decode_jpeg(file)
    except ValueError:
        return
    # Where a sample overflows, the library's vector code and its plain code differ too.
    if expected.min() > 0 and expected.max() < 255:
        assert np.array_equal(ow.Sample(file).image, expected)


def test_a_cut_off_jpeg_that_was_given_an_end_is_an_error():
    file = encoded(noise())
    with pytest.raises(ow.DataError, match="cut off"):
        ow.Sample(file[: len(file) // 2] + file[-2:]).image  # noqa: B018


@pytest.mark.parametrize(
    "options", [{}, {"progressive": True}, {"restart_marker_rows": 1}, {"format": "PNG"}]
)
def test_a_cut_off_file_is_an_error_even_if_only_its_top_is_needed(options, tmp_path):
    file = encoded(noise(400, 300), **options)
    (tmp_path / "half.img").write_bytes(file[: len(file) * 3 // 4])
    top = ow.Crop((0, 0, 50, 20))(ow.Sample(tmp_path / "half.img"))
    with pytest.raises(ow.DataError, match=r"half\.img"):
        top.image  # noqa: B018


@pytest.mark.parametrize("content", [None, b"", b"<html>404</html>", b"\xff\xd8\xff"])
def test_a_missing_or_foreign_file_is_named(content, tmp_path):
    if content is not None:
        (tmp_path / "photo.jpg").write_bytes(content)
    with pytest.raises(ow.DataError, match=r"photo\.jpg"):
        ow.Sample(tmp_path / "photo.jpg")


def test_an_image_past_the_limit_is_refused_from_its_header():
    file = bytearray(encoded(blank()))
    at = file.index(b"\xff\xc0") + 5
    file[at : at + 4] = b"\xea\x60\xea\x60"
    with pytest.raises(ow.DataError, match="60000 x 60000, past the limit"):
        ow.Sample(file)


def test_planning_never_decodes(tmp_path):
    (tmp_path / "a.jpg").write_bytes(encoded(noise()))
    sample = ow.Sample(tmp_path / "a.jpg", polygons=[[[(5, 5), (60, 9), (30, 70)]]])
    (tmp_path / "a.jpg").unlink()
    for name in "affine", "rtdetr", "yolox", "copy_paste":
        assert getattr(ow.recipes, name)(64)(sample, pool=[sample]).boxes.shape[1] == 4


def test_tiles_share_one_decode(tmp_path):
    (tmp_path / "a.jpg").write_bytes(encoded(noise(300, 300)))
    decoder = Decoder()
    for tile in ow.Tiles(ow.Sample(tmp_path / "a.jpg"), 64):
        render(tile.picture, decoder=decoder)
    assert decoder.decoded == 1


def test_a_reduced_decode_is_close_to_a_full_one(shared):
    for path in sorted((shared / "data/large/images").iterdir()):
        sample = ow.Sample(path)
        reduced, full = (ow.Letterbox(640)(s).image for s in (sample, ow.Sample(sample.image)))
        assert 10 * np.log10(255**2 / np.mean((reduced - full.astype(float)) ** 2)) >= 38, path.name


@given(
    st.integers(16, 90),
    st.integers(16, 200),
    st.sampled_from([2, 4, 8]),
    st.booleans(),
    jpeg_options,
)
def test_the_first_scans_of_a_progressive_jpeg_show_nearly_all(
    height, width, reduce, gray, options
):
    image = smooth(height, width) // 2 + noise(height, width) // 16 + 50
    file = encoded(image[..., 0] if gray else image, progressive=True, **options)
    shorter = first_scans(file, JpegFile(Memory(file), file).segments, reduce) or file
    size = {"min_height": -(-height // reduce), "min_width": -(-width // reduce)}
    some, every = (simplejpeg.decode_jpeg(data, **size).astype(int) for data in (shorter, file))
    assert np.mean((some - every) ** 2) < 255**2 / 10**3.6
    if options["quality"] >= 95:
        assert len(shorter) < len(file) + 500 and shorter != file


@given(st.floats(0, 0.999), st.sampled_from([0, 1, 17, 200, 255, None]))
def test_a_damaged_progressive_jpeg_is_reduced_or_a_data_error(place, value):
    file = bytearray(encoded(smooth(32, 48), progressive=True, quality=95))
    at = int(place * len(file))
    file[at:] = b"" if value is None else bytes([value]) + file[at + 1 :]
    with contextlib.suppress(ow.DataError, UnusualFile):
        image = JpegFile(Memory(file), bytes(file))
        if max(image.header.size) < 1000:
            assert image.decode(Request((0, 0, 48, 32), 4)).pixels.size and value is not None


@pytest.mark.parametrize("length", [0, 1, 8, 20])
def test_a_restart_interval_of_the_wrong_length_is_an_error(length):
    file = encoded(noise())
    interval = b"\xff\xdd" + (2 + length).to_bytes(2) + b"\xf0" * length
    with pytest.raises(ow.DataError, match="given as bytes"):
        ow.Sample(file[:2] + interval + file[2:]).image  # noqa: B018


@given(
    st.integers(1, 50),
    st.integers(128, 300),
    st.sampled_from([2, 4, 8]),
    st.booleans(),
    jpeg_options,
)
def test_our_reduced_decode_is_the_mean_of_the_full_one(height, width, reduce, gray, options):
    image = smooth(height, width)
    file = encoded(image[..., 0] if gray else image, **options)
    words = JpegFile(Memory(file), file).by_our_decoder(Request((0, 0, width, height)), reduce)
    means = np.asarray(Image.open(io.BytesIO(file)).convert("RGBX").reduce(reduce), int)
    error = np.abs(words.view(np.uint8).reshape(means.shape) - means)
    assert error.mean() < (1.5 if options["quality"] > 50 else 4)
