"""The former home of these."""

from . import Header, peek, read_size

__all__ = ["Header", "peek", "read_size"]
