"""No operator goes untimed."""

import runpy
from pathlib import Path

import onewarp as ow

TABLE = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/operator_rows.py"))


def test_every_image_operator_has_a_row_or_a_reason_for_none():
    rows = TABLE["rows"](480, 640, 3)
    assert all(name.split()[0] == type(row[0]).__name__ for name, row in rows.items())
    assert all(theirs or tv for _, theirs, tv in rows.values())
    listed = {name.split()[0] for name in rows}.union(*TABLE["NO_PEER"].values())
    public = {name: getattr(ow, name) for name in ow.__all__}
    operators = {
        name
        for name, kind in public.items()
        if isinstance(kind, type)
        and issubclass(kind, ow.Operator)
        and not issubclass(kind, ow.SceneOperator)
    }
    assert operators - listed == set(), "add them to benchmarks/operator_rows.py"
