import os

import numpy as np
import pytest
from scenery import smooth

import onewarp as ow


@pytest.fixture(autouse=True)
def no_real_cloud(monkeypatch):
    for name in [name for name in os.environ if name.startswith(("AWS_", "AZURE_", "GOOGLE_"))]:
        monkeypatch.delenv(name)
    for name in "AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE":
        monkeypatch.setenv(name, os.devnull)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")


@pytest.fixture(scope="session")
def home(tmp_path_factory):
    """A folder `bucket` with one dataset in several formats. Every fourth image is a PNG."""
    home, rows = tmp_path_factory.mktemp("home"), []
    for n in range(12):
        image = smooth(48, 64, n)
        content = ow.codecs.lossless(image)[0] if n % 4 == 0 else image
        rows.append({"image": content, "boxes": np.array([[n, 4, 30 + n, 40]]), "labels": [n % 2]})
    data = ow.from_rows(rows, classes=["cat", "dog"])
    for format in "coco", "yolo", "voc", "recordio":
        ow.write_dataset(data, home / "bucket" / format, format)
    ow.write_dataset(data, home / "bucket/webdataset", "webdataset", shards=3)
    return home
