"""A pipeline file that version 0.1 wrote, and the results that it gave there."""

import json
from pathlib import Path

import numpy as np

import onewarp as ow

SAVED = Path(__file__).parent / "saved"


def test_operators_that_became_arguments_give_the_same_results(tmp_path):
    pipe = ow.load_config(SAVED / "twins.yaml").pipeline
    image = (np.arange(6 * 8 * 3).reshape(6, 8, 3) * 37 % 256).astype(np.uint8)
    sample = ow.Sample(image, boxes=[[-2, 1, 5, 4]], keypoints=[[[1, 2, 2], [4, 3, 1]]])
    for seed, fields in enumerate(json.loads((SAVED / "twins.json").read_text())):
        result = pipe(sample, seed, epoch=seed)
        for name, values in fields.items():
            np.testing.assert_allclose(getattr(result, name), values, atol=1e-5)
    pipe.save(tmp_path / "again.yaml")
    assert ow.load_config(tmp_path / "again.yaml").pipeline == pipe
