"""Tables with a box a row, as TensorFlow's scripts, RetinaNet, VoTT and Open Images write them."""

import collections
import contextlib
import itertools
import operator
import os
import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from ...errors import DataError
from ...geometry.boxes import BoxFormat
from ...io.folders import Folder
from ...io.text import read_text
from ..builder import CHUNK, Builder
from ..hub import unknown_classes
from ..numerals import Numerals, image_side, number
from ..parsing import parsed_by
from ..problems import shown
from ..text import MAX_LIST_BYTES, typed
from .csv_columns import Columns, columns_of, delimiter_of, is_file_name, rows_of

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
    format = box_format or columns.box_format or "xywh"
    names = _class_names(out.part.folder, columns.open_images, out)
    objects, numerals = _object_rows(text, columns, out), Numerals(delimiter_of(text) == ";")
    while some := list(itertools.islice(objects, CHUNK)):
        _add_objects(some, format, columns, names, numerals, out)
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
    size = [image_side(row[roles[side]]) if side in roles else 0 for side in ("height", "width")]
    meta = {"split": row[roles["split"]].strip()} if "split" in roles else None
    out.image(row[roles["image"]].strip(), size, meta)


def _object_rows(text: str, columns: Columns, out: Builder) -> Iterator[tuple[Any, ...]]:
    """Add the images. Each row that has an object then ends with its sides, if they are in one
    cell, its line and its image's place."""
    roles = columns.roles
    width = 1 + max(*roles.values(), *columns.box, *columns.others.values())
    box_of, image, label = operator.itemgetter(*columns.box), roles["image"], roles.get("labels")
    last, place, sides, in_one_cell = None, -1, None, len(columns.box) == 1
    for line, row in rows_of(text):
        if line <= columns.header_line:
            continue
        if len(row) != width:
            row = (row + [""] * width)[:width]
        boxed, labeled = any(box_of(row)), label is None or row[label].strip()
        if row[image] != last or in_one_cell or not (boxed and labeled):
            sound = False
            with out.at(line):
                if (name := row[image]) != last:
                    if not (boxed and labeled) and is_file_name(last or "") > is_file_name(name):
                        raise ValueError(f"{shown(name)} is not the name of an image")
                    _add_image(row, roles, out)
                    last, place = name, out.row
                if not labeled:
                    if boxed:
                        out.problem("it has no name", "class")
                elif boxed or label is not None:  # or it only lists an image without objects
                    sides = _sides(box_of(row)) if in_one_cell else None
                    sound = True
            if not sound:
                continue
        yield *row, sides, line, place


def _sides(cell: str) -> list[float]:
    if len(sides := [*map(float, re.findall(r"[^\s,;\[\]()]+", cell))]) != 4:
        raise ValueError(f"its box {shown(sides)} is not four numbers")
    return sides


def _label(cell: str, names: Mapping[str, str]) -> str | int:
    name = names.get(cell.strip()) or cell.strip()
    return int(number(name)) if re.fullmatch(r"(0|[1-9][0-9]{0,2})([.,]0+)?", name) else name


def _add_objects(
    rows: list[tuple[Any, ...]],
    format: BoxFormat,
    columns: Columns,
    names: Mapping[str, str],
    numerals: Numerals,
    out: Builder,
) -> None:
    *cells, sides, lines, places = zip(*rows, strict=True)
    given = {role: cells[place] for role, place in columns.roles.items()}
    if any(map(typed, given.get("angle", ()))):
        raise DataError(
            f"{out.file} turns its boxes, and does not say in which unit or about which point; "
            "pass its rows to ow.from_rows, or fields={'angle': None} for upright boxes"
        )
    written = given.get("labels", ["object"] * len(rows))
    labels = {cell: _label(cell, names) for cell in set(written)}
    if len(columns.box) == 1:
        boxes = np.array(sides)
    else:
        values = numerals.floats([cell for place in columns.box for cell in cells[place]])
        boxes = np.reshape(values, (4, -1)).T
    out.boxes(
        places,
        lines,
        [labels[cell] for cell in written],
        boxes,
        format,
        crowd=[typed(cell) in (1, "yes") for cell in given.get("crowd", ())] or False,
        scores=[*map(number, given.get("scores", ()))],
        tracks=[*map(typed, given.get("track_ids", ()))],
        attributes={name: [*map(typed, cells[place])] for name, place in columns.others.items()},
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
