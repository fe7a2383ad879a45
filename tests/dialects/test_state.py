"""What the frameworks keep beside a sample, and how they read a deep file."""

import numpy as np
import pytest
from PIL import Image
from scenery import noise

import onewarp as ow


def test_a_users_meta_steers_no_step():
    meta = {"scale_factor": "mine", "im_shape": None, "view": "front", "orientation": "north"}
    sample = ow.Sample(noise(), meta=meta)
    resize = {"Resize": {"target_size": [40, 50], "keep_ratio": False}}
    assert ow.translate("paddle", [resize])(sample).meta["scale_factor"] == (0.5, 0.5)
    assert len(ow.translate("paddle", ["MultiscaleTestResize"])(sample)) == 2
    assert ow.translate("mindspore", ["Decode", "Rotate"])(sample).meta == meta


@pytest.mark.parametrize(
    ("system", "steps"),
    [("paddle", ["Decode"]), ("tensorflow", []), ("mxnet", ["CastAug"]), ("mindspore", ["Decode"])],
)
def test_a_16_bit_file_is_decoded_to_8_bit_rgb(system, steps, tmp_path):
    gray = noise()[..., 0]
    Image.fromarray(gray * np.uint16(257)).save(tmp_path / "deep.png")
    result = ow.translate(system, steps)(ow.Sample(tmp_path / "deep.png"))
    np.testing.assert_allclose(result.image, np.dstack([gray] * 3), atol=1e-3)
