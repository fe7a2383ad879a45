"""Datasets behind URLs, on servers that these tests start."""

import collections
import json
import pickle
import shutil
import traceback
from datetime import timedelta

import numpy as np
import pytest
import servers
import tifffile
from loaders import bits
from PIL import Image
from scenery import noise

import onewarp as ow
from onewarp.io import remote

pytest.importorskip("obstore")
MOSAIC = ow.Pipeline([ow.Mosaic(32), ow.HorizontalFlip()])
QUICK = {
    "retry_config": {
        "max_retries": 2,
        "backoff": {
            "init_backoff": timedelta(milliseconds=1),
            "max_backoff": timedelta(milliseconds=5),
            "base": 2,
        },
    }
}


@pytest.fixture(scope="module")
def s3_port(home):
    if not shutil.which("rclone"):
        pytest.skip("needs rclone")
    with servers.s3(home) as port:
        yield port


@pytest.fixture
def s3(s3_port, monkeypatch):
    monkeypatch.setattr(remote, "FIRST_PAUSE", 0.001)
    with servers.proxy(s3_port) as proxy:
        proxy.options = {**servers.KEYS, "endpoint": proxy.url, **QUICK}
        proxy.open = lambda path, **more: ow.read_dataset(
            f"s3://bucket/{path}", storage_options=proxy.options | more
        )
        yield proxy


@pytest.fixture
def web(home):
    with (
        servers.serving(servers.Ranged, home) as server,
        servers.proxy(server.server_port) as proxy,
    ):
        yield proxy


def epoch(data, pipe=None, workers=0, **options):
    with ow.Loader(data, pipe, batch_size=4, workers=workers, **options) as loader:
        return bits(loader)


def images_asked(proxy):
    asked = [path for _, path, _ in proxy.requests if path.endswith((".jpg", ".png"))]
    proxy.requests.clear()
    return collections.Counter(asked)


@pytest.mark.parametrize("format", ["coco", "yolo", "voc", "recordio", "webdataset"])
def test_a_bucket_gives_the_bits_of_a_local_copy(format, s3, home):
    data = s3.open(format)
    assert epoch(data, MOSAIC) == epoch(ow.read_dataset(home / "bucket" / format), MOSAIC)
    assert not data.problems and data[0].path.startswith("s3://bucket/")


@pytest.mark.parametrize("options", [{"workers": 2}, {"partners": "dataset"}, {"read_ahead": 3000}])
def test_however_it_is_loaded_and_after_a_resume(options, s3, home):
    wanted = epoch(ow.read_dataset(home / "bucket/coco"), MOSAIC, **options)
    first, second = (
        ow.Loader(s3.open("coco"), MOSAIC, batch_size=4, **{"workers": 0} | options) for _ in "12"
    )
    with first, second:
        assert bits([next(iter(first))]) == wanted[:1]
        second.load_state_dict(first.state_dict())
        assert bits(second) == wanted[1:]


def test_each_image_is_fetched_once_and_only_when_it_is_needed(s3, tmp_path):
    loader = ow.Loader(s3.open("coco"), MOSAIC, batch_size=4, workers=0, cache=tmp_path)
    assert not images_asked(s3)
    state = loader.state_dict()
    assert not s3.requests and "dummy" not in repr((state, loader.data, loader.data[1]))
    bits(loader)
    assert list(images_asked(s3).values()) == [1] * 12
    bits(loader)
    assert not s3.requests
    epoch(s3.open("coco"), cache=tmp_path)
    assert not images_asked(s3)


def test_the_coming_batches_are_read_before_the_first_is_served(s3):
    loader = ow.Loader(s3.open("coco"), batch_size=2, workers=0)
    next(batches := iter(loader))
    for each in loader.builder._reader._foreseen:
        for read in each.wishes.reads:
            read.future.result()
    assert len(images_asked(s3)) == 12
    assert len(list(batches)) == 5 and not s3.requests


def test_a_changed_object_is_noticed_when_the_dataset_is_next_opened(s3, home, tmp_path):
    local = ow.read_dataset(shutil.copytree(home / "bucket/coco", home / "bucket/changed"))
    before = epoch(s3.open("changed"), cache=tmp_path)
    shutil.copy(local[1].path, local[2].path)
    assert epoch(s3.open("changed"), cache=tmp_path) == epoch(local) != before


def test_a_listing_of_several_pages_is_whole(s3, home):
    (folder := home / "bucket/many").mkdir()
    for n in range(1005):
        (folder / f"{n}.txt").touch()
    with ow.io.places.Places(s3.options) as places:
        assert len(places.folder(places.named("s3://bucket/many")).files()) == 1005


@pytest.mark.parametrize(
    "fault, said", [(503, "503"), (429, "429"), ("cut", "body"), ("stall", "timeout")]
)
def test_a_failure_is_tried_again_and_then_raised_as_what_it_is(fault, said, s3, home):
    data = s3.open("coco", client_options={"read_timeout": "200ms"} if fault == "stall" else {})[
        1:2
    ]
    failures = [fault]
    s3.fault = lambda path: failures.pop() if failures else None
    assert epoch(data, on_error="skip") == epoch(ow.read_dataset(home / "bucket/coco")[1:2])
    s3.fault = lambda path: fault
    with pytest.raises(ow.ReadError, match=said):
        epoch(data, on_error="skip")


def test_credentials_come_from_the_usual_places_and_are_never_shown(s3, monkeypatch, tmp_path):
    with pytest.raises(ow.ReadError, match="credentials") as raised:
        s3.open("coco", secret_access_key="wrong" + "-secret")
    assert "wrong-secret" not in "".join(traceback.format_exception(raised.value))
    (tmp_path / "keys").write_text(
        "[default]\n" + "".join(f"aws_{k} = {v}\n" for k, v in servers.KEYS.items())
    )
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(tmp_path / "keys"))
    monkeypatch.setenv("AWS_ENDPOINT_URL", s3.url)
    assert len(pickle.loads(pickle.dumps(ow.read_dataset("s3://bucket/coco")))[0].image) == 48


@pytest.mark.parametrize("scheme", ["gs", "az"])
def test_other_clouds_are_listed_page_by_page(scheme, home):
    with servers.serving(servers.Buckets, home) as server:
        options = {
            "gs": {"base_url": server.url, "bearer_token": "dummy", "skip_signature": True},
            "az": {"endpoint": server.url, "account_name": "dummy", "account_key": "ZHVtbXk="},
        }
        data = ow.read_dataset(f"{scheme}://bucket/yolo", storage_options=options[scheme])
        assert epoch(data) == epoch(ow.read_dataset(home / "bucket/yolo"))


def test_class_maps_are_fetched_with_their_images(s3, home):
    for name in "images", "masks":
        (home / "bucket/maps" / name).mkdir(parents=True)
    Image.fromarray(noise(48, 64)).save(home / "bucket/maps/images/a.jpg")
    Image.fromarray(np.eye(48, 64, dtype=np.uint8) * 255).save(home / "bucket/maps/masks/a.png")
    (batch,) = ow.Loader(s3.open("maps"), batch_size=1, workers=0)
    assert np.array_equal(batch.semantic[0], ow.read_dataset(home / "bucket/maps")[0].semantic)


@pytest.mark.slow
def test_spawned_workers_read_a_bucket_too(s3, home, monkeypatch):
    monkeypatch.setattr("multiprocessing.get_start_method", lambda allow_none=False: "spawn")
    assert epoch(s3.open("coco"), workers=1) == epoch(ow.read_dataset(home / "bucket/coco"))


def test_a_label_file_cannot_name_a_host(web, tmp_path):
    image = {"id": 1, "file_name": f"{web.url}/bucket/a.jpg", "height": 48, "width": 64}
    (tmp_path / "a.json").write_text(
        json.dumps({"images": [image], "annotations": [], "categories": []})
    )
    with pytest.warns(ow.DataWarning), pytest.raises(ow.DataError):
        ow.read_dataset(tmp_path / "a.json")[0].image  # noqa: B018
    assert not web.requests


def test_a_server_that_lists_nothing_serves_coco_and_rows(web, home):
    local = ow.read_dataset(home / "bucket/coco")
    assert epoch(ow.read_dataset(f"{web.url}/bucket/coco/instances.json")) == epoch(local)
    address = web.url.replace("//", "//me:my-word@")
    data = ow.from_rows(
        [{"image": f"{address}/bucket/coco/images/{local.name_of(1)}?token=my-token"}]
    )
    assert np.array_equal(data[0].image, local[1].image) and "my-" not in data[0].path
    _, path, headers = web.requests[-1]
    assert path.endswith("?token=my-token") and headers["Authorization"].startswith("Basic")


@pytest.mark.parametrize("path", ["bucket/yolo", "yolo.zip"])
def test_pythons_own_server_serves_folders_and_archives(path, home, monkeypatch):
    monkeypatch.setattr(remote, "SMALL", 10_000)
    shutil.make_archive(home / "yolo", "zip", home / "bucket/yolo")
    with servers.serving(servers.Quiet, home) as server:
        assert epoch(ow.read_dataset(f"{server.url}/{path}")) == epoch(ow.read_dataset(home / path))


def test_tiles_of_a_remote_raster_fetch_their_own_blocks(web, home):
    array = noise(2048, 2048)
    tifffile.imwrite(home / "raster.tif", array, tile=(256, 256))
    tiles = ow.Tiles(ow.from_rows([{"image": f"{web.url}/raster.tif"}]), 256, 0)
    two = [tiles[9], tiles[30]]
    web.requests.clear()
    (batch,) = ow.Loader(two, batch_size=2, workers=0, train=False, layout="HWC")
    assert np.array_equal(batch.images[0], array[256:512, 256:512])
    spans = [range_length(headers["Range"]) for *_, headers in web.requests]
    assert spans == [256 * 256 * 3] * 2


def range_length(text):
    first, last = map(int, text.removeprefix("bytes=").split("-"))
    return last + 1 - first
