"""The formats of labelling tools: CVAT, LabelMe, Label Studio, VIA and Create ML."""

import base64
import io
import json
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from labelfiles import BOX, kinds_of, lay_out, objects_of, read
from PIL import Image
from scenery import HEIGHT, WIDTH, smooth

import onewarp as ow

TRIANGLE = [[10, 10], [30, 10], [10, 40]]
UPRIGHT = ("bar", 45, 20, 55, 60)  # a box of 40 x 10 about (50, 40), after a quarter turn


def png(pixels):
    Image.fromarray(pixels).save(file := io.BytesIO(), "PNG")
    return base64.b64encode(file.getvalue()).decode()


def labelme(folder, *shapes, **keys):
    listed = [
        {"label": label, "shape_type": kind, "points": points, **dict(*more)}
        for label, kind, points, *more in shapes
    ]
    document = {"shapes": listed, "imagePath": "..\\old\\a.jpg", "imageData": None, **keys}
    return read(lay_out(folder, {"a.jpg": None, "a.json": json.dumps(document)}))


def test_labelme_shapes(tmp_path):
    data = labelme(
        tmp_path,
        ("box", "rectangle", [[30, 40], [10, 10]], {"flags": {"wet": True}}),
        ("box", "rectangle", [[10, 10], [30, 10], [30, 40], [10, 40]], {"score": "0.5"}),
        ("disc", "circle", [[50, 40], [53, 44]]),
        ("bar", "rotation", [[55, 20], [55, 60], [45, 60], [45, 20]], {"direction": math.pi / 2}),
        ("brush", "mask", [[4, 6], [6, 7]], {"mask": png(np.uint8([[1, 0, 0], [1, 1, 1]]))}),
        ("__ignore__", "polygon", TRIANGLE),
        ("odd", "spiral", TRIANGLE),
    )
    assert objects_of(data) == [
        [("box", *BOX), ("box", *BOX), ("disc", 45, 35, 55, 45), UPRIGHT, ("brush", 4, 6, 7, 8),
         ("__ignore__", *BOX)]
    ]  # fmt: skip
    sample = data[0]
    assert sample["wet"][:2].tolist() == [True, False] and sample.scores[1] == 0.5
    assert sample.masks[4].sum() == 4 and sample.crowd.tolist() == [False] * 5 + [True]
    assert [(p.annotation, p.cause) for p in data.problems] == [
        ("shape 7", "its shape_type 'spiral' is not known")
    ]


def test_a_labelme_group_is_one_object_with_its_parts_and_keypoints(tmp_path):
    one, two = {"group_id": 1}, {"group_id": 2}
    data = labelme(
        tmp_path,
        ("left_eye", "point", [[12, 12]], one),
        ("head", "rectangle", [[10, 10], [20, 20]], one),
        ("person", "rectangle", [[10, 10], [30, 40]], one),
        ("right_eye", "point", [[18, 12]], one | {"difficult": True}),
        ("car", "polygon", np.add(TRIANGLE, 30).tolist(), two),
        ("car", "polygon", TRIANGLE, two),
    )
    assert objects_of(data) == [
        [("head", 10, 10, 20, 20), ("person", *BOX), ("car", 10, 10, 60, 70)]
    ]
    flipped = ow.HorizontalFlip(p=1)(data[0])
    assert flipped.keypoints[1].tolist() == [[WIDTH - 18, 12, 1], [WIDTH - 12, 12, 2]]
    assert not flipped.keypoints[0].any() and len(flipped.polygons[2]) == 2


def test_labelme_takes_the_embedded_image_if_the_file_is_gone(tmp_path):
    document = {"shapes": [], "imagePath": "a.png", "imageData": png(smooth())}
    data = ow.read_dataset(lay_out(tmp_path, {"a.json": json.dumps(document)}), strict=True)
    assert (data[0].image == smooth()).all()


def cvat(folder, body, meta="", images=("images/a.jpg",), **options):
    text = f"<annotations><version>1.1</version><meta>{meta}</meta>\n{body}</annotations>"
    return read(lay_out(folder, {"annotations.xml": text, **dict.fromkeys(images)}), **options)


def cvat_image(shapes, more=""):
    return f'<image id="0" name="a.jpg" width="{WIDTH}" height="{HEIGHT}" {more}>{shapes}</image>'


def cvat_box(more, x=10):
    return f'<box {more} xtl="{x}" ytl="10" xbr="{x + 20}" ybr="40"/>'


def test_cvat_shapes(tmp_path):
    shapes = """
        <box label="bar" xtl="30" ytl="35" xbr="70" ybr="45" rotation="90.00" occluded="1">
          <attribute name="plate">1.50</attribute><attribute name="wheels">4</attribute></box>
        <ellipse label="bar" cx="50" cy="40" rx="20" ry="5" rotation="90"/>
        <mask label="brush" rle="0, 1, 2, 3" left="4" top="6" width="3" height="2"/>
        <mask label="brush" rle="0, 1" left="4" top="6" width="3" height="2"/>
        <tag label="night"/>"""
    text = "<attribute><name>plate</name><input_type>text</input_type></attribute>"
    labels = f"<label><name>brush</name><attributes>{text}</attributes></label>"
    data = cvat(tmp_path, cvat_image(shapes), f"<task><labels>{labels}</labels></task>")
    sample = data[0]
    assert objects_of(data) == [[UPRIGHT, UPRIGHT, ("brush", 4, 6, 7, 8)]]
    assert (data.classes, sample.meta["tags"]) == (["brush", "bar"], ["night"])
    assert (sample["plate"][0], sample["wheels"][0], sample["occluded"][0]) == ("1.50", 4, True)
    assert sample.masks[2, 6:8, 4:7].tolist() == [[1, 0, 0], [1, 1, 1]] and not sample.crowd.any()
    assert [(p.annotation, p.cause) for p in data.problems] == [
        ("line 7", "its runs do not fill its 3 x 2 pixels")
    ]


def test_cvat_tracks_are_filled_between_their_frames_and_end_outside(tmp_path):
    boxes = [(10, 0, 10), (14, 0, 30), (16, 1, 30)]
    track = "".join(cvat_box(f'frame="{f}" outside="{out}"', x) for f, out, x in boxes)
    task = "<size>5</size><start_frame>10</start_frame><frame_filter>step=2</frame_filter>"
    data = cvat(
        tmp_path,
        f'<track id="7" label="car">{track}</track>',
        f"<task>{task}</task><source>drive.mp4</source>",
        [f"images/frame_{frame:06}.PNG" for frame in range(10, 20, 2)],
    )
    assert [[box[1] for box in boxes] for boxes in objects_of(data)] == [[10], [20], [30], [], []]
    assert [(s.meta["video"], s.meta["frame"]) for s in data[:2]] == [
        ("drive.mp4", 10),
        ("drive.mp4", 12),
    ]
    assert data[1].track_ids.tolist() == [7] and not data.problems


def test_the_subsets_of_a_cvat_project_are_splits(tmp_path):
    subsets = {"Train": "cat", "Validation": "dog"}
    tasks = "".join(f"<task><subset>{subset}</subset></task>" for subset in subsets)
    body = "".join(
        cvat_image(cvat_box(f'label="{c}"'), f'subset="{s}"') for s, c in subsets.items()
    )
    labels = "<labels><label><name>cat</name></label><label><name>dog</name></label></labels>"
    meta, images = (
        f"<project><tasks>{tasks}</tasks>{labels}</project>",
        [f"images/{s}/a.jpg" for s in subsets],
    )
    val = cvat(tmp_path, body, meta, images, split="val")
    assert ow.dataset_splits(tmp_path) == ["train", "val"]
    assert (val[0].labels.tolist(), val[0].path) == ([1], str(tmp_path / images[1]))
    assert len(val) == 1 and len(read(tmp_path, split="all")) == 2


def test_cvat_refuses_more_frames_than_any_video_has(tmp_path):
    with pytest.raises(ow.DataError, match="limit of 2,000,000 frames"):
        cvat(tmp_path, "", "<task><size>1000000000</size></task>")


def result(id, control="label", **value):
    size = {"original_width": WIDTH, "original_height": HEIGHT}
    return {"id": id, "from_name": control, "value": value, **size}


RECTANGLE = {"x": 10, "y": 12.5, "width": 20, "height": 37.5}  # BOX, in percent


def studio(folder, *tasks, **options):
    data = {"image": "/data/upload/3/0123abcd-a.jpg"}
    listed = [{"id": n, "data": data, "drafts": [], **task} for n, task in enumerate(tasks, 1)]
    return read(
        lay_out(folder, {"images/a.jpg": None, "export.json": json.dumps(listed)}), **options
    )


def packed_brush(mask):
    """One literal run of a pixel, and then repeated runs."""
    values = np.repeat(mask.ravel() * 255, 4)
    bits = f"{len(values):032b}{7:05b}{2:04b}{3:04b}{7:04b}{15:04b}0{0:02b}{3:03b}"
    bits += "".join(f"{value:08b}" for value in values[:4])
    for run in np.split(values[4:], np.flatnonzero(np.diff(values[4:])) + 1):
        bits += f"1{3:02b}{len(run) - 1:016b}{run[0]:08b}"
    return np.packbits([int(bit) for bit in bits]).tolist()


def test_label_studio_regions(tmp_path):
    mask = np.zeros((HEIGHT, WIDTH), int)
    mask[0, 0] = mask[10:40, 10:30] = 1
    results = [
        result("a", "box", **RECTANGLE),
        result("a", **RECTANGLE, labels=["word"]),
        result("a", "reading", **RECTANGLE, text=["STOP"]),
        result("b", x=12, y=25, width=1, keypointlabels=["tip"]) | {"parentID": "a"},
        result("c", x=55, y=25, width=40, height=12.5, rotation=90, rectanglelabels=["bar"]),
        result("d", x=50, y=50, radiusX=20, radiusY=6.25, rotation=90, ellipselabels=["bar"]),
        result("e", format="rle", rle=packed_brush(mask), brushlabels=["brush"]),
        result("f", "weather", choices=["rain"]),
    ]
    data = studio(tmp_path, {"annotations": [{"result": results}]})
    sample = data[0]
    assert objects_of(data) == [[("word", *BOX), UPRIGHT, UPRIGHT, ("brush", 0, 0, 30, 40)]]
    assert (sample["reading"][0], sample.meta["weather"]) == ("STOP", "rain")
    assert sample.keypoints[0].tolist() == [[12, 20, 2]] and (sample.masks[3] == mask).all()
    assert not data.problems and sample.path == str(tmp_path / "images/a.jpg")


@pytest.mark.parametrize(
    ("annotation", "labels", "problems"),
    [
        (None, "b", 1),
        ("first", "b", 0),
        ("last", "c", 0),
        ("all", "bc", 0),
        ("predictions", "d", 0),
    ],
)
def test_label_studio_reads_the_annotation_that_is_asked_for(
    tmp_path, annotation, labels, problems
):
    a, b, c, d = ({"result": [result(1, **RECTANGLE, rectanglelabels=[name])]} for name in "abcd")
    task = {"annotations": [a | {"was_cancelled": True}, b, c], "predictions": [d]}
    data = studio(tmp_path, task, annotation=annotation)
    assert "".join(each[0] for each in objects_of(data)[0]) == labels
    assert len(data.problems) == problems


def test_a_task_that_nobody_labeled_is_not_an_empty_image(tmp_path):
    unlabeled = {"annotations": [], "data": {"image": "b.jpg"}}
    data = studio(tmp_path, unlabeled, {"annotations": [{"result": []}]})
    assert objects_of(data) == [[]] and "task 1 has no annotation" in data.problems[0].cause


def test_label_studio_json_min(tmp_path):
    region = RECTANGLE | {"original_width": WIDTH, "original_height": HEIGHT}
    record = {"id": 4, "image": "a.jpg", "box": [region], "label": [region | {"labels": ["cat"]}]}
    data = read(lay_out(tmp_path, {"a.jpg": None, "min.json": json.dumps([record, record])}))
    assert objects_of(data) == [[("cat", *BOX)]] and len(data.problems) == 1


RECT = {"name": "rect", "x": 10, "y": 10, "width": 20, "height": 30}


def via(folder, *regions, numbered=False, **options):
    listed = [{"shape_attributes": shape, "region_attributes": given} for shape, given in regions]
    entry = {"filename": "a.jpg", "regions": dict(enumerate(listed)) if numbered else listed}
    return read(
        lay_out(folder, {"a.jpg": None, "x.json": json.dumps({"a.jpg9": entry})}), **options
    )


def test_via_1_without_attributes_has_one_class(tmp_path):
    polygon = {"name": "polygon", "all_points_x": [10, 30, 10], "all_points_y": [10, 10, 40]}
    ellipse = {"name": "ellipse", "cx": 50, "cy": 40, "rx": 20, "ry": 5, "theta": math.pi / 2}
    data = via(tmp_path, (polygon, {}), (ellipse, {}), numbered=True)
    assert objects_of(data) == [[("object", *BOX), ("object", *UPRIGHT[1:])]]


def test_via_asks_which_attribute_is_the_class_if_several_could_be(tmp_path):
    region = RECT, {"name": "Swan", "type": {"bird": True, "toy": False}}
    with pytest.raises(ow.DataError, match=r"\['name', 'type'\].*class_attribute="):
        via(tmp_path, region)
    data = via(tmp_path, region, (RECT, {"name": "Rex"}), class_attribute="type")
    assert objects_of(data) == [[("bird", *BOX)]] and kinds_of(data) == ["class"]
    assert data[0]["name"].tolist() == ["Swan"]


def test_via_csv(tmp_path):
    shape = json.dumps(RECT).replace('"', '""')
    text = (
        "#filename,file_size,file_attributes,region_count,region_id,region_shape_attributes,"
        f'region_attributes\r\na.jpg,9,"{{}}",1,0,"{shape}","{{""label"":""cat""}}"\r\n'
        'b.jpg,9,"{}",0,0,"{}","{}"\r\n'
    )
    data = read(lay_out(tmp_path, {"a.jpg": None, "b.jpg": None, "via.csv": text}))
    assert objects_of(data) == [[("cat", *BOX)], []]


def test_create_ml_in_a_file_for_each_image(tmp_path):
    box = {"label": "cat", "coordinates": {"x": 20, "y": "25", "width": 20, "height": 30}}
    files = {
        "a.json": json.dumps([{"image": "a.jpg", "annotations": [box]}]),
        "b.json": json.dumps([{"imagefilename": "b.jpg", "annotation": []}]),
    }
    data = read(lay_out(tmp_path, files | {"a.jpg": None, "b.jpg": None}))
    assert objects_of(data) == [[("cat", *BOX)], []]


ANY = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=3),
    lambda inner: (
        st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=1), inner, max_size=2)
    ),
    max_leaves=6,
)
SOUND = {
    "labelme": {"shapes": [
        {"label": "a", "shape_type": "polygon", "points": TRIANGLE, "group_id": 1, "flags": {}},
        {"label": "b", "shape_type": "point", "points": [[3, 4]], "group_id": 1},
    ], "imagePath": "a.jpg"},
    "labelstudio": [{"data": {"image": "a.jpg"}, "annotations": [{"result": [
        result(1, **RECTANGLE, rotation=3, rectanglelabels=["a"])]}]}],
    "via": {"a": {"filename": "a.jpg", "regions": [
        {"shape_attributes": RECT, "region_attributes": {"label": "a"}}]}},
    "createml": [{"image": "a.jpg", "annotations": [{"label": "a", "coordinates": RECT}]}],
}  # fmt: skip


def spoil(value, draw):
    """The same, with one part at any depth replaced."""
    if not isinstance(value, dict | list) or not value or not draw(st.integers(0, 7)):
        return draw(ANY)
    copy = value.copy()
    key = draw(st.sampled_from(list(value if isinstance(value, dict) else range(len(value)))))
    copy[key] = spoil(value[key], draw)
    return copy


@pytest.mark.parametrize("format", SOUND)
def test_a_wrong_value_anywhere_is_a_problem_or_a_refusal(tmp_path, format):
    lay_out(tmp_path, {"a.jpg": None})

    @settings(max_examples=120)
    @given(st.data())
    def check(data):
        lay_out(tmp_path, {"a.json": json.dumps(spoil(SOUND[format], data.draw))})
        try:
            boxes = [sample.boxes for sample in read(tmp_path, format=format)]
        except ow.DataError:
            return
        assert all((each[:, 2:] > each[:, :2]).all() for each in boxes)

    check()
