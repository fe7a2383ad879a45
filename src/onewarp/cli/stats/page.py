"""The summary as one HTML page, with no script and nothing to fetch."""

import html
from collections.abc import Iterable
from importlib import resources
from typing import Any

from ...errors import printable_line
from ..reports import MARK

Rows = list[dict[str, Any]]


class Markup(str):
    """HTML that `element` made. Any other string is text, and is escaped."""


def element(tag: str, *children: object, **attributes: str) -> Markup:
    inner = "".join(c if isinstance(c, Markup) else _escaped(c) for c in children)
    pairs = "".join(f' {key.rstrip("_")}="{_escaped(value)}"' for key, value in attributes.items())
    return Markup(f"<{tag}{pairs}>{inner}</{tag}>")


def page(summary: dict[str, Any]) -> str:
    series = ["before", "after"] if summary["steps"] else ["before"]
    keys = [element("span", name, class_=f"key {name}") for name in series if summary["steps"]]
    sizes = "Percent of objects, by the square root of their box's area in pixels."
    charts = [
        _section("Box sizes", sizes, _columns(summary["box_sizes"], series)),
        _section(
            "Objects an image",
            "Percent of images, by their number of objects.",
            _columns(summary["objects_per_image"], series),
        ),
    ]
    losses = []
    if summary["steps"]:
        padding = "Percent of images, by how much of each is fill."
        charts.append(
            _section("Padding", padding, _columns(summary["padding"]["images"], ["after"]))
        )
        note = (
            "Sizes are as the step received them: small is under 32 pixels, and large is from 96."
        )
        losses = [_section("Which step loses which objects", note, _steps(summary["steps"]))]
    body = element(
        "main",
        element("h1", "What the model will see"),
        element(
            "p", f"{summary['dataset']} with {summary['pipeline']}, epoch {summary['epoch']}", *keys
        ),
        element("div", *_figures(summary, series), class_="figures"),
        *losses,
        element("div", *charts, class_="charts"),
        _section(
            "Classes", "Bars are shares of all objects.", _classes(summary["classes"], series)
        ),
        *map(_bands, summary["bands"]),
    )
    style = Markup(resources.files(__package__).joinpath("page.css").read_text("utf-8"))
    return (
        f'<!doctype html>\n<html lang="en"><meta charset="utf-8">'
        f'<meta name="generator" content="{MARK}">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        """<meta http-equiv="Content-Security-Policy" content="default-src 'none'; """
        """style-src 'unsafe-inline'">"""
        f"{element('title', 'onewarp stats: ', summary['dataset'])}{element('style', style)}"
        f"{body}</html>\n"
    )


def _escaped(value: object) -> str:
    return html.escape(printable_line(f"{value:,}" if isinstance(value, int) else str(value)))


def _section(title: str, note: str, content: Markup) -> Markup:
    return element("section", element("h2", title), element("p", note), content)


def _bands(group: dict[str, Any]) -> Markup:
    rows = [
        [f"Band {number}", f"{mean:.5g}", f"{deviation:.5g}", ""]
        for number, (mean, deviation) in enumerate(zip(group["mean"], group["std"], strict=True), 1)
    ]
    note = f"The stored values of {group['images']:,} {group['dtype']} images, without nodata."
    return _section("Bands", note, _table(["", "mean", "deviation", ""], rows))


def _figures(summary: dict[str, Any], series: list[str]) -> list[Markup]:
    samples, padding = summary["samples"], summary["padding"]
    objects, empty = summary["objects"], summary["objects_per_image"][0]
    figures = {
        "samples": f"{samples:,}",
        "objects": " → ".join(f"{objects[name]:,}" for name in series),
        "objects an image": " → ".join(f"{objects[name] / samples:.1f}" for name in series),
        "images with no object": " → ".join(f"{empty[name] / samples:.1%}" for name in series),
        "padding in an image": f"{padding['in_images']:.1%}",
        f"padding to even out a batch of {summary['batch_size']}": f"{padding['in_batches']:.1%}",
    }
    return [element("div", element("b", value), name) for name, value in figures.items()]


def _shares(rows: Rows, series: list[str]) -> tuple[list[dict[str, float]], float]:
    """Each row's share of each series, and the largest of them."""
    totals = {name: sum(row[name] for row in rows) or 1 for name in series}
    shares = [{name: row[name] / totals[name] for name in series} for row in rows]
    return shares, max((max(share.values()) for share in shares), default=0) or 1


def _columns(rows: Rows, series: list[str]) -> Markup:
    shares, top = _shares(rows, series)
    groups = []
    for row, share in zip(rows, shares, strict=True):
        bars = [
            element(
                "i",
                element("small", _percent(share[name])),
                class_=name,
                style=f"height:{share[name] / top:.1%}",
                title=f"{name}: {row[name]:,}",
            )
            for name in series
        ]
        groups.append(element("div", element("div", *bars), element("span", row["bin"])))
    return element("div", *groups, class_="columns")


def _percent(share: float) -> str:
    if not share:
        return ""
    return "<1" if share < 0.005 else f"{100 * share:.0f}"


def _classes(rows: Rows, series: list[str]) -> Markup:
    shares, top = _shares(rows, series)
    lines = []
    for row, share in zip(rows, shares, strict=True):
        bars = [element("i", class_=n, style=f"width:{share[n] / top:.1%}") for n in series]
        lines.append([row["name"], *(row[n] for n in series), element("div", *bars, class_="bars")])
    return _table(["class", *(series if len(series) > 1 else ["objects"]), ""], lines)


def _steps(steps: Rows) -> Markup:
    lines = []
    for number, step in enumerate(steps, 1):
        classes = [f"{each['name']} {each['lost']:,}" for each in step["lost_by_class"]]
        more = [f"{len(classes) - 5} more"] if len(classes) > 5 else []
        share = f"{step['lost'] / step['objects_in']:.1%}" if step["lost"] else ""
        lines.append(
            [
                element(
                    "span", f"{number}. {step['name']}", title=" ".join(step["operator"].split())
                ),
                step["objects_in"],
                step["added"],
                step["lost"],
                element("b", share),
                *step["lost_by_size"].values(),
                element(
                    "div",
                    ", ".join(classes[:5] + more),
                    element("small", ", ".join(step["examples"])),
                ),
            ]
        )
    heads = ["step", "objects in", "added", "lost", "share", "small", "medium", "large"]
    return _table([*heads, "lost classes, and files to look at"], lines)


def _table(heads: list[str], lines: Iterable[list[Any]]) -> Markup:
    """Between the first and the last column are numbers."""
    head = element("tr", *(element("th", name) for name in heads))
    rows = [
        element(
            "tr", *(element("td", c, class_="zero") if c == 0 else element("td", c) for c in line)
        )
        for line in lines
    ]
    return element("div", element("table", head, *rows), class_="table")
