"""The 2D recipes."""

import numpy as np
import pytest
from scenery import noise, smooth

import onewarp as ow

SAMPLE = ow.Sample(noise(), boxes=[[10, 10, 30, 40]])
RECIPES = [
    "letterbox", "affine", "ssd", "rtdetr", "yolo", "lsj", "yolo_segment", "yolo_pose", "yolo_obb",
    "yolox", "detr", "dfine", "deim", "mask_rcnn", "copy_paste", "centernet",
]  # fmt: skip


@pytest.mark.parametrize("name", RECIPES)
def test_recipes_run_and_survive_saving(name, tmp_path):
    sample = ow.Sample(noise(), polygons=[[[(10, 10), (90, 20), (50, 70)]]])
    pipe = getattr(ow.recipes, name)(128)
    pipe.save(tmp_path / "pipe.yaml")
    assert ow.load_config(tmp_path / "pipe.yaml").pipeline == pipe
    results = [
        pipe(sample, seed, epoch, [sample]) for seed in range(4) for epoch in (0, 10, 40, 299)
    ]
    assert (
        all(result.image.std() > 0 for result in results) and sum(len(r.boxes) for r in results) > 8
    )


def test_deims_epoch_windows():
    def ran(epoch):
        return {
            step.name
            for seed in range(30)
            for step in ow.recipes.deim(64)(SAMPLE, seed, epoch, [SAMPLE]).steps
        }

    strong = {"GridMosaic", "MixUp", "IoUCrop", "BatchResize"}
    assert [ran(epoch) & strong for epoch in (3, 4, 29, 50)] == [
        {"BatchResize"},
        strong,
        {"IoUCrop", "BatchResize"},
        set(),
    ]


@pytest.mark.parametrize("name", RECIPES)
def test_a_recipe_gives_the_same_picture_at_any_depth(name):
    def pictures(image):
        sample = ow.Sample(image, polygons=[[[(10, 10), (90, 20), (50, 70)]]])
        results = [getattr(ow.recipes, name)(96)(sample, seed, 10, [sample]) for seed in range(4)]
        return [result.image / (result.picture.peak or 4.4) for result in results]

    image = smooth()
    expected = pictures(image)
    for deeper in image.astype(np.uint16) * 257, image.astype(np.float32) / 255:
        for picture, wanted in zip(pictures(deeper), expected, strict=True):
            assert np.abs(picture - wanted).mean() < 1 / 255


def test_rtdetr_draws_a_size_for_each_batch():
    sides = [ow.recipes.rtdetr()(SAMPLE, 0, batch=batch).size[0] for batch in range(400)]
    assert set(sides) == set(range(480, 801, 32))
    assert sides.count(640) / 400 == pytest.approx(3 / 13, abs=0.06)
    fixed = ow.recipes.rtdetr(multiscale=False)
    assert {fixed(SAMPLE, seed).size for seed in range(9)} == {(640, 640)}


def test_rtdetr_drops_boxes_that_the_resize_took_under_a_pixel():
    sample = ow.Sample(np.zeros((900, 900, 3), np.uint8), boxes=[[450, 450, 452, 452]])
    assert not any(len(ow.recipes.rtdetr(32)(sample, seed).boxes) for seed in range(20))


def test_yoloxs_partner_is_gray_within_its_square_and_black_outside():
    (mixup,) = (op for op in ow.recipes.yolox(64).ops[0] if isinstance(op, ow.MixUp))
    white = ow.Sample(np.full((32, 64, 3), 255, np.uint8))
    images = [ow.Pipeline(mixup.partner)(white, seed).image for seed in range(20)]
    assert {image[-1, 0, 0] for image in images} == {0, 114}
