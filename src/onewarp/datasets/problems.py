"""What reading found wrong."""

import collections
from collections.abc import Sequence
from typing import Literal, NamedTuple

from ..errors import printable_line

# "image": missing or unreadable; it stays, and raises when it is used. "file": a label file or
# an entry that cannot be used, left out with its image. "stray": labels with no image.
# "outline", "keypoints", "attribute": left out, while the object stays. The others cost one object.
Kind = Literal["image", "file", "stray", "row", "class", "box", "outline", "keypoints", "attribute"]


class Problem(NamedTuple):
    file: str
    annotation: str | None  # such as "annotation 17" or "line 3"; None for the whole file
    cause: str  # with the values as the file gives them
    kind: Kind
    image: str | None = None

    def __str__(self) -> str:
        where = f"{self.file}, {self.annotation}" if self.annotation else self.file
        return printable_line(f"{where}: {self.cause}")


def summary(problems: Sequence[Problem]) -> str:
    counts = collections.Counter(problem.kind for problem in problems)
    kinds = ", ".join(f"{count:,} {kind}" for kind, count in counts.most_common())
    noun = "problems" if len(problems) > 1 else "problem"
    return (
        f"the dataset has {len(problems):,} {noun} ({kinds}), and bad labels were left out; "
        f"its `.problems` lists them. The first is in {problems[0]}"
    )


def shown(value: object) -> str:
    """A value from a file, short enough for a message."""
    text = repr(value[:80] if isinstance(value, str | bytes | list) else value)
    return text if len(text) <= 80 else text[:77] + "..."
