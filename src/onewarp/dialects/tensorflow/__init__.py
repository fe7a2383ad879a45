"""The TensorFlow Object Detection API's preprocessor and `pipeline.config`."""

from .calls import CALLABLES, Function, PreprocessorCache
from .config import load
from .drivers import get_default_func_arg_map, preprocess
from .feeding import as_tf_dataset
from .table import STEPS, translate

__all__ = [
    "STEPS", "PreprocessorCache", "as_tf_dataset", "get_default_func_arg_map", "load",
    "preprocess", "translate",
]  # fmt: skip
__all__ += CALLABLES


def __getattr__(name: str) -> Function:
    """The preprocessor's functions, such as `random_horizontal_flip`."""
    if name not in CALLABLES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return CALLABLES[name]


def __dir__() -> list[str]:
    return __all__
