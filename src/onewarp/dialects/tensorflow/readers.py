"""An input reader's records as a dataset in which a label is its id less one."""

import dataclasses
import glob
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ...datasets import Dataset, read_dataset
from ...datasets.formats.label_map import read_label_map
from ...datasets.table import Table
from ...datasets.text import MAX_CLASSES
from ...errors import DataError
from ...geometry.outlines import offsets
from .message import Message

PLACEHOLDER = "PATH_TO_BE_CONFIGURED"
MAX_BOXES = 10**5
MAX_KEYPOINTS = 10**4
# The columns that are read only if the reader's field says so.
OPTIONAL = {
    "keypoints": "num_keypoints",
    "keypoint_depths": "load_keypoint_depth_features",
    "keypoint_depth_weights": "load_keypoint_depth_features",
    "class_scores": "load_multiclass_scores",
    "densepose": "load_dense_pose",
    "track_ids": "load_track_id",
    "mask_weights": "load_instance_masks",
    "extra_channels": "num_additional_channels",
    "context_features": "load_context_features",
}
UNSUPPORTED = {"load_context_image_ids": False, "use_keypoint_label_map": False, "frame_index": -1}
FIELDS = {
    **{name: False for name in OPTIONAL.values() if name.startswith("load_")},
    "label_map_path": "",
    "max_number_of_boxes": 100,
    "drop_remainder": True,
    "num_epochs": 0,
    "sample_1_of_n_examples": 1,
    "sample_from_datasets_weights": (),
    "input_type": "TF_EXAMPLE",
    "shuffle": True,
    "num_keypoints": 0,
    "keypoint_type_weight": (),
    "num_additional_channels": 0,
    "expand_labels_hierarchy": False,
    **UNSUPPORTED,
}
# A shuffle of the whole dataset replaces these queues.
QUEUES = (
    "filenames_shuffle_buffer_size", "min_after_dequeue", "num_parallel_batches",
    "num_parallel_map_calls", "num_prefetch_batches", "num_readers", "prefetch_size",
    "queue_capacity", "read_block_length", "shuffle_buffer_size",
)  # fmt: skip
# Batches always have a source id, and a mask's type is detected. Upstream ignores the last too.
NEEDLESS = ("include_source_id", "mask_type", "use_display_name")
READ_APART = ("name", "tf_record_input_reader", "external_input_reader")


def reader_values(reader: Message) -> dict[str, Any]:
    values = reader.read(FIELDS, ignore=(*QUEUES, *NEEDLESS, *READ_APART))
    unsupported = [name for name in UNSUPPORTED if values[name] != FIELDS[name]]
    if "external_input_reader" in reader:
        unsupported.append("external_input_reader")
    for name in unsupported:
        warnings.warn(f"the input reader's {name} is not supported, and does nothing", stacklevel=2)
    if values["expand_labels_hierarchy"] and not values["label_map_path"]:
        raise ValueError("expand_labels_hierarchy needs a label_map_path, which has the hierarchy")
    files = reader.merged("tf_record_input_reader")
    files.read({}, ignore=["input_path"])
    values["paths"] = [str(path) for path in files.fields.get("input_path", ())]
    limits = {
        "max_number_of_boxes": range(1, MAX_BOXES + 1),
        "num_keypoints": range(MAX_KEYPOINTS + 1),
        "sample_1_of_n_examples": range(1, 2**32),
    }
    for name, allowed in limits.items():
        reader.whole(name, values[name], allowed)
    for name, what, count in [
        ("sample_from_datasets_weights", "input_path", len(values["paths"])),
        ("keypoint_type_weight", "keypoint", values["num_keypoints"]),
    ]:
        if len(values[name]) not in (0, count):
            raise ValueError(f"{name} needs {count} values, one for each {what}")
    return values


def open_records(config: Path, reader: Mapping[str, Any], folder: Path) -> Dataset:
    def found(path: str) -> str:
        """The shipped configs' placeholder stands for the folder."""
        for name in path, path.removeprefix(f"{PLACEHOLDER}/"):
            if glob.glob(pattern := str(glob.escape(str(folder)) / Path(name).expanduser())):
                return pattern
        raise DataError(
            f"{config}: no file matches {path!r} in {folder}; correct the path, pass root= to "
            "load_config, or give the loader its data="
        )

    patterns = [*map(found, reader["paths"])]
    label_map = glob.glob(found(path))[0] if (path := reader["label_map_path"]) else None
    tables = folder / "UV_symmetry_transforms.mat"
    parts = [
        read_dataset(
            pattern,
            format="tfrecord",
            split="all",
            label_map=label_map,
            masks=reader["load_instance_masks"] or bool(reader["num_additional_channels"]),
            densepose_tables=tables if tables.exists() else None,
        )
        for pattern in patterns
    ]
    for pattern, part in zip(patterns, parts, strict=True):
        if not len(part):
            problem = f"{config}: {pattern} holds no image"
            if "SEQUENCE" in reader["input_type"]:
                problem += "; clips (TF_SEQUENCE_EXAMPLE) are not read, so write one record a frame"
            raise DataError(problem)
    names = {
        id: name for part in parts for id, name in zip(part.category_ids, part.classes, strict=True)
    }
    if not all(0 < int(id) <= MAX_CLASSES for id in names):
        raise DataError(f"{config}: class ids run from 1 to {MAX_CLASSES:,}; check the label map")
    ids = range(1, max(map(int, names), default=0) + 1)
    classes = [names.get(id, f"unused {id}") for id in ids]
    ancestors: Mapping[int, list[int]] = {}
    if label_map and reader["expand_labels_hierarchy"]:
        ancestors = read_label_map(label_map).ancestors

    def prepared(part: Dataset) -> Dataset:
        labels = np.array(part.category_ids, np.int64) - 1
        tables = [_as_asked(config, table, reader, labels) for table in part.tables]
        tables = [_with_ancestors(table, ancestors) for table in tables] if ancestors else tables
        return part.changed(tables=tables, classes=classes, category_ids=ids)

    first, *others = map(prepared, parts)
    data, step = first.join(*others), reader["sample_1_of_n_examples"]
    data = data[::step]
    if weights := reader["sample_from_datasets_weights"]:
        lengths = [len(part) for part in parts]
        vars(data)["sampling_weights"] = np.repeat(np.divide(weights, lengths), lengths)[::step]
    return data


def _as_asked(config: Path, table: Table, reader: Mapping[str, Any], labels: np.ndarray) -> Table:
    def asked(named: Mapping[str, Any]) -> dict[str, Any]:
        return {n: value for n, value in named.items() if n not in OPTIONAL or reader[OPTIONAL[n]]}

    columns = asked(table.columns)
    if slots := reader["num_keypoints"]:
        points = columns.setdefault("keypoints", np.zeros((len(table.keys), slots, 3), np.float32))
        if points.shape[1] != slots:
            raise DataError(
                f"{config}: num_keypoints is {slots}, and its records have {points.shape[1]}"
            )
    # The scores are in the order of the ids already, and no object is dropped here.
    renumbered = dataclasses.replace(table, columns={"labels": columns["labels"]}).relabeled(labels)
    return dataclasses.replace(
        renumbered,
        columns={**columns, **renumbered.columns},
        shapes=table.shapes if reader["load_instance_masks"] else None,
        maps=asked(table.maps),
        meta=asked(table.meta),
    )


def _with_ancestors(table: Table, ancestors: Mapping[int, list[int]]) -> Table:
    """Each object again for each ancestor of its class."""
    lines = [[id, *ancestors.get(id, ())] for id in (table.array("labels") + 1).tolist()]
    counts = np.array([len(line) for line in lines], np.int64)
    rows = np.repeat(np.arange(len(lines)), counts)
    columns = {name: column.take(rows, 0) for name, column in table.columns.items()}
    columns["labels"] = np.array([id - 1 for line in lines for id in line], np.int64)
    return dataclasses.replace(
        table,
        starts=offsets(counts)[table.starts],
        columns=columns,
        ids=table.ids.take(rows, 0),
        keys=table.keys[rows],
    )
