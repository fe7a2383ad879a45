"""The TensorFlow Object Detection API's preprocessor and `pipeline.config`."""

from .config import load
from .drivers import PreprocessorCache, get_default_func_arg_map, preprocess
from .functions import TABLE, translate

__all__ = [
    "TABLE", "PreprocessorCache", "get_default_func_arg_map", "load", "preprocess", "translate",
]  # fmt: skip
