import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[1] / "docs"
NEEDED = "torch", "transformers", "ultralytics", "ray"


@pytest.mark.slow
@pytest.mark.skipif(not all(map(find_spec, NEEDED)), reason="it imports every adapter")
def test_the_reference_is_up_to_date(tmp_path):
    subprocess.run([sys.executable, DOCS / "make_reference.py", tmp_path / "page.md"], check=True)
    made, kept = (path.read_text("utf-8") for path in (tmp_path / "page.md", DOCS / "reference.md"))
    assert made == kept, "run python docs/make_reference.py"
