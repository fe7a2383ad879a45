import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

SHARED = Path(__file__).resolve().parents[2] / "shared"
# Folders and files whose tests mostly start processes, import a framework or try many inputs.
SLOW = (
    "adapters/",
    "cli/test_export",
    "codecs/test_decoding",
    "cuda/",
    "dialects/test_conformance",
    "loading/test_faults",
    "loading/test_workers",
    "test_docs",
)
# Triton reads this when it is first imported. Set it to 0 to run tests/cuda on a GPU.
os.environ.setdefault("TRITON_INTERPRET", "1")
# These libraries would otherwise look for updates, and install what they miss.
os.environ.update(NO_ALBUMENTATIONS_UPDATE="1", YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false")

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.relative_to(Path(__file__).parent).as_posix().startswith(SLOW):
            item.add_marker("slow")


@pytest.fixture(scope="session")
def shared():
    """The folder of real datasets and recorded results, which is not part of the project."""
    if not SHARED.is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(
            "needs ../shared, beside the checkout"
        )
    return SHARED
