import io
import json
import os
import subprocess
import sys

import numpy as np
import pytest
from labelfiles import BOX, lay_out, objects_of, quietly, read, save_image
from PIL import Image
from scenery import HEIGHT, WIDTH, circle, distances, noise, rectangle

import onewarp as ow

FORMATS = list(ow.datasets.WRITERS)
CLASSES = ["traffic light", 'a "b" <c> & é: #1', "no"]
RING = (distances((HEIGHT, WIDTH), (70, 50)) < 20) & (distances((HEIGHT, WIDTH), (70, 50)) > 8)


@pytest.fixture(params=FORMATS)
def format(request):
    if request.param == "tfrecord":
        pytest.importorskip("google.protobuf")
    return request.param


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """An image with two parts and a ring, one with a disc and a crowd, and an empty one."""
    folder = tmp_path_factory.mktemp("source")
    paths = [
        save_image(folder / name, seed=n) for n, name in enumerate(["a.jpg", "b.png", "c.jpg"])
    ]
    parts, nothing = [rectangle(10, 10, 30, 20), rectangle(10, 30, 30, 40)], np.zeros_like(RING)
    rows = [
        {"labels": [2, 0], "polygons": [parts, []], "masks": [nothing, RING]},
        {
            "labels": [1, 0],
            "polygons": [[circle((30.3, 30.1), 12)], [rectangle(60, 5, 90, 25)]],
            "crowd": [0, 1],
        },
        {},
    ]
    return ow.from_rows(
        [row | {"image": p} for row, p in zip(rows, paths, strict=True)], classes=CLASSES
    )


def written(data, path, format, **options):
    return quietly(ow.write_dataset, data, path, format, **options)


def test_round_trip(data, tmp_path, format):
    result = written({"train": data, "val": data[:1]}, tmp_path, format)
    back = ow.read_dataset(tmp_path, split="train", strict=True)
    assert (result.images, len(read(tmp_path, split="val")), back.classes) == (4, 1, CLASSES)
    crowds = format in ("coco", "tfrecord", "cvat", "labelme", "webdataset")
    assert any("crowd" in what for what in result.lost) != crowds
    assert ("masks" in result.lost) == (format == "recordio")
    for old, new in zip(data, back, strict=True):
        kept = old if crowds else old.select(~old.crowd)
        assert (new.image == old.image).all()
        assert (new.labels.tolist(), new.crowd.tolist()) == (
            kept.labels.tolist(),
            kept.crowd.tolist(),
        )
        np.testing.assert_allclose(new.boxes, kept.boxes, atol=1e-3)
        assert format == "recordio" or (new.masks == kept.masks).all()


def test_what_is_lost_is_said_once(data, tmp_path):
    with pytest.warns(ow.DataWarning, match=r"cannot hold masks \(in 2 images\); crowd") as caught:
        ow.write_dataset(data, tmp_path, "recordio")
    assert len(caught) == 1


@pytest.mark.parametrize("format", ["coco", "yolo", "tfrecord"], indirect=True)
def test_keypoints_keep_their_pairs(tmp_path, format):
    points = [[[12, 12, 2], [0, 0, 0], [28, 12, 1]]]
    sample = ow.Sample(noise(), boxes=[BOX], keypoints=points, keypoint_pairs=[(0, 2)])
    assert not ow.write_dataset([sample], tmp_path, format, classes=["face"]).lost
    back = ow.read_dataset(tmp_path)[0]
    np.testing.assert_allclose(back.keypoints, points, atol=1e-3)
    assert back.keypoint_pairs == ((0, 2),)


@pytest.mark.parametrize(
    ("format", "field", "value"),
    [
        ("yolo", "rotated_boxes", [[50, 40, 30, 10, 0.5]]),
        ("coco", "densepose", [[[20, 20, 3, 0.25, 0.5]]]),
        ("tfrecord", "densepose", [[[20, 20, 3, 0.25, 0.5]]]),
        ("tfrecord", "weights", [0.5]),
        ("tfrecord", "image_labels", [0]),
        ("voc", "difficult", [True]),
        ("voc", "semantic", noise()[..., 0]),
        ("recordio", "extras", [[4, 5]]),
    ],
    indirect=["format"],
)
def test_fields_that_a_format_holds(tmp_path, format, field, value):
    sample = ow.Sample(noise(), boxes=[BOX], **{field: value})
    assert not ow.write_dataset([sample], tmp_path, format, classes=["a"]).lost
    np.testing.assert_allclose(getattr(ow.read_dataset(tmp_path)[0], field), value, atol=1e-3)


def test_augmented_samples(data, tmp_path):
    pipe = ow.Pipeline([ow.HorizontalFlip(p=1), ow.Resize((40, 50))])
    ow.write_dataset(
        (pipe(data[0]) for _ in range(2)), tmp_path / "a", "coco", classes=data, quality=None
    )
    back = ow.read_dataset(tmp_path / "a")
    assert (back[1].image == pipe(data[0]).image).all()
    np.testing.assert_allclose(back[1].boxes, pipe(data[0]).boxes, atol=1e-3)
    assert back.id_of(0) != back.id_of(1)
    with pytest.raises(ValueError, match="Normalize"):
        ow.write_dataset([ow.Normalize()(data[0])], tmp_path / "b", "coco", classes=data)


def test_a_turned_image_is_stored_upright(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(noise()).save(file := io.BytesIO(), "JPEG", exif=exif)
    ow.write_dataset([ow.Sample(file.getvalue())], tmp_path, "coco", classes=[])
    with Image.open(tmp_path / "images/image.jpg") as stored:
        assert (stored.size, dict(stored.getexif())) == ((HEIGHT, WIDTH), {})


def test_nothing_is_overwritten_unasked(data, tmp_path):
    written(data, tmp_path / "out", "yolo")
    lay_out(tmp_path, {"out/notes.md": "mine", "other/images/x.jpg": None})
    with pytest.raises(ow.DataError, match="overwrite=True"):
        written(data, tmp_path / "out", "coco")
    written(data[:1], tmp_path / "out", "coco", overwrite=True)
    assert sorted(p.name for p in tmp_path.glob("out/[!.]*")) == [
        "images",
        "instances.json",
        "notes.md",
    ]
    assert len(read(tmp_path / "out")) == 1
    with pytest.raises(ow.DataError, match="did not write"):
        written(data, tmp_path / "other", "coco", overwrite=True)
    assert (tmp_path / "other/images/x.jpg").exists()


def test_a_failure_leaves_what_was_there(data, tmp_path, format):
    def failing():
        yield data[0]
        raise KeyboardInterrupt

    written(data, tmp_path / "old", format)
    before = sorted(tmp_path.rglob("*"))
    for folder in ("old", "new"):
        with pytest.raises(KeyboardInterrupt):
            written(failing(), tmp_path / folder, format, classes=data, overwrite=True)
    assert sorted(tmp_path.rglob("*")) == before


@pytest.mark.slow
def test_a_killed_writer_leaves_no_dataset(data, tmp_path):
    code = """if True:
        import os, sys, onewarp as ow
        sample = ow.Sample(open(sys.argv[2], "rb").read(), boxes=[[1, 1, 5, 5]])
        kill = lambda: os._exit(9)
        ow.write_dataset([sample] * 2, sys.argv[1], "yolo", classes=["a"], progress=kill)
    """
    assert subprocess.run([sys.executable, "-c", code, tmp_path, data[0].path]).returncode == 9
    with pytest.raises(ow.DataError, match="holds no dataset"):
        ow.read_dataset(tmp_path)
    assert written(data, tmp_path, "yolo").images == 3


def test_no_name_leaves_the_folder(tmp_path, format):
    names = [
        "../../up.jpg",
        str(tmp_path / "root.jpg"),
        "..\\..\\w.jpg",
        "..",
        "A.jpg",
        "a.png",
        "a_1",
    ]
    names += ["nul.jpg", "classes.jpg", "x" * 999, "a\0b\n.jpg", "\udcff"]
    samples = [ow.Sample(noise(), boxes=[BOX], meta={"filename": name}) for name in names]
    ow.write_dataset(samples, tmp_path / "a/b", format, classes=["../../c"])
    assert [os.listdir(tmp_path), os.listdir(tmp_path / "a")] == [["a"], ["b"]]
    assert objects_of(ow.read_dataset(tmp_path / "a/b", strict=True)) == [
        [("../../c", *BOX)]
    ] * len(names)
    with pytest.raises(ValueError, match="split's name"):
        ow.write_dataset({"../x": samples}, tmp_path / "c", format, classes=["c"])


def test_recordio_escapes_its_magic_word(tmp_path):
    comment = bytes.fromhex("0a23d7ce") * 2 + b"."
    Image.fromarray(noise()).save(file := io.BytesIO(), "JPEG", comment=comment * 4)
    ow.write_dataset([ow.Sample(file.getvalue(), boxes=[BOX])], tmp_path, "recordio", classes=["a"])
    assert (tmp_path / "data.rec").read_bytes()[7] >> 5 == 1
    assert ow.datasets.image_file(ow.read_dataset(tmp_path)[0])[0] == file.getvalue()


def test_pycocotools_reads_our_labels_and_scores_our_results(data, tmp_path):
    ow.write_dataset(data, tmp_path, "coco")
    coco = pytest.importorskip("pycocotools.coco").COCO(tmp_path / "instances.json")
    assert (coco.annToMask(coco.anns[2]) == RING).all()
    assert coco.anns[1]["area"] == 400
    back = ow.read_dataset(tmp_path, crowd=False)
    seen = [ow.Letterbox(200)(sample) for sample in back]
    found = [
        s.to_source(boxes=s.boxes, masks=s.masks, labels=s.labels, scores=s.weights) for s in seen
    ]
    results = coco.loadRes(json.loads(json.dumps(ow.coco_results(found, back))))
    for kind in ("bbox", "segm"):
        scorer = pytest.importorskip("pycocotools.cocoeval").COCOeval(coco, results, kind)
        for step in (scorer.evaluate, scorer.accumulate, scorer.summarize):
            step()
        assert scorer.stats[0] > 0.95


def test_torchvision_reads_our_voc(data, tmp_path):
    datasets = pytest.importorskip("torchvision.datasets")
    written(data[:1], tmp_path / "VOCdevkit/VOC2012", "voc")
    ((image, target),) = datasets.VOCDetection(tmp_path)
    first = target["annotation"]["object"][0]
    assert (image.size, first["name"]) == ((WIDTH, HEIGHT), "no")
    assert first["bndbox"] == {"xmin": "11", "ymin": "11", "xmax": "30", "ymax": "40"}


def test_supervision_reads_our_yolo(data, tmp_path):
    reader = pytest.importorskip("supervision").DetectionDataset.from_yolo
    written(data, tmp_path, "yolo")
    theirs = reader(
        *(str(tmp_path / name) for name in ("images/train", "labels/train", "data.yaml"))
    )
    found = theirs.annotations[str(tmp_path / "images/train/a.jpg")]
    assert (theirs.classes, found.class_id.tolist()) == (CLASSES, [2, 0])
    np.testing.assert_allclose(found.xyxy, data[0].boxes, atol=1)
    assert (found.mask[1] & RING).sum() > 0.85 * (found.mask[1] | RING).sum()


def test_the_tfrecord_package_reads_our_records(data, tmp_path):
    reader = pytest.importorskip("tfrecord.reader")
    written(data, tmp_path, "tfrecord")
    first, *others = reader.tfrecord_loader(str(tmp_path / "data.record"), None)
    assert (len(others), first["image/object/class/label"].tolist()) == (2, [3, 1])
    np.testing.assert_allclose(first["image/object/bbox/xmin"], data[0].boxes[:, 0] / WIDTH)
