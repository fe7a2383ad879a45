"""One framework's own pipeline, run by `paddle.py` with that framework's Python.

For each line it reads, it makes that many batches and prints their CPU seconds and their images.
"""

import itertools
import os
import sys
import time

import method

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
    report, sys.stdout = os.fdopen(os.dup(1), "w"), sys.stderr
    os.dup2(2, 1)
    batches = {"paddle": paddle, "mindspore": mindspore}[sys.argv[1]](*sys.argv[2:])
    images = start = 0
    for line in sys.stdin:
        images = sum(itertools.islice(batches, int(line)))
        # From the last report on, since MindSpore's threads work ahead between turns.
        now = time.process_time()
        print(now - start, images, file=report, flush=True)
        start = now
    os._exit(0)
