"""The released name of `demo.streets`."""

from ..demo.streets import generate

__all__ = ["generate"]
