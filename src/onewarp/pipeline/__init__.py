"""What an operator is, how a pipeline of them runs, and pipeline files."""

from .foreign import PixelTransform
from .operator import Operator, Operators, OptionalOperators, Pipeline
from .rng import Rng, make_key

__all__ = [
    "Operator", "Operators", "OptionalOperators", "Pipeline", "PixelTransform", "Rng", "make_key",
]  # fmt: skip
