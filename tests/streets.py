"""Small generated scenes whose points, boxes and pixels can be checked against one another."""

import pickle

import numpy as np

import onewarp as ow

CLASSES = ("car", "truck", "pedestrian")
SIZE = 180, 320
INTRINSICS = np.array([[200.0, 0, 160], [0, 200, 90], [0, 0, 1]])
AHEAD = np.array([[0.0, -1, 0, 0.1], [0, 0, -1, -0.2], [1, 0, 0, -0.5]])  # lidar to camera
BEHIND = AHEAD @ np.diag([-1, -1, 1, 1])
BOXES = np.array(
    [
        [12, 2, -0.5, 4.5, 1.9, 1.6, 0.4],
        [-15, -3, 0, 8, 2.5, 3, -2.5],
        [6, -6, -0.6, 0.8, 0.7, 1.8, 3],
    ]
)


def cloud(count=3000, seed=0):
    """Column 3 numbers the points. A third of them are in or near the boxes."""
    rng = np.random.default_rng(seed)
    points = rng.uniform([-30, -30, -2, 0], [30, 30, 2, 0], (count, 4))
    points[::3, :3] = BOXES[rng.integers(3, size=len(points[::3])), :3]
    points[::3, :3] += rng.normal(0, 0.8, points[::3, :3].shape)
    points[:, 3] = np.arange(count)
    return points.astype(np.float32)


def ruler():
    """A float image in which each pixel holds its own place, and a 1."""
    y, x = np.mgrid[: SIZE[0], : SIZE[1]] + 0.5
    return np.dstack([x / SIZE[1], y / SIZE[0], np.ones(SIZE)]).astype(np.float32)


def street(seed=0, image=None, **changes):
    image = ruler() if image is None else image
    fields = {
        "points": cloud(seed=seed),
        "boxes": BOXES,
        "labels": [0, 1, 2],
        "velocities": [[3, 1], [-2, 0], [0, 0.5]],
        "classes": CLASSES,
        "cameras": {
            name: ow.Sample(image, projection=INTRINSICS @ pose)
            for name, pose in {"front": AHEAD, "back": BEHIND}.items()
        },
    }
    return ow.Scene(**{**fields, **changes})


def write_infos(folder, count=2, names=CLASSES, legacy=True, protocol=2, split="val"):
    """A dataset in the old info layout, with one camera and two sweeps a scene."""
    from PIL import Image
    from scenery import smooth

    infos = []
    for part in "samples/LIDAR_TOP", "samples/CAM_FRONT", "sweeps/LIDAR_TOP":
        (folder / part).mkdir(parents=True, exist_ok=True)
    for n in range(count):
        files = [f"samples/LIDAR_TOP/{n}.bin", *(f"sweeps/LIDAR_TOP/{n}-{k}.bin" for k in (1, 2))]
        for k, file in enumerate(files):
            np.pad(cloud(600, 3 * n + k), ((0, 0), (0, 1))).tofile(folder / file)
        Image.fromarray(smooth(*SIZE, n)).save(folder / f"samples/CAM_FRONT/{n}.jpg")
        camera = {
            "data_path": f"./data/nuscenes/samples/CAM_FRONT/{n}.jpg",
            "cam_intrinsic": INTRINSICS,
            "sensor2lidar_rotation": AHEAD[:, :3].T,
            "sensor2lidar_translation": -AHEAD[:, :3].T @ AHEAD[:, 3],
        }
        sweeps = [
            {
                "data_path": files[k],
                "timestamp": 1e6 * (9 + n) - 5e4 * k,
                "sensor2lidar_rotation": np.eye(3),
                "sensor2lidar_translation": np.array([-0.4 * k, 0, 0]),
            }
            for k in (1, 2)
        ]
        boxes = ow.boxes3d.convert(BOXES, "standard", "legacy" if legacy else "standard")
        infos.append({
            "token": f"{split}{n}", "timestamp": 10**6 * (9 + n), "lidar_path": files[0],
            "sweeps": sweeps, "cams": {"CAM_FRONT": camera}, "gt_boxes": boxes[: len(names)],
            "gt_names": np.array(names), "gt_velocity": np.ones((len(names), 2)),
            "num_lidar_pts": np.array([9, 0, 0])[: len(names)],
            "num_radar_pts": np.array([0, 2, 0])[: len(names)],
        })  # fmt: skip
    path = folder / f"nuscenes_infos_{split}.pkl"
    path.write_bytes(pickle.dumps({"infos": infos[::-1], "metadata": {}}, protocol))
    return path


def edit_infos(path, change):
    content = pickle.loads(path.read_bytes())
    change(content["infos"])
    path.write_bytes(pickle.dumps(content))
    return path
