"""The commands on other frameworks' real config files."""

import numpy as np
import pytest

import onewarp as ow
from onewarp.visualize.pixels import viewable

pytestmark = pytest.mark.filterwarnings("ignore")

CONFIGS = [
    "paddle/ppyoloe/ppyoloe_plus_crn_s_80e_coco.yml",
    "paddle/centernet/centernet_dla34_140e_coco.yml",
    "tensorflow/ssd_efficientdet_d0_512x512_coco17_tpu-8.config",
    "mxnet/create_det_augmenter.dumps.json",
    "mindspore/detection_train.json",
]


@pytest.fixture(params=CONFIGS)
def config(request, shared):
    return shared / "configs" / request.param


def test_the_commands_take_it(run, config):
    steps = len(ow.load_config(config).pipeline.ops)
    assert (
        len(run("preview demo --steps --cell 64 --json --config", config)["pictures"]) == steps + 1
    )
    assert len(run("stats demo --batch-size 2 --json --config", config)["steps"]) == steps
    timed = run("bench demo --batch-size 1 --seconds 0 --workers 0 --json --config", config)
    assert timed["loader"]["images_per_second"] > 0
    assert run("export demo -o out --json --config", config)["images"] == 8


def test_converted_it_gives_the_same_samples(run, config):
    run("convert -o ours.yaml", config)
    data = ow.read_dataset("demo")
    theirs, ours = (
        ow.load_config(path).pipeline(data[0], 1, pool=data) for path in (config, "ours.yaml")
    )
    assert np.array_equal(theirs.image, ours.image) and np.array_equal(theirs.boxes, ours.boxes)


@pytest.mark.parametrize("name", CONFIGS[:3])
def test_its_evaluation_pipeline_is_shown_in_true_colors(shared, name):
    sample = ow.Sample(np.full((512, 512, 3), (200, 90, 30), np.uint8))
    result = ow.load_config(shared / "configs" / name, split="val").pipeline(sample)
    assert viewable(result, (9, 9))[4, 4].tolist() == [200, 90, 30]
