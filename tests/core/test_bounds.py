"""No input takes a kernel outside an array. CI runs these again with Numba's bounds checking."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scenery import blank, noise

import onewarp as ow
from onewarp.picture.picture import INTERPOLATIONS

sizes = st.sampled_from([(1, 1), (1, 7), (7, 1), (2, 2), (4, 2000), (2000, 4), (33, 65)])
entries = st.one_of(
    st.sampled_from([0.0, 0.0, 1.0, -1.0, 0.5, 1e-8, 1e8, 1e30, np.nan, np.inf]),
    st.floats(-3, 3),
    st.floats(-100, 100),
)
separable = st.tuples(entries, st.just(0), entries, st.just(0), entries, entries)
swapped = st.tuples(st.just(0), entries, entries, entries, st.just(0), entries)
matrices = st.one_of(separable, swapped, st.tuples(*[entries] * 6), st.tuples(*[entries] * 9))
warps = st.tuples(
    matrices, sizes, st.sampled_from(INTERPOLATIONS), st.sampled_from(["fit", "enclose", "free"])
)


@settings(max_examples=600)
@given(sizes, st.sampled_from([np.uint8, np.float32]), st.lists(warps, min_size=1, max_size=3))
def test_any_warp_is_refused_or_drawn_from_the_image_alone(size, dtype, steps):
    height, width = size
    sample = ow.Sample(
        blank(*size, 200).astype(dtype),
        boxes=[[0, 0, width, height], [-5, -5, 1e6, 0.5]],
        polygons=[[[(0, 0), (width, 0), (-9, 1e6)]], []],
        keypoints=[[[0.5, 0.5, 2]]] * 2,
    )
    for matrix, new, interpolation, rule in steps:
        try:
            sample = sample.warp(
                np.reshape(matrix, (-1, 3)), new, fill=200, interpolation=interpolation, boxes=rule
            )
        except ValueError as error:
            assert "invertible" in str(error) or "horizon" in str(error)
    assert np.abs(sample.image - 200.0).max() < 0.1
    assert sample.masks.shape[1:] == sample.size and not np.isnan(sample.boxes).any()


@given(st.lists(st.floats(width=32), min_size=12, max_size=12), st.floats(width=32))
def test_any_color_values_stay_in_range(matrix, amount):
    sample = ow.Sample(noise(3, 70)).recolor(ow.color.Linear(matrix), clip=False)
    table = np.arange(256) // 2
    assert sample.recolor(ow.color.HSV(0.1, amount, amount)).recolor(table).image.max() <= 127


@pytest.mark.parametrize("writeable", [True, False])
@pytest.mark.parametrize("view", [np.s_[::2, ::3], np.s_[::-1, ::-1, ::-1], np.s_[5:6, 7:8]])
def test_strided_and_read_only_arrays(view, writeable):
    for image in (
        noise()[view],
        np.asfortranarray(noise()[view]),
        np.broadcast_to(noise()[:1, :1], (9, 9, 3)),
    ):
        image = image.view()
        image.flags.writeable &= writeable
        op = ow.Affine(20, 0.6)
        assert np.array_equal(op(ow.Sample(image)).image, op(ow.Sample(image.copy())).image)
        assert np.array_equal(ow.Sample(image).image, image)


def test_an_output_past_the_limit_is_refused():
    with pytest.raises(ValueError, match="limit"):
        ow.Resize(100_000)
    huge = ow.Pad(50_000)(ow.Sample(blank(), masks=[np.ones((80, 100))]))
    for field in "image", "masks":
        with pytest.raises(ValueError, match="limit"):
            getattr(huge, field)
    assert huge.crop((50_000, 50_000, 50_100, 50_080)).masks.all()


def test_a_huge_enlargement_that_just_misses_the_frame_leaves_the_fill():
    result = ow.Sample(blank(1, 1)).warp([[0, 1e8, 1], [1, 0, 0]], (1, 1), fill=200)
    assert result.image.tolist() == [[[200, 200, 200]]]
