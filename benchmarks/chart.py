"""The README's bar chart."""

TITLE = "Images a second on one core, from JPEG to a batch"
LEFT, BARS, ROW = 120, 420, 20


def write_chart(path, results):
    """`results` maps each recipe to each contender's milliseconds an image."""
    longest = max(1e3 / times["onewarp"] for times in results.values())
    marks, y = (
        [f'<text x="12" y="24" font-weight="600">{TITLE}</text>'],
        42,
    )
    for recipe, times in results.items():
        marks.append(f'<text x="12" y="{y + 13}">{recipe}</text>')
        for name, ms in times.items():
            if name != "floor":
                width, color = (
                    BARS * 1e3 / ms / longest,
                    "#1f6feb" if name == "onewarp" else "#afb8c1",
                )
                marks.append(
                    f'<rect x="{LEFT}" y="{y}" width="{width:.0f}" height="17" fill="{color}"/>'
                )
                marks.append(
                    f'<text x="{LEFT + width + 6:.0f}" y="{y + 13}">{1e3 / ms:.0f} {name}</text>'
                )
                y += ROW
        y += 10
    path.write_text(
        f'<svg xmlns="http://www.w3.org/2000/svg" width="660" height="{y}" '
        'font-family="system-ui, sans-serif" font-size="13" fill="#1f2328">\n'
        '<rect width="100%" height="100%" rx="6" fill="#fff"/>\n' + "\n".join(marks) + "\n</svg>\n"
    )
