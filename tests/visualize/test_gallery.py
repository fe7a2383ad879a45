import re
from pathlib import Path

import onewarp as ow

DOCS = Path(__file__).resolve().parents[2] / "docs"
BASES = "Operator", "SceneOperator"


def test_every_operator_has_a_picture_and_a_two_line_example():
    entry = r"### (\w+)\n\n[^\n]+\n\n!\[\1\]\((\S+)\)\n\n```python\n([^\n]+\n[^\n]+)\n```"
    text = (DOCS / "gallery.md").read_text(encoding="utf-8")
    shown = {
        name
        for name, picture, code in re.findall(entry, text)
        if (DOCS / picture).is_file() and f"ow.{name}(" in code
    }
    kinds = {name: getattr(ow, name) for name in ow.__all__ if name not in BASES}
    operators = {n for n, k in kinds.items() if isinstance(k, type) and issubclass(k, ow.Operator)}
    assert not operators - shown, "give them examples in docs/make_images.py, and run it"
