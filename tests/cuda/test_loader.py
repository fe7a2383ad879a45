"""`Loader(device="cuda")` gives what the CPU loader gives."""

import json
import sys

import numpy as np
import pytest
from PIL import Image
from scenery import circle, smooth

import onewarp as ow

SIZE = 48, 60


def save(path, seed=0, mode="RGB", **options):
    Image.fromarray(smooth(*SIZE, seed)).convert(mode).save(path, quality=95, **options)
    return path


def labelled(path):
    return ow.Sample(
        path,
        boxes=[[10, 8, 40, 38]],
        labels=[3],
        polygons=[[circle((25, 23), 15)]],
        semantic=np.arange(48 * 60).reshape(SIZE).astype(np.uint8),
    )


@pytest.fixture
def data(tmp_path):
    return [labelled(save(tmp_path / f"{i}.jpg", i)) for i in range(4)]


@pytest.fixture
def levels(device):
    """How far apart images may be. nvJPEG's pixels are not quite those of libjpeg-turbo."""
    return 1 if device.type == "cpu" else 16


def loaders(data, pipe=None, **options):
    options = {"batch_size": 2, "workers": 0, **options}
    return ow.Loader(data, pipe, device="cuda", **options), ow.Loader(data, pipe, **options)


def assert_alike(ours, theirs, levels):
    ours, theirs = list(ours), list(theirs)
    assert len(ours) == len(theirs) > 0
    for batch, expected in zip(ours, theirs, strict=True):
        images = batch.images.cpu().numpy()
        assert (images.shape, images.dtype) == (expected.images.shape, expected.images.dtype)
        assert np.abs(images.astype(float) - expected.images).max() <= levels
        assert batch.indices.tolist() == expected.indices.tolist()
        for name in "boxes", "labels", "masks", "semantic":
            pairs = zip(batch.field(name) or [], expected.field(name) or [], strict=True)
            assert all(a.cpu().numpy().tobytes() == b.tobytes() for a, b in pairs), name


@pytest.mark.parametrize("workers", [0, 2])
def test_labels_are_the_same_bits(gpu, data, levels, workers, torch, device):
    ours, theirs = loaders(data, ow.recipes.yolo(64), workers=workers)
    with ours, theirs:
        batches = list(ours)
        assert_alike(batches, theirs, levels)
    for tensor in batches[0].images, batches[0].boxes[0], batches[0].padded()["labels"]:
        assert isinstance(tensor, torch.Tensor) and tensor.device == device
    assert batches[0][1].image.shape == (64, 64, 3)


@pytest.mark.parametrize("workers", [0, 1])
def test_scenes_cameras(gpu, data, levels, workers, torch):
    cameras = [ow.Sample(sample.path, projection=np.eye(4)) for sample in data]
    scenes = [
        ow.Scene(
            np.ones((5, 4), np.float32),
            cameras={"front": front, "back": back},
            boxes=[[1, 2, 0, 4, 2, 1, 0.3]],
        )
        for front, back in (cameras[:2], cameras[2:])
    ]
    pipe = [ow.Affine(rotate=(-5, 5), size=40), ow.Flip3D("y")]
    (batch,), (expected,) = loaders(scenes, pipe, workers=workers)
    assert batch.images.shape == (2, 2, 3, 40, 40)
    assert (batch.images.cpu() - torch.tensor(expected.images).float()).abs().max() <= levels
    for name in "projections", "boxes", "points":
        assert (
            getattr(batch, name)[1].cpu().numpy().tobytes() == getattr(expected, name)[1].tobytes()
        )
    assert batch[1].cameras["back"].image.shape == (40, 40, 3)


def test_a_scene_without_cameras(gpu):
    (batch,), _ = loaders([ow.Scene(np.ones((5, 4), np.float32))])
    assert batch.images is None and batch.points[0].sum().item() == 20


def test_a_groups_files_are_decoded_once(gpu, data, monkeypatch):
    from onewarp.render.cuda import device

    counts, decode = [], device.decode_jpeg
    monkeypatch.setattr(
        device,
        "decode_jpeg",
        lambda files, **rest: counts.append(len(files)) or decode(files, **rest),
    )
    loader, _ = loaders(data, [ow.Mosaic(30)], batch_size=1)
    assert len(list(loader)) == 4
    assert sum(counts) == loader.decoded == 4


def test_images_given_as_bytes_are_not_taken_for_each_other(gpu, data, levels):
    data = [ow.Sample(open(sample.path, "rb").read()) for sample in data]  # noqa: SIM115
    assert_alike(*loaders(data, [ow.Letterbox(60), ow.MixUp()], batch_size=1), levels)


def test_a_cache_uploads_pixels(gpu, data, tmp_path, monkeypatch):
    monkeypatch.setattr("onewarp.render.cuda.device.decode_jpeg", None)
    ours, theirs = loaders(data, ow.recipes.ssd(16), cache=tmp_path / "cache")
    assert_alike(ours, theirs, 1 / 58)
    assert (ours.decoded, theirs.decoded) == (4, 0), "the second finds what the first has kept"


def test_past_the_memory_limit_files_are_decoded_on_the_cpu(gpu, data, levels, monkeypatch):
    monkeypatch.setattr("onewarp.render.cuda.files.MOST_DECODED_BYTES", 3 * 48 * 60)
    ours, theirs = loaders(data, batch_size=4)
    assert_alike(ours, theirs, levels)
    assert ours.builder.decoder.decoded == 3


@pytest.mark.parametrize(
    ("name", "options", "on_cpu"),
    [
        ("grey.jpg", {"mode": "L"}, False),
        ("444.jpg", {"subsampling": 0}, False),
        ("422.jpg", {"subsampling": 1}, False),
        ("progressive.jpg", {"progressive": True}, True),
        ("cmyk.jpg", {"mode": "CMYK"}, True),
        ("rgb.jpg", {"keep_rgb": True}, True),
        ("plain.png", {}, True),
    ],
)
def test_each_kind_of_file(gpu, tmp_path, levels, name, options, on_cpu):
    ours, theirs = loaders([labelled(save(tmp_path / name, **options))])
    assert_alike(ours, theirs, levels)
    assert ours.builder.decoder.decoded == on_cpu


@pytest.mark.parametrize(
    "image", [smooth()[..., 0], smooth().astype(np.uint16) * 257], ids=["one channel", "16 bits"]
)
def test_other_kinds_of_batch_are_drawn_on_the_cpu(gpu, image):
    assert_alike(*loaders([ow.Sample(image)], [ow.Resize(30)]), 0)


def test_deep_files_keep_their_depth(gpu, data, tmp_path):
    (tmp_path / "deep.png").write_bytes(ow.codecs.lossless(smooth(*SIZE) * np.uint16(251))[0])
    deep = labelled(tmp_path / "deep.png")
    assert_alike(*loaders([deep, data[0]], [ow.Resize(30)]), 0)
    assert_alike(*loaders([deep], [ow.Resize(30), ow.Normalize()]), 0.02)


def cut_off(path, ending=b""):
    with open(path, "r+b") as file:
        file.truncate(len(file.read()) - 300)
        file.seek(0, 2)
        file.write(ending)


@pytest.mark.parametrize("ending", [b"", b"\xff\xd9"], ids=["bare", "with an end marker"])
def test_a_cut_off_file_is_an_error_in_its_turn(gpu, data, ending):
    list(loaders(data)[0])  # having once been sound does not excuse it
    cut_off(data[2].path, ending)
    batches = iter(loaders(data, train=False)[0])
    assert next(batches).indices.tolist() == [0, 1]
    with pytest.raises(ow.DataError, match=r"2\.jpg.*cut off"):
        next(batches)


def test_a_cut_off_file_can_be_skipped(gpu, data, levels):
    cut_off(data[2].path)
    ours, theirs = loaders(data, on_error="skip")
    with pytest.warns(ow.DataWarning):
        assert_alike(ours, theirs, levels)
    assert ours.skipped == theirs.skipped


def test_a_file_of_another_size_is_an_error(gpu, data):
    Image.fromarray(smooth(20, 20)).save(data[0].path)
    with pytest.raises(ow.DataError, match="is 20 x 20"):
        list(loaders(data)[0])


@pytest.fixture
def refuse(gpu, monkeypatch):
    """Has nvJPEG fail any call with a given file in it."""
    from onewarp.render.cuda import device

    def install(path):
        decode = device.decode_jpeg
        with open(path, "rb") as file:
            content = file.read()

        def refusing(files, **rest):
            if content in [file.numpy().tobytes() for file in files]:
                raise RuntimeError("Failed to decode batch: 3")
            return decode(files, **rest)

        monkeypatch.setattr(device, "decode_jpeg", refusing)

    return install


def test_what_nvjpeg_refuses_the_cpu_decodes(refuse, data, levels):
    refuse(data[1].path)
    with pytest.warns(RuntimeWarning, match=r"nvJPEG refused .*1\.jpg"):
        assert_alike(*loaders(data, train=False), levels)


def test_workers_check_a_file_once_between_them(gpu, data, monkeypatch):
    with loaders(data, batch_size=1, workers=2)[0] as loader:
        assert len(list(loader)) == 4
    monkeypatch.setattr("simplejpeg.decode_jpeg", None)
    assert len(list(loaders(data)[0])) == 2


def test_a_config_gets_the_gpu_only_when_its_user_asks(gpu, data, tmp_path):
    resize = {
        "tensor_op_name": "Resize",
        "tensor_op_params": {"size": [24], "device_target": "Ascend"},
    }
    stage = {"op_type": "Map", "input_columns": ["image"], "operations": [resize]}
    (tmp_path / "pipeline.json").write_text(json.dumps(stage))
    config, data = ow.load_config(tmp_path / "pipeline.json"), [ow.Sample(s.path) for s in data]
    loader = config.loader(data, workers=0, device="cuda")
    assert str(loader.device) == "cuda"
    assert next(iter(loader)).images.shape == (1, 3, 24, 30)
    with pytest.raises(ValueError, match="NumPy"):
        config.loader(data, native=True, device="cuda")
    assert config.loader(data).device is None


def test_the_batch_drawn_ahead_is_not_lost_from_the_state(gpu, data):
    first, second = (loaders(data, batch_size=1)[0] for _ in range(2))
    seen = next(iter(first)).indices.tolist()
    second.load_state_dict(first.state_dict())
    assert sorted(seen + [batch.indices.item() for batch in second]) == [0, 1, 2, 3]


def test_images_are_finished_on_the_side_stream_then_recorded_on_the_callers(gpu, data, device):
    if device.type != "cpu":
        pytest.skip("it reads the calls to a stand-in for CUDA")
    list(loaders(data, batch_size=4)[0])
    side = [(name, "onewarp-gpu_0") for name in ("enter", "record", "wait", "leave")]
    assert gpu == [*side, ("record_stream", "MainThread")]


def test_a_busy_stream_reads_the_batch_that_it_was_given(gpu, data, torch, device):
    if device.type == "cpu":
        pytest.skip("needs a GPU")
    expected = [batch.images.sum().item() for batch in loaders(data * 20, train=False)[0]]
    sums = []
    with torch.cuda.stream(torch.cuda.Stream()):
        for batch in loaders(data * 20, train=False)[0]:
            torch.cuda._sleep(50_000_000)
            sums.append(batch.images.sum())
        assert [total.item() for total in sums] == expected


def test_asking_for_a_gpu_that_is_not_there(torch, data, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(RuntimeError, match="needs an NVIDIA GPU"):
        ow.Loader(data, batch_size=1, device=torch.device("cuda"))


def test_asking_for_one_gpu_too_many(gpu, data):
    with pytest.raises(RuntimeError, match='no device "cuda:99"'):
        ow.Loader(data, batch_size=1, device="cuda:99")


def test_asking_for_cuda_without_the_extra(data, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(ImportError, match=r"pip install \"\.\[cuda\]\""):
        ow.Loader(data, batch_size=1, device="cuda")


def test_an_unknown_device(data):
    with pytest.raises(ValueError, match='"cpu", "cuda"'):
        ow.Loader(data, batch_size=1, device="gpu")


def test_a_ray_loader_renders_what_its_tasks_send(gpu, torch, data, levels, monkeypatch):
    adapter = pytest.importorskip("onewarp.adapters.ray")
    remote = adapter.RayLoader(data, ow.Resize(16), batch_size=2, device="cuda")
    monkeypatch.setattr(remote, "_dataset", list)  # in place of a cluster
    monkeypatch.setattr(adapter, "_read", remote.builder.build_all)
    assert_alike(remote, loaders(data, ow.Resize(16))[1], levels)
    with pytest.raises(ValueError, match="leave out device="):
        remote.dataset()
