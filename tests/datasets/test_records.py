"""TFRecord, RecordIO and protobuf's text format."""

import gzip
import io
import pickle
import struct
import subprocess
import sys
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from labelfiles import BOX, kinds_of, lay_out, objects_of, read
from PIL import Image
from scenery import HEIGHT, WIDTH, noise

import onewarp as ow
from onewarp.datasets.formats.tfrecord_files import checksum, framed
from onewarp.datasets.prototext import Word, parse_prototext

pytest.importorskip("google.protobuf")

LABEL_MAP = """item { name: "/m/1" id: 3 display_name: "cat" }  # a comment
item: < id: 7, name: 'd' "og" >"""
MAGIC = bytes.fromhex("0a23d7ce")


def png(array):
    Image.fromarray(array).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, content):
    return varint(number << 3 | 2) + varint(len(content)) + content


def example(changes=None):
    """A tf.Example of one cat, encoded by hand, with its numbers not packed."""
    sides = zip(("xmin", "ymin", "xmax", "ymax"), (0.1, 0.125, 0.3, 0.5), strict=True)
    features = {f"object/bbox/{side}": [value] for side, value in sides}
    features |= {"encoded": [png(noise())], "object/class/label": [3], **(changes or {})}
    entries = b""
    for key, values in features.items():
        if values and isinstance(values[0], float):
            feature = field(2, b"".join(b"\x0d" + struct.pack("<f", value) for value in values))
        elif values and isinstance(values[0], int):
            feature = field(3, b"".join(b"\x08" + varint(value) for value in values))
        else:
            feature = field(1, b"".join(field(1, value) for value in values))
        entries += field(1, field(2, feature) + field(1, f"image/{key}".encode()))
    return framed(field(1, entries))


def records(folder, content, **options):
    return read(lay_out(folder, {"set.record": content, "map.pbtxt": LABEL_MAP}), **options)


def test_the_checksum_is_crc32c():
    crc = 0xE3069283  # the published check value
    assert checksum(b"123456789") == struct.pack(
        "<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) % 2**32
    )


def test_every_key(tmp_path):
    mask, plane = np.zeros((HEIGHT, WIDTH), np.uint8), noise()[..., 0]
    mask[10:40, 10:30] = 1
    objects = {
        "class/text": [b"dog"], "weight": [0.5], "is_crowd": [1], "difficult": [1], "group_of": [1],
        "area": [600.0], "mask": [png(mask)], "mask/weight": [0.25], "track/label": [9],
        "keypoint/x": [0.2, 0.25, np.nan], "keypoint/y": [0.25, 0.25, np.nan],
        "keypoint/visibility": [1, 0, 2], "keypoint/z": [1.0, 2.0, 3.0],
        "keypoint/z/weights": [1.0, 0.0, 0.5], "class/multiclass_scores": [0.25, 0.75],
        "densepose/num": [1], "densepose/part_index": [0], "densepose/x": [0.2],
        "densepose/y": [0.25], "densepose/u": [0.5], "densepose/v": [0.75],
    }  # fmt: skip
    whole = {
        "filename": [b"a.png"], "source_id": [b"42"], "key/sha256": [b"ab"], "format": [b"jpeg"],
        "height": [1], "width": [1], "additional_channels/encoded": [png(plane), png(mask)],
        "class/text": [b"/m/1"], "class/confidence": [0.5], "neg_category_ids": [7],
        "not_exhaustive_category_ids": [3], "context_features": [1.0, 2.0, 3.0, 4.0],
        "context_feature_length": [2], "unknown": [1],
    }  # fmt: skip
    data = records(
        tmp_path, example({f"object/{k}": v for k, v in objects.items()} | whole) + example()
    )
    assert (data.classes, data.category_ids, data.problems) == (["cat", "dog"], [3, 7], [])
    sample = data[0]
    columns = sample.objects.columns
    assert {name: np.round(column[0] + 0.0, 3).tolist() for name, column in columns.items()} == {
        "boxes": BOX, "labels": 1, "weights": 0.5, "crowd": True, "difficult": True,
        "group_of": True, "area": 600, "mask_weights": 0.25, "track_ids": 9, "visible": 1,
        "keypoints": [[20, 20, 1], [0, 0, 0], [0, 0, 0]], "keypoint_depths": [1, 2, 3],
        "keypoint_depth_weights": [1, 0, 0.5], "class_scores": [0.25, 0.75], "outlined": True,
        "densepose": [[20, 20, 1, 0.5, 0.75]],
    }  # fmt: skip
    assert (sample.masks[0] == mask).all() and (sample.image == noise()).all()
    assert (sample.extra_channels == np.dstack([plane, mask])).all()
    assert (sample.image_labels.tolist(), sample.image_scores.tolist()) == ([0], [0.5])
    meta = dict(sample.meta)
    assert meta.pop("context_features").tolist() == [[1, 2], [3, 4]]
    assert meta == {
        "image_id": 0, "filename": "a.png", "source_id": "42", "sha256": "ab",
        "neg_category_ids": [7], "not_exhaustive_category_ids": [3],
    }  # fmt: skip
    assert (data[1].weights[0], data[1].mask_weights[0], data[1].masks.any()) == (1, 1, False)


def test_unknown_classes_are_reported(tmp_path):
    data = records(
        tmp_path, example({"object/class/text": [b"emu"]}) + example({"object/class/label": [4]})
    )
    assert (objects_of(data), kinds_of(data)) == ([[], []], ["class", "class"])


def test_classes_without_a_label_map(tmp_path):
    lay_out(
        tmp_path,
        {"n": example(), "t": example({"object/class/label": [], "object/class/text": [b"emu"]})},
    )
    assert objects_of(ow.read_dataset(tmp_path / "n")) == [[("3", *BOX)]]
    with pytest.warns(ow.DataWarning, match="label_map="):
        assert objects_of(ow.read_dataset(tmp_path / "t")) == [[("emu", *BOX)]]


@pytest.mark.parametrize(
    "pack", [zlib.compress, lambda b: gzip.compress(b[:99]) + gzip.compress(b[99:])]
)
@pytest.mark.slow
def test_compressed_records_outlive_the_process_that_opened_them(tmp_path, pack):
    content = example() + example({"encoded": [png(noise(seed=1))]})
    assert (records(tmp_path, pack(content))[1].image == noise(seed=1)).all()
    code = "import onewarp as ow, pickle, sys\n"
    code += "pickle.dump(ow.read_dataset(sys.argv[1]), sys.stdout.buffer)"
    done = subprocess.run([sys.executable, "-c", code, tmp_path], capture_output=True, check=True)
    assert (pickle.loads(done.stdout)[1].image == noise(seed=1)).all()
    with pytest.raises(ow.DataError, match=r"set\.record, the record at byte \d+"):
        records(tmp_path / "cut", pack(content)[:-500])


def test_damaged_records_are_named_by_offset(tmp_path):
    one = example()
    flipped = one[:500] + bytes([one[500] ^ 1]) + one[501:]
    for bad in (flipped, framed(b"\xff" * 9), example({"object/bbox/xmax": [0.3, 0.4]})):
        data = records(tmp_path, one + bad + one)
        assert (len(data), data.problems[0].annotation) == (2, f"the record at byte {len(one)}")
    for bad in (one[:-9], b"\1" + one[1:]):
        with pytest.raises(ow.DataError, match=rf"set\.record, the record at byte {len(one)}"):
            records(tmp_path, one + bad)


def test_shards(tmp_path):
    lay_out(tmp_path, {f"train.record-0000{n}-of-00003": example() for n in (0, 2)})
    data = read(tmp_path / "train.record-?????-of-00003")
    assert (len(data), data.problems[0].cause) == (2, "only 2 of its 3 shards are there")


@pytest.mark.parametrize("item", ["id: -1 name: 'a'", "id: 0 name: 'a'", "name: 'a'"])
def test_bad_label_maps(tmp_path, item):
    with pytest.raises(ow.DataError, match=r"m\.pbtxt gives 'a' the id"):
        read(lay_out(tmp_path, {"a.record": example(), "m.pbtxt": f"item {{ {item} }}"}))


def test_the_text_format():
    text = """a: [1, -2.5e1, .5f, 0x10]; b { c: TRUE c: "\\303\\251\\n#" }, b: [{}, <d: -inf>]"""
    message = parse_prototext(text)
    inner = [{"c": ["TRUE", "é\n#"]}, {}, {"d": [-np.inf]}]
    assert message == {"a": [1, -25, 0.5, 16], "b": inner}
    assert [type(value) for value in message["b"][0]["c"]] == [Word, str]
    for bad in ("a: 1\nb {", "a: 1\nb: 'c", "a: 1\n}", "a: 1\nb 2", "\n" + "a {" * 100):
        with pytest.raises(ow.DataError, match="the text, line 2"):
            parse_prototext(bad)


@given(
    st.text(st.characters(codec="utf-8")),
    st.integers(-(2**63), 2**63 - 1),
    st.floats(allow_nan=False),
)
def test_the_text_format_reads_what_protobuf_prints(text, whole, real):
    from google.protobuf.descriptor_pb2 import UninterpretedOption

    message = UninterpretedOption(
        identifier_value=text, negative_int_value=whole, double_value=real
    )
    parsed = parse_prototext(str(message))
    assert list(parsed.values()) == [[text], [whole], [real]]


def rec_record(key, label, image):
    payload = struct.pack(f"<IfQQ{len(label)}f", len(label), 0, key, 0, *label) + image
    return MAGIC + struct.pack("<I", len(payload)) + payload + bytes(-len(payload) % 4)


def test_recordio_sources(tmp_path):
    image, row = png(noise()), [0.1, 0.125, 0.3, 0.5]
    first, second = rec_record(5, [2, 5, 1, *row], image), rec_record(9, [2, 5, *[-1] * 5], image)
    lay_out(tmp_path, {"a.rec": first + second})
    assert objects_of(ow.read_dataset(tmp_path, strict=True)) == [[("1", *BOX)], []]
    lines = "".join(f"{key}\t2\t5\t0\t{'	'.join(map(str, row))}\tx.jpg\n" for key in (5, 9))
    lay_out(tmp_path, {"a.idx": f"9\t{len(first)}\r\n5\t0\r\n", "other.lst": lines})
    data = ow.read_dataset(tmp_path, labels=tmp_path / "other.lst", classes=["cat"])
    assert ([s.meta["image_id"] for s in data], objects_of(data)) == ([9, 5], [[("cat", *BOX)]] * 2)


@pytest.mark.parametrize("line", ["1;2;5;0;0;0;1;1;a.jpg", "# my boxes"])
def test_a_line_of_a_list_without_numbers_is_a_problem(tmp_path, line):
    lay_out(tmp_path, {"a.lst": f"0\t2\t5\t0\t0\t0\t1\t1\ta.jpg\n{line}", "a.jpg": None})
    data = read(tmp_path / "a.lst")
    assert len(data) == 1
    assert "line 2: it is not a key, a label and a path" in str(*data.problems)


def test_damaged_recordio(tmp_path):
    one = rec_record(0, [2, 5, 0, 0, 0, 1, 1], png(noise()))
    data = read(lay_out(tmp_path, {"a.rec": one + rec_record(1, [2, 5, 0, 0], png(noise()))}))
    assert (len(data), data.problems[0].annotation) == (1, f"the record at byte {len(one)}")
    with pytest.raises(ow.DataError, match=rf"a\.rec, the record at byte {len(one)}"):
        read(lay_out(tmp_path, {"a.rec": one + one[:-40]}))
    with pytest.raises(ow.DataError, match="mixes labels"):
        read(
            lay_out(
                tmp_path, {"a.rec": one + rec_record(1, [2, 6, 0, 0, 0, 1, 1, 0], png(noise()))}
            )
        )
