"""Each page's `python` blocks run, in order, in a folder that holds the demo dataset."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from onewarp.demo.streets import generate

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PARTNERS = r"torch\w*|ray|protobuf|albumentations|transformers|lightning"
OPTIONAL = rf"(?:No module named '|take )({PARTNERS})\b"


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("docs") / "demo"
    generate(folder, 32, 0)
    return folder


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, demo, tmp_path):
    blocks = re.findall(r"(?ms)^```python\n(.*?)^```", page.read_text(encoding="utf-8"))
    shutil.copytree(demo, tmp_path / "demo")
    (tmp_path / "page.py").write_text("\n".join(blocks), encoding="utf-8")
    quiet = {**os.environ, "NO_ALBUMENTATIONS_UPDATE": "1"}
    run = subprocess.run(
        [sys.executable, "page.py"], cwd=tmp_path, env=quiet, capture_output=True, text=True
    )
    if (missing := re.search(OPTIONAL, run.stderr)) and not os.environ.get("CI"):
        pytest.skip(f"needs {missing[1]}")
    assert run.returncode == 0, run.stderr


def prose(page):
    return re.sub(r"(?s)```.*?```", "", page.read_text(encoding="utf-8"))


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    text = re.sub(r"(?s)`.*?`", "", prose(page))
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", text):
        target = page.parent / file if file else page
        assert target.exists() and (not anchor or anchor in anchors(target)), (file, anchor)


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []
