"""One framework's own input pipeline, run by `tensorflow_mxnet.py` with that framework's Python.

For each line it reads, it makes that many batches and prints the CPU seconds that they took.
"""

import json
import os
import sys
import time

import method

method.prepare_process()


def tensorflow(path):
    """The API's training input function, without the model."""
    from object_detection import inputs
    from object_detection.utils import config_util

    configs = config_util.get_configs_from_pipeline_file(path)
    configs["train_config"].batch_size = method.BATCH
    configs["train_config"].use_bfloat16 = False
    extractor = configs["model"].ssd.feature_extractor  # TensorFlow 2 has only the Keras twins
    extractor.type = extractor.type.removesuffix("_keras") + "_keras"
    parts = (configs[name] for name in ("train_config", "train_input_config", "model"))
    yield from inputs.train_input(*parts)


def mxnet(arguments):
    import mxnet as mx

    arguments = json.loads(arguments)
    iterator = mx.image.ImageDetIter(method.BATCH, tuple(arguments.pop("data_shape")), **arguments)
    while True:
        for batch in iterator:
            mx.nd.waitall()
            yield batch
        iterator.reset()


if __name__ == "__main__":
    report = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    batches, start = {"tensorflow": tensorflow, "mxnet": mxnet}[sys.argv[1]](sys.argv[2]), 0
    for line in sys.stdin:
        for _ in range(int(line)):
            next(batches)
        # From the last report on, since TensorFlow's threads work ahead.
        now = time.process_time()
        print(now - start, file=report, flush=True)
        start = now
