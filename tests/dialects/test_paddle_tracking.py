"""Paddle's tracking datasets and steps, from a config."""

import numpy as np
import pytest
from labelfiles import lay_out, save_image
from numpy.testing import assert_allclose

import onewarp as ow

CONFIG = """
TrainDataset:
  !%s
    dataset_dir: mot
    image_lists: [a.train, b.train]
    data_fields: [image, gt_bbox, gt_class, gt_ide]
EvalMOTDataset: !MOTImageFolder {dataset_dir: mot, data_root: a/images}
TrainReader:
  sample_transforms:
    - Decode: {}
    - RGBReverse: {}
    - AugmentHSV: {}
    - LetterBoxResize: {target_size: [96, 160]}
    - MOTRandomAffine: {reject_outside: false}
    - RandomFlip: {}
    - BboxXYXY2XYWH: {}
    - NormalizeBox: {}
    - NormalizeImage: {mean: [0, 0, 0], std: [1, 1, 1]}
    - RGBReverse: {}
    - Permute: {}
  batch_size: 4
  shuffle: false
EvalMOTReader:
  sample_transforms: [Decode: {}, LetterBoxResize: {target_size: [96, 160]}]
"""


def config(folder, kind="MOTDataSet", second=0, split="train"):
    files = {"reader.yml": CONFIG % kind}
    for part in "ab":
        names = [f"{part}/images/walk/img1/00000{n}.jpg" for n in (1, 2)]
        files[f"mot/image_lists/{part}.train"] = "\r\n".join(names)
        for name in names:
            save_image(folder / "mot" / name, 60, 100)
            rows = f"0 2 .3 .5 .2 .4\n{second} 1 .6 .5 .2 .4\n0 -1 .5 .5 .3 .3\n"
            files[f"mot/{name.replace('images', 'labels_with_ids')[:-4]}.txt"] = rows
    lay_out(folder, files)
    return ow.load_config(folder / "reader.yml", root=folder, split=split)


def test_identities_go_on_from_list_to_list(tmp_path):
    loaded = config(tmp_path)
    data = loaded.dataset()
    assert_allclose(data[0].boxes[0], [20, 18, 40, 42], atol=1e-4)
    batch = next(iter(loaded.loader(native=True, workers=0)))
    assert batch["image"].shape == (4, 3, 96, 160)
    assert [ids.ravel().tolist() for ids in batch["gt_ide"][1:3]] == [[2, 1, -1], [5, 4, -1]]
    clips = ow.Clips(data, 2)
    assert len(clips) == 2 and clips[1][1].track_ids.tolist() == [5, 4, -1]
    assert config(tmp_path, split="eval_mot").dataset()[1].meta["frame"] == 2


def test_each_class_counts_its_own_identities(tmp_path):
    sample = config(tmp_path, "MCMOTDataSet", second=3).dataset()[2]
    assert (sample.labels.tolist(), sample["gt_ide"].tolist()) == ([0, 3, 0], [4, 2, -1])
    with pytest.warns(ow.DataWarning, match="line 2.*class under 1"):
        config(tmp_path, second=3).dataset()


def affine(**arguments):
    still = {"degrees": [0, 0], "translate": [0, 0], "scale": [1, 1], "shear": [0, 0]}
    return ow.translate("paddle", [{"MOTRandomAffine": still | arguments}])


def test_the_affine_step_shrinks_turned_boxes_and_drops_small_ones():
    boxes = [[40, 40, 60, 60], [0, 0, 3, 3]]
    sample = ow.Sample(np.zeros((100, 100, 3), np.uint8), boxes=boxes, track_ids=[5, 6])
    result = affine(degrees=[45, 45])(sample)
    half = 10 * 2**0.5 * 0.5**0.25
    assert_allclose(result.boxes, [[50 - half, 50 - half, 50 + half, 50 + half]], atol=1e-3)
    assert result.track_ids.tolist() == [5]
    assert_allclose(affine(scale=[0.1, 0.1])(sample).boxes, boxes)
    assert affine(scale=[6, 6])(sample).boxes.max() == 100
    assert affine(scale=[6, 6], reject_outside=False)(sample).boxes[0].max() == 110
