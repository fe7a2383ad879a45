"""The classes of formats whose labels are only numbers, or only names."""

from collections.abc import Iterable, Sequence

import numpy as np

from .draft import Draft
from .request import Request
from .text import MAX_CLASSES


def numbered(draft: Draft, request: Request, names: Sequence[str]) -> list[str]:
    """The dataset's own `names`, else the caller's, else the numbers themselves.

    Objects whose number is none of these are reported and left out.
    """
    names = names or request.classes or ()
    labels = np.asarray(draft.columns["labels"])
    known = (labels >= 0) & (labels < (len(names) or MAX_CLASSES)) & (np.floor(labels) == labels)
    for place in np.flatnonzero(~known & (draft.owners >= 0)).tolist():
        cause = f"its class {labels[place]:g} is not one of 0 to {(len(names) or MAX_CLASSES) - 1}"
        draft.report(request, "class", place, cause)
    draft.owners = np.where(known, draft.owners, -1)
    draft.columns["labels"] = labels = np.where(known, labels, 0).astype(np.int64)
    return list(names or map(str, range(labels.max(initial=-1) + 1)))


def named(
    draft: Draft, seen: Sequence[str], listed: Sequence[str], others: Iterable[str]
) -> list[str]:
    """Renumber labels that are places in `seen`: the `listed` names first, then the rest sorted.

    `others` are the names in the other splits, so that all of them agree.
    """
    classes = list(dict.fromkeys([*listed, *sorted({*seen, *others})]))
    labels = {name: label for label, name in enumerate(classes)}
    order = np.array([labels[name] for name in seen], np.int64)
    draft.columns["labels"] = order[np.asarray(draft.columns["labels"], np.int64)]
    return classes
