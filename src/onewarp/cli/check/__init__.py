"""`onewarp check`."""

import collections
import functools
import warnings
from collections.abc import Iterator
from typing import Annotated, Any

import typer
from typer import Option

from ...datasets.numbering import spelled_alike
from ...errors import DataWarning
from ...lidar.datasets import SceneDataset
from .. import terminal
from ..inputs import Json, Source, Workers, shared_options
from ..parallel import mapped
from .copies import Seen, find_copies, split_members
from .findings import KINDS, Finding
from .samples import examine
from .scenes import examine_scene


@shared_options
def check(
    source: Source,
    limit: Annotated[int, Option(min=0, help="How many findings of each kind to print.")] = 10,
    workers: Workers = None,
    json: Json = False,
) -> None:
    """Decode every image and look at every label. It exits with 1 if anything is wrong.

    Without `--split` it checks all splits, and looks for images that are in two.
    """
    splits = source.splits() if source.split in (None, "all") else []
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        data = source.read(source.split or "all")
        noun = "scene" if isinstance(data, SceneDataset) else "image"
        splits = splits if len(splits) > 1 and noun == "image" else []
        members = split_members({name: source.read(name) for name in splits})
    findings = [Finding("spelling", source.path(), None, it) for it in spelled_alike(data.classes)]
    findings += dict.fromkeys(_findings(data, members, workers))
    by_kind = collections.defaultdict(list)
    for finding in findings:
        by_kind[finding.kind].append(finding)
    if json:
        counts = {kind: len(found) for kind, found in by_kind.items()}
        listed = [finding._asdict() for finding in findings]
        terminal.say_json({"images": len(data), "counts": counts, "findings": listed})
    else:
        for kind, found in by_kind.items():
            terminal.say(f"{KINDS.get(kind, kind)}: {len(found):,}", "bold red")
            for finding in found[:limit]:
                terminal.say(f"  {terminal.in_options(str(finding))}")
            if len(found) > limit:
                terminal.say(f"  ...and {len(found) - limit:,} more; --json lists them all")
            terminal.say()
        verdict = terminal.count(len(findings), "finding") if findings else "nothing is wrong"
        terminal.say(f"Checked {terminal.count(len(data), noun)}: {verdict}", "bold")
    raise typer.Exit(1 if findings else 0)


def _findings(data: Any, members: Any, workers: int | None) -> Iterator[Finding]:
    problems = [Finding(p.kind, p.file, p.annotation, p.cause, p.image) for p in data.problems]
    yield from problems
    # An image that the reader has blamed is not blamed again. None stands for all of them.
    told = {problem.image for problem in problems if problem.kind == "image"}
    seen: list[Seen] = []
    look = examine_scene if isinstance(data, SceneDataset) else examine
    results = mapped(functools.partial(look, data), range(len(data)), workers)
    for found, image in terminal.progress(results, len(data), "Checking"):
        yield from (f for f in found if f.kind != "image" or told.isdisjoint([None, f.image]))
        if image:
            seen.append(image)
    yield from find_copies(seen, members)
