import io
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps
from scenery import blank, noise, smooth

import onewarp as ow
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
        assert sample.size == (height, width) and sample.image.shape == (height, width, 3), name
        if facts["mode"].startswith("I"):
            assert sample.image.mean() == pytest.approx(
                np.mean(facts["mean_16bit"]) / 257, abs=0.6
            ), name
            continue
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


@given(
    st.integers(1, 8),
    st.integers(0, 2),
    st.integers(1, 300),
    st.floats(0.05, 2),
    st.sampled_from([0, 25]),
)
def test_stopping_early_changes_no_pixel(orientation, subsampling, bottom, scale, turn):
    sample = ow.Sample(encoded(noise(301, 303), orientation=orientation, subsampling=subsampling))
    picture = ow.Pipeline([ow.Affine(turn, scale), ow.Crop((0, 0, 200, bottom))])(sample).picture
    whole = Decoder()
    whole.keep = True
    assert np.array_equal(render(picture), render(picture, decoder=whole))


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


@given(st.lists(st.tuples(st.integers(0, 800), st.integers(0, 255)), max_size=3))
def test_a_damaged_header_gives_an_image_or_a_data_error(changes):
    file = bytearray(encoded(smooth(40, 50), orientation=6))
    for place, value in changes:
        file[place] = value
    try:
        assert ow.Resize(8)(ow.Sample(file)).image.shape == (8, 8, 3)
    except ow.DataError as error:
        assert "given as bytes" in str(error)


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
