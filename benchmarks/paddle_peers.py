"""One framework's own pipeline, run by `paddle.py` with that framework's Python."""

import itertools
import os
import sys

import method
from frameworks import serve

method.prepare_process()
sys.path.remove(os.path.dirname(os.path.abspath(__file__)))  # or `import paddle` finds ours


def paddle(path, annotations):
    """The reader's two lists of steps, without its conversion to tensors."""
    import cv2
    import numpy as np
    from ppdet.core.workspace import load_config
    from ppdet.data.reader import BatchCompose, Compose
    from ppdet.data.source.coco import COCODataSet

    cv2.setNumThreads(1)
    reader = dict(load_config(path)["TrainReader"])
    fields = ["image", "gt_bbox", "gt_class", "is_crowd"]
    data = COCODataSet(os.path.dirname(annotations), "images", annotations, fields)
    data.parse_dataset()
    data.set_transform(Compose(reader["sample_transforms"]))
    data.set_kwargs(**reader)
    finish = BatchCompose(reader["batch_transforms"], collate_batch=reader["collate_batch"])
    order = itertools.cycle(np.random.permutation(len(data)))
    while True:
        yield len(finish([data[next(order)] for _ in range(reader["batch_size"])])["image"])


def mindspore(path, annotations):
    from mindspore import dataset

    data = dataset.deserialize(json_filepath=path)
    while True:
        for item in data.create_dict_iterator(num_epochs=1, output_numpy=True, do_copy=False):
            yield len(item["image"]) if item["image"].ndim == 4 else 1


if __name__ == "__main__":
    serve(paddle, mindspore)
