"""Chance, control and users' own operators."""

import colorsys
from dataclasses import dataclass
from typing import Annotated

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps
from scenery import blank, noise, smooth

import onewarp as ow
from onewarp.pipeline import arguments

SAMPLE = ow.Sample(noise(), boxes=[[10, 10, 30, 40]])


@dataclass(frozen=True)
class Slide(ow.Operator):
    most: float = 10.0

    def apply(self, sample, rng):
        return sample.warp([[1, 0, rng.uniform(-self.most, self.most)], [0, 1, 0]])


def draws(op, count=2000, **options):
    return np.array([op(SAMPLE, seed, **options).steps[0].draws for seed in range(count)], float)


@pytest.mark.parametrize(
    "make",
    [
        lambda: ow.ColorJitter(brightness=0.4), lambda: ow.Resize(0), lambda: ow.Resize((1, 2, 3)),
        lambda: ow.Resize(64.5), lambda: ow.Affine(scale=(2, 1)), lambda: ow.Affine(scale=0),
        lambda: ow.Affine(rotate=np.nan), lambda: ow.HorizontalFlip(p=2), lambda: ow.Pad(-1),
        lambda: ow.Mosaic(640, epochs=290), lambda: ow.Normalize(std=0),
        lambda: ow.Crop((5, 5, 5, 9)),
        lambda: ow.Letterbox(64, fill="red"), lambda: ow.Format(boxes="ltrb"), lambda: ow.OneOf([]),
        lambda: ow.Pipeline([ow.HorizontalFlip]), lambda: ow.SomeOf([ow.Invert()], 2),
        lambda: ow.FilterBoxes(crowd="false"),
    ],
)  # fmt: skip
def test_arguments_are_checked_at_construction(make):
    with pytest.raises(ValueError, match=r"^[A-Z]\w+"):
        make()


def test_draws_depend_on_seed_epoch_position_and_step_alone():
    pipe = ow.Pipeline([Slide(), Slide()])
    places = [{}, {"seed": 1}, {"epoch": 1}, {"position": 1}, {"seed": 1, "epoch": 1}]
    values = [
        step.draws[0] for place in places for step in pipe(SAMPLE, **{"seed": 0, **place}).steps
    ]
    assert len(set(values)) == 10
    assert ow.Pipeline([ow.Invert(p=0.5), Slide()])(SAMPLE, 0).steps[-1] == ("Slide", [values[1]])


def test_draws_are_uniform_and_independent():
    values = draws(ow.Affine(rotate=(0, 1), scale=(1, 2))) - (0, 1)
    assert np.abs(np.sort(values, 0) - np.linspace(0, 1, 2000)[:, None]).max() < 0.04
    assert abs(np.corrcoef(values.T)[0, 1]) < 0.07
    assert draws(ow.Lighting(2)).std() == pytest.approx(2, rel=0.05)
    ran = [len(ow.Invert(p=0.3)(SAMPLE, seed).steps) for seed in range(2000)]
    assert np.mean(ran) == pytest.approx(0.3, abs=0.03)


def test_every_draw_is_listed():
    @dataclass(frozen=True)
    class Draws(ow.Pipeline):
        def apply(self, sample, rng):
            items = [1, 2, 3]
            given.extend([rng.poisson(50), rng.bits(), rng.uniform(), rng.shuffle(items) or items])
            return super().apply(sample, rng)

    given = []
    assert Draws([ow.Invert()])(SAMPLE).steps == (("Invert", []), ("Draws", given))


def test_draws_are_those_of_the_first_release():
    @dataclass(frozen=True)
    class Draws(ow.Operator):
        def apply(self, sample, rng):
            given.extend([rng.uniform(), rng.integers(1000), rng.normal(), rng.poisson(500)])
            given.extend([rng.choice(range(99), p=[1] * 99), *rng.permutation(3), rng.beta(2, 2)])
            given.extend([*rng.random(2), rng.per_batch().random()])
            return sample

    given = []
    ow.Pipeline([ow.Invert(), Draws(p=0.99)])(SAMPLE, 7, 2, position=5, batch=3)
    assert given == pytest.approx(
        [0.1903385, 527, -0.727758, 496, 72, 1, 2, 0, 0.5306494, 0.3201559, 0.9610577, 0.2482237]
    )


def test_checks_hold_when_annotations_are_text():
    def even(value):
        if value % 2:
            raise ValueError("it takes even numbers")

    @dataclass(frozen=True)
    class Late(ow.Operator):
        span: "arguments.Drawn" = 0
        step: "Annotated[int, even] | None" = None
        other: "OnlyForTypeCheckers" = None  # noqa: F821

    assert Late([1, 2], 4, other=[3]).span == (1, 2)
    for wrong in {"span": (2, 1)}, {"step": 3}:
        with pytest.raises(ValueError, match=r"^Late"):
            Late(**wrong)


def test_epoch_windows_and_a_skipped_mosaic():
    pipe = ow.Pipeline([ow.Mosaic(200, epochs=range(2))])
    assert pipe(SAMPLE, epoch=1, pool=[SAMPLE]).size == (400, 400)
    assert pipe(SAMPLE, epoch=2).boxes.tolist() == [[20, 40, 60, 100]]
    with pytest.raises(ow.TargetError, match="pool="):
        pipe(SAMPLE)


def test_partners_pass_through_earlier_steps_with_their_own_draws():
    pipe = ow.Pipeline(
        [ow.BatchResize(list(range(50, 99))), ow.Pipeline([Slide(5), ow.MixUp()]), ow.Pad(1)]
    )
    result = pipe(SAMPLE, 0, pool=[SAMPLE])
    first, second = result.boxes
    assert first[0] != second[0] and first[1] == second[1] == pytest.approx(
        1 + (result.size[0] - 2) / 8
    )


def test_a_size_is_drawn_once_a_batch():
    op = ow.BatchResize(list(range(32, 200)))
    assert len({op(SAMPLE, position=i, batch=3).size for i in range(8)}) == 1
    assert len({op(SAMPLE, position=0, batch=i).size for i in range(8)}) > 4


def test_stages_end_where_the_pipeline_does():
    pipe = ow.recipes.affine(64)
    stages = pipe.stages(SAMPLE, 3)
    assert [op for op, _ in stages] == list(pipe) and np.array_equal(
        stages[-1][1].image, pipe(SAMPLE, 3).image
    )


def test_replay_on_a_paired_image_with_other_objects():
    result = ow.recipes.ssd(64)(SAMPLE, seed=2)
    assert np.array_equal(result.replay(ow.Sample(noise())).image, result.image)
    with pytest.raises(ValueError, match="size"):
        result.replay(ow.Sample(blank(5, 5)))


def test_it_prints_as_it_was_written():
    pipe = ow.Pipeline([ow.Resize([4, 5]), ow.OneOf([Slide(3), ow.Invert(p=0.5)], epochs=range(3))])
    assert eval(repr(pipe), {**vars(ow), "Slide": Slide}) == pipe
    assert repr(pipe).splitlines()[1] == "    Resize(size=(4, 5)),"


@given(st.floats(-0.5, 0.5), st.floats(0, 2), st.floats(0, 2))
def test_hsv_is_the_standard_librarys(hue, saturation, value):
    image = noise(4, 8)
    image[0, :4] = [[0, 0, 0], [255, 255, 255], [255, 0, 0], [9, 9, 200]]
    hsv = [colorsys.rgb_to_hsv(*pixel) for pixel in image.reshape(-1, 3) / 255]
    expected = [
        colorsys.hsv_to_rgb((h + hue) % 1, min(s * saturation, 1), min(v * value, 1))
        for h, s, v in hsv
    ]
    result = ow.HSVJitter((hue, hue), (saturation, saturation), (value, value))(
        ow.Sample(image)
    ).image
    assert np.abs(result.reshape(-1, 3) - 255 * np.array(expected)).max() <= 0.51


@pytest.mark.parametrize(
    ("op", "reference"),
    [
        (ow.Equalize(), lambda image: ImageOps.equalize(Image.fromarray(image))),
        (ow.AutoContrast(0.05), lambda image: ImageOps.autocontrast(Image.fromarray(image), 5)),
        (ow.Posterize(3), lambda image: image & 0xE0),
        (ow.Solarize(0.5), lambda image: ImageOps.solarize(Image.fromarray(image))),
        (ow.Gamma(2), lambda image: 255 * (image / 255) ** 2),
        (ow.Grayscale(), lambda image: Image.fromarray(image).convert("L").convert("RGB")),
        (ow.GaussianBlur(1.5), lambda image: cv2.GaussianBlur(image, (11, 11), 1.5)),
        (ow.MotionBlur(5, 0), lambda image: cv2.blur(image, (5, 1))),
        (ow.MedianBlur(2), lambda image: cv2.medianBlur(image, 5)),
        (
            ow.Normalize(),
            lambda image: (image / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225),
        ),
    ],
    ids=lambda value: type(value).__name__,
)
def test_pixel_steps_match_their_references(op, reference):
    image = smooth() // 2 + noise() // 3
    error = np.abs(op(ow.Sample(image)).image - np.asarray(reference(image), float))[2:-2, 2:-2]
    assert error.max() <= (1e-5 if isinstance(op, ow.Normalize) else 1.01)


def test_clahe_is_close_to_opencvs():
    gray = smooth(256, 256)[..., 0] // 2 + noise(256, 256)[..., 0] // 9
    assert (
        np.abs(
            ow.CLAHE(3, 4)(ow.Sample(gray)).image
            - cv2.createCLAHE(3, (4, 4)).apply(gray).astype(int)
        ).mean()
        < 2
    )


@pytest.mark.parametrize("library", ["albumentations", "torchvision.transforms.v2"])
def test_other_libraries_pixel_transforms_drop_in(library, monkeypatch):
    monkeypatch.setenv("NO_ALBUMENTATIONS_UPDATE", "1")
    module = pytest.importorskip(library)
    pipe = ow.Pipeline([module.ColorJitter(0.5, 0.5, **({"p": 1} if "album" in library else {}))])
    first, again, other = (pipe(SAMPLE, seed).image for seed in (0, 0, 1))
    assert np.array_equal(first, again) and not np.array_equal(first, other)
    with pytest.raises(ValueError, match="move pixels"):
        ow.Pipeline([module.Compose([module.CenterCrop(*[8] * (1 + ("album" in library)))])])


def test_normalize_refuses_constants_meant_for_bytes():
    with pytest.raises(ow.TargetError, match="divide them by 255"):
        ow.Normalize((123.675, 116.28, 103.53), (58.395, 57.12, 57.375))(ow.Sample(noise()))


@pytest.mark.parametrize("p", [1, 0.5])
def test_a_loader_plans_what_single_calls_do(p):
    steps = [ow.IoUCrop(), ow.Mosaic(48, p=0.7), ow.Affine((-20, 20)), ow.BatchResize([24, 32])]
    pipe = ow.Pipeline([*steps, ow.HorizontalFlip()], p=p)
    data = [ow.Sample(noise(), boxes=[[n, 10, 30, 40], [20, n, 50, 30]]) for n in range(8)]
    loader = ow.Loader(data, pipe, batch_size=4, seed=3, workers=0, partners="dataset")
    for number, batch in enumerate(loader):
        for place, index in enumerate(batch.indices):
            alone = pipe(data[index], 3, 0, data, position=4 * number + place, batch=4 * number)
            assert batch.steps[place] == alone.steps
            assert np.array_equal(batch.boxes[place], alone.boxes)
