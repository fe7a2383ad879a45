"""The classes, cameras and splits of the public datasets."""

from collections.abc import Collection, Sequence

NUSCENES = (
    "car", "truck", "trailer", "bus", "construction_vehicle", "bicycle", "motorcycle",
    "pedestrian", "traffic_cone", "barrier",
)  # fmt: skip
LYFT = (
    "car", "truck", "bus", "emergency_vehicle", "other_vehicle", "motorcycle", "bicycle",
    "pedestrian", "animal",
)  # fmt: skip
KITTI = ("Pedestrian", "Cyclist", "Car", "Van", "Truck", "Person_sitting", "Tram", "Misc")

_PEOPLE = "adult", "child", "construction_worker", "police_officer"
DETECTED = {
    **{f"vehicle.{name}": name for name in ("car", "truck", "trailer", "bicycle", "motorcycle")},
    **{f"vehicle.bus.{kind}": "bus" for kind in ("bendy", "rigid")},
    **{f"human.pedestrian.{kind}": "pedestrian" for kind in _PEOPLE},
    "vehicle.construction": "construction_vehicle",
    "movable_object.trafficcone": "traffic_cone",
    "movable_object.barrier": "barrier",
}

CAMERAS = (
    "CAM_FRONT", "CAM_FRONT_RIGHT", "CAM_FRONT_LEFT", "CAM_BACK", "CAM_BACK_LEFT", "CAM_BACK_RIGHT",
)  # fmt: skip

# The numbers of nuScenes' validation scenes, as runs with both ends included.
_VALIDATION = {
    "mini": ((103, 103), (916, 916)),
    "trainval": (
        (3, 3), (12, 18), (35, 36), (38, 39), (92, 110), (221, 221), (268, 278), (329, 332),
        (344, 346), (519, 524), (552, 565), (625, 627), (629, 630), (632, 638), (770, 771),
        (775, 775), (777, 778), (780, 784), (794, 800), (802, 802), (904, 917), (919, 931),
        (962, 963), (966, 969), (971, 972), (1059, 1073),
    ),
}  # fmt: skip


def split_of_scene(version: str, scene: str) -> str:
    """The official split of a nuScenes scene. A renamed folder is taken for the full dataset."""
    number = scene.removeprefix("scene-")
    if number == scene or not number.isdecimal():
        return ""
    if version.endswith("test"):
        return "test"
    runs = _VALIDATION["mini" if version.endswith("mini") else "trainval"]
    return "val" if any(low <= int(number) <= high for low, high in runs) else "train"


def classes_for(names: Collection[str], lyft: bool = False) -> Sequence[str]:
    """The whole list of the dataset that these names are from, so that its splits agree."""
    # nuScenes' finer names that have no detection class are ignored.
    plain = {name for name in names if "." not in name and name != "animal"}
    if not lyft and plain <= set(NUSCENES):
        return NUSCENES
    return LYFT if plain <= set(LYFT) else sorted(names)
