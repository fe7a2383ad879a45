"""Steps that onewarp lacks, run as ppdet's own classes.

Only `ppdet.data.transform` is ever imported. A config chooses among the steps that it holds.
"""

import copy
import importlib
import importlib.util
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ...ops import Operator, Rng
from ...sample import Sample
from ..common.seeding import seeded
from .arguments import Whole
from .records import as_record, from_record

ON_ONE_RECORD = ("Gt2CenterNetTarget", "Gt2CenterTrackTarget")
ENCODERS = (
    *ON_ONE_RECORD, "Gt2YoloTarget", "Gt2FCOSTarget", "Gt2GFLTarget", "Gt2TTFTarget",
    "Gt2Solov2Target", "Gt2SparseRCNNTarget", "Gt2SparseTarget", "Gt2FairMOTTarget",
    "Gt2JDETargetThres", "Gt2JDETargetMax",
)  # fmt: skip


def installed() -> bool:
    if "ppdet" in sys.modules:
        return sys.modules["ppdet"] is not None
    return importlib.util.find_spec("ppdet") is not None


def classes() -> dict[str, type]:
    """ppdet's steps by name, with those that the user has given to its `register_op`."""
    if not installed():
        return {}
    try:
        module = importlib.import_module("ppdet.data.transform")
    except Exception as error:
        raise ValueError(f"it needs ppdet, which cannot be imported: {error!r}") from error
    base = getattr(module, "BaseOperator", object)
    return {
        name: kind
        for name, kind in {**vars(base), **vars(module)}.items()
        if isinstance(kind, type) and _is_step(kind, base) and not name.startswith("_")
    }


def _is_step(kind: type, base: type) -> bool:
    """The module also holds whatever its parts import. Pose steps have no base class."""
    if base is not object and issubclass(kind, base):
        return True
    return kind.__module__.startswith("ppdet.data.transform") and "__call__" in dir(kind)


@dataclass(frozen=True)
class Borrowed(Operator):
    """Render the sample, and run ppdet's class of this name on its record.

    In the epochs before `partners_until` it gets a list, with so many `partners` after the sample.
    """

    name: str
    settings: Mapping[str, Any] = field(default_factory=dict)
    num_classes: int | None = None
    partners: Whole = 0
    partners_until: Whole = 0

    step: Any = field(init=False, repr=False, compare=False, default=None)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.name not in (known := classes()):
            raise ValueError(f"ppdet is not installed, or has no step {self.name!r}")
        step = known[self.name](**copy.deepcopy(dict(self.settings)))
        if self.num_classes is not None and hasattr(step, "num_classes"):
            step.num_classes = self.num_classes  # as its readers do
        object.__setattr__(self, "step", step)

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        record = as_record(sample, rng.position)
        given, data = dict(record), [record]
        if rng.epoch < self.partners_until:
            data += [as_record(rng.partner(), rng.position) for _ in range(self.partners)]
        on_lists = self.name in ENCODERS and self.name not in ON_ONE_RECORD
        with seeded(rng.bits()):
            result = self.step(data if on_lists or len(data) > 1 else record)
        return from_record(result[0] if isinstance(result, list) else result, sample, given)

    def sees_partners(self) -> bool:
        """Whether it has a call of its own; that of the base class maps over a list."""
        owner = next(kind for kind in type(self.step).__mro__ if "__call__" in vars(kind))
        return owner.__name__ != "BaseOperator" and self.name not in ENCODERS


class Turn(NamedTuple):
    """What the steps on a batch's records need to know of its making."""

    seed: int
    epoch: int


@dataclass(frozen=True)
class HandOver(Operator):
    """Where ppdet's steps take over, in a native batch. It changes no pixel and no label."""

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        return sample.with_dialect_state(Turn(rng.bits(), rng.epoch))
