"""The TensorFlow Object Detection API's preprocessor and `pipeline.config`."""

from .functions import TABLE, translate

__all__ = ["TABLE", "translate"]
