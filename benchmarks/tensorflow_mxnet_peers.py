"""One framework's own input pipeline, run by `tensorflow_mxnet.py` with that framework's Python."""

import json

import method
from frameworks import serve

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
    for _ in inputs.train_input(*parts):
        yield method.BATCH


def mxnet(arguments):
    import mxnet as mx

    arguments = json.loads(arguments)
    iterator = mx.image.ImageDetIter(method.BATCH, tuple(arguments.pop("data_shape")), **arguments)
    while True:
        for _ in iterator:
            mx.nd.waitall()
            yield method.BATCH
        iterator.reset()


if __name__ == "__main__":
    serve(tensorflow, mxnet)
