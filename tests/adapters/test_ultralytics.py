"""Ultralytics' real trainers for a few steps, all in one process, with no network."""

import importlib.util
import json

import pytest
from loaders import run_on_loopback

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not importlib.util.find_spec("ultralytics"), reason="needs Ultralytics"),
]

SCRIPT = """
    import importlib.util, json, sys, traceback, warnings
    import torch
    from numba import cloudpickle
    from matplotlib.font_manager import findfont
    from ultralytics import YOLO
    from ultralytics.utils import USER_CONFIG_DIR
    from onewarp.adapters.ultralytics import Trainer
    from onewarp.demo.streets import generate

    A = importlib.util.find_spec("albumentations") and importlib.import_module("albumentations")
    os.chdir(sys.argv[1])
    shutil.copy(findfont("DejaVu Sans"), USER_CONFIG_DIR / "Arial.ttf")  # or they try to fetch one
    coco = generate("scenes", 6)
    data = ow.read_dataset(coco)
    for task in "detect", "segment", "pose", "obb":
        with warnings.catch_warnings(action="ignore"):
            ow.write_dataset({"train": data[:4], "val": data[4:]}, task, "yolo", task=task)
    QUICK = dict(imgsz=64, batch=2, epochs=1, plots=False, device="cpu", amp=False, verbose=False)
    QUICK["project"] = os.path.abspath("runs")

    def train(model, stop_after=None, **arguments):
        model, steps = YOLO(model), []

        class Watched(Trainer):
            def preprocess_batch(self, batch):
                mixed = batch["ori_shape"][0] == batch["img"].shape[2:]
                steps.append([self.epoch, mixed, int(batch["img"].sum()), len(batch["cls"])])
                return super().preprocess_batch(batch)

        def stop(trainer):
            if trainer.epoch == stop_after:
                raise InterruptedError

        model.add_callback("on_model_save", stop)
        arguments = arguments if "resume" in arguments else QUICK | arguments
        try:
            model.train(trainer=Watched, **arguments)
        except InterruptedError:
            pass
        return model.trainer, steps

    def trains(model, data, **arguments):
        trainer, steps = train(model, data=data, **arguments)
        assert trainer.loss.isfinite() and trainer.loss > 0 and trainer.best.exists()
        assert trainer.validator.seen == len(trainer.test_loader.dataset) > 0
        return trainer

    def like_theirs(trainer):
        # Validation has no chance in it, so their loader must give the same labels.
        ours = next(iter(trainer.test_loader))
        plain = type(trainer).__bases__[-1] if trainer.args.task != "detect" else Trainer.__base__
        dataset = plain.build_dataset(trainer, trainer.data["val"], "val", 4)
        theirs = dataset.collate_fn([dataset[0], dataset[1]])
        assert theirs.keys() <= ours.keys(), theirs.keys() - ours.keys()
        assert ours["img"].shape == theirs["img"].shape
        assert (ours["img"].float() - theirs["img"]).abs().mean() < 8
        assert list(theirs["ori_shape"]) == ours["ori_shape"]
        order = [torch.argsort(b["batch_idx"] * 9 + b["bboxes"][:, 0]) for b in (ours, theirs)]
        for name in {"cls", "bboxes", "keypoints"} & theirs.keys():
            mine, other = ours[name][order[0]], theirs[name][order[1]]
            if name == "keypoints":
                mine, other = (points * (points[..., 2:] > 0) for points in (mine, other))
            assert torch.allclose(mine, other, atol=0.015), (name, mine, other)
        if "masks" in theirs:
            assert ((ours["masks"] > 0) == (theirs["masks"] > 0)).float().mean() > 0.9

    def detect_resumes_and_closes_the_mosaic():
        arguments = dict(data="detect/data.yaml", epochs=3, close_mosaic=1, mixup=0.5, degrees=5)
        trainer, whole = train("yolo11n.yaml", **arguments, plots=True, cache=True)
        assert [step[:2] for step in whole[::2]] == [[0, True], [1, True], [2, False]]
        for plot in "labels.jpg", "train_batch0.jpg", "val_batch0_labels.jpg":
            assert (trainer.save_dir / plot).exists()
        like_theirs(trainer)
        stopped, first = train("yolo11n.yaml", stop_after=0, **arguments)
        assert first + train(stopped.last, resume=True)[1] == whole

    def detect_takes_a_coco_file_and_a_choice_of_it():
        choice = dict(fraction=0.8, classes=[0, 1], single_cls=True, rect=True, save_json=True)
        with warnings.catch_warnings(record=True) as seen:
            warnings.simplefilter("always")
            trainer = trains("yolo26n.yaml", str(coco), imgsz=128, **choice)
        assert any("held out" in str(warning.message) for warning in seen)
        labels = np.concatenate([own["cls"] for own in trainer.train_loader.dataset.labels])
        assert len(trainer.train_loader.dataset) == 4 and not labels.any()
        assert 0 < len(labels) <= data.filter(classes=data.classes[:2]).counts.sum()
        assert any(b["img"].shape[2] != b["img"].shape[3] for b in trainer.train_loader)

    def segment():
        extra = {"augmentations": [A.Blur(p=0.5), A.RandomRotate90()]} if A else {}
        like_theirs(trains("yolo26n-seg.yaml", "segment/data.yaml", copy_paste=0.5, **extra))
        trains("yolo11n-seg.yaml", {"train": data[:4], "val": data[4:]}, overlap_mask=False)

    def pose():
        like_theirs(trains("yolo26n-pose.yaml", "pose/data.yaml"))
        trains("yolo11n-pose.yaml", {"train": coco, "val": coco}, fraction=2)

    def obb():
        like_theirs(trains("yolo26n-obb.yaml", "obb/data.yaml", degrees=30))
        trains("yolo11n-obb.yaml", "obb")

    def other_processes_get_their_share():
        given = dict(task="segment", model="yolo11n-seg.yaml", data={"train": data, "val": data})
        first = Trainer(overrides=QUICK | given)
        # As their launcher does: the class and the arguments go to each process.
        trainer = cloudpickle.loads(cloudpickle.dumps(type(first)))(overrides=vars(first.args))
        trainer.stride, served = 32, []
        for rank in 0, 1:
            os.environ.update(RANK=str(rank), WORLD_SIZE="2")
            served += [f for b in trainer.get_dataloader("", 2, rank) for f in b["im_file"]]
        del os.environ["RANK"], os.environ["WORLD_SIZE"]
        assert sorted(served) == [sample.path for sample in data]

    def refuses_what_it_cannot_honour():
        for model in "yolo11n-cls.yaml", "yolov8n-worldv2.yaml":
            try:
                train(model, data="detect/data.yaml")
            except ValueError as error:
                assert "onewarp's Trainer takes" in str(error)
            else:
                raise AssertionError(model)

    report = {}
    for name in sys.argv[2:]:
        try:
            report[name] = globals()[name]()
        except Exception:
            report[name] = traceback.format_exc()
    Path("report.json").write_text(json.dumps(report))
"""
CHECKS = [
    "detect_resumes_and_closes_the_mosaic",
    "detect_takes_a_coco_file_and_a_choice_of_it",
    "segment",
    "pose",
    "obb",
    "other_processes_get_their_share",
    "refuses_what_it_cannot_honour",
]


def test_their_trainers_run_on_our_batches(tmp_path):
    offline = {
        "YOLO_OFFLINE": "true",
        "YOLO_AUTOINSTALL": "false",
        "YOLO_CONFIG_DIR": str(tmp_path),
    }
    run_on_loopback(tmp_path, SCRIPT, tmp_path, *CHECKS, env=offline)
    report = json.loads((tmp_path / "report.json").read_text())
    assert list(report) == CHECKS
    assert not any(report.values()), "\n".join(filter(None, report.values()))
