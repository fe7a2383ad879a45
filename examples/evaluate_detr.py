"""Evaluate facebook/detr-resnet-50 through onewarp, and through the model's own image processor.

pip install torch transformers timm
python examples/evaluate_detr.py coco/instances.json coco/images
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import torch
from PIL import Image
from transformers import AutoImageProcessor, DetrForObjectDetection

import onewarp as ow
from onewarp.adapters.pytorch import from_detr, to_detr

MODEL = "facebook/detr-resnet-50"


def through_onewarp(model: DetrForObjectDetection, data: ow.Dataset) -> Iterator[ow.Sample]:
    pipe = ow.Pipeline([ow.ResizeShortSide(800, max_size=1333), ow.Normalize()])
    for batch in ow.Loader(data, pipe, batch_size=1, train=False):
        inputs = to_detr(batch, model.device, model=model)
        outputs = model(inputs["pixel_values"], inputs["pixel_mask"])
        # The model numbers its classes by COCO's category ids, which have gaps.
        yield from from_detr(outputs, batch, model, class_ids=data.category_ids)


def through_its_processor(model: DetrForObjectDetection, data: ow.Dataset) -> Iterator[ow.Sample]:
    processor = AutoImageProcessor.from_pretrained(MODEL)
    label_of = {number: label for label, number in enumerate(data.category_ids)}
    for sample in data:
        image = Image.open(sample.path).convert("RGB")
        output = model(**processor(image, return_tensors="pt").to(model.device))
        (found,) = processor.post_process_object_detection(output, 0, [image.size[::-1]])
        labels = torch.tensor([label_of.get(number, -1) for number in found["labels"].tolist()])
        known = labels >= 0
        yield sample.to_source(
            boxes=found["boxes"][known], labels=labels[known], scores=found["scores"][known]
        )


@torch.inference_mode()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("annotations", type=Path)
    parser.add_argument("images", type=Path)
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()
    data = ow.read_dataset(options.annotations, images=options.images)
    model = DetrForObjectDetection.from_pretrained(MODEL).to(options.device).eval()

    for name, way in ("onewarp", through_onewarp), ("its processor", through_its_processor):
        print(f"AP through {name}: {ow.evaluate(way(model, data), data)['AP']:.4f}", flush=True)


if __name__ == "__main__":
    main()
