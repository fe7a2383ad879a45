"""Pipeline files with the operators of dialects."""

import json
from pathlib import Path

import numpy as np
import pytest
from loaders import run

import onewarp as ow

SAVED = Path(__file__).parent / "saved"


def test_operators_that_became_arguments_give_the_same_results(tmp_path):
    """Version 0.1 wrote the file, and the results that it gave there."""
    pipe = ow.load_config(SAVED / "twins.yaml").pipeline
    image = (np.arange(6 * 8 * 3).reshape(6, 8, 3) * 37 % 256).astype(np.uint8)
    sample = ow.Sample(image, boxes=[[-2, 1, 5, 4]], keypoints=[[[1, 2, 2], [4, 3, 1]]])
    for seed, fields in enumerate(json.loads((SAVED / "twins.json").read_text())):
        result = pipe(sample, seed, epoch=seed)
        for name, values in fields.items():
            np.testing.assert_allclose(getattr(result, name), values, atol=1e-5)
    pipe.save(tmp_path / "again.yaml")
    assert ow.load_config(tmp_path / "again.yaml").pipeline == pipe


@pytest.mark.slow
def test_a_new_process_finds_a_dialects_operators_and_the_shared_ones(tmp_path):
    pipe = ow.translate("tensorflow", ["random_horizontal_flip"])
    pipe.save(path := tmp_path / "saved.yaml")
    assert "common.CastImage" in path.read_text()
    said = run(tmp_path, "import sys; print(ow.load_config(sys.argv[1]).pipeline)", path)
    assert said.strip() == repr(pipe)
