"""Tables with a box a row, as TensorFlow's scripts, RetinaNet, VoTT and Open Images write them."""

import collections
import contextlib
import operator
import os
import re
from collections.abc import Mapping
from typing import Any

from ...errors import DataError
from ...geometry.boxes import BoxFormat
from ...io.folders import Folder
from ...io.text import read_text
from ..builder import Builder
from ..hub import unknown_classes
from ..parsing import parsed_by
from ..problems import shown
from ..text import MAX_LIST_BYTES, number, typed
from .csv_columns import Columns, columns_of, is_file_name, rows_of

HEAD = 2**16


def parse(
    path: str,
    out: Builder,
    box_format: BoxFormat | None = None,
    fields: Mapping[str, str | None] | None = None,
) -> None:
    """`box_format` is for a header that does not tell it. `fields` names the columns of `image`
    and `labels`, where they are not the usual ones."""
    text = read_text(path, MAX_LIST_BYTES)
    columns = _checked(columns_of(text[:HEAD], fields or {}), path, box_format, fields or {})
    roles, format = columns.roles, box_format or columns.box_format or "xywh"
    names = _class_names(out.part.folder, columns.open_images, out)
    width = 1 + max(*roles.values(), *columns.box, *columns.others.values())
    box_of, image, last = operator.itemgetter(*columns.box), roles["image"], None
    for line, row in rows_of(text):
        if line <= columns.header_line:
            continue
        with out.at(line):
            row += [""] * (width - len(row))
            boxed = any(box := box_of(row))
            labeled = "labels" not in roles or bool(row[roles["labels"]].strip())
            if row[image] != last:
                if not (boxed and labeled) and is_file_name(last or "") > is_file_name(row[image]):
                    raise ValueError(f"{shown(row[image])} is not the name of an image")
                _add_image(row, roles, out)
                last = row[image]
            if boxed or (labeled and "labels" in roles):
                _add_object(row, _sides(box), format, columns, names, out)
    out.fractions = columns.open_images or out.within_one()
    if out.fractions and not (box_format or columns.box_format):
        raise _unknown_format(path)


def _checked(
    columns: Columns | None, path: str, box_format: str | None, fields: Mapping[str, Any]
) -> Columns:
    if columns is None:
        raise DataError(
            f"{path} has no columns that name an image and a box, such as filename, xmin, ymin, "
            "xmax, ymax and class; rename them, or pass its rows to ow.from_rows"
        )
    if len(columns.box) == 1 and not box_format:
        raise _unknown_format(path)
    if "labels" not in columns.roles and "labels" not in fields and columns.others:
        raise unknown_classes(path, list(columns.others))
    return columns


def _unknown_format(path: str) -> DataError:
    return DataError(
        f"{path} does not say what the four values of a box are; pass box_format='xywh', 'xyxy' "
        "or 'cxcywh'"
    )


def _add_image(row: list[str], roles: Mapping[str, int], out: Builder) -> None:
    size = [number(row[roles[side]]) if side in roles else 0 for side in ("height", "width")]
    meta = {"split": row[roles["split"]].strip()} if "split" in roles else None
    out.image(row[roles["image"]].strip(), size, meta)


def _sides(box: tuple[str, ...] | str) -> list[float]:
    if isinstance(box, str):
        return [*map(float, re.findall(r"[^\s,;\[\]()]+", box))]
    try:
        return [*map(float, box)]
    except ValueError:
        return [*map(number, box)]


def _add_object(
    row: list[str],
    box: list[float],
    format: BoxFormat,
    columns: Columns,
    names: Mapping[str, str],
    out: Builder,
) -> None:
    roles = columns.roles
    label: Any = row[roles["labels"]].strip() if "labels" in roles else "object"
    label = names.get(label, label)
    if label[:1].isdecimal() and re.fullmatch(r"(0|[1-9][0-9]{0,2})([.,]0+)?", label):
        label = int(number(label))
    if "angle" in roles and typed(row[roles["angle"]]):
        raise DataError(
            f"{out.file} turns its boxes, and does not say in which unit or about which point; "
            "pass its rows to ow.from_rows, or fields={'angle': None} for upright boxes"
        )
    out.object(
        label,
        box,
        format,
        crowd="crowd" in roles and typed(row[roles["crowd"]]) in (1, "yes"),
        score=number(row[roles["scores"]]) if "scores" in roles else None,
        track=typed(row[roles["track_ids"]]) if "track_ids" in roles else None,  # type: ignore[arg-type]
        attributes={name: typed(row[place]) for name, place in columns.others.items()},
    )


def _class_names(folder: Folder, open_images: bool, out: Builder) -> dict[str, str]:
    """From a class's id to its name, by the table of two columns beside the boxes."""
    paths = [path for path in folder.paths(".csv") if "class" in os.path.basename(path).lower()]
    for path in sorted(paths, key=lambda path: "boxable" not in path):
        with contextlib.suppress(ValueError):
            rows = [[cell.strip() for cell in row] for _, row in rows_of(read_text(path))]
            if open_images and (names := {id: name for id, name in rows if id.startswith("/")}):
                counts = collections.Counter(names.values())
                return {id: n if counts[n] == 1 else f"{n} ({id})" for id, n in names.items()}
            pairs = [(a, b) if b.isdecimal() else (b, a) for a, b, *_ in rows]
            if listed := sorted((int(id), name) for name, id in pairs if id.isdecimal()):
                out.classes([name for _, name in listed], ids=[id for id, _ in listed])
                return {str(id): name for id, name in listed} | {name: name for _, name in listed}
    return {}


def recognize(head: str) -> bool:
    with contextlib.suppress(ValueError):
        return not head.lstrip().startswith(("{", "[", "<")) and bool(columns_of(head, {}))
    return False


FORMAT = parsed_by(parse, suffix=(".csv", ".tsv"), recognize=recognize, unit="line")
