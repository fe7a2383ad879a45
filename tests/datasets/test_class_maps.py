"""Class maps beside their images are labels, and never pictures."""

import numpy as np
import pytest
from labelfiles import kinds_of, lay_out, read, voc_text
from PIL import Image
from scenery import HEIGHT, WIDTH

import onewarp as ow

LABELS = np.zeros((HEIGHT, WIDTH), np.uint8)
LABELS[10:40, 10:30], LABELS[50:70, 40:90] = 1, 2
COLORS = np.array([[0, 0, 0], [40, 90, 220], [200, 10, 10]], np.uint8)
LEGENDS = {
    "labelmap.txt": "# label:color_rgb:parts:actions\nbackground:0,0,0::\nkite:40,90,220::\nboat:200,10,10::",  # noqa: E501
    "class_dict.csv": 'name;r;g;b;used\r\n"background";0;0;0;1\r\n;;\r\nkite;40;90;220;1\nboat;200;10;10;0',  # noqa: E501
    "colors.txt": "0 0 0\tbackground\n40 90 220\tkite\n200 10 10\tboat",
    "map.json": '{"type": "rgb", "colors": {"kite": [40, 90, 220], "boat": "#c80a0a"}}',
}


def save(path, pixels, palette=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    image = Image.fromarray(pixels)
    if palette is not None:
        image.putpalette(palette.tobytes())
    image.save(path)


def with_mask(folder, pixels, palette=None, name="masks/a.png", **files):
    save(folder / name, pixels, palette)
    return lay_out(folder, {"images/a.jpg": None} | files)


@pytest.mark.parametrize(
    ("image", "mask"),
    [
        ("JPEGImages/{}.jpg", "SegmentationClass/{}.png"),
        ("one/{}.png", "two/{}.png"),
        ("{}.png", "{}_mask.png"),
        ("train/{}.jpg", "train_labels/{}_L.png"),
        ("images/training/{}.jpg", "annotations/training/{}.png"),
        ("x/img_{}.tif", "y/mask_{}.tif"),
        ("leftImg8bit/val/ulm/{}_leftImg8bit.png", "gtFine/val/ulm/{}_gtFine_labelTrainIds.png"),
    ],
)
def test_layouts(tmp_path, image, mask):
    for n in (1, 2):
        lay_out(tmp_path, {image.format(n): None})
        save(tmp_path / mask.format(n), LABELS * n)
    data = ow.read_dataset(tmp_path, strict=True)
    assert [sample.path for sample in data] == [str(tmp_path / image.format(n)) for n in (1, 2)]
    assert all((data[n].semantic == LABELS * (n + 1)).all() for n in (0, 1))


def test_splits_with_the_same_names(tmp_path):
    for n, split in enumerate(["train", "val"], 1):
        lay_out(tmp_path, {f"{split}/images/a.jpg": None})
        save(tmp_path / split / "masks/a.png", LABELS * n)
    val = ow.read_dataset(tmp_path, split="val", strict=True)
    assert ("val" in val.path_of(0), val[0].semantic.max(), len(val.classes)) == (True, 4, 5)


def test_the_folder_of_masks_itself(tmp_path):
    with_mask(tmp_path, LABELS)
    for options in ({}, {"images": tmp_path / "images"}):
        data = ow.read_dataset(tmp_path / "masks", **options)
        assert data.name_of(0) == "a.jpg" and (data[0].semantic == LABELS).all()


@pytest.mark.parametrize("legend", LEGENDS)
@pytest.mark.parametrize("stored", ["rgb", "palette", "other palette", "grey"])
def test_a_list_of_colours(tmp_path, legend, stored):
    pixels, palette = {
        "rgb": (COLORS[LABELS], None),
        "palette": (LABELS, COLORS),
        "other palette": (2 - LABELS, COLORS[::-1]),
        "grey": (LABELS, None),
    }[stored]
    data = ow.read_dataset(with_mask(tmp_path, pixels, palette, **{legend: LEGENDS[legend]}))
    assert data.classes == ["background", "kite", "boat"]
    assert (data[0].semantic == LABELS).all()
    assert ow.read_dataset(tmp_path, classes=["boat", "kite"])[0].semantic[
        [0, 20, 60], [0, 20, 60]
    ].tolist() == [255, 1, 0]


def test_grey_levels_with_names(tmp_path):
    with_mask(
        tmp_path, LABELS * 100, **{"_classes.csv": "Pixel Value, Class\n100, kite\n200, boat"}
    )
    data = ow.read_dataset(tmp_path)
    assert data.classes == ["background", "kite", "boat"] and (data[0].semantic == LABELS).all()


def test_colours_that_nothing_names(tmp_path):
    with_mask(tmp_path, COLORS[LABELS])
    with pytest.raises(ow.DataError, match=r"a\.png is in colours.*labelmap\.txt"):
        ow.read_dataset(tmp_path)
    data = ow.read_dataset(tmp_path, colors={"kite": COLORS[1].tolist()})
    with pytest.raises(ow.DataError, match="200,10,10"):
        _ = data[0].semantic


@pytest.mark.parametrize("name", ["masks/a.png", "masks/a.jpg", "masks/a.gif"])
def test_black_and_white(tmp_path, name):
    data = ow.read_dataset(with_mask(tmp_path, (LABELS > 0) * np.uint8(255), name=name))
    assert data.classes == ["background", "foreground"]
    assert (data[0].semantic == (LABELS > 0)).all()


@pytest.mark.parametrize("levels", [[0, 255, 255], [0, 128, 255], [0, 1, 2], [0, 255, 300]])
def test_padding_is_no_class(tmp_path, levels):
    pixels = np.array(levels, np.min_scalar_type(levels[-1]))[LABELS]
    sample = ow.read_dataset(with_mask(tmp_path, pixels))[0]
    padded = ow.Letterbox(WIDTH)(sample).semantic
    assert padded[0, 0] not in sample.semantic


def test_cityscapes(tmp_path):
    ids = np.array([1, 7, 26], np.uint8)[LABELS]
    lay_out(tmp_path, {"leftImg8bit/u_0_leftImg8bit.png": None})
    save(tmp_path / "gtFine/u_0_gtFine_labelIds.png", ids)
    save(tmp_path / "gtFine/u_0_gtFine_color.png", COLORS[LABELS])
    save(tmp_path / "gtFine/u_0_gtFine_instanceIds.png", np.uint16([1, 7, 26001])[LABELS])
    data = ow.read_dataset(tmp_path, strict=True)
    assert (len(data), len(data.classes), data.classes[13]) == (1, 19, "car")
    assert (data[0].semantic == np.array([255, 0, 13])[LABELS]).all()
    assert data[0].panoptic.max() == 26001
    assert (ow.read_dataset(tmp_path, train_ids=False)[0].semantic == ids).all()


def test_files_without_a_partner(tmp_path):
    save(tmp_path / "masks/c.png", LABELS)
    data = read(with_mask(tmp_path, LABELS, **{"images/b.jpg": None}))
    assert (len(data), kinds_of(data)) == (1, ["stray", "stray"])


def test_masks_that_fit_no_image_are_refused(tmp_path):
    with pytest.raises(ow.DataError, match=r"m\.png looks like a class map"):
        ow.read_dataset(with_mask(tmp_path, LABELS, name="masks/m.png"))


def test_masks_of_any_values_are_no_pictures(tmp_path):
    soft = np.random.default_rng(0).integers(0, 255, LABELS.shape, np.uint8)
    with pytest.raises(ow.DataError, match=r"masks/a\.png"):
        ow.read_dataset(with_mask(tmp_path, soft))


def test_drawings_are_pictures(tmp_path):
    for name in ("day/a.png", "night/a.png"):
        save(tmp_path / name, COLORS[LABELS])
    assert len(ow.read_dataset(tmp_path)) == 2
    assert len(ow.read_dataset(lay_out(tmp_path, {"night/b.jpg": None}) / "night")) == 2


def test_a_chart_among_photographs_is_no_mask(tmp_path):
    save(lay_out(tmp_path, dict.fromkeys(["a.jpg", "b.jpg", "c.jpg"])) / "a_chart.png", LABELS)
    assert len(ow.read_dataset(tmp_path, strict=True)) == 4


def test_voc_with_masks_in_colours(tmp_path):
    files = {"Annotations/a.xml": voc_text("kite"), "labelmap.txt": LEGENDS["labelmap.txt"]}
    with_mask(tmp_path, COLORS[LABELS], name="SegmentationClass/a.png", **files)
    assert (ow.read_dataset(tmp_path)[0].semantic == LABELS).all()


def names_in(data, index):
    return [data.classes[data[index].semantic[at]] for at in [(20, 20), (60, 60)]]


@pytest.mark.parametrize("file", ["classes.txt", "labelmap.txt"])
def test_a_split_with_a_list_of_its_own_takes_the_training_numbers(tmp_path, file):
    for split, names in ("train", "background kite boat"), ("val", "background boat buoy"):
        lines = names.split()
        if file == "labelmap.txt":
            lines = [f"{name}:{r},{g},{b}" for name, (r, g, b) in zip(lines, COLORS, strict=True)]
        pixels = LABELS if file == "classes.txt" else COLORS[LABELS]
        with_mask(tmp_path / split, pixels, **{file: "\n".join(lines)})
    assert ow.read_dataset(tmp_path, split="train").classes == ["background", "kite", "boat"]
    for val in ow.read_dataset(tmp_path, split="val"), ow.read_dataset(tmp_path / "val"):
        assert val.classes == ["background", "kite", "boat", "buoy"]
        assert names_in(val, 0) == ["boat", "buoy"]
    both = ow.read_dataset(tmp_path, split="all")
    assert (names_in(both, 0), names_in(both, 1)) == (["kite", "boat"], ["boat", "buoy"])


def test_maps_follow_their_classes_through_joins_and_remaps(tmp_path):
    one, other = (
        ow.read_dataset(with_mask(tmp_path / name, LABELS, **{"classes.txt": names}))
        for name, names in [("one", "sea\nkite\nboat"), ("other", "sea\nboat\nbuoy")]
    )
    for both in one + other, ow.Mixture([one, other]):
        assert (names_in(both, 0), names_in(both, 1)) == (["kite", "boat"], ["boat", "buoy"])
    fewer = (one + other).remap({"kite": None, "buoy": "boat"})
    assert np.unique(fewer[0].semantic).tolist() == [0, 1, 255]
    assert names_in(fewer, 1) == ["boat", "boat"]
