"""The findings about one scene."""

from typing import Any

from ...errors import DataError
from ...lidar import checks
from .copies import encoded_of
from .findings import Finding
from .samples import about_file, decode


def examine_scene(data: Any, index: int) -> tuple[list[Finding], None]:
    scene = data[index]
    keyframe, faults = checks.read_scans(scene)
    found = [about_file("points", error, name, None) for name, error in faults.items()]
    for camera in scene.cameras.values():
        if source := encoded_of(camera):
            try:
                decode(source, found)
            except DataError as error:
                found.append(about_file("image", error, source.name, source.path))
    causes = {
        "calibration": checks.calibration_doubts(scene, keyframe, {each.file for each in found}),
        "sensor": [f"it has no {name}" for name in checks.absent_cameras(scene, data)],
    }
    place = f"sample {scene.meta.get('token', index)}"
    for kind, own in causes.items():
        found += [Finding(kind, scene.path or "", place, cause) for cause in own]
    return found, None
