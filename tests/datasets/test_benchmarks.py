"""The formats of public benchmarks, tables of boxes, and COCO's further keys."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from labelfiles import BOX, coco_file, coco_text, kinds_of, lay_out, objects_of, read, run_lengths
from scenery import HEIGHT, WIDTH

import onewarp as ow

XYWH = [10, 10, 20, 30]
SIDES = dict(zip(["x1", "y1", "x2", "y2"], BOX, strict=True))
HEADER = "filename,width,height,class,xmin,ymin,xmax,ymax\n"
MASK = np.zeros((HEIGHT, WIDTH), bool)
MASK[10:40, 10:30] = True


def lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


# Each is an image with an object at BOX and a region to ignore: its files, and the object's class.
SETS = {
    "kitti-2d": (
        {
            "training/label_2/a.txt": "Car 0.1 1 -1.5 10 10 30 40 1 1 4 0 1 9 -1.5\n"
            "DontCare -1 -1 -10 50 50 60 60 -1 -1 -1 -1000 -1000 -1000 -10\n",
            "training/image_2/a.png": None,
        },
        "Car",
    ),
    "visdrone": (
        {"annotations/a.txt": "10,10,20,30,1,4,0,1,\n50,50,9,9,0,0,0,0\n", "images/a.jpg": None},
        "car",
    ),
    "icdar": (
        {
            "gt_a.txt": "10,10,30,10,30,40,10,40,1,000\n50,50,60,50,60,60,50,60,###\n",
            "images/a.jpg": None,
        },
        "text",
    ),
    "mot": (
        {
            "s/gt/gt.txt": "1,7,10,10,20,30,1,1,0.5\n1,8,50,50,9,9,0,7,1\n",
            "s/img1/000001.jpg": None,
        },
        "pedestrian",
    ),
    "crowdhuman": (
        {
            "val.odgt": lines(
                {
                    "ID": "a",
                    "gtboxes": [
                        {"tag": "person", "fbox": XYWH, "hbox": [12, 10, 5, 5]},
                        {"tag": "mask", "fbox": [50, 50, 9, 9], "hbox": [50, 50, 9, 9]},
                    ],
                }
            ),
            "Images/a.jpg": None,
        },
        "person",
    ),
    "bdd100k": (
        {
            "labels/det.json": lines(
                [
                    {
                        "name": "a.jpg",
                        "labels": [
                            {"category": "car", "box2d": SIDES},
                            {"category": "bus", "box2d": SIDES, "attributes": {"crowd": True}},
                        ],
                    }
                ]
            ),
            "images/100k/a.jpg": None,
        },
        "car",
    ),
    "youtube-vis": (
        {
            "l.json": lines(
                {
                    "videos": [{"id": 1, "file_names": ["v/a.jpg"]}],
                    "categories": [{"id": 3, "name": "cat"}],
                    "annotations": [
                        {"video_id": 1, "category_id": 3, "segmentations": [run_lengths(MASK)]},
                        {"video_id": 1, "category_id": 3, "bboxes": [XYWH], "iscrowd": 1},
                    ],
                }
            ),
            "JPEGImages/v/a.jpg": None,
        },
        "cat",
    ),
    "imagefolder": (
        {
            "metadata.jsonl": lines(
                {
                    "file_name": "a.jpg",
                    "objects": {"bbox": [XYWH] * 2, "category": [2, 0], "iscrowd": [0, 1]},
                }
            ),
            "a.jpg": None,
        },
        "2",
    ),
    "csv": (
        {
            "boxes.csv": "ImageID,LabelName,XMin,XMax,YMin,YMax,IsGroupOf\n"
            "a,/m/1,0.1,0.3,0.125,0.5,-1\na,/m/2,0,1,0,1,1\n",
            "class-descriptions.csv": "/m/1,Cat\n/m/2,Dog\n",
            "images/a.jpg": None,
        },
        "Cat",
    ),
}
SAVINGS = [
    str.encode,
    lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    lambda text: f"\n{text}\n\n".encode("utf-16"),
]


@pytest.mark.parametrize("format", SETS)
@pytest.mark.parametrize("saving", range(len(SAVINGS)))
def test_found_and_read(tmp_path, format, saving):
    files, label = SETS[format]
    lay_out(tmp_path, {name: text and SAVINGS[saving](text) for name, text in files.items()})
    assert ow.datasets.dataset_format(tmp_path) == format
    assert ow.read_dataset(tmp_path, strict=True)[0].crowd.tolist() == [False, True]
    for path in (tmp_path, tmp_path / next(iter(files))):
        data = ow.read_dataset(path, format=format, crowd=False, strict=True)
        assert objects_of(data) == [[(label, *BOX)]]


@pytest.mark.parametrize("format", SETS)
@settings(max_examples=25)
@given(
    start=st.integers(0, 400),
    length=st.integers(0, 4),
    insert=st.binary(max_size=2)
    | st.sampled_from([b"nan", b"-", b"9e99", b"\n", b",", b"inf", b"[]", b"null", b'""']),
)
def test_any_damage(tmp_path, format, start, length, insert):
    files = SETS[format][0]
    name, text = next(iter(files.items()))
    sound = text.encode()
    start %= len(sound)
    lay_out(tmp_path, files | {name: sound[:start] + insert + sound[start + length :]})
    try:
        data = read(tmp_path, format=format)
        samples = list(data)
    except ow.DataError:
        return
    for sample in samples:
        assert (sample.boxes[:, :2] < sample.boxes[:, 2:]).all()
        assert (sample.boxes >= 0).all() and (sample.boxes[:, 2:] <= sample.size[::-1]).all()
        assert set(sample.labels) <= set(range(len(data.classes)))


def opened(tmp_path, name, changes=None, **options):
    return read(lay_out(tmp_path, SETS[name][0] | (changes or {})), **options)


def test_kitti_without_calibration(tmp_path):
    lists = {"ImageSets/train.txt": "a", "ImageSets/val.txt": "b", "training/image_2/b.png": None}
    lists["training/label_2/b.txt"] = "Van 0 0 0 10 10 30 40 0 0 0 0 0 0 0 0.75"
    val = opened(tmp_path, "kitti-2d", lists, split="val", format="kitti")
    assert (val.classes[:2], val.labels_of(0).tolist()) == (["Car", "Van"], [1])
    assert val[0].scores.tolist() == [0.75]


def test_visdrone_numbers_the_evaluated_classes_first(tmp_path):
    data = opened(tmp_path, "visdrone")
    assert data.labels_of(0).tolist() == [3, 11]
    assert [data.category_ids[n] for n in data.labels_of(0)] == [4, 0]


@pytest.mark.parametrize(
    ("row", "text"),
    [
        ("10,10,30,10,30,40,10,40,1,000 m", "1,000 m"),
        ("10,10,30,10,30,40,10,40,007", "007"),
        ("10,10,30,10,30,40,10,40,Korean,출구", "출구"),
        ('10, 10, 30, 40, "say \\"a\\""', 'say "a"'),
        ("10,10,30,10,30,40,10,40", ""),
    ],
)
def test_icdar_keeps_its_text(tmp_path, row, text):
    data = opened(tmp_path, "icdar", {"gt_a.txt": row}, strict=True)
    assert (objects_of(data), data[0]["text"].tolist()) == ([[("text", *BOX)]], [text])


def test_crowdhuman_heads(tmp_path):
    assert opened(tmp_path, "crowdhuman", boxes="head")[0].boxes[0].tolist() == [12, 10, 17, 15]


def frames_of(data):
    return [(s.meta["video"], s.meta["frame"], s.track_ids.tolist()) for s in data]


def test_mot_sequences(tmp_path):
    more = dict.fromkeys(["s/img1/000002.jpg", "t/img1/00000001.jpg", "t/img1/00000002.jpg"])
    more |= {"s/det/det.txt": "1,-1,1,1,5,5,0.5", "s/gt/gt_val_half.txt": "1,1,1,1,5,5,1,1,1"}
    more["t/gt/gt.txt"] = "2,7,10,10,20,30,1,-1,-1,-1"
    data = opened(tmp_path, "mot", more, strict=True)
    assert frames_of(data) == [("s", 1, [7, 8]), ("s", 2, []), ("t", 1, []), ("t", 2, [7])]
    assert data.path_of(3) == str(tmp_path / "t/img1/00000002.jpg")
    assert ow.read_dataset(tmp_path / "s/det/det.txt")[0].scores.tolist() == [0.5]


def test_mot_rows_from_a_spreadsheet(tmp_path):
    rows = [f"1,{track},10,10,20,30,1,1,1" for track in range(12)]
    rows += ["1;1.359;10;10;20,0;30;1;1;0,5", "1,13,10,,10,20,30,1,1", "1,14,10,10,20,30,1,99,1"]
    data = read(lay_out(tmp_path, {"gt/gt.txt": "\n".join(rows), "img1/1.jpg": None}))
    assert data[0].track_ids.tolist() == [*range(12), 1359]
    assert data[0].boxes.tolist() == [BOX] * 13
    assert [(each.annotation, each.kind) for each in data.problems] == [
        ("line 14", "row"),
        ("line 15", "class"),
    ]


@pytest.mark.parametrize(
    "row",
    [
        '1,"1,359",10,10,20,30,1,1,0.5',
        '1,1359,"10,0",10,20,30,1,1,"0,5"',
        '"1 1359 10,0 10 20 30 1 1 0,5"',
        "1 1359 10,0 10 20 30 1 1 0,5;;",
        "1\t1,359\t10\t10\t20\t30\t1\t1\t0.5",
        '"1";"1359";"10,000";"10";"20";"30";"1";"1";"0,500"',
        "1;1\xa0359;10;10;20;30;1;1;0,5",
        "1;1 359;10;10;20;30;1;1;0.5",
    ],
)
def test_a_mark_inside_a_number_does_not_move_the_values_after_it(tmp_path, row):
    (sample,) = read(lay_out(tmp_path, {"gt/gt.txt": row, "img1/1.jpg": None}), strict=True)
    assert (sample.track_ids.tolist(), sample.boxes.tolist()) == ([1359], [BOX])
    assert sample.visibility.tolist() == [0.5]


def test_a_comma_that_may_mark_decimals_or_thousands_is_a_problem(tmp_path):
    rows = '1,7,10,10,20,30,1,1,1\n1,8,"1,359",10,20,30,1,1,1'
    data = read(lay_out(tmp_path, {"gt/gt.txt": rows, "img1/1.jpg": None}))
    assert data[0].track_ids.tolist() == [7]
    assert "line 2: the mark in '1,359' may part thousands or decimals" in str(*data.problems)


def test_a_long_table_is_read_whole(tmp_path):
    note = "x" * 500 + "\nmore"  # so that it is several pieces of text, which end inside cells
    rows = [f'{"ab"[n % 2]}.jpg,c{n % 3},10,10,30,40,{n},"{note}"\n' for n in range(4100)]
    table = "image,label,xmin,ymin,xmax,ymax,n,note\n" + "".join(rows)
    data = ow.read_dataset(lay_out(tmp_path, {"l.csv": table, "a.jpg": None, "b.jpg": None}))
    assert data[1]["n"].tolist() == [*range(1, 4100, 2)]
    assert data[1].labels.tolist() == [n % 3 for n in range(1, 4100, 2)]
    assert {*data[0]["note"]} == {note}


def test_mot_as_cvat_writes_it(tmp_path):
    files = {"gt/gt.txt": "2,1,10,10,20,30,1,2,1.0", "gt/labels.txt": "cat\ndog"}
    files |= dict.fromkeys(["img1/frame_000000.png", "img1/frame_000001.png"])
    assert objects_of(ow.read_dataset(lay_out(tmp_path, files))) == [[], [("dog", *BOX)]]


def test_visdrone_videos(tmp_path):
    files = {"annotations/uav.txt": "1,3,10,10,20,30,1,4,0,0", "sequences/uav/0000001.jpg": None}
    data = ow.read_dataset(lay_out(tmp_path, files), strict=True)
    assert (objects_of(data), frames_of(data)) == ([[("car", *BOX)]], [("uav", 1, [3])])


def test_bdd_tracks_and_curves(tmp_path):
    curve = {"vertices": [[10, 40], [10, 0], [30, 0], [30, 40]], "types": "LCCL", "closed": True}
    labels = [{"id": id, "category": "car", "poly2d": [curve]} for id in ("x", "y")]
    frames = [
        {"name": "a.jpg", "videoName": video, "frameIndex": 0, "labels": some}
        for video, some in [("v", labels), ("w", [labels[1], {"category": "car", "box3d": {}}])]
    ]
    files = {"l.json": json.dumps({"frames": frames}), "v/a.jpg": None, "w/a.jpg": None}
    data = read(lay_out(tmp_path, files))
    assert frames_of(data) == [("v", 0, [0, 1]), ("w", 0, [1])]
    assert (objects_of(data)[1], kinds_of(data)) == ([("car", *BOX)], ["row"])


def test_a_youtube_vis_mask(tmp_path):
    assert (opened(tmp_path, "youtube-vis")[0].masks[0] == MASK).all()


@pytest.mark.parametrize(
    "objects",
    [
        {"objects": [{"bbox": XYWH, "label": "cat", "id": 3}]},
        {"objects": {"bboxes": [XYWH], "categories": ["cat"], "area": [600]}},
        {"bbox": [XYWH], "category": ["cat"]},
    ],
)
def test_image_folders_nested_in_any_way(tmp_path, objects):
    rows = lines({"file_name": "a.jpg", "caption": "A cat"} | objects)
    data = opened(tmp_path, "imagefolder", {"metadata.jsonl": rows}, strict=True)
    assert (objects_of(data), data[0].meta["caption"]) == ([[("cat", *BOX)]], "A cat")


def test_class_numbers_are_labels_and_classes_name_them(tmp_path):
    assert opened(tmp_path, "imagefolder").labels_of(0).tolist() == [2, 0]
    named = opened(tmp_path, "imagefolder", classes=["c", "b", "a"])
    assert (named.classes, named.labels_of(0).tolist()) == (["c", "b", "a"], [2, 0])


def test_corners_in_an_image_folder_are_not_taken_for_sizes(tmp_path):
    rows = {"metadata.jsonl": lines({"file_name": "a.jpg", "bbox": [[50, 50, 90, 70]]})}
    with pytest.raises(ow.DataError, match="box_format="):
        opened(tmp_path, "imagefolder", rows)
    assert opened(tmp_path, "imagefolder", rows, box_format="xyxy")[0].boxes[0, 2] == 90


@pytest.mark.parametrize(
    "table",
    [
        HEADER + "a.jpg,100,80,cat,10,10,30,40",
        "a.jpg,100,80,cat,10,10,30,40",
        "C:\\pets\\a.jpg,10,10,30,40,cat",
        "a.jpg,cat,10,10,30,40",
        "a.jpg,10,10,30,40,cat,100,80",
        '"image","xmin","ymin","xmax","ymax","label"\n"a.jpg",10.0,10,30,40,"cat"',
        "sep=;\nMy boxes;;;;;\n;;;;;\nImage;X Min;Y Min;X Max;Y Max;Class\na.jpg;10,0;10,0;30;40;cat\n;;;;;",  # noqa: E501
        "\tfile\tleft\ttop\twidth\theight\tname\n0\ta.jpg\t10\t10\t20\t30\t cat ",
        "label_name,bbox_x,bbox_y,bbox_width,bbox_height,image_name\ncat,10,10,20,30,a.jpg",
        "image,class,x_center,y_center,w,h\na,cat,0.2,0.3125,0.2,0.375",
    ],
)
def test_tables(tmp_path, table):
    data = ow.read_dataset(lay_out(tmp_path, {"t.csv": table, "a.jpg": None}), strict=True)
    assert objects_of(data) == [[("cat", *BOX)]]


def test_a_retinanet_table(tmp_path):
    table = "a.jpg,10,10,30,40,cat\nb.jpg,,,,,\na.jpg,10,10,30,40,dog\na.jpg,1,x,3,4,cat"
    files = {"t.csv": table, "classes.csv": "cat,1\ndog,0\nfox,2", "a.jpg": None, "b.jpg": None}
    data = read(lay_out(tmp_path, files))
    assert data.classes == ["dog", "cat", "fox"]
    assert objects_of(data) == [[("cat", *BOX), ("dog", *BOX)], []]
    assert [problem.annotation for problem in data.problems] == ["line 4"]


@pytest.mark.parametrize(
    ("table", "words", "options"),
    [
        ('image,bbox,label\na.jpg,"[10, 10, 20, 30]",cat', "box_format=", {"box_format": "xywh"}),
        ("image,x,y,w,h,label\na,.2,.3125,.2,.375,cat", "box_format=", {"box_format": "cxcywh"}),
        ("image,box,label\na.jpg,10 10 40 30,cat", "box_format=", {"box_format": "yxyx"}),
        ("image,x1,y1,x2,y2,pet\na,10,10,30,40,cat", "'pet'", {"fields": {"labels": "pet"}}),
        ("image,x1,y1,x2,y2,tag,angle\na,10,10,30,40,cat,9", "turns", {"fields": {"angle": None}}),
    ],
)
def test_a_table_that_does_not_say_enough(tmp_path, table, words, options):
    lay_out(tmp_path, {"t.csv": table, "a.jpg": None})
    with pytest.raises(ow.DataError, match=words):
        ow.read_dataset(tmp_path)
    assert objects_of(ow.read_dataset(tmp_path, **options)) == [[("cat", *BOX)]]


def test_a_header_of_unknown_names_is_not_read_past(tmp_path):
    lay_out(
        tmp_path, {"t.csv": "bild,mx,my,breite,hoehe,art\na.jpg,20,25,20,30,cat", "a.jpg": None}
    )
    with pytest.raises(ow.DataError, match="first line is 'bild,mx"):
        ow.read_dataset(tmp_path)


def test_a_row_of_totals_is_no_image(tmp_path):
    table = "Boxes\na.jpg,10,10,30,40,cat\nTotal,10,10,30,40,"
    data = read(lay_out(tmp_path, {"t.csv": table, "a.jpg": None}))
    assert (objects_of(data), kinds_of(data)) == ([[("cat", *BOX)]], ["row"])


def test_leftovers_do_not_hide_a_converted_dataset(tmp_path):
    coco_file(lay_out(tmp_path, {"t.csv": HEADER + "a.jpg,100,80,dog,1,1,3,4"}))
    assert objects_of(ow.read_dataset(tmp_path)) == [[("cat", *BOX)]]
    assert ow.read_dataset(tmp_path, format="csv").classes == ["dog"]


def test_further_keys_of_coco(tmp_path):
    first = {"score": 0.5, "track_id": 7, "tokens_positive": [[0, 1], [2, 5]], "size": "big"}
    first |= {"head_box": [1, 1, 2, 2], "attributes": {"occluded": True}}
    late = [{}] * 600 + [{"note": "late", "bbox": [[10, 10], [20, 30]]}]
    path = coco_file(tmp_path, [first, *late], images=[{"caption": "A cat", "license": 1}])
    with pytest.warns(ow.DataWarning, match="has 1 problem .*'head_box' is not read"):
        data = ow.read_dataset(path)
    sample = ow.HorizontalFlip(p=1)(data[0])
    assert (sample.scores[:2].tolist(), sample.track_ids[:2].tolist()) == ([0.5, 1], [7, -1])
    assert sample["tokens_positive"][:2].tolist() == [[[0, 1], [2, 5]], None]
    assert (sample["attribute_size"][0], sample["note"][-1]) == ("big", "late")
    assert sample["occluded"][:2].tolist() == [True, False]
    assert sample.meta == {"image_id": 1, "caption": "A cat"} and "head_box" not in sample
    picked = ow.read_dataset(path, keys=["head_box"])[0]
    assert picked["head_box"][0] == [1, 1, 2, 2] and picked.scores is None


def test_further_keys_batch_and_mix(tmp_path):
    given = [{"tokens_positive": [[0, 1]] * n, "word": "a" * n} for n in (1, 2)]
    data = ow.read_dataset(coco_file(tmp_path, given))
    batch = next(iter(ow.Loader(data + data, ow.Mosaic(200), batch_size=2, workers=0)))
    for sample in batch:
        assert [*map(len, sample["tokens_positive"])] == [*map(len, sample["word"])]


def test_coco_videos(tmp_path):
    images = [{"video_id": 4, "frame_id": n, "file_name": f"{n}.jpg"} for n in (0, 1)]
    document = json.loads(coco_text([{"instance_id": 9, "video_id": 4}], images=images))
    text = json.dumps(document | {"videos": [{"id": 4, "name": "walk"}]})
    data = ow.read_dataset(lay_out(tmp_path, {"l.json": text, "0.jpg": None, "1.jpg": None}))
    assert frames_of(data) == [("walk", 0, [9]), ("walk", 1, [])]


def test_the_box_modes_of_detectron2(tmp_path):
    given = [
        {"bbox": BOX, "bbox_mode": 0},
        {"bbox": [20, 25, 30, 20, 90], "bbox_mode": 4},
        {"bbox": [0.1, 0.1, 0.5, 0.5], "bbox_mode": 2},
    ]
    data = read(coco_file(tmp_path, given))
    assert (objects_of(data), kinds_of(data)) == ([[("cat", *BOX)] * 2], ["box"])
    tilted = read(coco_file(tmp_path, [{"bbox": [50, 40, 30, 10, 30], "bbox_mode": 4}]))
    assert np.degrees(tilted[0].rotated_boxes[0, 4]) == pytest.approx(-30, abs=0.01)


def test_an_angle_in_no_known_unit(tmp_path):
    with pytest.raises(ow.DataError, match=r"`angle`.*keys=\[\]"):
        ow.read_dataset(coco_file(tmp_path, [{"angle": 0.5}]))
    assert objects_of(ow.read_dataset(tmp_path, keys=[])) == [[("cat", *BOX)]]
