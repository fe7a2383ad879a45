"""`pipeline.config`: the steps, the model's resizer and normalisation, and the input readers."""

import dataclasses
import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ...datasets.text import MAX_CLASSES
from ...errors import DataError
from ...loading import Loader
from ...loading.machine import find_ranks
from ...ops import Operator, Pipeline
from ..config import EVALUATION, Config
from ..steps import registered
from .batches import Collate, class_places
from .calls import in_pixels
from .geometry import RandomHorizontalFlip, ResizeImage, ResizePadToMultiple, ResizeToRange
from .labels import DropLabelProbabilistically, RemapLabels
from .message import Message, read_message
from .models import AppendExtraChannels, LeaveOutKeypoints, normalization
from .options import Step, augmentation, resizer_steps
from .readers import open_records, reader_values
from .table import translate

ARCHITECTURES = ("ssd", "faster_rcnn", "center_net")
SECTIONS = (
    "model", "train_config", "train_input_reader", "eval_config", "eval_input_reader",
    "graph_rewriter",
)  # fmt: skip
TRAINING = {
    "merge_multiple_label_boxes": False,
    "use_multiclass_scores": False,
    "retain_original_images": False,
}
# The rest of train_config: read by name, or for the model and its optimiser.
OTHERS = (
    "add_regularization_loss batch_queue_capacity batch_size bias_grad_multiplier "
    "data_augmentation_options "
    "fine_tune_checkpoint fine_tune_checkpoint_type fine_tune_checkpoint_version freeze_variables "
    "from_detection_checkpoint gradient_clipping_by_norm keep_checkpoint_every_n_hours "
    "load_all_detection_checkpoint_vars max_number_of_boxes num_batch_queue_threads num_steps "
    "optimizer prefetch_queue_capacity replicas_to_aggregate "
    "run_fine_tune_checkpoint_dummy_computation startup_delay_steps summarize_gradients "
    "sync_replicas unpad_groundtruth_tensors update_trainable_variables use_bfloat16"
)


@dataclasses.dataclass(frozen=True)
class PipelineConfig(Config):
    num_classes: int = 0
    fixed_in_native = ("layout",)

    def loader(
        self, data: Sequence[Any] | None = None, *, native: bool = False, **overrides: Any
    ) -> Loader:
        """A training batch size is shared among the ranks, as TensorFlow's is among replicas."""
        data = self.dataset() if data is None else data
        options = {**self.options, **overrides}
        if native:
            options["layout"] = "HWC"
        _, ranks = find_ranks(options.get("rank"), options.get("world_size"))
        if options["train"] and "batch_size" not in overrides:
            options["batch_size"], rest = divmod(options["batch_size"], ranks)
            if rest:
                raise DataError(
                    f"{self.path}: its batch_size of {self.options['batch_size']} cannot be shared "
                    f"among {ranks} ranks; pass batch_size= for one rank"
                )
        if options["last"] == "roll" and len(data) < options["batch_size"] * ranks:
            options["last"] = "pad"
        pipeline = self.pipeline
        if places := class_places(data, self.num_classes):
            pipeline = Pipeline([_for_labels(op, places) for op in pipeline])
        config = dataclasses.replace(self, pipeline=pipeline, options=options)
        return Config.loader(config, data, native=native, **overrides)


def load(path: Path, split: str, root: Path | None) -> Config:
    document = read_message(path)
    document.read({}, ignore=SECTIONS)
    train, source = split == "train", _reader(document, split)
    reader = reader_values(source)
    if train:
        section = document.merged("train_config")
        settings = section.read(TRAINING, ignore=OTHERS.split())
        steps = _augmentations(section)
    else:
        section, steps = document.merged("eval_config"), []
        settings = section.read({**TRAINING, "force_no_resize": False}, ignore=section)

    cast, *ops = translate(steps)
    extra = [AppendExtraChannels()] if reader["num_additional_channels"] else []
    flips = [op.keypoint_flip_permutation for op in ops if isinstance(op, RandomHorizontalFlip)]
    if flips and not reader["num_keypoints"]:
        ops.insert(0, LeaveOutKeypoints(len(flips[0] or ()) or None))
    resizer, scaling, model = Pipeline([ResizePadToMultiple()]), [], Message({})
    if "model" in document:
        architecture, model = document.merged("model").only(ARCHITECTURES)
        try:
            resizes = resizer_steps(model.merged("image_resizer"))
            if settings.get("force_no_resize"):
                resizes = [{"resize_pad_to_multiple": {}}]
            resizer = Pipeline(translate(resizes).ops[1:])
        except ValueError as error:
            raise ValueError(f"image_resizer: {error}") from None
        rgb = not extra and not any("rgb_to_gray" in step for step in steps + resizes)
        scaling = normalization(architecture, model.merged("feature_extractor"), rgb)
    pipeline = Pipeline([cast, *extra, *ops, *resizer, *scaling])

    if not train:
        last = "keep"
    elif not reader["num_epochs"]:
        last = "roll"
    else:
        last = "drop" if reader["drop_remainder"] else "keep"
    options = {
        "train": train,
        "batch_size": section.whole("batch_size", 32 if train else 1, range(1, 2**20)),
        "shuffle": reader["shuffle"],
        "last": last,
        "masks": reader["load_instance_masks"],
    }
    num_classes = model.whole("num_classes", 0, range(MAX_CLASSES + 1))
    collate = Collate(
        num_classes,
        reader["max_number_of_boxes"],
        in_pixels(pipeline),
        reader["keypoint_type_weight"],
        settings["merge_multiple_label_boxes"],
        settings["use_multiclass_scores"],
        resizer if settings["retain_original_images"] else None,
        model.merged("context_config").whole("max_num_context_features", 2000, range(10**6)),
        any(map(_fixes_size, resizer)),
    )
    folder = (root or path.parent).absolute()
    opener = functools.partial(open_records, path, reader, folder) if reader["paths"] else None
    return PipelineConfig(path, "tensorflow", pipeline, opener, options, collate, num_classes)


def _fixes_size(op: Operator) -> bool:
    padded = isinstance(op, ResizeToRange) and op.pad_to_max_dimension
    return padded or isinstance(op, ResizeImage)


def _reader(document: Message, split: str) -> Message:
    """Evaluation takes the reader of that `name`, or the first."""
    if split == "train":
        return document.merged("train_input_reader")
    readers = document.all("eval_input_reader")
    names = [reader.read({"name": ""}, ignore=reader)["name"] for reader in readers]
    if split and split in names:
        return readers[names.index(split)]
    if split not in EVALUATION:
        known = ", ".join(filter(None, ["train", "eval", *names]))
        raise ValueError(f"it has no split {split!r}; the splits are {known}")
    return readers[0] if readers else document.merged("eval_input_reader")


def _augmentations(section: Message) -> list[Step]:
    steps = []
    for place, option in enumerate(section.all("data_augmentation_options"), 1):
        try:
            steps.append(augmentation(option, registered("tensorflow")))
        except ValueError as error:
            raise ValueError(f"step {place} of data_augmentation_options: {error}") from None
    return steps


def _for_labels(op: Operator, places: list[int]) -> Operator:
    """A step that names classes by id less one, for data whose ids have gaps."""

    def label(place: int) -> int:
        return places.index(place) if place in places else -1

    if isinstance(op, DropLabelProbabilistically):
        return dataclasses.replace(op, dropped_label=label(op.dropped_label))
    if isinstance(op, RemapLabels):
        if op.new_label not in places:
            raise DataError(f"remap_labels: the data has no class with the id {op.new_label + 1}")
        return RemapLabels([*map(label, op.original_labels)], label(op.new_label))
    return op
