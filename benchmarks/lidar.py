"""Scenes from files to a model's arrays, against the same steps in NumPy and OpenCV.

The shared keyframe is given ten full-size sweeps. Each contender reads every file every time.
There are two baselines. The plain one does each step as its formula reads. The tuned one
normalizes in place with OpenCV, and for training gives up the antialiasing that the others do.
"""

import itertools
import math
import pickle
import shutil
import sys
import tempfile
from pathlib import Path

from method import DATA, endless, prepare_process, race, table

prepare_process()

import numpy as np  # noqa: E402
import simplejpeg  # noqa: E402

import onewarp as ow  # noqa: E402

try:
    import cv2
except ImportError:
    sys.exit("OpenCV is absent, and the baseline needs it: pip install opencv-python-headless")

cv2.setNumThreads(1)
SCENES, TURN = 96, 4
INFERENCE, TRAINING = "PaddleX's BEVFusion inference", "BEVFusion's training recipe"
INFOS = "nuscenes_infos_val.pkl"
MEAN = np.array([123.675, 116.28, 103.53], np.float32)
STD = np.array([58.395, 57.12, 57.375], np.float32)
PADDLEX = [
    {"LoadPointsFromFile": {"load_dim": 5, "use_dim": 5}},
    {"LoadPointsFromMultiSweeps": {"sweeps_num": 10}},
    "LoadMultiViewImageFromFiles",
    {"ResizeImage": {"img_scale": [[800, 448]]}},
    {"NormalizeImage": {"mean": MEAN.tolist(), "std": STD.tolist()}},
    {"PadImage": {"size_divisor": 32}},
    {"SampleFilterByKey": {"keys": ["points", "img"]}},
    "GetInferInput",
]


def enlarged(folder):
    """A copy in which each sweep is the whole scan, as seen from that sweep's pose."""
    shutil.copytree(DATA / "nuscenes/samples", folder / "samples", copy_function=shutil.copyfile)
    shutil.copyfile(DATA / "nuscenes" / INFOS, folder / INFOS)
    (folder / "sweeps/LIDAR_TOP").mkdir(parents=True)
    scene = ow.read_dataset(folder / INFOS)[0]
    for file, pose, _ in scene.sweeps:
        points = scene.points.copy()
        points[:, :3] = (points[:, :3] - pose[:3, 3]) @ pose[:3, :3]
        points.tofile(file.name)
    return folder / INFOS


def merged(root, info, count, close):
    keyframe = np.fromfile(root / info["lidar_path"], np.float32).reshape(-1, 5)
    keyframe[:, 4] = 0
    clouds = [keyframe]
    for sweep in info["sweeps"][:count]:
        points = np.fromfile(root / sweep["data_path"], np.float32).reshape(-1, 5)
        if close:
            points = points[(np.abs(points[:, 0]) >= 1) | (np.abs(points[:, 1]) >= 1)]
        points[:, :3] = points[:, :3] @ sweep["sensor2lidar_rotation"].T
        points[:, :3] += sweep["sensor2lidar_translation"]
        points[:, 4] = info["timestamp"] / 1e6 - sweep["timestamp"] / 1e6
        clouds.append(points)
    return np.concatenate(clouds)


def lidar2img(info):
    matrices = np.tile(np.eye(4), (6, 1, 1))
    for matrix, camera in zip(matrices, info["cams"].values(), strict=True):
        back = np.linalg.inv(camera["sensor2lidar_rotation"])
        matrix[:3] = (
            camera["cam_intrinsic"] @ np.c_[back, -back @ camera["sensor2lidar_translation"]]
        )
    return matrices.astype(np.float32)


def normalized(image, tuned):
    if not tuned:
        return (image.astype(np.float32)[..., ::-1] - MEAN) / STD
    image = cv2.cvtColor(image, cv2.COLOR_BGR2RGB).astype(np.float32)
    cv2.subtract(image, np.float64(MEAN[None]), image)
    cv2.multiply(image, 1 / np.float64(STD[None]), image)
    return image


def plain_inference(root, info, tuned):
    out = np.empty((6, 3, 448, 800), np.float32)
    while True:
        points = merged(root, info, 10, close=False)[:, [0, 1, 2, 4]]
        for planes, camera in zip(out, info["cams"].values(), strict=True):
            image = cv2.imread(str(root / camera["data_path"]), cv2.IMREAD_UNCHANGED)
            image = normalized(cv2.resize(image, (796, 448), interpolation=cv2.INTER_LINEAR), tuned)
            image = cv2.copyMakeBorder(image, 0, 0, 0, 4, cv2.BORDER_CONSTANT)
            planes[:] = image.transpose(2, 0, 1)
        yield out, lidar2img(info), points


def plain_camera(path, rng, tuned):
    image, scale = cv2.imread(str(path), cv2.IMREAD_UNCHANGED), rng.uniform(0.38, 0.55)
    width, height = int(1600 * scale), int(900 * scale)
    image = cv2.resize(
        image, (width, height), interpolation=cv2.INTER_LINEAR if tuned else cv2.INTER_AREA
    )
    left, top = int(rng.uniform(0, max(0, width - 704))), height - 256
    image = image[top:, left : left + 704]
    image = cv2.copyMakeBorder(image, 0, 0, 0, 704 - image.shape[1], cv2.BORDER_CONSTANT)
    matrix = np.array([[scale, 0, -left], [0, scale, -top], [0, 0, 1]])
    if rng.random() < 0.5:
        image, matrix = cv2.flip(image, 1), [[-1, 0, 704], [0, 1, 0], [0, 0, 1]] @ matrix
    turn = cv2.getRotationMatrix2D((352, 128), rng.uniform(-5.4, 5.4), 1)
    return normalized(cv2.warpAffine(image, turn, (704, 256)), tuned), turn @ matrix


def plain_training(root, info, tuned):
    out, rng = np.empty((6, 3, 256, 704), np.float32), np.random.default_rng(0)
    while True:
        points, matrices = merged(root, info, 9, close=True), []
        boxes = np.c_[info["gt_boxes"], info["gt_velocity"]][info["valid_flag"]]
        for planes, camera in zip(out, info["cams"].values(), strict=True):
            image, matrix = plain_camera(root / camera["data_path"], rng, tuned)
            planes[:] = image.transpose(2, 0, 1)
            matrices.append(matrix)
        angle, scale = rng.uniform(-math.pi / 4, math.pi / 4), rng.uniform(0.9, 1.1)
        cos, sin, shift = math.cos(angle), math.sin(angle), rng.normal(0, 0.5, 3)
        turn = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]], np.float32)
        for rows in points, boxes:
            rows[:, :3] = rows[:, :3] @ turn.T
            rows[:, :3] += shift.astype(np.float32)
            rows[:, :3] *= scale
        boxes[:, 3:6] *= scale
        boxes[:, 6] -= angle
        boxes[:, 7:] = scale * boxes[:, 7:] @ turn[:2, :2].T
        for axis in 1, 0:
            if rng.random() < 0.5:
                points[:, axis] *= -1
                boxes[:, [axis, 7 + axis]] *= -1
                boxes[:, 6] = math.pi * axis - boxes[:, 6]
        x, y, z = points.T[:3]
        points = points[(x > -54) & (x < 54) & (y > -54) & (y < 54) & (z > -5) & (z < 3)]
        boxes = boxes[(np.abs(boxes[:, :2]) < 54).all(1)]
        yield out, lidar2img(info), matrices, points[rng.permutation(len(points))], boxes


def floor(root, info):
    """Only reading the files, and decoding the six images whole with libjpeg-turbo."""
    pixels, values = np.empty((900, 1600, 4), np.uint8), bytearray(2**20)
    while True:
        for camera in info["cams"].values():
            simplejpeg.decode_jpeg((root / camera["data_path"]).read_bytes(), "RGBX", buffer=pixels)
        for name in [info["lidar_path"], *(s["data_path"] for s in info["sweeps"])]:
            with open(root / name, "rb") as file:
                file.readinto(values)
        yield pixels


def our_training(data):
    loader = ow.Loader(data[[0] * 64], ow.recipes.bevfusion(), batch_size=1, workers=0)
    for batch in endless(loader):
        yield batch.lidar2img, batch.img_aug_matrix, batch.lidar_aug_matrix, batch.boxes


def main():
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        data = ow.read_dataset(enlarged(root))
        info = pickle.loads((root / INFOS).read_bytes())["infos"][0]
        pipe = ow.translate("paddlex", PADDLEX)
        contenders = {
            "floor": floor(root, info),
            (INFERENCE, "ours"): (pipe(data[0]) for _ in itertools.count()),
            (INFERENCE, "plain"): plain_inference(root, info, tuned=False),
            (INFERENCE, "tuned"): plain_inference(root, info, tuned=True),
            (TRAINING, "ours"): our_training(data),
            (TRAINING, "plain"): plain_training(root, info, tuned=False),
            (TRAINING, "tuned"): plain_training(root, info, tuned=True),
        }
        ours, theirs = next(contenders[INFERENCE, "ours"])[0], next(contenders[INFERENCE, "plain"])
        np.testing.assert_allclose(ours[2], theirs[2], atol=2e-5)
        np.testing.assert_allclose(ours[0][1], theirs[0][0], atol=1.001 / STD.min())
        ms = race(contenders, SCENES, TURN, batch=1)
    rows = []
    for job in INFERENCE, TRAINING:
        ours, plain, tuned = (ms[job, who] for who in ("ours", "plain", "tuned"))
        rows.append([job, ms["floor"], ours, plain, plain / ours, tuned, tuned / ours])
    header = [
        "ms a scene",
        "Reading, and decoding whole",
        "onewarp",
        "Plain",
        "Ratio",
        "Tuned",
        "Ratio",
    ]
    table(header, rows)


if __name__ == "__main__":
    main()
