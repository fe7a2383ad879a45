"""Given the same decoded pixels, the Triton renderer agrees with the Numba one."""

import functools
import io
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from scenery import noise, smooth

import onewarp as ow
from onewarp.codecs.jpeg import JpegFile
from onewarp.picture.picture import INTERPOLATIONS
from onewarp.render import CpuRenderer, Decoder, render_into
from onewarp.render.cuda import trace

RECIPES = "letterbox", "affine", "ssd", "rtdetr", "yolo", "lsj"
JITTER = ow.ColorJitter((0.6, 1.4), (0.6, 1.4), (0.6, 1.4), (-0.1, 0.1))


class SamePixels(Decoder):
    """Gives the CPU renderer the pixels that the device decodes."""

    def __init__(self, device):
        super().__init__()
        self.device = device

    def load(self, need):
        from torchcodec.decoders import decode_jpeg

        words, matrix = self.decode(need._replace(reduce=1), whole=True)
        data = need.source.file.read()
        image = decode_jpeg(JpegFile(need.source.file, data).without_exif(), device=self.device)
        words.view(np.uint8).reshape(*words.shape, 4)[..., :3] = image.permute(1, 2, 0).cpu()
        return words, matrix


def jpeg(pixels, **options):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", quality=95, **options)
    return file.getvalue()


def sources(count=4):
    """Noise, which shows any slip of a weight or an edge."""
    return [
        ow.Sample(jpeg(noise(40 + 31 * i, 150 - 29 * i, i)), boxes=[[5, 5, 35, 35]], labels=[0])
        for i in range(count)
    ]


@pytest.fixture(scope="module")
def both(torch, device):
    """Draws samples as one batch with each renderer: the GPU's, the CPU's, and the packet."""
    from onewarp.render.cuda import device as drawing

    def draw(samples, dtype=None, layout="CHW", nvjpeg=True, tile=(64, 64)):
        pictures = [sample.picture for sample in samples]
        size = tuple(np.max([picture.size for picture in pictures], 0).tolist())
        shape = (len(pictures), *((3, *size) if layout == "CHW" else (*size, 3)))
        dtype = np.dtype(dtype or pictures[0].dtype)
        decoder = SamePixels(device) if nvjpeg else Decoder()
        host = functools.partial(CpuRenderer, decoder=decoder)
        packet = trace(pictures, shape, dtype, layout, host, lambda n: np.empty(n, "u1"), nvjpeg)
        with pytest.MonkeyPatch.context() as patch:
            if tile and device.type == "cpu":  # the interpreter's time goes by the tile
                patch.setattr(drawing, "TILE", tile)
            images, _held = drawing.launch(packet, drawing.decode(packet, device, {}), device)
        expected = np.empty(shape, dtype)
        for picture, image in zip(pictures, expected, strict=True):
            render_into(picture, image, layout, decoder)
        return images.cpu().numpy().astype(float), expected.astype(float), packet

    return draw


def gap(drawn):
    return np.abs(drawn[0] - drawn[1]).max()


def grey_level(picture):
    return picture.peak / 255 if picture.peak else 1 / (255 * 0.229)


@pytest.mark.parametrize("name", RECIPES)
def test_recipes_agree_within_a_grey_level(both, name):
    pool, pipe = sources(), getattr(ow.recipes, name)(64)
    samples = [pipe(sample, seed=seed, pool=pool) for seed, sample in enumerate(pool)]
    drawn = both(samples)
    assert gap(drawn) <= grey_level(samples[0].picture)
    assert np.abs(drawn[0] - drawn[1]).mean() < grey_level(samples[0].picture) / 100
    packet = drawn[2]
    assert packet.table.start == 0, "no pixel was made on the CPU"
    assert len(packet.files) == len(pool) and len(packet.stages) <= 3


@pytest.mark.parametrize("name", RECIPES)
def test_recipes_agree_on_photographs_at_their_real_size(both, shared, name):
    pool = [ow.Sample(path, boxes=[[50, 50, 250, 250]]) for path in photographs(shared)]
    sample = getattr(ow.recipes, name)()(pool[0], seed=3, pool=pool)
    assert gap(both([sample], tile=(256, 512))) <= grey_level(sample.picture)


def photographs(shared):
    return sorted((shared / "data" / "coco").rglob("*.jpg"))[:4]


def test_the_real_tile_leaves_no_seam(both):
    pool = sources()
    assert gap(both([ow.recipes.yolo(72)(pool[0], pool=pool)], tile=None)) <= 1


@pytest.mark.parametrize("nvjpeg", [True, False])
def test_copies_and_exif_turns_are_bit_for_bit(both, nvjpeg):
    pipe = ow.Pipeline(
        [ow.Crop((3, -4, 28, 25), fill=9), ow.QuarterTurn((0, 3)), ow.VerticalFlip()]
    )
    samples = []
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif[0x0112] = orientation
        samples.append(pipe(ow.Sample(jpeg(noise(30, 41), exif=exif)), seed=orientation))
    drawn = both(samples, nvjpeg=nvjpeg)
    assert gap(drawn) == 0 and len(drawn[2].files) == 8 * nvjpeg


@pytest.mark.parametrize("interpolation", INTERPOLATIONS)
def test_each_filter_shrinks_enlarges_and_turns(both, interpolation):
    cropped = ow.Crop((7, 5, 50, 44))(ow.Sample(noise(50, 60)))
    matrices = [[0.6, 0, 1], [0, -1.3, 55]], [[0, 1.4, 0], [0.55, 0, 3]], [[1, 1, -9], [-1, 1, 30]]
    samples = [cropped.warp(m, (60, 50), interpolation=interpolation) for m in matrices]
    assert gap(both(samples, np.float32)) < 0.02


def test_perspective(both):
    matrix = [[0.7, 0.1, 2], [-0.05, 0.8, 6], [0.002, 0.001, 1]]
    assert gap(both([ow.Sample(noise()).warp(matrix, (60, 64), fill=50)], np.float32)) < 0.02


@pytest.mark.parametrize("layout", ["CHW", "HWC"])
@pytest.mark.parametrize("dtype", [np.uint8, np.float16, np.float32])
def test_unequal_images_are_padded_with_zeros(both, dtype, layout):
    samples = [ow.Resize(size)(ow.Sample(noise())) for size in [(51, 70), (67, 45)]]
    assert gap(both(samples, dtype, layout)) == 0


def test_colour_steps(both):
    steps = [
        JITTER, ow.HSVJitter(), ow.Gamma(), ow.Posterize(3), ow.Solarize(), ow.Grayscale(),
        ow.Pipeline([ow.Pad(5, "mean"), JITTER, JITTER]),
    ]  # fmt: skip
    assert gap(both([step(ow.Sample(noise(30, 40))) for step in steps], np.float32)) < 0.01


def test_a_large_pictures_mean_is_sampled_on_the_device(both):
    pipe = ow.Pipeline(
        [ow.Affine(rotate=20, size=(170, 180), fill=30), JITTER, ow.Crop((0, 0, 60, 60))]
    )
    drawn = both([pipe(sources()[1])], np.float32)
    (first, _), pixels_uploaded = drawn[2].stages, drawn[2].table.start
    assert gap(drawn) < 0.1 and first.sizes == [(59, 61)] and not pixels_uploaded


def test_a_users_function_of_the_mean_is_worked_out_on_the_cpu(both):
    step = ow.color.FromMean(lambda means: ow.color.Gain(100 / max(means)))
    assert gap(both([sources()[0].recolor(step)], np.float32)) < 0.01


@pytest.mark.parametrize("before", [[], [ow.Normalize(0, 1)]], ids=["bytes", "floats"])
def test_blends_are_drawn_on_the_device(both, before):
    pipe = ow.Pipeline(
        [ow.Resize((50, 60)), *before, ow.MixUp(), ow.Affine(scale=0.9), ow.Invert()]
    )
    pool = sources(3)
    sample = pipe(pool[0], seed=1, pool=pool[1:])
    drawn = both([sample])
    assert gap(drawn) <= grey_level(sample.picture) and drawn[2].table.start == 0


def test_a_picture_that_must_be_drawn_first_is_drawn_on_the_device(both):
    pipe = ow.Pipeline(
        [ow.Resize(20), ow.Resize(60), ow.Posterize(2), ow.Transpose(p=1), ow.Resize(50)]
    )
    drawn = both([pipe(sources()[1])])
    assert gap(drawn) == 0 and drawn[2].table.start == 0


def test_filters_are_made_on_the_cpu_and_warped_on_the_device(both):
    pipe = ow.Pipeline([ow.GaussianBlur(1), ow.Affine(rotate=30, scale=0.6, size=50), JITTER])
    drawn = both([pipe(sources()[1])])
    assert gap(drawn) <= 1 and not drawn[2].files


def test_float_images_keep_their_range_and_their_holes(both):
    image = np.random.default_rng(0).normal(0, 50, (40, 50, 3)).astype(np.float32)
    image[10, 10] = np.nan
    steps = ow.HorizontalFlip(p=1), ow.Resize((25, 60)), ow.Affine(rotate=20, scale=0.6)
    ours, expected, _ = both([step(ow.Sample(image)) for step in steps])
    np.testing.assert_allclose(ours, expected, atol=0.01)


@pytest.mark.parametrize("size", [(1, 1), (1, 9), (2, 2)])
def test_tiny_images(both, size):
    steps = ow.Resize(20), ow.Affine(rotate=30, scale=8, size=20, fill=7)
    assert gap(both([step(ow.Sample(noise(*size))) for step in steps])) <= 1


sizes = st.tuples(st.integers(30, 64), st.integers(30, 64))
steps = st.one_of(
    st.sampled_from([ow.HorizontalFlip(p=1), ow.Transpose(p=1), ow.Invert(), ow.HSVJitter()]),
    st.builds(ow.RandomCrop, sizes),
    st.builds(ow.Resize, sizes),
    st.builds(ow.Letterbox, sizes),
    st.builds(ow.Affine, st.floats(-180, 180), st.floats(0.5, 1.6), size=sizes, fill=st.just(99)),
    st.just(ow.Mosaic(32)),
)


@settings(max_examples=20)
@given(st.lists(steps, min_size=2, max_size=4), st.booleans())
def test_random_chains(both, chain, nvjpeg):
    pool = [ow.Sample(jpeg(smooth(50, 60, i) // 2 + noise(50, 60, i) // 2)) for i in range(3)]
    assert gap(both([ow.Pipeline(chain)(pool[0], pool=pool)], nvjpeg=nvjpeg)) <= 1


@pytest.mark.parametrize("capability", [80, 90])
def test_kernels_compile_ahead_of_time(torch, capability, tmp_path):
    script = Path(__file__).with_name("compile_ahead.py")
    environment = {**os.environ, "TRITON_INTERPRET": "0", "TRITON_CACHE_DIR": str(tmp_path)}
    done = subprocess.run(
        [sys.executable, script, str(capability)], env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.count(f".sm_{capability}") == 2
    assert done.stdout.count("STACK:0 ") == 2, "registers spill"
