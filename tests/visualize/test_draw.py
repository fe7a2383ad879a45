import io
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from scenery import blank, circle, smooth

import onewarp as ow
from onewarp.visualize import contact_sheet, draw
from onewarp.visualize.labels import LEFT, RIGHT
from onewarp.visualize.style import color_of

SIZE = 300, 400


def drawn(sample, **options):
    return np.asarray(draw(sample, size=sample.size, **options)).astype(int)


def near(image, x, y, color, reach=1):
    patch = image[y - reach : y + reach + 1, x - reach : x + reach + 1]
    return np.abs(patch - color).max(-1).min() < 60


def test_a_box_lies_on_its_edges_in_its_class_color():
    image = drawn(ow.Sample(blank(*SIZE), boxes=[[100, 80, 300, 200]], labels=[3]), names=False)
    for x, y in (100, 140), (300, 140), (200, 80), (200, 200):
        assert near(image, x, y, color_of(3))
    assert not image[86:195, 106:295].any()
    assert not image[:75].any()


def test_labels_follow_the_image_to_another_size():
    sample = ow.Sample(
        blank(*SIZE), boxes=[[100, 80, 300, 200]], polygons=[[circle((200, 140), 50)]]
    )
    image = np.asarray(draw(sample, size=800, names=False)).astype(int)
    assert image.shape == (600, 800, 3)
    assert near(image, 200, 280, color_of(0)) and near(image, 301, 280, color_of(0))
    assert image[280, 400].any() and not image[280, 280].any()


def test_a_hole_in_a_mask_is_not_tinted():
    rings = [circle((200, 150), 100), circle((200, 150), 30)]
    image = drawn(ow.Sample(blank(*SIZE), polygons=[rings]), names=False)
    assert image[150, 260].any() and not image[150, 200].any()


def test_a_rotated_box_stands_in_for_the_upright_one():
    sample = ow.Sample(blank(*SIZE), rotated_boxes=[[200, 150, 141.4, 141.4, np.pi / 4]])
    image = drawn(sample, names=False)
    assert near(image, 250, 100, color_of(0), 2)
    assert not image[45:56, 95:106].any()


def test_keypoints_show_their_side_and_visibility():
    points = [[[100, 100, 2], [300, 100, 2], [200, 250, 1], [200, 50, 0]]]
    sample = ow.Sample(
        blank(*SIZE), boxes=[[0, 0, 400, 300]], keypoints=points, keypoint_pairs=[(0, 1)]
    )
    image = drawn(sample, names=False)
    assert near(image, 100, 100, LEFT, 0) and near(image, 300, 100, RIGHT, 0)
    assert image[250, 200].max() < 60 < image[245:256, 195:206].max()
    assert not image[44:56, 194:206].any()


def test_a_crowd_is_dashed():
    sample = ow.Sample(blank(*SIZE), boxes=[[50, 50, 350, 250]], crowd=[True])
    assert 0.3 < drawn(sample, names=False)[50, 50:350].any(-1).mean() < 0.7


def test_densepose_points_are_dots():
    points = [[[120, 90, 5, 0.5, 0.5], [250, 200, 0, 0, 0]]]
    image = drawn(ow.Sample(blank(*SIZE), boxes=[[0, 0, 400, 300]], densepose=points), names=False)
    assert image[90, 120].any() and not image[195:205, 245:255].any()


def test_a_semantic_map_is_tinted_and_other_maps_go_below():
    semantic = np.full(SIZE, 255, np.uint8)
    semantic[100:200, 100:200] = 1
    depth = np.tile(np.linspace(1, 9, 400), (300, 1))
    image = drawn(ow.Sample(blank(*SIZE), semantic=semantic, depth=depth))
    assert image.shape == (400, 400, 3)
    assert image[150, 150].argmax() == np.argmax(color_of(1)) and not image[50, 50].any()
    assert image[380, 5].sum() > image[380, 128].sum()


@pytest.mark.parametrize(
    "ops",
    [
        [ow.Normalize()],
        [ow.Normalize(0, 1)],
        [ow.ChannelOrder((2, 1, 0))],
        [ow.ChannelOrder((2, 1, 0)), ow.Normalize((0.4, 0.5, 0.6), 1 / 255)],
        [ow.Normalize(), ow.ChannelOrder((2, 1, 0)), ow.GaussianBlur(0.01)],
        [ow.Normalize(), ow.Format("cxcywh", normalized=True, layout="CHW")],
    ],
    ids=repr,
)
def test_a_normalized_or_bgr_result_looks_like_its_source(ops):
    sample = ow.Sample(smooth(*SIZE), boxes=[[100, 80, 300, 200]])
    assert np.abs(drawn(ow.Pipeline(ops)(sample)) - drawn(sample)).max() <= 1


def test_a_shuffle_of_the_channels_stays_visible():
    sample = ow.Sample(smooth(*SIZE))
    for seed in range(20):
        result = ow.ChannelOrder()(sample, seed)
        assert np.array_equal(drawn(result), result.image)


@settings(max_examples=30)
@given(
    st.sampled_from([(1, 1), (4, 2000), (900, 3), (40, 50)]),
    st.sampled_from([(), (1,), (2,), (3,), (7,)]),
    st.sampled_from([np.uint8, np.uint16, np.float32]),
    st.text(max_size=60),
)
def test_any_image_and_any_class_name_can_be_drawn(size, channels, dtype, name):
    pixels = np.random.default_rng(0).uniform(0, 200, (*size, *channels)).astype(dtype)
    sample = ow.Sample(
        pixels, boxes=[[0, 0, *size[::-1]]], image_labels=[0, 5], depth=np.zeros(size)
    )
    sheet = contact_sheet([sample, sample.select([])], [name], captions=[name, ""], cell=96)
    assert sheet.mode == "RGB" and max(sheet.size) < 400


def test_a_sample_draws_itself_in_a_notebook():
    sample = ow.Sample(smooth(*SIZE), boxes=[[100, 80, 300, 200]])
    assert np.array_equal(Image.open(io.BytesIO(sample._repr_png_())), sample.draw())
    assert not np.array_equal(sample.draw(["cat"]), sample.draw())


def test_a_batch_draws_itself_as_its_samples_looked_before_normalizing():
    data = [ow.Sample(smooth(seed=n) // 2, boxes=[[10, 10, 50, 40]]) for n in range(3)]
    pipe = [ow.ChannelOrder((2, 1, 0)), ow.Normalize()]
    (batch,) = ow.Loader(data, pipe, batch_size=3, train=False, workers=0)
    for copy in batch, pickle.loads(pickle.dumps(batch)):
        sheet = np.asarray(Image.open(io.BytesIO(copy._repr_png_()))).astype(int)
        assert np.abs(sheet - contact_sheet(data, cell=256)).max() <= 1


def test_own_points_and_maps_are_shown():
    zones = np.zeros(SIZE, np.uint8)
    zones[:, 200:] = 3
    sample = ow.Sample(
        blank(*SIZE),
        boxes=[[0, 0, 400, 300]],
        labels=[2],
        grip=ow.Points([[[120, 90], [np.nan, np.nan]]]),
        zones=ow.Map(zones),
        flow=ow.Map(smooth(*SIZE)[..., :2].astype(np.float32), smooth=True),
    )
    image = drawn(sample, names=False)
    assert near(image, 120, 90, color_of(2), 0) and not image[120:280, 20:380].any()
    assert near(image, 110, 380, color_of(3)) and image[330:, 140:260, :2].std() > 20


@pytest.mark.parametrize("dtype", ["uint16", "int16", "float32"])
@pytest.mark.parametrize("bands", [1, 3, 8])
def test_a_dim_deep_image_is_stretched_whatever_pads_it(dtype, bands):
    values = np.tile(smooth(*SIZE), 3)[..., :bands] * 8.0 + 500
    values[5, 5] = 30_000
    result = ow.Pad((0, 0, 0, 100))(ow.Sample(values.astype(dtype)))
    image = drawn(result)
    assert np.ptp(image[10:290, 10:390]) > 200 and 60 < image[:300, :400].mean() < 200
    assert (image.shape[0] > result.size[0]) == (bands > 3)
