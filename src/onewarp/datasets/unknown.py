"""Files in no format that we know: whether they hold labels, and what to tell the user."""

import contextlib
import os
import re
from collections.abc import Iterator

import msgspec

from ..errors import DataError
from ..io.folders import IMAGE_SUFFIXES, Folder, parts_of, stem_of
from ..io.places import current, folder_at
from ..io.sources import fetch
from .documents import read_json
from .request import Request
from .text import CLASS_LISTS, lines_of

SAMPLED = 64  # files of one type in one folder
REMEDY = (
    "Read it yourself and pass the rows to ow.from_rows, or teach onewarp its format with "
    "ow.register_format"
)
# Files that may hold labels, and into which we cannot look.
OPAQUE = {
    "a MATLAB file": (".mat",),
    "a file of arrays": (".npy", ".npz", ".h5", ".hdf5", ".pkl", ".pickle"),
    "a table": (".parquet", ".arrow", ".feather", ".xlsx", ".xls", ".ods"),
    "a database": (".sqlite", ".mdb", ".gpkg"),
    "a shapefile": (".shp",),
    "a compressed file": (".json.gz", ".jsonl.gz", ".csv.gz", ".xml.gz", ".nii.gz"),
}
# Files that are for people or for other programs, whatever numbers they hold.
NO_LABELS = (
    ".md", ".rst", ".pdf", ".rtf", ".tex", ".html", ".css", ".js", ".py", ".ipynb", ".sh", ".bat",
    ".log", ".xmp", ".prj", ".tfw",
)  # fmt: skip
# Those of which one that is named like an image is its labels.
BESIDE_IMAGES = (".json", ".xml", ".txt", ".csv", ".yaml", ".yml", ".pts", ".svg")
_NUMBER = r"[-+]?(?:\d++\.?+\d*+|\.\d++)(?:[eE][-+]?\d++)?+"
_ROW = re.compile(rf"(?<![\w.:-]){_NUMBER}(?:[\s,;|\"'\[\]()]++{_NUMBER}(?![\w:-])){{3}}")
_KEYS = re.compile(
    r"[\"'<\s,;](?:b?box(?:es|2d)?|bndbox|bounding_?box(?:es)?|[xy]_?min|x1|xtl|left|points|vertices|"
    r"poly(?:gon|line)?s?|regions|shapes|segmentation|coordinates|objects|annotations?|labels?)"
    r"(?:[\"']?\s*+[:=]|[>\"',;])"
    rf"|\bx[\"']?\s*+[:=][\s\"']*+{_NUMBER}[\s,\"']++y[\"']?\s*+[:=]",
    re.IGNORECASE,
)
# A camera's numbers come in rows, as boxes do. Its files are known by their names or their keys.
_CAMERA_NAME = re.compile(
    r"(?:calib|intrinsic|extrinsic)[^/]*$|/calib(?:ration)?s?/[^/]*$"
    r"|/cameras?(?:[\W_](?:info|param|matri)\w*)?\.\w+$"
)
_CAMERA_KEYS = re.compile(r"camera_?matrix|dist(?:ortion)?_?coef|projection_matrix", re.IGNORECASE)
# The members in which spreadsheets keep the text of their cells.
SHEET_TEXTS = ("xl/sharedStrings.xml", "xl/worksheets/sheet1.xml", "content.xml")
_HEADING = re.compile(r"box|[xy].?min|x1|\bleft|label|class|categor|annotation")
_NOTE = re.compile(r"(.*[\W_])?(notes?|to-?do|changelog|new text document)([ _\d-][^.]*)?(\.txt)?")


def refusal(request: Request, format: str | None) -> DataError:
    """For a path that no format fits."""
    wanted = "no format that onewarp knows" if format is None else f"not the format {format}"
    if not request.is_folder:
        return DataError(
            f"{request.path} is {_nature(request.path, request)}, in {wanted}. {REMEDY}"
        )
    if file := label_file(request, set()):
        return DataError(f"{file} looks like labels, but in {wanted}. {REMEDY}")
    return DataError(
        f"{request.path} holds no dataset{f' in the format {format}' if format else ''}; pass "
        "its label file, or the folder just above its labels and images"
    )


def refuse_labels(request: Request, stems: set[str]) -> None:
    """Labels in a format that we do not know must not be taken for none."""
    if file := label_file(request, stems):
        raise DataError(
            f"{file} looks like labels ({_nature(file, request)}), but in no format that onewarp "
            f"finds. {REMEDY}; or pass format='images' for the images alone"
        )


def label_file(request: Request, stems: set[str]) -> str | None:
    """The first file in the folder that may hold labels. `stems` are its images', in lower case."""
    for folder in _folders(request.folder):
        for suffix in folder.suffixes:
            if suffix not in IMAGE_SUFFIXES:
                for path in folder.paths(suffix)[:SAMPLED]:
                    if _holds_labels(path, suffix, stems, request):
                        return path
    return None


def _folders(top: Folder) -> Iterator[Folder]:
    """Also those in zip files, since labels are often downloaded as one and not yet unpacked."""
    for folder in top.walk():
        yield folder
        for path in folder.paths(".zip")[:SAMPLED]:
            with contextlib.suppress(DataError):
                yield from folder_at(path).walk()


def _holds_labels(path: str, suffix: str, stems: set[str], request: Request) -> bool:
    name = os.path.basename(path).lower()
    if suffix in (".xlsx", ".ods"):
        return not name.startswith("~$") and _sheet_holds_labels(path, stems)  # Excel's lock file
    if _is_of_a_camera(path, stems, request):
        return False
    if any(map(name.endswith, OPAQUE.values())):
        return True
    beside = suffix in BESIDE_IMAGES and os.path.splitext(name)[0] in stems
    if suffix in NO_LABELS or (suffix == ".svg" and not beside):
        return False
    if name.startswith(("readme", "license")) or name.endswith(".aux.xml") or name in CLASS_LISTS:
        return bool(name in CLASS_LISTS and _ROW.search(request.head(path)))
    head = request.head(path)
    if "\0" in head or head.count("\ufffd") > len(head) / 10:
        return False
    if beside or _has_rows(head):
        return True
    if _NOTE.fullmatch(name):  # it may well be empty, or speak of labels and of single images
        return False
    if suffix in (".json", ".xml", ".txt", ".csv") and not head.strip():
        return True
    return bool(_KEYS.search(f" {head}") or _says_more(head, stems))


def _is_of_a_camera(path: str, stems: set[str], request: Request) -> bool:
    """Whether it is a calibration. A file called like an image is one only by its folder."""
    inner = "/" + path.removeprefix(request.folder.prefix).replace(os.sep, "/").lower()
    folder, _, name = inner.rpartition("/")
    named = _CAMERA_NAME.search(f"{folder}/" if os.path.splitext(name)[0] in stems else inner)
    head = request.head(path)
    return bool(named or _CAMERA_KEYS.search(head)) and not _KEYS.search(f" {head}")


def _sheet_holds_labels(path: str, stems: set[str]) -> bool:
    """Unless it has text, and that neither names one of the images nor heads a column of labels."""
    try:
        archive = current().archive(path)
        members = (archive.member(name, path) for name in SHEET_TEXTS if name in archive.rows)
        text = "".join(fetch(each, 0, 2**16).decode(errors="replace") for each in members)
    except DataError:
        return True
    cells = re.findall(r"<(?:t|text:p)(?: [^>]*)?>([^<]+)", text.lower())
    names = (stem_of((parts_of(cell) or [""])[-1]) for cell in cells)
    return not cells or not stems.isdisjoint(names) or any(map(_HEADING.search, cells))


def _has_rows(head: str) -> bool:
    """Whether it has four numbers in a row, on one line or in a list."""
    lines = [head] if head.lstrip().startswith(("{", "[")) else head.splitlines()
    return any(map(_ROW.search, lines))


def _says_more(head: str, stems: set[str]) -> bool:
    """Whether a line gives a value for one of the images, as a table of classes does."""
    for line in lines_of(head.lower(), 8):
        words = re.findall(r"[^\s,;:\"'{}\[\]]+", line)
        whole = stem_of(os.path.basename(line)) in stems
        named = (stem_of(os.path.basename(word)) in stems for word in words)
        if len(words) > 1 and not whole and not re.match(r"[0-9a-f]{32}", line) and any(named):
            return True
    return False


def _nature(path: str, request: Request) -> str:
    """What a file seems to be."""
    for nature, suffixes in OPAQUE.items():
        if path.lower().endswith(suffixes):
            return nature
    head = request.head(path).strip()
    if not head:
        return "empty"
    if "\0" in head or "\ufffd" in head[:64]:
        return "a binary file"
    if head[0] in "{[":
        try:
            if not re.search(r"[}\]]\s*\n[{\[]", head):  # then it has a value a line
                read_json(path, msgspec.Raw)
        except DataError as error:
            return f"broken JSON ({str(error).removeprefix(f'{path} ')})"
        keys = list(dict.fromkeys(re.findall(r'"([\w -]{1,40})"\s*:', head)))[:6]
        return f"JSON with the keys {', '.join(keys)}" if keys else "JSON"
    if head[0] == "<":
        outer = re.search(r"<([A-Za-z][\w:.-]{0,40})", head)
        return f"XML whose outer element is <{outer[1]}>" if outer else "XML"
    return f"text whose first line is {head.splitlines()[0][:80]!r}"
