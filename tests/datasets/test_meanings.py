"""Values that change what a label means are honoured, and labels are never taken for none."""

import io
import json
import shutil
import warnings
import zipfile

import numpy as np
import pytest
from labelfiles import (
    BOX,
    YOLO_ROW,
    coco_file,
    kinds_of,
    lay_out,
    objects_of,
    read,
    run_lengths,
    voc_text,
)
from scenery import HEIGHT, WIDTH, noise

import onewarp as ow

CAT = [[("cat", *BOX)]]
QUAD = "0.1 0.125 0.3 0.125 0.3 0.5 0.1 0.5"


def yolo(folder, rows, settings="names: [cat]"):
    files = {"images/a.jpg": None, "labels/a.txt": rows, "data.yaml": f"train: images\n{settings}"}
    return lay_out(folder, files)


def voc(folder, inside, box=True):
    text = voc_text("cat", box=(31, 36, 70, 45))
    if not box:
        text = text[: text.index("<bndbox>")] + "</object></annotation>"
    return lay_out(
        folder, {"a.jpg": None, "a.xml": text.replace("</object>", f"{inside}</object>")}
    )


def sheet(*cells):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as book:
        book.writestr("xl/sharedStrings.xml", "".join(f"<si><t>{c}</t></si>" for c in cells))
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("notes/things.dat", "a 10 10 30 40 cat"),
        ("out.json", '{"a": [[10, 10,\n 30, 40]]}'),
        ("out.yaml", "- file: a\n  bbox:\n  - 10"),
        ("export.tsv", "a.jpg\tcat"),
        ("a.txt", ""),
        pytest.param("shots.xlsx", sheet("Photo", "Animal", "day\\A.JPG", "cat"), id="names"),
        pytest.param("shots.xlsx", sheet("Number", "Class"), id="headings"),
        ("cut.xlsx", b"PK\3\4"),
        ("calibration_boards.json", '{"a": {"bbox": [10, 10, 30, 40]}}'),
        ("truth.mat", b"\0\1"),
        ("truth.json.gz", b"\x1f\x8b\0"),
        ("truth.yml", "a.jpg:\n- x: 1\n  y: 2"),
        ("a.pts", "n_points: 1\n{\n1.5 2\n}"),
    ],
)
def test_unknown_labels_are_known_by_what_they_hold(tmp_path, name, content):
    lay_out(tmp_path, {"pictures/a.jpg": None, name: content})
    with pytest.raises(ow.DataError, match=f"{name} looks like labels.*from_rows"):
        ow.read_dataset(tmp_path)
    assert len(ow.read_dataset(tmp_path, format="images")) == 1


def test_notes_are_no_labels_whatever_they_are_called(tmp_path):
    notes = {
        "labels_wanted.txt": "Shot on 2024-05-01 at 12:30:15, firmware 1.2.3.4",
        "list.txt": "a.jpg",
        "info.json": '{"camera": "X100", "size": [100, 80]}',
        "Thumbs.db": b"\0\1\2",
        "My notes 2.txt": "",
        "todo.txt": "labels: to be drawn next week\na.jpg is blurry, take it again",
        "paper.pdf": "%PDF-1.4 /MediaBox [0 0 612 792]",
        "logo.svg": '<svg viewBox="0 0 24 24"/>',
        "calibration.npz": b"PK\0",
        "cameras.txt": "1 PINHOLE 100 80 90.5 90.5 50 40",
        "calib/a.txt": "P0: 7.2 0 6.1 0 0 7.2 1.7 0 0 0 1 0",
        "left.yaml": "camera_matrix:\n  data: [90.5, 0, 50, 0, 90.5, 40, 0, 0, 1]",
        "budget.xlsx": sheet("Item", "Price", "Tripod"),
        "broken.zip": b"PK\3\4\0",
    }
    assert objects_of(ow.read_dataset(lay_out(tmp_path, {"a.jpg": None} | notes))) == [[]]


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("l.json", '{"frames": [], "owner": 1}', "JSON with the keys frames, owner"),
        ("l.xml", "<?xml version='1.0'?><dataset/>", "XML whose outer element is <dataset>"),
        ("l.txt", "one two", "text whose first line is 'one two'"),
        ("l.xlsx", b"PK", "a table"),
    ],
)
def test_a_file_in_no_known_format_is_described(tmp_path, name, content, words):
    with pytest.raises(ow.DataError, match=f"{words}.*from_rows"):
        ow.read_dataset(lay_out(tmp_path, {name: content}) / name)


@pytest.mark.parametrize(
    ("row", "score", "track"),
    [
        (f"{YOLO_ROW} 0.83", 0.83, None),
        (f"{YOLO_ROW} 0.83 7", 0.83, 7),
        (f"{YOLO_ROW} 7", None, 7),
        (f"{QUAD} 0.83", 0.83, None),
        (f"{QUAD} 0.83 7", 0.83, 7),
    ],
)
def test_yolo_predictions(tmp_path, row, score, track):
    data = ow.read_dataset(yolo(tmp_path, f"0 {row}"), strict=True)
    columns = data[0].objects.columns
    assert objects_of(data) == CAT
    assert columns.get("scores", [None])[0] == pytest.approx(score)
    assert columns.get("track_ids", [None])[0] == track


def test_a_polygon_that_lost_a_number_has_no_score(tmp_path):
    data = read(yolo(tmp_path, f"0 {QUAD}\n0 {QUAD}\n0 {QUAD[:-4]}"))
    assert (data.counts.tolist(), kinds_of(data)) == ([2], ["row"])


def test_undeclared_keypoints(tmp_path):
    hidden = f"0 {YOLO_ROW} 0.15 0.2 1 0.25 0.4 1"
    assert ow.read_dataset(yolo(tmp_path, hidden))[0].keypoints[0, :, 2].tolist() == [1, 1]
    yolo(tmp_path, f"0 {YOLO_ROW} 0.15 0.2 0.98 0.25 0.4 0.02")
    with pytest.raises(ow.DataError, match="task='pose'"):
        ow.read_dataset(tmp_path)
    assert ow.read_dataset(tmp_path, task="pose")[0].keypoints.tolist() == [
        [pytest.approx([15, 16, 2]), [0, 0, 0]]
    ]


def test_a_small_polygon_in_the_middle_is_no_pose(tmp_path):
    row = "0 0.5 0.45 0.55 0.48 0.53 0.55 0.47 0.55 0.45 0.48"
    assert ow.read_dataset(yolo(tmp_path, row))[0].masks.any()


@pytest.mark.parametrize("names", ["cat, dog", "\n  0:cat\n  1:dog", "'0: cat, 1: dog'"])
def test_yolo_names_typed_as_one_text(tmp_path, names):
    assert read(yolo(tmp_path, f"0 {YOLO_ROW}", f"names: {names}")).classes == ["cat", "dog"]


def test_yolo_names_that_could_be_one_or_two(tmp_path):
    with pytest.raises(ow.DataError, match="`names` is a list"):
        ow.read_dataset(yolo(tmp_path, f"0 {YOLO_ROW}", "names: traffic light"))


def test_repeated_yolo_rows(tmp_path):
    yolo(tmp_path, f"0 {YOLO_ROW}\n0 0.3125 0.2 0.2 0.375\n0 {YOLO_ROW}0\n")
    assert [read(tmp_path, unique=each).counts[0] for each in (False, True)] == [3, 2]


def test_label_files_named_after_the_whole_image(tmp_path):
    lay_out(tmp_path, {"a.jpg": None, "a.jpg.txt": f"0 {YOLO_ROW}", "classes.txt": "cat"})
    assert objects_of(ow.read_dataset(tmp_path)) == CAT


def test_a_stem_that_ends_like_an_image(tmp_path):
    files = {"Annotations/a.xml": voc_text("cat"), "Annotations/a.png.xml": voc_text("dog")}
    files |= dict.fromkeys(["JPEGImages/a.jpg", "JPEGImages/a.png.jpg"])
    data = ow.read_dataset(lay_out(tmp_path, files | {"ImageSets/Main/train.txt": "a\na.png"}))
    assert [(data.name_of(n), *data.labels_of(n)) for n in (0, 1)] == [
        ("a.jpg", 0),
        ("a.png.jpg", 1),
    ]


def test_a_dota_score(tmp_path):
    rows = "10 10 30 10 30 40 10 40 Boeing 737 0.93\n10 10 30 10 30 40 10 40 cat 1 1.0"
    data = ow.read_dataset(lay_out(tmp_path, {"labelTxt/a.txt": rows, "images/a.png": None}))
    assert data.classes == ["Boeing 737", "cat"]
    assert data[0].scores.tolist() == pytest.approx([0.93, 1])
    assert data[0].difficult.tolist() == [False, True]


def xml(outer, **inner):
    return f"<{outer}>{''.join(f'<{k}>{v}</{k}>' for k, v in inner.items())}</{outer}>"


@pytest.mark.parametrize(
    ("inside", "box"),
    [
        (f"<attributes>{xml('attribute', name='rotation', value=90.0)}</attributes>", True),
        (xml("robndbox", cx=50, cy=40, w=40, h=10, angle=1.570796), False),
        (xml("robndbox", x1=45, y1=20, x2=55, y2=20, x3=55, y3=60, x4=45, y4=60), False),
    ],
)
def test_voc_boxes_that_are_turned(tmp_path, inside, box):
    data = ow.read_dataset(voc(tmp_path, inside, box), strict=True)
    assert objects_of(data) == [[("cat", 45, 20, 55, 60)]]
    assert sorted(data[0].rotated_boxes[0, 2:4].round(2)) == [10, 40]


@pytest.mark.parametrize(
    "points",
    [
        "".join(f"<pt><x>{x}</x><y>{y}</y></pt>" for x, y in [(10, 10), (30, 10), (30, 40)]),
        "<x1>10</x1><y1>10</y1><x2>30</x2><y2>10</y2><x3>30</x3><y3>40</y3>",
        "<point>10,10</point><point>30,10</point><point>30,40</point>",
    ],
)
def test_voc_polygons(tmp_path, points):
    data = ow.read_dataset(voc(tmp_path, f"<polygon>{points}</polygon>", box=False), strict=True)
    assert objects_of(data) == CAT
    assert data[0].masks.sum() == pytest.approx(300, abs=10)


def test_voc_in_the_encoding_that_it_declares(tmp_path):
    text = '<?xml version="1.0" encoding="Shift_JIS"?>' + voc_text("猫")
    data = ow.read_dataset(lay_out(tmp_path, {"a.jpg": None, "a.xml": text.encode("shift_jis")}))
    assert data.classes == ["猫"]


def test_a_brush_mask_of_cvat_is_no_crowd(tmp_path):
    brushed = {"iscrowd": 1, "segmentation": run_lengths(np.eye(HEIGHT, WIDTH))}
    path = coco_file(tmp_path, [brushed, brushed | {"attributes": {"occluded": False}}])
    assert ow.read_dataset(path)[0].crowd.tolist() == [True, False]


def test_the_areas_of_a_coco_file_stay_with_their_objects(tmp_path):
    given = [{"area": 5.5}, {"area": 1, "bbox": [0, 0, 0, 0]}, {"area": "7"}, {"area": -1}, {}]
    areas = read(coco_file(tmp_path, given)).areas_of(0)
    np.testing.assert_equal(areas, [5.5, 7, np.nan, np.nan])


def test_invalid_faces_are_ignored_regions(tmp_path):
    text = "a.jpg\n2\n10 10 20 30 0 0 0 1 0 0\n10 10 20 30 0 0 0 0 0 0\n"
    data = ow.read_dataset(lay_out(tmp_path, {"faces.txt": text, "a.jpg": None}))
    assert data[0].crowd.tolist() == [True, False]


def test_each_class_keeps_its_skeleton(tmp_path):
    categories = [
        {"id": 1, "name": "bird", "keypoints": ["left", "right"], "skeleton": [[1, 2]]},
        {"id": 2, "name": "fish", "keypoints": ["mouth", "fin", "tail"], "skeleton": [[0, 2]]},
    ]
    data = ow.read_dataset(coco_file(tmp_path, [{"keypoints": [12, 12, 2] * 2}], categories))
    assert data.remap(["fish", "bird"]).skeletons == {
        0: (("mouth", "fin", "tail"), ((0, 2),)),
        1: (("left", "right"), ((0, 1),)),
    }


@pytest.mark.parametrize("name", ["x/red%20kite.jpg", "/data/local-files/?d=x%5Cred%20kite.jpg"])
def test_names_from_web_addresses(tmp_path, name):
    lay_out(tmp_path, {"x/red kite.jpg": None})
    data = ow.read_dataset(coco_file(tmp_path, images=[{"file_name": name}]), strict=True)
    assert data.name_of(0) == "red kite.jpg"


def test_an_image_of_an_unreadable_type_is_named(tmp_path):
    lay_out(yolo(tmp_path, ""), {"images/b.heic": b"\0", "labels/b.txt": f"0 {YOLO_ROW}"})
    assert "b.heic" in str(read(tmp_path).problems[0])


def test_a_yaml_file_that_lists_images(tmp_path):
    lay_out(yolo(tmp_path, f"0 {YOLO_ROW}"), {"data.yaml": "train: [images/a.jpg]\nnames: [cat]"})
    assert objects_of(ow.read_dataset(tmp_path)) == CAT


def test_rows_keep_their_own_kinds_of_label():
    flow = np.arange(WIDTH, dtype=np.float32) * np.ones((HEIGHT, 1), np.float32)
    row = {"image": noise(), "boxes": [BOX], "flow": ow.Map(flow), "track_ids": ["a"]}
    data = ow.from_rows([row | {"grip": ow.Points([[[20, 20]]])}, row])
    flipped = ow.HorizontalFlip(p=1)((data + data)[2], seed=0)
    assert flipped["grip"].tolist() == [[[WIDTH - 20, 20]]]
    assert (flipped["flow"][0, 0], flipped.track_ids[0]) == (WIDTH - 1, "a")
    assert np.isnan(data[1]["grip"]).all()


def test_a_format_from_outside(tmp_path, monkeypatch):
    def parse(path, out, shift=0):
        with open(path) as file:
            for number, line in enumerate(file, 1):
                with out.at(number):
                    row = json.loads(line)
                    out.image(row["shot"])
                    out.object(row["what"], [value + shift for value in row["where"]])

    monkeypatch.setitem(
        ow.datasets.FORMATS, "shots", ow.datasets.FORMATS["images"]._replace(rank=0)
    )
    ow.datasets.register_format(
        "shots", parse, suffix=".log", recognize=lambda text: "shot" in text
    )
    rows = [{"shot": "A.JPG", "what": "cat", "where": BOX}, {"shot": "A.JPG", "what": "dog"}]
    lay_out(tmp_path, {"val/x.log": "\n".join(map(json.dumps, rows)), "val/img/a.jpg": None})
    data = read(tmp_path, split="val")
    assert objects_of(data) == CAT
    assert str(data.problems[0]).endswith("x.log, object 2: it has no 'where'")
    assert read(tmp_path, shift=1)[0].boxes[0, 0] == 11
    assert f"images in {tmp_path}/val/img" in str(ow.datasets.locate(tmp_path))
    with pytest.raises(ValueError, match="of its own"):
        ow.datasets.register_format("coco", parse, suffix=".log", recognize=bool)


def test_labels_that_are_still_zipped_are_not_taken_for_none(tmp_path):
    labels = lay_out(tmp_path / "labels", {"a.txt": f"0 {YOLO_ROW}"})
    shutil.make_archive(lay_out(tmp_path / "set", {"a.jpg": None}) / "labels", "zip", labels)
    with pytest.raises(ow.DataError, match=r"labels\.zip.a\.txt looks like labels"):
        ow.read_dataset(tmp_path / "set")


@pytest.mark.parametrize(("yes", "no"), [("yes", "no"), ("1", ""), ("Y", "false"), ("1", "-1")])
def test_flags_mean_the_same_however_a_file_words_them(tmp_path, yes, no):
    rows = [f"a.jpg,{name},10,10,30,40,{flag},{flag}" for name, flag in [("a", yes), ("b", no)]]
    table = "\n".join(["filename,class,xmin,ymin,xmax,ymax,ignore,difficult", *rows])
    data = ow.read_dataset(lay_out(tmp_path / "set", {"a.jpg": None, "t.csv": table}))
    batch = next(iter(ow.Loader(data, batch_size=1, workers=0)))
    assert batch.labels[0].tolist() == [1]
    for format, flag in ("voc", "difficult"), ("coco", "ignore"):
        with warnings.catch_warnings(action="ignore"):
            ow.write_dataset(data, tmp_path / format, format)
        assert ow.read_dataset(tmp_path / format)[0][flag].tolist() == [True, False]


def test_a_number_that_one_part_of_a_join_lacks_is_nan_there(tmp_path):
    aged = ow.read_dataset(coco_file(tmp_path / "one", [{"age": 3}]))
    both = aged + ow.read_dataset(coco_file(tmp_path / "other"))
    np.testing.assert_array_equal([sample["age"] for sample in both], [[3], [np.nan]])


@pytest.mark.parametrize(("folder", "name"), [("labelTxt", "plane"), ("gt", "text")])
def test_corners_with_commas_are_dota_in_its_own_folder(tmp_path, folder, name):
    files = {"images/a.jpg": None, f"{folder}/a.txt": "10,10,30,10,30,40,10,40,plane"}
    assert objects_of(ow.read_dataset(lay_out(tmp_path, files))) == [[(name, *BOX)]]


def test_a_kitti_split_has_the_same_numbers_by_its_folder_of_labels(tmp_path):
    for split, name in ("train", "ant"), ("val", "bee"):
        row = f"{name} 0 0 0 10 10 30 40 0 0 0 0 0 0 0"
        lay_out(tmp_path / split, {"image_2/a.png": None, "label_2/a.txt": row})
    assert ow.read_dataset(tmp_path / "val" / "label_2")[0].labels.tolist() == [1]


def test_track_ids_of_text_are_named_as_lost_where_a_format_has_numbers(tmp_path):
    pytest.importorskip("google.protobuf")
    sample = ow.Sample(noise(), boxes=[BOX], track_ids=["the van"])
    with pytest.warns(match="track ids that are text"):
        ow.write_dataset([sample], tmp_path, "tfrecord", classes=["cat"])
    assert objects_of(ow.read_dataset(tmp_path)) == CAT


def test_an_angle_in_no_known_unit_is_not_skipped(tmp_path):
    entry = {"file_name": "a.jpg", "objects": {"bbox": [[10, 10, 20, 30]], "angle": [30]}}
    folder = lay_out(tmp_path / "hub", {"a.jpg": None, "metadata.jsonl": json.dumps(entry)})
    with pytest.raises(ow.DataError, match=r"`angle`.*which unit"):
        ow.read_dataset(folder)
    assert ow.read_dataset(folder, fields={"angle": None})[0].boxes.tolist() == [BOX]
    text = voc_text("cat").replace("</bndbox>", "<angle>0.5</angle></bndbox>")
    with pytest.raises(ow.DataError, match="is turned"):
        ow.read_dataset(lay_out(tmp_path / "voc", {"a.jpg": None, "a.xml": text}), strict=True)


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.xml", voc_text("cat")), ("faces.txt", "a.jpg\n1\n10 10 20 30 1 0 0 0 0 0")],
)
def test_a_formats_own_flags_do_not_stop_a_mix_with_other_data(tmp_path, name, content):
    flagged = ow.read_dataset(lay_out(tmp_path / "one", {"a.jpg": None, name: content}))
    both = ow.Mixture([flagged, ow.read_dataset(coco_file(tmp_path / "other"))])
    assert len(ow.Mosaic(400)(both[0], seed=0, pool=[both[1]]).boxes) == 4
