"""Small generated samples whose labels can be checked against their own pixels."""

import numpy as np

import onewarp as ow

HEIGHT, WIDTH = 80, 100
CROP = (20, 20, 80, 60)


def blank(height=HEIGHT, width=WIDTH, value=0):
    return np.full((height, width, 3), value, np.uint8)


def noise(height=HEIGHT, width=WIDTH, seed=0):
    return np.random.default_rng(seed).integers(0, 256, (height, width, 3), np.uint8)


def smooth(height=HEIGHT, width=WIDTH, seed=0):
    """Slow waves, on which one interpolation is nearly as good as another."""
    y, x = np.mgrid[:height, :width]
    a, b, phase = np.random.default_rng(seed).uniform(
        [[0.02], [0.02], [0]], [[0.07], [0.07], [6]], (3, 3)
    )
    return (128 + 90 * np.sin(x[..., None] * a + y[..., None] * b + phase)).astype(np.uint8)


def distances(size, center):
    y, x = np.mgrid[: size[0], : size[1]] + 0.5
    return np.hypot(x - center[0], y - center[1])


def circle(center, radius, points=96):
    angles = np.linspace(0, 2 * np.pi, points, endpoint=False)
    return np.stack([np.cos(angles), np.sin(angles)], 1) * radius + center


def rectangle(x1, y1, x2, y2):
    return np.array([[x1, y1], [x2, y1], [x2, y2], [x1, y2]], float)


def centroid(weights):
    y, x = np.mgrid[: weights.shape[0], : weights.shape[1]] + 0.5
    return np.array([(x * weights).sum(), (y * weights).sum()]) / weights.sum()


def blob_sample(size=(217, 333), center=(150.3, 101.6), radius=20):
    """Red is a smooth blob and green a disc, under a box, a mask and a keypoint."""
    distance = distances(size, center)
    image = np.zeros((*size, 3), np.uint8)
    image[..., 0] = np.rint(255 * np.exp(-0.5 * (distance / (radius / 4)) ** 2))
    image[..., 1] = 255 * (distance < radius)
    box = [center[0] - radius, center[1] - radius, center[0] + radius, center[1] + radius]
    return ow.Sample(image, boxes=[box], masks=[distance < radius], keypoints=[[[*center, 2]]])


def step_by_step(ops, sample):
    """The reference executor: draw the picture after every step, and go on from its pixels."""
    for op in ops:
        result = op(sample)
        sample = ow.Sample(result.image, peak=result.picture.peak)
    return sample
