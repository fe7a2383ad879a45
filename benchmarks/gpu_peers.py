"""Recipes in libraries that augment on a GPU, each as an endless iterator of images and boxes.

All decode with nvJPEG. Only kornia has a mosaic, and it has no IoU crop, for which a resized crop
stands in.
"""

import itertools

import torch
from torchvision import tv_tensors
from torchvision.io import decode_jpeg, read_file
from torchvision.transforms import v2

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
BILINEAR = v2.InterpolationMode.BILINEAR


def decoded(data, options, device):
    """Lists of images on the device, each with its boxes and labels on the CPU."""
    rows = itertools.cycle([(s.path, torch.tensor(s.boxes), torch.tensor(s.labels)) for s in data])
    while True:
        paths, boxes, labels = zip(*itertools.islice(rows, options.batch), strict=True)
        files = [read_file(path) for path in paths]
        if device == "cuda":
            torch.cuda.synchronize()  # or it may decode into memory that is still being read
        yield decode_jpeg(files, "RGB", device), boxes, labels


def torchvision(data, name, size, options, device):
    """Its random transforms draw once a call, so they take one image at a time."""

    def letterbox(image, target):
        image, target = v2.Resize(None, max_size=size)(image, target)
        rows, columns = size - image.shape[1], size - image.shape[2]
        border = columns // 2, rows // 2, columns - columns // 2, rows - rows // 2
        return v2.Pad(border, 114)(image, target)

    flip, jitter = v2.RandomHorizontalFlip(), v2.ColorJitter(0.4, 0.4, 0.4, 0.015)
    warp = v2.RandomAffine(10, (0.1, 0.1), (0.5, 1.5), interpolation=BILINEAR, fill=114)
    crop = v2.RandomIoUCrop(), v2.SanitizeBoundingBoxes(), v2.Resize((size, size))
    steps = v2.Compose({
        "letterbox": [letterbox],
        "affine": [letterbox, warp, flip, jitter],
        "ssd": [*crop, flip, jitter],
    }[name])  # fmt: skip
    normalize = v2.Compose([v2.ToDtype(torch.float32, scale=True), v2.Normalize(MEAN, STD)])
    for batch in decoded(data, options, device):
        results = []
        for image, boxes, labels in zip(*batch, strict=True):
            boxes = tv_tensors.BoundingBoxes(boxes, format="XYXY", canvas_size=image.shape[1:])
            results.append(steps(tv_tensors.Image(image), {"boxes": boxes, "labels": labels}))
        images, targets = zip(*results, strict=True)
        yield normalize(torch.stack(images)), targets


def kornia(data, name, size, options, device):
    """It takes whole batches of one size, so each image is first resized by itself."""
    import kornia.augmentation as K

    flip, jitter = K.RandomHorizontalFlip(), K.ColorJitter(0.4, 0.4, 0.4, 0.015)
    normalize, shift, zoom = K.Normalize(MEAN, STD), (0.1, 0.1), (0.5, 1.5)
    steps = {
        "letterbox": [normalize],
        "affine": [K.RandomAffine(10, shift, zoom, p=1), flip, jitter, normalize],
        "ssd": [K.RandomResizedCrop((size, size), (0.09, 1), (0.5, 2)), flip, jitter, normalize],
        "yolo": [K.RandomAffine(0, shift, zoom, p=1), K.ColorJitter(0.4, 0, 0.7, 0.015), flip],
    }[name]
    keys = ["input", "bbox_xyxy_edge"]
    augment = K.AugmentationSequential(*steps, data_keys=keys)
    mosaic = K.RandomMosaic((size, size), p=1, data_keys=keys)
    for images, boxes, _ in decoded(data, options, device):
        batch = torch.full((len(images), 3, size, size), 114, dtype=torch.uint8, device=device)
        scales = [size / max(image.shape[1:]) for image in images]
        for slot, image in zip(batch, images, strict=True):
            fitted = v2.functional.resize(image, None, max_size=size)
            slot[:, : fitted.shape[1], : fitted.shape[2]] = fitted
        scaled = [each * scale for each, scale in zip(boxes, scales, strict=True)]
        pair = batch / 255, torch.nn.utils.rnn.pad_sequence(scaled, batch_first=True).to(device)
        yield augment(*(mosaic(*pair) if name == "yolo" else pair))


def dali(data, name, size, options, device):
    """Its outputs stay its own tensors, which spares a copy. For ssd it decodes only the crop."""
    from nvidia.dali import fn, pipeline_def

    gpu = device == "cuda"

    def ssd(files, boxes, labels):
        start, shape, boxes, labels = fn.random_bbox_crop(
            boxes, labels, aspect_ratio=(0.5, 2), scaling=(0.3, 1), bbox_layout="xyXY",
            thresholds=(0, 0.1, 0.3, 0.5, 0.7, 0.9), allow_no_crop=True, num_attempts=50,
        )  # fmt: skip
        images = fn.decoders.image_slice(files, start, shape, device="mixed" if gpu else "cpu")
        factors = {
            k: fn.random.uniform(range=(0.6, 1.4)) for k in ("brightness", "contrast", "saturation")
        }
        images = fn.resize(images, size=(size, size))
        images = fn.color_twist(images, hue=fn.random.uniform(range=(-5.4, 5.4)), **factors)
        flip = fn.random.coin_flip()
        return images, fn.bb_flip(boxes, ltrb=True, horizontal=flip), labels, flip

    def letterbox(files, boxes, labels):
        images = fn.decoders.image(files, device="mixed" if gpu else "cpu")
        return fn.resize(images, size=(size, size), mode="not_larger"), boxes, labels, 0

    @pipeline_def(
        batch_size=options.batch, num_threads=options.workers, device_id=0 if gpu else None
    )
    def pipeline():
        sources = fn.readers.coco(
            file_root=str(options.annotations.parent / "images"),
            annotations_file=str(options.annotations), ltrb=True, ratio=True, skip_empty=True,
        )  # fmt: skip
        images, boxes, labels, flip = {"ssd": ssd, "letterbox": letterbox}[name](*sources)
        images = fn.crop_mirror_normalize(
            images, crop=(size, size), out_of_bounds_policy="pad", mirror=flip,
            mean=[255 * mean for mean in MEAN], std=[255 * std for std in STD],
        )  # fmt: skip
        return (images, boxes.gpu(), labels.gpu()) if gpu else (images, boxes, labels)

    built = pipeline()
    while True:
        images, *targets = built.run()
        yield images if gpu else torch.from_numpy(images.as_array()), targets


PEERS = {
    "torchvision": (torchvision, ("letterbox", "affine", "ssd")),
    "kornia": (kornia, ("letterbox", "affine", "ssd", "yolo")),
    "DALI": (dali, ("letterbox", "ssd")),
}
