"""Every operator through every target, by the same checks."""

import pickle

import numpy as np
import pytest
from scenery import blank, centroid, circle, distances, noise

import onewarp as ow

FLIP, DARKEN = ow.HorizontalFlip(p=1), ow.ColorJitter(brightness=(0.5, 0.9))
MOVING = [
    FLIP, ow.VerticalFlip(p=1), ow.Transpose(p=1), ow.QuarterTurn(),
    ow.Affine((-180, 180), (0.6, 1.3), (-0.1, 0.1), (-10, 10)), ow.Perspective(), ow.Elastic(0.05),
    ow.Lens(), ow.Resize((150, 333)), ow.Letterbox(300, 0), ow.ResizeShortSide((150, 300), 350),
    ow.ResizeLongSide((200, 400)), ow.ScaleJitter(256, (0.6, 1.5)),
    ow.BatchResize([180, (200, 300)]), ow.Pad((1, 2, 3, 4)),
    ow.Pad((150, 20, 300, 120), mirror=True), ow.PadToSize(300, position="random"),
    ow.PadToMultiple(32, position="center"), ow.PadToAspect((0.5, 2)), ow.ZoomOut((1, 2)),
    ow.Crop((30, 20, 200, 180)), ow.CenterCrop((151, 300)), ow.RandomCrop(170),
    ow.RandomSizeCrop((150, 200)), ow.ResizedCrop(200, (0.6, 1)), ow.SquareCrop(256), ow.IoUCrop(),
    ow.CoverageCrop(1), ow.KeepObjectsCrop(20), ow.Mosaic(200, fill=0), ow.GridMosaic(170),
    ow.CutMix(fill=0), ow.OneOf([FLIP, ow.QuarterTurn(1)], (1, 3)),
    ow.SomeOf([FLIP, ow.Pad(3), ow.Resize(190)], (1, 2)),
    ow.RandomOrder([FLIP, ow.Pad((9, 0, 0, 0))]), ow.Pipeline([FLIP, ow.Affine(20)]),
    ow.GridDistortion(3, (-0.1, 0.1)), ow.GridShuffle(), ow.Affine(30, 0.7, border="mirror101"),
    ow.Affine((-40, 40), scale_y=0.8, fit="grow"),
]  # fmt: skip
SMOOTHING = [
    ow.GaussianBlur(),
    ow.MotionBlur(),
    ow.Sharpen(1.5),
    ow.Downscale(0.5),
    ow.MedianBlur(),
    ow.BoxBlur(),
    ow.UnsharpMask(),
]
COLORING = [
    ow.ColorJitter((0.6, 1.4), (0.6, 1.4), (0.6, 1.4), (-0.1, 0.1)), ow.HSVJitter(),
    ow.HSVShift(each=1), ow.PhotometricDistort(each=1), ow.Normalize(), ow.Gamma(), ow.Grayscale(),
    ow.ChannelOrder((1, 2, 0)), ow.Lighting(1), ow.Invert(), ow.Posterize(), ow.Solarize(),
    ow.Equalize(), ow.AutoContrast(0.05), ow.CLAHE(), ow.Noise(), ow.JPEG(),
    ow.PixelTransform(np.invert), ow.InsideBoxes([DARKEN]), ow.ToneCurve(), ow.ValueWindow(),
    ow.MultiplicativeNoise(), ow.SaltAndPepper(), ow.ShotNoise(), ow.ISONoise(), ow.Rain(),
    ow.Fog(), ow.Snow(), ow.Shadow(), ow.SunFlare(),
]  # fmt: skip
OTHERS = [
    ow.MixUp(), ow.CopyPaste(1), ow.Cutout(), ow.GridMask(rotate=(0, 90)), ow.FilterBoxes(),
    ow.Format(), ow.InsideBoxes([FLIP, ow.Affine(20)]), ow.RandAugment(4, 6), ow.AutoAugment("v1"),
    ow.AutoAugment("v2"), ow.ZoomBlur(1.03),
]  # fmt: skip
EVERY = MOVING + SMOOTHING + COLORING + OTHERS
SIZE, CENTER, RADIUS = (201, 233), (110.5, 96), 20
PER_OBJECT = (
    "boxes", "labels", "weights", "crowd", "visible", "masks", "polygons", "keypoints",
    "rotated_boxes", "class_scores", "densepose", "track",
)  # fmt: skip
MAPS = ("semantic", "panoptic", "depth", "extra_channels")


def each(ops):
    return pytest.mark.parametrize("op", ops, ids=lambda op: type(op).__name__)


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    path = tmp_path_factory.mktemp("densepose") / "tables.npz"
    v, u = np.indices((256, 256), np.uint8)
    np.savez_compressed(path, U_transforms=[255 - u] * 24, V_transforms=[v] * 24)
    return path


def labelled(tables, count=1):
    """Red is a smooth blob and green a disc, under every kind of label."""
    distance, (x, y) = distances(SIZE, CENTER), CENTER
    disc = (distance < RADIUS) * count
    image = np.dstack([np.rint(255 * np.exp(-0.5 * (distance / 2) ** 2)), 255 * disc, 0 * disc])
    objects = {
        "boxes": [[x - RADIUS, y - RADIUS, x + RADIUS, y + RADIUS]],
        "labels": [3],
        "weights": [0.5],
        "crowd": [False],
        "keypoints": [[[x, y, 2], [x, y, 2]]],
        "rotated_boxes": [[x, y, 2 * RADIUS, 2 * RADIUS, 0.3]],
        "class_scores": [[0.1, 0.9]],
        "densepose": [[[x, y, 3, 0.25, 0.5]]],
        "track": [41],
    }
    return ow.Sample(
        image.astype(np.uint8),
        **{name: np.array(rows)[:count] for name, rows in objects.items()},
        polygons=[[circle(CENTER, RADIUS)]][:count],
        keypoint_pairs=[(0, 1)],
        densepose_tables=tables,
        semantic=(7 * disc).astype(np.uint8),
        panoptic=70_000 * disc,
        depth=2.5 * disc,
        extra_channels=np.dstack([disc, disc]).astype(np.float32),
        image_labels=[3],
        image_scores=[0, 1],
    )


def test_no_operator_is_missing_here():
    public = [getattr(ow.ops, name) for name in ow.ops.__all__]
    kinds = {kind for kind in public if isinstance(kind, type) and issubclass(kind, ow.Operator)}
    assert kinds - {type(op) for op in EVERY} == {ow.Operator, ow.Animate, ow.Best, ow.Branch}


@each(MOVING + SMOOTHING)
def test_labels_lie_on_their_pixels(op, tables):
    sample, checked = labelled(tables), 0
    for seed in range(10):
        result = op(sample, seed, pool=[sample])
        for row in np.flatnonzero(result.visible == 1):
            point, box, mask = result.keypoints[row, 0, :2], result.boxes[row], result.masks[row]
            y, x = np.mgrid[: result.size[0], : result.size[1]] + 0.5
            near = (box[0] - 6 < x) & (x < box[2] + 6) & (box[1] - 6 < y) & (y < box[3] + 6)
            blob, disc = (centroid(result.image[..., channel] * near) for channel in (0, 1))
            assert np.abs(point - blob).max() < 0.1
            assert np.abs(result.densepose[row, 0, :2] - blob).max() < 0.1
            assert np.abs(centroid(mask) - disc).max() < 0.35
            if not isinstance(op, ow.Perspective | ow.Elastic | ow.Lens):  # no longer symmetric
                assert np.abs(box.reshape(2, 2).mean(0) - blob).max() < 0.1
                assert np.abs(result.rotated_boxes[row, :2] - blob).max() < 0.1
            outline = np.concatenate(result.polygons[row])
            np.testing.assert_allclose(box, [*outline.min(0), *outline.max(0)], atol=0.1)
            for values in (
                result.semantic == 7,
                result.panoptic > 0,
                result.depth,
                result.extra_channels[..., 1],
            ):
                assert np.abs(centroid(values * near) - disc).max() < 0.35
            checked += 1
        assert set(np.unique(result.semantic)) <= {0, 7, 255} and set(np.unique(result.depth)) <= {
            0,
            2.5,
        }
    assert checked


@each(COLORING + SMOOTHING)
def test_pixel_steps_change_pixels_and_no_label(op, tables):
    sample = labelled(tables)
    sample = sample._with(picture=ow.Sample(noise(*SIZE) // 2 + 20).picture)
    result = op(sample, 1)
    assert not np.array_equal(result.image, sample.image)
    for name in PER_OBJECT + MAPS:
        np.testing.assert_array_equal(getattr(result, name), getattr(sample, name), name)


@each(EVERY)
@pytest.mark.parametrize("count", [0, 1])
def test_columns_stay_in_step_and_inputs_untouched(op, count, tables):
    sample = labelled(tables, count)
    before = pickle.dumps(sample)
    for seed in range(3):
        result = op(sample, seed, pool=[sample])
        assert result.image.shape == (*result.size, 3)
        assert {len(getattr(result, name)) for name in PER_OBJECT} == {len(result.boxes)}
        assert set(result.track) <= {41} and (count or not len(result.boxes))
        for name in ("boxes", "labels", "weights", "crowd", "keypoints", "rotated_boxes"):
            got, was = getattr(result, name), getattr(sample, name)
            assert (got.dtype, got.shape[1:]) == (was.dtype, was.shape[1:])
        assert (
            {getattr(result, name).shape[:2] for name in MAPS}
            == {result.size}
            == {result.masks.shape[1:]}
        )
        assert (result.boxes >= 0).all() and (result.boxes <= result.size[::-1] * 2).all()
        assert 3 in result.image_labels and result.image_scores.tolist() == [0, 1]
    assert pickle.dumps(sample) == before


@each(EVERY)
def test_a_seed_decides_everything_and_survives_pickling_and_saving(op, tables, tmp_path):
    sample, copies = labelled(tables), [op, pickle.loads(pickle.dumps(op))]
    if not isinstance(op, ow.PixelTransform):
        ow.Pipeline([op]).save(tmp_path / "pipe.yaml")
        assert ow.load_config(tmp_path / "pipe.yaml").pipeline == ow.Pipeline([op])
    first, second = (pickle.loads(pickle.dumps(copy(sample, 5, pool=[sample]))) for copy in copies)
    assert np.array_equal(first.image, second.image) and np.array_equal(first.boxes, second.boxes)


@each(EVERY)
def test_replay_gives_the_same_result_or_refuses_a_mix(op, tables):
    sample = labelled(tables)
    for seed in range(3):
        result = op(sample, seed, pool=[sample])
        if result._trail is None:
            with pytest.raises(ValueError, match="mixed"):
                result.replay(sample)
        else:
            again = result.replay(sample)
            assert np.array_equal(again.image, result.image) and np.array_equal(
                again.boxes, result.boxes
            )


@each(EVERY)
@pytest.mark.parametrize("size", [(1, 1), (4, 2000)])
def test_extreme_shapes(op, size):
    sample = ow.Sample(blank(*size, 9), polygons=[[[(0, 0), size[::-1], (0, size[0])]]])
    if getattr(op, "mirror", False) or getattr(op, "border", None) == "mirror101":
        op = ow.Pad(3, mirror=True)
    result = op(sample, pool=[sample])
    assert result.image.shape[:2] == result.masks.shape[1:] == result.size


@each(COLORING + SMOOTHING)
@pytest.mark.parametrize(
    ("dtype", "channels", "peak"),
    [(np.uint8, 1, 255), (np.uint16, 3, 65535), (np.float32, 3, 1), (np.uint8, 5, 255)],
)
def test_other_images_are_served_or_refused_by_name(op, dtype, channels, peak):
    if isinstance(op, ow.PixelTransform):
        op = ow.PixelTransform(np.copy)
    image = (np.random.default_rng(0).random((20, 30, channels)) * peak).astype(dtype)
    try:
        result = op(ow.Sample(image, boxes=[[2, 2, 9, 9]]))
    except ow.TargetError as error:
        assert str(error).startswith(type(op).__name__)
        return
    assert result.image.shape == image.shape
    if not isinstance(op, ow.Normalize):
        assert (
            result.image.dtype == dtype
            and 0 <= result.image.min() < result.image.max() <= peak * 1.0001
        )
        assert result.image.max() > peak / 4


@each(EVERY)
def test_frames_of_a_clip_are_moved_alike_with_or_without_objects(op, tables):
    clip = ow.Clip([labelled(tables, 0), labelled(tables), labelled(tables)])
    for seed in range(2):
        empty, first, second = op(clip, seed, pool=[clip])
        assert np.array_equal(first.image, second.image) and not len(empty.boxes)
        assert np.array_equal(first.boxes, second.boxes) and empty.size == first.size
