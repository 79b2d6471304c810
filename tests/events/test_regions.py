import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from edgekde.events.regions import MAX_REGIONS, find_regions, joined
from tests.events.masks import detection


def test_a_blizzard_is_cut_to_the_largest_regions():
    flakes = [(x, y, 1, 1) for x in range(0, 160, 5) for y in range(0, 80, 5)]
    regions = find_regions(detection(*flakes, (50, 90, 20, 20)))
    assert len(regions) == MAX_REGIONS
    assert regions[0].box == (50, 90, 70, 110)


def test_a_region_leaves_out_another_that_lies_in_its_box():
    slab, corner, speck = (100, 0, 60, 60), [(10, 10, 2, 30), (10, 38, 30, 2)], (30, 15, 3, 3)
    regions = find_regions(detection(slab, *corner, speck))
    assert [np.count_nonzero(region.pixels) for region in regions] == [3600, 116, 9]
    assert [region.area for region in regions] == [3600, 116, 9]


boxes = st.tuples(st.integers(0, 159), st.integers(0, 119), st.integers(1, 90), st.integers(1, 90))


@settings(derandomize=True, deadline=None)
@given(st.lists(boxes, min_size=1, max_size=8))
def test_the_regions_make_up_the_mask(rectangles):
    seen = detection(*rectangles)
    painted = np.zeros(seen.mask.shape, int)
    regions = find_regions(seen)
    for region in regions:
        painted[region.box.slices] += region.pixels
    assert np.array_equal(painted, seen.mask)
    assert [region.area for region in regions] == sorted((region.area for region in regions), reverse=True)
    whole = joined(regions)
    assert np.array_equal(whole.pixels, seen.mask[whole.box.slices])
