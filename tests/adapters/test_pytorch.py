import json
import socket

import numpy as np
import pytest
from loaders import MOSAIC, arrays, bits, run_on_loopback
from scenery import noise, rectangle

import onewarp as ow

torch = pytest.importorskip("torch")
adapter = pytest.importorskip("onewarp.adapters.pytorch")

BOXES = [[8, 4, 24, 20], [0, 0, 40, 30], [32, 16, 48, 32], [5, 5, 5, 9]]
DATA = [
    ow.Sample(
        noise(32, 48),
        boxes=BOXES,
        labels=[0, 1, 2, 1],
        crowd=[False, True, False, False],
        polygons=[[rectangle(*box)] for box in BOXES],
        keypoints=[[[box[0], box[1], 2]] for box in BOXES],
        meta={"image_id": 7},
    ),
    ow.Sample(noise(64, 64), polygons=[], keypoints=np.zeros((0, 1, 3))),
]
views = pytest.mark.parametrize(
    "view", [None, ow.Format("yxyx", True, mask_stride=4, mask_ids=True)]
)


def batch(view=None, **options):
    return next(
        iter(ow.Loader(DATA, view, batch_size=2, train=False, workers=0, masks=True, **options))
    )


@views
def test_torchvision_targets(view):
    images, (target, empty) = adapter.to_torchvision(batch(view, layout="HWC"))
    assert np.allclose(images[0].permute(1, 2, 0), DATA[0].image / 255)
    assert target["boxes"].tolist() == [BOXES[0], BOXES[2]]
    assert target["labels"].tolist() == [1, 3] and target["image_id"] == 7
    assert np.array_equal(target["masks"], DATA[0].masks[[0, 2]])
    assert empty["boxes"].shape == (0, 4) and empty["masks"].shape == (0, 64, 64)


def test_a_torchvision_detector_trains_on_them():
    detection = pytest.importorskip("torchvision.models.detection")
    backbone = torch.nn.Conv2d(3, 4, 4, 4)
    backbone.out_channels = 4
    model = detection.MaskRCNN(
        backbone,
        num_classes=4,
        min_size=64,
        max_size=64,
        rpn_anchor_generator=detection.anchor_utils.AnchorGenerator(((16,),), ((1.0,),)),
        box_batch_size_per_image=8,
    )
    losses = model(*adapter.to_torchvision(batch()))
    assert "loss_mask" in losses and sum(losses.values()).isfinite()


@views
def test_detr_targets(view):
    inputs = adapter.to_detr(batch(view))
    label = inputs["labels"][0]
    assert inputs["pixel_mask"].sum((1, 2)).tolist() == [32 * 48, 64 * 64]
    assert label["class_labels"].tolist() == [0, 2] and label["orig_size"].tolist() == [32, 48]
    assert np.allclose(label["boxes"][0], [16 / 48, 12 / 32, 16 / 48, 16 / 32])
    assert label["masks"].shape == (2, 64, 64) and label["masks"].sum() == 2 * 256


def test_a_detr_trains_on_them():
    transformers = pytest.importorskip("transformers")
    pytest.importorskip("scipy")
    backbone = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[8], depths=[1])
    sides = {"d_model": 16, "encoder_layers": 1, "decoder_layers": 1, "num_queries": 4}
    config = transformers.DetrConfig(backbone_config=backbone, num_labels=3, **sides)
    assert transformers.DetrForObjectDetection(config)(**adapter.to_detr(batch())).loss.isfinite()


@views
def test_ultralytics_targets(view):
    inputs, stride = adapter.to_ultralytics(batch(view)), 4 if view else 1
    assert inputs["img"].shape == (2, 3, 64, 64) and inputs["img"].dtype == torch.uint8
    assert inputs["cls"].tolist() == [[0], [2]] and inputs["batch_idx"].tolist() == [0, 0]
    assert (inputs["bboxes"] * 64).tolist() == [[16, 12, 16, 16], [40, 24, 16, 16]]
    assert inputs["keypoints"].tolist() == [[[8 / 64, 4 / 64, 2]], [[32 / 64, 16 / 64, 2]]]
    assert inputs["masks"].shape == (2, 64 // stride, 64 // stride)
    assert inputs["masks"].ravel().bincount()[1:].tolist() == [256 // stride**2] * 2


@pytest.mark.filterwarnings("ignore:This DataLoader will create")
@pytest.mark.parametrize(("workers", "persistent"), [(0, False), (2, False), (2, True)])
def test_a_plain_dataloader_draws_afresh_in_every_worker_and_epoch(workers, persistent):
    torch.manual_seed(0)
    data = adapter.Transformed(arrays(1) * 8, MOSAIC)
    loader = torch.utils.data.DataLoader(
        data, 2, num_workers=workers, persistent_workers=persistent, collate_fn=adapter.collate
    )
    batches = [*loader, *loader]
    assert len({image.numpy().tobytes() for b in batches for image in b.images}) == 16
    assert batches[1].indices.tolist() == [2, 3] and max(max(b.counts) for b in batches) > 1
    data.set_epoch(1)
    assert all(count <= 1 for b in loader for count in b.counts)


def test_a_transform_follows_pytorchs_seed():
    transform, results = adapter.Transform(ow.Affine(rotate=(-90, 90))), []
    for _ in range(2):
        torch.manual_seed(3)
        results.append([transform(DATA[0]).image.tobytes() for _ in range(2)])
    assert results[0] == results[1] and results[0][0] != results[0][1]


def test_distributed_data_parallel_under_torchrun(tmp_path):
    script = """
        import json, sys, torch
        torch.distributed.init_process_group("gloo")
        del os.environ["RANK"]  # so that the loader has to ask torch.distributed
        model = torch.nn.parallel.DistributedDataParallel(torch.nn.Conv2d(3, 1, 3))
        optimizer = torch.optim.SGD(model.parameters(), 1e-6)
        loader, seen = ow.Loader(arrays(9), MOSAIC, batch_size=2, workers=1), []
        for batch in [*loader, *loader]:
            optimizer.zero_grad()
            model(batch.to("cpu").images.float()).square().mean().backward()
            optimizer.step()
            seen += bits([batch])
        report = [str(seen), model.module.weight.tolist(), loader.state_dict()]
        Path(sys.argv[1], f"{loader.rank}.json").write_text(json.dumps(report))
        torch.distributed.destroy_process_group()
    """
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    torchrun = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--local-addr=127.0.0.1"]
    torchrun += ["--master-addr=127.0.0.1", f"--master-port={port}"]
    run_on_loopback(tmp_path, script, tmp_path, before=torchrun)
    reports = [json.loads((tmp_path / f"{rank}.json").read_text()) for rank in (0, 1)]
    assert reports[0][1:] == reports[1][1:]
    for rank, report in enumerate(reports):
        alone = ow.Loader(arrays(9), MOSAIC, batch_size=2, workers=0, rank=rank, world_size=2)
        assert report[0] == str(bits([*alone, *alone]))
