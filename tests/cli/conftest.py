import json
import shutil

import pytest
from typer.testing import CliRunner

from onewarp.cli.app import app
from onewarp.demo import streets


@pytest.fixture(scope="session")
def scenes_folder(tmp_path_factory):
    return streets.generate(tmp_path_factory.mktemp("scenes"), 8, seed=0).parent


@pytest.fixture
def demo(scenes_folder, tmp_path, monkeypatch):
    """The tests run in an empty folder that holds their own copy of the scenes, `demo`."""
    monkeypatch.chdir(tmp_path)
    return shutil.copytree(scenes_folder, tmp_path / "demo")


@pytest.fixture
def edit(demo):
    """Change the demo's annotation file with a function."""

    def edit(change):
        coco = json.loads((demo / "instances.json").read_text())
        change(coco)
        (demo / "instances.json").write_text(json.dumps(coco))
        return coco

    return edit


@pytest.fixture
def run(demo):
    """Run a command line, require its exit code, and give its result; or with --json, that."""

    def run(line, *more, code=0):
        result = CliRunner().invoke(app, [*line.split(), *map(str, more)], catch_exceptions=False)
        assert result.exit_code == code, result.output
        return json.loads(result.stdout) if "--json" in line and code < 2 else result

    return run
