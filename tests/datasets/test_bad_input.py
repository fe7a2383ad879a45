"""Files past the limits are refused in little memory, and damaged ones never crash a reader."""

import gzip
import json
import re
import struct
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from labelfiles import BOX, coco_file, coco_text, lay_out, quietly, read
from scenery import noise, rectangle

import onewarp as ow

LENGTH = struct.pack("<Q", 2**40) + bytes.fromhex("aa3d6be4")  # with its checksum
ENTITIES = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
ALIASES = "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 10}]\n" for n in range(12))
# Each file, and what its refusal says.
REFUSED = {
    "nested.json": ('{"info": ' + "[" * 10**6, "nested past the limit"),
    "runs.json": (
        coco_text([{"segmentation": {"size": [10**6] * 2, "counts": [10**12]}}]),
        "limit",
    ),
    "long runs.json": (
        coco_text([{"segmentation": {"size": [80, 100], "counts": "o" * 10**5 + "0"}}]),
        "damaged",
    ),
    "size.json": (coco_text(images=[{"width": 10**9, "height": 10**9}]), "limit"),
    "points.json": (coco_text([{"keypoints": [1] * 30000}, *[{}] * 20000]), "limit"),
    "entities.xml": (
        f'<!DOCTYPE a [<!ENTITY e0 "x">{ENTITIES}]><annotation>&e12;</annotation>',
        "entities",
    ),
    "nested.xml": ("<annotation>" + "<a>" * 10**5, "cannot be read as XML"),
    "long.xml": (b"<annotation>" + b" " * 2**24, "limit"),
    "aliases.yaml": (f"a0: &a0 x\n{ALIASES}names: *a12", "limit"),
    "nested.yaml": ("names: " + "[" * 10**4, "limit"),
    "length.record": (LENGTH + bytes(99), "limit"),
    "zeros.record": (gzip.compress(bytes(2**20)) * 4096, "byte 0"),
    "length.rec": (bytes.fromhex("0a23d7ceffffff1f") + bytes(99), "limit"),
    "class.lst": ("0\t2\t5\t1e15\t0\t0\t1\t1\ta.jpg", "class"),
}
CAPPED = """if True:
    import json, os, resource, sys
    import numba, onewarp as ow
    used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + 2**29, used + 2**29))
    for path in sys.argv[1:]:
        try:
            print(json.dumps(repr(ow.read_dataset(path, strict=True))))
        except ow.DataError as error:
            print(json.dumps(str(error)))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap needs Linux")
@pytest.mark.slow
def test_limits_under_a_memory_cap(tmp_path):
    pytest.importorskip("google.protobuf")
    lay_out(tmp_path, {"a.jpg": None} | {name: content for name, (content, _) in REFUSED.items()})
    done = subprocess.run(
        [sys.executable, "-c", CAPPED, *REFUSED],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    for (name, (_, words)), line in zip(REFUSED.items(), done.stdout.splitlines(), strict=True):
        assert re.search(f"{name}.*{words}", json.loads(line), re.DOTALL), line


def test_a_file_cannot_steer_the_terminal(tmp_path):
    data = read(coco_file(tmp_path, [{"id": "\x1b[2J", "bbox": [0, 0, 0, 0]}]))
    assert "annotation \\x1b[2J" in str(data.problems[0])


def sound_or_refused(path):
    try:
        data = read(path)
    except ow.DataError:
        return
    for index in range(len(data)):
        try:
            sample = data[index]
        except ow.DataError:
            continue
        boxes, (height, width) = sample.boxes, sample.size
        assert (
            (boxes[:, :2] >= 0) & (boxes[:, :2] < boxes[:, 2:]) & (boxes[:, 2:] <= (width, height))
        ).all()
        assert set(sample.labels) <= set(range(len(data.classes)))
        assert (abs(sample.objects.outlines.points) < 1e8).all()


VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.integers(0, 3)
    | st.floats()
    | st.text(max_size=4),
    lambda inner: (
        st.lists(inner, max_size=8)
        | st.dictionaries(st.sampled_from(["size", "counts", "rotation", "id", "bbox"]), inner)
    ),
    max_leaves=12,
)
KEYS = "id image_id category_id bbox segmentation keypoints iscrowd attributes dp_x segments_info"


@settings(max_examples=300)
@given(
    st.lists(st.dictionaries(st.sampled_from(KEYS.split()), VALUES, max_size=3), max_size=3),
    st.dictionaries(st.sampled_from(["id", "file_name", "width", "height"]), VALUES, max_size=1),
)
def test_any_values_in_a_coco_file(tmp_path, annotations, image):
    sound_or_refused(coco_file(tmp_path, annotations, images=[image]))


@pytest.fixture(scope="module", params=["coco", "yolo", "voc", "recordio", "dota", "wider"])
def label_files(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("set")
    if request.param == "dota":
        lay_out(
            folder, {"labelTxt/a.txt": "10 10 30 10 30 40 10 40 cat 0\n" * 2, "images/a.png": None}
        )
    elif request.param == "wider":
        lay_out(folder, {"l.txt": "a.jpg\n2\n" + "10 10 20 30 0 0 0 0 0 0\n" * 2, "a.jpg": None})
    else:
        sample = ow.Sample(noise(), polygons=[[rectangle(*BOX)]] * 2)
        quietly(ow.write_dataset, [sample], folder, request.param, classes=["a"])
    return folder, sorted(p for p in folder.rglob("*.*") if p.suffix not in (".jpg", ".png"))


@settings(max_examples=150)
@given(
    st.integers(0, 99),
    st.integers(0, 400),
    st.integers(0, 4),
    st.binary(max_size=3) | st.sampled_from([b"nan", b"-", b"9e99", b"\n", b" ", b"inf"]),
)
def test_any_damage_to_a_label_file(label_files, which, start, length, insert):
    folder, paths = label_files
    sound = (path := paths[which % len(paths)]).read_bytes()
    start %= len(sound)
    path.write_bytes(sound[:start] + insert + sound[start + length :])
    try:
        sound_or_refused(folder)
    finally:
        path.write_bytes(sound)
