"""What pipeline files may name of this package: its operators, and those that it once had."""

from . import autoaugment, color, geometry, reading  # noqa: F401
