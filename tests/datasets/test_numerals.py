"""Numbers as spreadsheets write them give the right box or a message, and never another box."""

import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st
from labelfiles import lay_out, read, save_image

import onewarp as ow

# The marks between cells, of thousands, and of decimals.
STYLES = [",,.", ", .", ",.,", "\t,.", "\t.,", ";.,", ";\xa0,", ";,.", ";\u202f."]
HEADER = ["filename", "width", "height", "class", "xmin", "ymin", "xmax", "ymax"]
SIDE = 2000
places = st.integers(0, 1500) | st.integers(0, 12000).map(lambda eighths: eighths / 8)


def saved(rows, style):
    between, marks = style[0], str.maketrans(",.", style[1:])

    def cell(value):
        return value if isinstance(value, str) else f"{value:,.10g}".translate(marks)

    csv.writer(text := io.StringIO(), delimiter=between).writerows(map(cell, row) for row in rows)
    return text.getvalue()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return save_image(tmp_path_factory.mktemp("wide") / "a.jpg", SIDE, SIDE).parent


@given(st.lists(st.tuples(places, places), min_size=1, max_size=4), st.sampled_from(STYLES))
def test_a_table_is_read_rightly_or_refused(folder, corners, style):
    boxes = [[x, y, x + 400.5, y + 300] for x, y in corners]
    rows = [HEADER, *(["a.jpg", SIDE, SIDE, "cat", *box] for box in boxes)]
    lay_out(folder, {"boxes.csv": saved(rows, style)})
    try:
        (sample,) = ow.read_dataset(folder / "boxes.csv", strict=True)
    except ow.DataError as error:
        assert "may part thousands or decimals" in str(error)
        assert all(x % 1 for x, _ in corners)  # or a value ends in 5 tenths, which tells
    else:
        assert (sample.size, sample.boxes.tolist()) == ((SIDE, SIDE), boxes)


@pytest.mark.parametrize("style", [",,.", "\t,.", ";.,", ";,."])
def test_a_table_of_whole_numbers_with_a_thousands_mark_is_refused(folder, style):
    rows = [HEADER, ["a.jpg", SIDE, SIDE, "cat", 1100, 20, 1300, 400]]
    lay_out(folder, {"boxes.csv": saved(rows, style)})
    with pytest.raises(ow.DataError, match=r"boxes\.csv.*'1[.,]100' may part thousands"):
        ow.read_dataset(folder / "boxes.csv")


@pytest.mark.parametrize("style", [";.,", ";,.", ",,."])
def test_an_early_row_tells_what_a_mark_means_far_down_a_table(folder, style):
    boxes = [[1000.5, 0, 1100, 10]] + [[10, 10, 20.125, 20]] * 2100 + [[1100, 20, 1300, 400]]
    rows = [HEADER, *(["a.jpg", SIDE, SIDE, "cat", *box] for box in boxes)]
    lay_out(folder, {"boxes.csv": saved(rows, style)})
    assert ow.read_dataset(folder / "boxes.csv", strict=True)[0].boxes.tolist() == boxes


def test_three_decimals_between_commas_are_decimals(folder):
    rows = [
        "image,x1,y1,x2,y2,class",
        "a.jpg,1.125,2.250,30.500,40.000,cat",
        "a.jpg,1.125,,3,4,cat",
    ]
    lay_out(folder, {"boxes.csv": "\n".join(rows)})
    assert read(folder / "boxes.csv")[0].boxes.tolist() == [[1.125, 2.25, 30.5, 40]]


@pytest.mark.parametrize("style", STYLES)
def test_dota_corners(tmp_path, style):
    save_image(tmp_path / "images/a.jpg", 64, SIDE)
    row = [1100.5, 20, 1300, 20, 1300, 40, 1100.5, 40, "ship", 0]
    lay_out(tmp_path, {"labelTxt/a.txt": saved([row], style)})
    (sample,) = ow.read_dataset(tmp_path, format="dota", strict=True)
    assert sample.boxes.tolist() == [[1100.5, 20, 1300, 40]]
