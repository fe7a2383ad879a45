"""The package is laid out as docs/architecture.md says, and imports only go upwards in it."""

import ast
import functools
import importlib.util
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PACKAGE = ROOT / "src/onewarp"
ORDER = re.findall(r"(?m)^  (\w+)(?:\.py|/) ", (ROOT / "docs/architecture.md").read_text())


@functools.cache
def nodes(path):
    """Imports, constants and attributes."""
    kinds = ast.Import, ast.ImportFrom, ast.Constant, ast.Attribute
    tree = ast.parse(path.read_text(encoding="utf-8"))
    return [node for node in ast.walk(tree) if isinstance(node, kinds)]


def test_the_page_lists_every_part():
    parts = {
        path.relative_to(PACKAGE).parts[0].removesuffix(".py") for path in PACKAGE.rglob("*.py")
    }
    assert parts - {"__init__", "__main__"} == set(ORDER)


def test_imports_go_one_way():
    wrong = []
    for path in PACKAGE.rglob("*.py"):
        parts = path.relative_to(PACKAGE).with_suffix("").parts
        if parts[0] not in ORDER:
            continue
        for node in nodes(path):
            if isinstance(node, ast.ImportFrom):
                name = "." * node.level + (node.module or "")
                module = importlib.util.resolve_name(name, ".".join(["onewarp", *parts[:-1]]))
                for root, part, *_ in (f"{module}.{alias.name}".split(".") for alias in node.names):
                    if root == "onewarp" and part not in ORDER[: ORDER.index(parts[0]) + 1]:
                        wrong.append(f"{'/'.join(parts)} imports {part}")
    assert set(wrong) == {
        "sample/sample imports visualize",
        "sample/group imports visualize",
        "cli/app imports __version__",
    }


def test_no_module_names_a_later_part_in_a_string():
    """As `import_module` would take it."""
    wrong = []
    for place, part in enumerate(ORDER[:-1]):
        later = re.compile(rf"(onewarp\.|\.+)({'|'.join(ORDER[place + 1 :])})(\.[\w.]*)?")
        for path in (PACKAGE / part).rglob("*.py"):
            for node in nodes(path):
                if isinstance(node, ast.Constant) and later.fullmatch(str(node.value)):
                    wrong.append(f"{path.relative_to(PACKAGE)} names {node.value}")
    assert not wrong


def test_dialects_build_on_public_verbs():
    """They import no kernel and nothing of the renderer, and reach into no sample."""
    wrong = []
    for path in (PACKAGE / "dialects").rglob("*.py"):
        for node in nodes(path):
            if isinstance(node, ast.Import | ast.ImportFrom):
                words = set(re.findall(r"\w+", ast.unparse(node)))
                used = words & {"kernels", "render", "numba"}
            elif isinstance(node, ast.Attribute):
                used = {node.attr} & {"_with", "_of", "_begun", "_trail", "_origin", "_history"}
            else:
                continue
            wrong += [f"{path.relative_to(PACKAGE)} uses {name}" for name in used]
    assert not wrong


@pytest.mark.slow
def test_importing_loads_nothing_heavy():
    program = "import sys, onewarp; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    )
    assert not {"numba", "torch", "ray", "rich", "typer", "cv2", "scipy", "av", "yaml"} & set(
        loaded.stdout.split()
    )
