"""The released name of `demo.drive`."""

from ..demo.drive import generate

__all__ = ["generate"]
