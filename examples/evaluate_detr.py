"""Evaluate facebook/detr-resnet-50 through onewarp, and through the model's own image processor.

pip install torch transformers timm pycocotools
python examples/evaluate_detr.py coco/instances.json coco/images
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import torch
from PIL import Image
from scoring import average_precision
from transformers import AutoImageProcessor, DetrForObjectDetection

import onewarp as ow
from onewarp.adapters.pytorch import to_detr

MODEL = "facebook/detr-resnet-50"


def through_onewarp(model: DetrForObjectDetection, data: ow.Dataset) -> Iterator[ow.Sample]:
    pipe = ow.Pipeline([ow.ResizeShortSide(800, max_size=1333), ow.Normalize()])
    # The model numbers its classes by COCO's category ids, which have gaps.
    label_of = {number: label for label, number in enumerate(data.category_ids)}
    for batch in ow.Loader(data, pipe, batch_size=1, train=False):
        inputs = to_detr(batch, model.device)
        output = model(inputs["pixel_values"], inputs["pixel_mask"])
        scores, numbers = output.logits.softmax(-1)[..., :-1].max(-1)
        for place, sample in enumerate(batch):
            labels = torch.tensor([label_of.get(n, -1) for n in numbers[place].tolist()])
            known = labels >= 0
            yield sample.to_source(
                boxes=output.pred_boxes[place, known].cpu(),
                box_format="cxcywh",
                normalized=True,
                labels=labels[known],
                scores=scores[place, known].cpu(),
            )


def through_its_processor(model: DetrForObjectDetection, data: ow.Dataset) -> Iterator[dict]:
    processor = AutoImageProcessor.from_pretrained(MODEL)
    for sample in data:
        image = Image.open(sample.path).convert("RGB")
        output = model(**processor(image, return_tensors="pt").to(model.device))
        (found,) = processor.post_process_object_detection(output, 0, [image.size[::-1]])
        columns = (found[name].tolist() for name in ("boxes", "labels", "scores"))
        for (left, top, right, bottom), number, score in zip(*columns, strict=True):
            yield {
                "image_id": sample.meta["image_id"],
                "category_id": number,
                "bbox": [left, top, right - left, bottom - top],
                "score": score,
            }


@torch.inference_mode()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("annotations", type=Path)
    parser.add_argument("images", type=Path)
    parser.add_argument("--out", type=Path, default=Path("runs/detr"), help="for the results")
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    data = ow.read_dataset(options.annotations, images=options.images)
    model = DetrForObjectDetection.from_pretrained(MODEL).to(options.device).eval()

    results = ow.coco_results(through_onewarp(model, data), data)
    ours = average_precision(options.annotations, results, options.out / "onewarp.json")
    print(f"AP through onewarp:       {ours:.4f}", flush=True)
    results = list(through_its_processor(model, data))
    theirs = average_precision(options.annotations, results, options.out / "processor.json")
    print(f"AP through its processor: {theirs:.4f}")


if __name__ == "__main__":
    main()
