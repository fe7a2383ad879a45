"""The one crop search, against overlaps worked out here."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from onewarp.geometry import search
from onewarp.geometry.overlap import coverage
from onewarp.geometry.search import Acceptance, Proposal, Search

BOXES = np.array([[10, 10, 50, 40], [60, 30, 90, 70]], np.float32)
SIZE = 80, 100
INSIDE = [
    Proposal(search.SIDES, (0.3, 1), (0.5, 2)),
    Proposal(search.SIDES_HEIGHT_FIRST, (0.3, 1), (0.5, 2), far_edges=False),
    Proposal(search.PIXELS, (20, 200)),
    Proposal(search.SCALE, (0.3, 1), (0.5, 2)),
    Proposal(search.AREA, (0.1, 1), (0.5, 2)),
]


def shares(window):
    sides = np.minimum(BOXES[:, 2:], window[2:]) - np.maximum(BOXES[:, :2], window[:2])
    return sides.clip(0).prod(1) / (BOXES[:, 2:] - BOXES[:, :2]).prod(1)


@pytest.mark.parametrize("proposal", INSIDE)
@pytest.mark.parametrize(("rule", "holds"), [(search.ANY, any), (search.EVERY, all)])
def test_windows_lie_in_the_image_and_meet_the_bounds(proposal, rule, holds):
    acceptance = Acceptance(0.4, 0.9, by_coverage=True, boxes=rule)
    windows = Search(BOXES, SIZE, 1).several(proposal, acceptance, 5000, 20)
    assert len(set(windows)) > 10
    for window in windows:
        assert 0 <= window[0] < window[2] <= 100 and 0 <= window[1] < window[3] <= 80
        assert holds((shares(window) >= 0.4) & (shares(window) <= 0.9))
        np.testing.assert_allclose(coverage(BOXES, window), shares(window))


def test_a_seed_decides_and_a_later_search_goes_on():
    easy, searching = Acceptance(0), Search(BOXES, SIZE, 7)
    one_by_one = [searching.first(INSIDE[2], easy, 1) for _ in range(3)]
    assert one_by_one == Search(BOXES, SIZE, 7).several(INSIDE[2], easy, 3, 3)
    assert searching.first(INSIDE[2], Acceptance(2), 100) is None


@given(
    st.integers(0, search.ANCHORED),
    st.lists(st.floats(), min_size=4, max_size=4),
    st.integers(0, 2),
    st.lists(st.floats(), max_size=3),
)
def test_any_numbers_stay_within_the_arrays(rule, numbers, count, anchors):
    proposal = Proposal(rule, numbers[:2], numbers[2:], anchors=anchors, target=64)
    assert len(Search(BOXES[:count], SIZE, 3).several(proposal, Acceptance(0), 9, 4)) <= 4
