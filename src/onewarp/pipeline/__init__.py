"""What an operator is, how a pipeline of them runs, and pipeline files."""

from .foreign import PixelTransform
from .generator import make_key
from .operator import Epochs, Operator
from .pipeline import Operators, OptionalOperators, Pipeline, plan_batch
from .runner import Rng
from .seeds import fresh_seed

__all__ = [
    "Epochs", "Operator", "Operators", "OptionalOperators", "Pipeline", "PixelTransform", "Rng",
    "fresh_seed", "make_key", "plan_batch",
]  # fmt: skip
