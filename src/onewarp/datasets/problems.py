"""What reading found wrong."""

import collections
from collections.abc import Sequence
from typing import Literal, NamedTuple

# "image": missing or unreadable; it stays, and raises when it is drawn. "file": a label file or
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
        return printable(f"{where}: {self.cause}")


def summary(problems: Sequence[Problem]) -> str:
    counts = collections.Counter(problem.kind for problem in problems)
    kinds = ", ".join(f"{count:,} {kind}" for kind, count in counts.most_common())
    return (
        f"the dataset has {len(problems):,} problem{'s' * (len(problems) > 1)} ({kinds}), and bad "
        f"labels were left out; its `.problems` lists them. The first is in {problems[0]}"
    )


def printable(text: str) -> str:
    """A file's own text must not steer the terminal that shows it."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def shown(value: object) -> str:
    """A value from a file, short enough for a message."""
    text = repr(value[:80] if isinstance(value, str | bytes | list) else value)
    return text if len(text) <= 80 else text[:77] + "..."
