"""The classes of Cityscapes, which BDD100K's class maps share."""

import os

from ..legends import VOID, Legend, key_of

NAMES = (
    "unlabeled", "ego vehicle", "rectification border", "out of roi", "static", "dynamic", "ground",
    "road", "sidewalk", "parking", "rail track", "building", "wall", "fence", "guard rail",
    "bridge", "tunnel", "pole", "polegroup", "traffic light", "traffic sign", "vegetation",
    "terrain", "sky", "person", "rider", "car", "truck", "bus", "caravan", "trailer", "train",
    "motorcycle", "bicycle",
)  # fmt: skip
# The classes that are evaluated, in the order of their train ids: each one's id and colour.
TRAINED = {
    7: (128, 64, 128), 8: (244, 35, 232), 11: (70, 70, 70), 12: (102, 102, 156),
    13: (190, 153, 153), 17: (153, 153, 153), 19: (250, 170, 30), 20: (220, 220, 0),
    21: (107, 142, 35), 22: (152, 251, 152), 23: (70, 130, 180), 24: (220, 20, 60),
    25: (255, 0, 0), 26: (0, 0, 142), 27: (0, 0, 70), 28: (0, 60, 100), 31: (0, 80, 100),
    32: (0, 0, 230), 33: (119, 11, 32),
}  # fmt: skip
TRAINED_NAMES = [NAMES[id] for id in TRAINED]
COLORS = Legend(
    TRAINED_NAMES,
    {0: VOID} | {key_of(color): label for label, color in enumerate(TRAINED.values())},
    "the palette of Cityscapes",
)


def legend_for(path: str, train_ids: bool) -> Legend | None:
    """By the name of a map, which is all that tells an id from a train id."""
    name = os.path.basename(path).lower()
    if name.endswith("_labeltrainids.png") or (
        f"{os.sep}sem_seg{os.sep}" in path and "bdd" in path.lower()
    ):
        return Legend(TRAINED_NAMES) if "color" not in path.lower() else COLORS
    if not name.endswith("_labelids.png"):
        return None
    if not train_ids:
        return Legend(NAMES)
    values = dict.fromkeys(range(len(NAMES)), VOID) | {id: n for n, id in enumerate(TRAINED)}
    return Legend(TRAINED_NAMES, values, "Cityscapes")
