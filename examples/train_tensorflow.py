"""Train a small Keras model from a `pipeline.config`, through `tf.data`.

pip install ".[tensorflow]" tensorflow-cpu
onewarp demo
python examples/train_tensorflow.py onewarp-demo

For each cell of a grid, the model says which classes have a box over it.
"""

import sys
import tempfile
from pathlib import Path

import keras
import tensorflow as tf

import onewarp as ow
from onewarp.dialects.tensorflow import as_tf_dataset

CELLS, STEPS = 12, 300
CONFIG = """
model { ssd {
  num_classes: %d
  image_resizer { fixed_shape_resizer { height: 96 width: 96 } }
  feature_extractor { type: "ssd_mobilenet_v2_keras" }
} }
train_config {
  batch_size: 8
  data_augmentation_options { random_horizontal_flip {} }
  data_augmentation_options { ssd_random_crop {} }
}
train_input_reader {
  label_map_path: "label_map.pbtxt"
  tf_record_input_reader { input_path: "*.record" }
}
"""


def with_targets(features, labels):
    centers = (tf.range(CELLS, dtype=tf.float32) + 0.5) / CELLS
    top, left, bottom, right = tf.unstack(labels["groundtruth_boxes"][..., None], axis=2)
    rows = tf.cast((top < centers) & (centers < bottom), tf.float32)
    columns = tf.cast((left < centers) & (centers < right), tf.float32)
    covered = tf.einsum("nby,nbx,nbc->nyxc", rows, columns, labels["groundtruth_classes"])
    return features["image"], tf.minimum(covered, 1)


def main():
    data = ow.read_dataset(sys.argv[1], masks=False)
    keras.utils.set_random_seed(0)
    layers = [keras.layers.Conv2D(32, 3, step, "same", activation="relu") for step in (2, 2, 2, 1)]
    model = keras.Sequential([*layers, keras.layers.Conv2D(len(data.classes), 1)])
    model.compile(keras.optimizers.Adam(3e-3), keras.losses.BinaryCrossentropy(from_logits=True))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "records/pipeline.config")
        ow.write_dataset(data, path.parent, "tfrecord")
        path.write_text(CONFIG % len(data.classes))
        with ow.load_config(path).loader(native=True) as loader:
            batches = as_tf_dataset(loader).map(with_targets).repeat()
            model.fit(batches, epochs=STEPS // 50, steps_per_epoch=50, shuffle=False, verbose=2)


if __name__ == "__main__":
    main()
