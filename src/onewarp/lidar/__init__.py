"""All that is 3D. Nothing above it in the layout knows it."""

from ..datasets.registry import Rank, add_format

add_format("nuscenes", f"{__name__}.datasets.tables", Rank.TRAINING, "lyft")
add_format("infos", f"{__name__}.datasets.infos", Rank.TRAINING, "mmdet3d", "paddlex")
add_format("kitti", f"{__name__}.datasets.kitti", Rank.TRAINING)
