"""The results that were recorded from the four frameworks, one test a case."""

import functools
import importlib
import json
import sys
from pathlib import Path

import pytest

import onewarp as ow

FOLDER = Path(__file__).resolve().parents[3] / "shared" / "conformance"
SYSTEMS = "paddle", "tensorflow", "mxnet", "mindspore"


def names(system):
    """Without the books there is still one test, which the `shared` fixture skips or fails."""
    path = FOLDER / system / "cases.json"
    return [case["name"] for case in json.loads(path.read_text())] if path.exists() else ["absent"]


@pytest.fixture(scope="module")
def check(shared):
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(FOLDER)
        patch.setattr(sys, "dont_write_bytecode", True)
        return importlib.import_module("check")


@functools.cache
def book(check, system):
    return {case["name"]: case for case in check.load_book(FOLDER / system)}


@pytest.mark.parametrize(("system", "name"), [(s, name) for s in SYSTEMS for name in names(s)])
def test_recorded_case(check, system, name):
    assert check.check_case(ow, book(check, system)[name]) == []
