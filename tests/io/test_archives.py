"""Zip and tar files, shards and Parquet, read where they lie."""

import io
import json
import pickle
import shutil
import tarfile
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from loaders import bits
from scenery import noise

import onewarp as ow
from onewarp.codecs import lossless
from onewarp.io.places import source_at
from onewarp.io.sources import fetch


def same(data, wanted):
    assert data.classes == wanted.classes and not data.problems
    assert bits(ow.Loader(data, batch_size=4, workers=0)) == bits(
        ow.Loader(wanted, batch_size=4, workers=0)
    )


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar"])
@pytest.mark.parametrize("format", ["coco", "yolo", "voc", "recordio", "webdataset"])
def test_an_archive_reads_as_its_folder_does(format, kind, home, tmp_path):
    archive = shutil.make_archive(tmp_path / "export", kind, home / "bucket", format)
    data = pickle.loads(pickle.dumps(ow.read_dataset(archive)))
    same(data, ow.read_dataset(home / "bucket" / format))
    assert data[0].path.startswith(archive) and len(list(tmp_path.iterdir())) == 1


def test_only_the_images_may_be_in_an_archive(home, tmp_path):
    archive = shutil.make_archive(tmp_path / "train", "zip", home / "bucket/coco", "images")
    labels = shutil.copy(home / "bucket/coco/instances.json", tmp_path)
    same(ow.read_dataset(labels, images=archive), ow.read_dataset(home / "bucket/coco"))


def test_a_tar_follows_its_links_and_never_leads_outside(tmp_path):
    for tar_name, target in ("a.tar", "in/a.txt"), ("b.tar", "../out.txt"):
        with tarfile.open(tmp_path / tar_name, "w") as tar:
            (info := tarfile.TarInfo("./in/a.txt")).size = 2
            tar.addfile(info, io.BytesIO(b"hi"))
            info = tarfile.TarInfo("link.txt")
            info.type, info.linkname = tarfile.SYMTYPE, target
            tar.addfile(info)
    assert fetch(source_at(f"{tmp_path}/a.tar/link.txt")) == b"hi"
    with pytest.raises(ow.DataError, match="leads outside"):
        source_at(f"{tmp_path}/b.tar/link.txt")


def test_a_member_that_unpacks_past_the_limit_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=2) as archive:
        archive.writestr("labels.json", bytes(2**26 + 1))
    with pytest.raises(ow.DataError, match=r"labels\.json unpacks to .* past the limit"):
        ow.read_dataset(tmp_path / "a.zip/labels.json", format="coco")


def test_an_archive_that_was_replaced_serves_no_other_image(home, tmp_path):
    data = ow.read_dataset(shutil.make_archive(tmp_path / "a", "tar", home / "bucket/coco"))
    shutil.make_archive(tmp_path / "a", "tar", home / "bucket/voc")
    with pytest.raises(ow.ReadError, match="open the dataset again"):
        data[1].image  # noqa: B018


@settings(max_examples=60)
@given(
    st.sampled_from(["zip", "deflated.zip", "tar"]),
    st.integers(0, 5000),
    st.integers(0, 5000),
    st.integers(0, 1500),
)
def test_members_read_as_slices_and_damage_is_named(tmp_path_factory, kind, start, stop, place):
    content, path = (noise(30, 40) // 64).tobytes(), tmp_path_factory.mktemp("m") / f"a.{kind}"
    if kind == "tar":
        with tarfile.open(path, "w") as tar:
            (info := tarfile.TarInfo("m")).size = len(content)
            tar.addfile(info, io.BytesIO(content))
    else:
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED if "." in kind else 0) as archive:
            archive.writestr("m", content)
    assert fetch(source_at(f"{path}/m"), start, stop) == content[start:stop]
    damaged = bytearray(path.read_bytes())
    damaged[place % 512 if kind == "tar" else -place % len(damaged)] ^= 255
    path.with_stem("b").write_bytes(damaged)
    try:
        assert fetch(source_at(f"{path.with_stem('b')}/m")) == content
    except (ow.DataError, ow.ReadError) as error:
        assert str(path.with_stem("b")) in str(error)


def test_shards_keep_every_label_and_open_in_webdataset(tmp_path):
    ring = np.zeros((1, 48, 64), bool)
    ring[0, 5:30, 5:30], ring[0, 10:20, 10:20] = True, False
    common = {"keypoints": [[[6, 6, 2], [9, 9, 1]]], "crowd": [False], "semantic": ring[0] * 300}
    rows = [
        {"image": noise(48, 64), "masks": ring, "labels": ["b"], **common},
        {
            "image": noise(48, 64) * np.uint16(9),
            "polygons": [[[1, 1, 30, 2, 9, 20]]],
            "labels": ["a"],
            **common,
        },
        {"image": noise(48, 64, 1), "semantic": ring[0] * 1},
    ]
    data = ow.from_rows(rows, keypoint_pairs=[(0, 1)])
    ow.write_dataset(
        {"train": data, "val": data[:1]}, tmp_path / "out", "webdataset", shards=2, quality=None
    )
    (tmp_path / "out/classes.txt").unlink()
    for back in (
        ow.read_dataset(tmp_path / "out", split="train"),
        ow.read_dataset(tmp_path / "out/train-{000000..000001}.tar"),
    ):
        assert back.classes == data.classes and back[0].keypoint_pairs == data[0].keypoint_pairs
        for got, wanted in zip(back, data, strict=True):
            for name in "image", "boxes", "labels", "masks", "keypoints", "semantic":
                assert np.array_equal(getattr(got, name), getattr(wanted, name)), name
    webdataset = pytest.importorskip("webdataset")
    shard = webdataset.WebDataset(str(tmp_path / "out/val-000000.tar"), shardshuffle=False)
    ((image, labels),) = shard.decode("rgb8").to_tuple("png", "json")
    assert np.array_equal(image, data[0].image) and labels["boxes"] == data[0].boxes.tolist()


def test_another_tools_shards_must_name_their_boxes(tmp_path):
    labels = {"objects": [{"bbox": [1, 2, 10, 20], "category": "cat"}]}
    with tarfile.open(tmp_path / "s.tar", "w") as tar:
        for name, content in (
            ("x.png", lossless(noise(48, 64))[0]),
            ("x.json", json.dumps(labels).encode()),
        ):
            (info := tarfile.TarInfo(name)).size = len(content)
            tar.addfile(info, io.BytesIO(content))
    with pytest.raises(ow.DataError, match="pass box_format"):
        ow.read_dataset(tmp_path / "s.tar")
    data = ow.read_dataset(tmp_path / "s.tar", box_format="xywh")
    assert data.classes == ["cat"] and data[0].boxes.tolist() == [[1, 2, 11, 22]]


@pytest.mark.parametrize(
    "options",
    [{}, {"use_dictionary": False}, {"compression": "none"}, {"compression": "zstd"},
     {"data_page_version": "2.0", "use_dictionary": False}],
)  # fmt: skip
def test_parquet_gives_any_row_alone(options, tmp_path):
    pyarrow, parquet = map(pytest.importorskip, ("pyarrow", "pyarrow.parquet"))
    images = [noise(120, 130, n % 7) // (1 + n % 7 * 40) for n in range(10)]
    rows = [
        {
            "image": {"bytes": lossless(image)[0], "path": None},
            "objects": {"bbox": [[n, 1, 5, 5]], "category": [n % 2]},
        }
        for n, image in enumerate(images)
    ]
    features = {"objects": {"category": {"feature": {"names": ["cat", "dog"]}}}}
    table = pyarrow.Table.from_pylist(
        rows, metadata={"huggingface": json.dumps({"info": {"features": features}})}
    )
    parquet.write_table(
        table, tmp_path / "train-00000-of-00001.parquet", row_group_size=8, **options
    )
    data = ow.read_dataset(tmp_path, box_format="xywh")
    assert data.classes == ["cat", "dog"]
    for n in np.random.default_rng(0).permutation(10):
        assert np.array_equal(data[n].image, images[n]) and data[n].boxes[0, 0] == n


@pytest.mark.slow
def test_hugging_face_rows_may_name_images_in_an_archive(home, tmp_path):
    datasets = pytest.importorskip("datasets")
    wanted = ow.read_dataset(home / "bucket/coco")
    archive = shutil.move(
        shutil.make_archive(tmp_path / "a", "zip", home / "bucket/coco"), tmp_path / "3fa9"
    )
    paths = [
        f"zip://images/{wanted.name_of(1)}::{archive}",
        "zip://a.jpg::http://127.0.0.1:9/a.zip",
    ]
    columns = {
        "image": [{"bytes": None, "path": path} for path in paths],
        "bbox": [[[1, 1, 9, 9]]] * 2,
    }
    with pytest.warns(ow.DataWarning, match="did not name"):
        data = ow.from_huggingface(datasets.Dataset.from_dict(columns), box_format="xyxy")
    assert np.array_equal(data[0].image, wanted[1].image)
